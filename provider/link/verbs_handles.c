// SPDX-License-Identifier: MIT
#include "provider/link/verbs_handles.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "provider/base/hash.h"
#include "provider/base/thread.h"

enum order_state {
	ORDER_QUEUED,
	ORDER_RUNNING,
	ORDER_ABANDONED, /* running, and its thread is to discard it */
	ORDER_READY,
};

struct handle_order {
	struct ibv_ah_attr attr;
	_Atomic enum order_state state; /* changed under the lock */
	struct ibv_ah *handle;
	int err;
	struct handle_order *prev, *next;
};

struct handle_maker {
	struct ibv_pd *pd;
	int bell;
	pthread_mutex_t lock;
	pthread_cond_t idle;
	struct handle_order *queue;
	unsigned int threads;
};

static void discard(struct handle_order *order)
{
	if (order->handle)
		ibv_destroy_ah(order->handle);
	free(order);
}

static void *work(void *context)
{
	struct handle_maker *maker = context;
	struct handle_order *order;

	pthread_mutex_lock(&maker->lock);
	while ((order = maker->queue)) {
		DL_DELETE(maker->queue, order);
		order->state = ORDER_RUNNING;
		pthread_mutex_unlock(&maker->lock);

		/* Not every provider sets errno. */
		errno = EINVAL;
		order->handle = ibv_create_ah(maker->pd, &order->attr);
		order->err = order->handle ? 0 : -errno;

		pthread_mutex_lock(&maker->lock);
		if (order->state == ORDER_ABANDONED) {
			discard(order);
			continue;
		}
		order->state = ORDER_READY;
		eventfd_write(maker->bell, 1);
	}
	if (!--maker->threads)
		pthread_cond_signal(&maker->idle);
	pthread_mutex_unlock(&maker->lock);
	return NULL;
}

struct handle_maker *handle_maker_create(struct ibv_pd *pd, int bell)
{
	struct handle_maker *maker = malloc(sizeof(*maker));

	if (maker)
		*maker = (struct handle_maker){
			.pd = pd,
			.bell = bell,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.idle = PTHREAD_COND_INITIALIZER,
		};
	return maker;
}

void handle_maker_destroy(struct handle_maker *maker)
{
	if (!maker)
		return;
	pthread_mutex_lock(&maker->lock);
	while (maker->threads)
		pthread_cond_wait(&maker->idle, &maker->lock);
	pthread_mutex_unlock(&maker->lock);
	free(maker);
}

struct handle_order *handle_order(struct handle_maker *maker, const struct ibv_ah_attr *attr)
{
	struct handle_order *order = calloc(1, sizeof(*order));
	pthread_t thread;

	if (!order)
		return NULL;
	order->attr = *attr;

	pthread_mutex_lock(&maker->lock);
	if (maker->threads < HANDLE_THREADS_MAX && !thread_start(&thread, "ibat-ah", work, maker)) {
		pthread_detach(thread);
		maker->threads++;
	}
	if (maker->threads) {
		DL_APPEND(maker->queue, order);
	} else {
		free(order);
		order = NULL;
	}
	pthread_mutex_unlock(&maker->lock);
	return order;
}

int handle_collect(struct handle_order *order, struct ibv_ah **handle)
{
	int err;

	if (order->state != ORDER_READY)
		return -EINPROGRESS;
	*handle = order->handle;
	err = order->err;
	free(order);
	return err;
}

void handle_cancel(struct handle_maker *maker, struct handle_order *order)
{
	pthread_mutex_lock(&maker->lock);
	if (order->state == ORDER_QUEUED)
		DL_DELETE(maker->queue, order);
	if (order->state == ORDER_RUNNING)
		order->state = ORDER_ABANDONED;
	else
		discard(order);
	pthread_mutex_unlock(&maker->lock);
}
