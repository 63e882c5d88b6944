// SPDX-License-Identifier: MIT
#include "provider/link/ah_worker.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "provider/base/hash.h"
#include "provider/base/thread.h"

struct ah_worker {
	struct ibv_pd *pd;
	int wake_fd;
	pthread_mutex_t lock;
	pthread_cond_t submitted, ended;
	struct ah_request *queue;
	unsigned int threads;
	bool one_waits, stopping;
};

/* Called with the lock held, which it drops for the call that may block. */
static void serve(struct ah_worker *worker, struct ah_request *request)
{
	struct ibv_ah_attr attr = request->attr;
	struct ibv_ah *handle;
	int err;

	DL_DELETE(worker->queue, request);
	request->running = &request;
	pthread_mutex_unlock(&worker->lock);

	/* Not every provider sets errno. */
	errno = EINVAL;
	handle = ibv_create_ah(worker->pd, &attr);
	err = handle ? 0 : -errno;

	pthread_mutex_lock(&worker->lock);
	if (request) {
		request->running = NULL;
		request->handle = handle;
		request->err = err;
		request->done = true;
		eventfd_write(worker->wake_fd, 1);
	} else if (handle) {
		ibv_destroy_ah(handle);
	}
}

static void *work(void *context);

static int add_thread(struct ah_worker *worker)
{
	pthread_t thread;
	int err = thread_start(&thread, "ibat-ah", work, worker);

	if (err)
		return err;
	pthread_detach(thread);
	worker->threads++;
	return 0;
}

/* The submitter must not start threads, so one always waits, and starts its own successor. */
static void *work(void *context)
{
	struct ah_worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping && (worker->queue || !worker->one_waits)) {
		if (!worker->queue) {
			worker->one_waits = true;
			pthread_cond_wait(&worker->submitted, &worker->lock);
			worker->one_waits = false;
			continue;
		}
		if (!worker->one_waits && worker->threads < AH_THREADS_MAX)
			add_thread(worker);
		serve(worker, worker->queue);
	}
	if (!--worker->threads)
		pthread_cond_signal(&worker->ended);
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

int ah_worker_create(struct ibv_pd *pd, int wake_fd, struct ah_worker **created)
{
	struct ah_worker *worker = malloc(sizeof(*worker));
	int err;

	if (!worker)
		return -ENOMEM;
	*worker = (struct ah_worker){
		.pd = pd,
		.wake_fd = wake_fd,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.submitted = PTHREAD_COND_INITIALIZER,
		.ended = PTHREAD_COND_INITIALIZER,
	};
	pthread_mutex_lock(&worker->lock);
	err = add_thread(worker);
	pthread_mutex_unlock(&worker->lock);
	if (err)
		free(worker);
	else
		*created = worker;
	return err;
}

void ah_worker_destroy(struct ah_worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->submitted);
	while (worker->threads)
		pthread_cond_wait(&worker->ended, &worker->lock);
	pthread_mutex_unlock(&worker->lock);
	free(worker);
}

void ah_request_submit(struct ah_worker *worker, struct ah_request *request,
		       const struct ibv_ah_attr *attr)
{
	*request = (struct ah_request){ .attr = *attr };
	pthread_mutex_lock(&worker->lock);
	DL_APPEND(worker->queue, request);
	pthread_cond_signal(&worker->submitted);
	pthread_mutex_unlock(&worker->lock);
}

void ah_request_cancel(struct ah_worker *worker, struct ah_request *request)
{
	pthread_mutex_lock(&worker->lock);
	if (request->running)
		*request->running = NULL;
	else if (!request->done)
		DL_DELETE(worker->queue, request);
	else if (request->handle)
		ibv_destroy_ah(request->handle);
	pthread_mutex_unlock(&worker->lock);
}
