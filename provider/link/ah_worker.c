// SPDX-License-Identifier: MIT
#include "provider/link/ah_worker.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "provider/base/hash.h"
#include "provider/base/thread.h"

enum request_state {
	REQUEST_QUEUED,
	REQUEST_RUNNING,
	REQUEST_ABANDONED, /* running, and its thread is to discard it */
	REQUEST_READY,
};

struct ah_request {
	struct ibv_ah_attr attr;
	_Atomic enum request_state state; /* changed under the lock */
	struct ibv_ah *handle;
	int err;
	struct ah_request *prev, *next;
};

struct ah_worker {
	struct ibv_pd *pd;
	int wake_fd;
	pthread_mutex_t lock;
	pthread_cond_t idle;
	struct ah_request *queue;
	unsigned int threads;
};

static void discard(struct ah_request *request)
{
	if (request->handle)
		ibv_destroy_ah(request->handle);
	free(request);
}

static void *work(void *context)
{
	struct ah_worker *worker = context;
	struct ah_request *request;

	pthread_mutex_lock(&worker->lock);
	while ((request = worker->queue)) {
		DL_DELETE(worker->queue, request);
		request->state = REQUEST_RUNNING;
		pthread_mutex_unlock(&worker->lock);

		/* Not every provider sets errno. */
		errno = EINVAL;
		request->handle = ibv_create_ah(worker->pd, &request->attr);
		request->err = request->handle ? 0 : -errno;

		pthread_mutex_lock(&worker->lock);
		if (request->state == REQUEST_ABANDONED) {
			discard(request);
			continue;
		}
		request->state = REQUEST_READY;
		eventfd_write(worker->wake_fd, 1);
	}
	if (!--worker->threads)
		pthread_cond_signal(&worker->idle);
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

struct ah_worker *ah_worker_create(struct ibv_pd *pd, int wake_fd)
{
	struct ah_worker *worker = malloc(sizeof(*worker));

	if (worker)
		*worker = (struct ah_worker){
			.pd = pd,
			.wake_fd = wake_fd,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.idle = PTHREAD_COND_INITIALIZER,
		};
	return worker;
}

void ah_worker_destroy(struct ah_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	while (worker->threads)
		pthread_cond_wait(&worker->idle, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
	free(worker);
}

struct ah_request *ah_request_submit(struct ah_worker *worker, const struct ibv_ah_attr *attr)
{
	struct ah_request *request = calloc(1, sizeof(*request));
	pthread_t thread;

	if (!request)
		return NULL;
	request->attr = *attr;

	pthread_mutex_lock(&worker->lock);
	if (worker->threads < AH_THREADS_MAX && !thread_start(&thread, "ibat-ah", work, worker)) {
		pthread_detach(thread);
		worker->threads++;
	}
	if (worker->threads) {
		DL_APPEND(worker->queue, request);
	} else {
		free(request);
		request = NULL;
	}
	pthread_mutex_unlock(&worker->lock);
	return request;
}

int ah_request_collect(struct ah_request *request, struct ibv_ah **handle)
{
	int err;

	if (request->state != REQUEST_READY)
		return -EINPROGRESS;
	*handle = request->handle;
	err = request->err;
	free(request);
	return err;
}

void ah_request_cancel(struct ah_worker *worker, struct ah_request *request)
{
	pthread_mutex_lock(&worker->lock);
	if (request->state == REQUEST_QUEUED)
		DL_DELETE(worker->queue, request);
	if (request->state == REQUEST_RUNNING)
		request->state = REQUEST_ABANDONED;
	else
		discard(request);
	pthread_mutex_unlock(&worker->lock);
}
