/* SPDX-License-Identifier: MIT */
/*
 * Makes address handles on threads of its own. On RoCE ibv_create_ah() waits for ARP or ND, up to a
 * second if nobody answers, so requests run side by side.
 */
#ifndef PROVIDER_LINK_AH_WORKER_H
#define PROVIDER_LINK_AH_WORKER_H

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>

#define AH_THREADS_MAX 64

struct ah_worker;

/* The caller's memory, so that submitting allocates nothing. */
struct ah_request {
	struct ibv_ah_attr attr;

	atomic_bool done; /* then one of these is set, and the worker has let go */
	struct ibv_ah *handle;
	int err;

	/* The worker's. */
	struct ah_request **running; /* its thread's pointer to it, which cancelling clears */
	struct ah_request *prev, *next;
};

/* wake_fd is an eventfd, signalled whenever a request is done. */
int ah_worker_create(struct ibv_pd *pd, int wake_fd, struct ah_worker **created);
/* Every request must be done or cancelled. Waits for calls that are under way. */
void ah_worker_destroy(struct ah_worker *worker);

void ah_request_submit(struct ah_worker *worker, struct ah_request *request,
		       const struct ibv_ah_attr *attr);
/* Does not wait. The handle is destroyed, whether it is made already or later. */
void ah_request_cancel(struct ah_worker *worker, struct ah_request *request);

#endif
