/* SPDX-License-Identifier: MIT */
/*
 * Makes address handles on threads of its own. On RoCE ibv_create_ah() waits for ARP or ND, up to a
 * second if nobody answers, so requests run side by side.
 */
#ifndef PROVIDER_LINK_AH_WORKER_H
#define PROVIDER_LINK_AH_WORKER_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define AH_THREADS_MAX 64

struct ah_worker;
struct ah_request;

/* wake_fd is an eventfd, signalled whenever a request is ready. */
struct ah_worker *ah_worker_create(struct ibv_pd *pd, int wake_fd);
/* Every request must have been collected or cancelled. Waits for calls that are under way. */
void ah_worker_destroy(struct ah_worker *worker);

/* NULL without memory or a thread. */
struct ah_request *ah_request_submit(struct ah_worker *worker, const struct ibv_ah_attr *attr);

/* -EINPROGRESS, or the outcome, which ends the request. */
int ah_request_collect(struct ah_request *request, struct ibv_ah **handle);
void ah_request_cancel(struct ah_worker *worker, struct ah_request *request);

#endif
