/* SPDX-License-Identifier: MIT */
/*
 * Makes address handles on threads of its own. On RoCE ibv_create_ah() waits for ARP or ND, up to a
 * second if nobody answers, so requests run side by side.
 */
#ifndef PROVIDER_LINK_VERBS_HANDLES_H
#define PROVIDER_LINK_VERBS_HANDLES_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define HANDLE_THREADS_MAX 64

struct handle_maker;
struct handle_order;

/* bell is an eventfd, rung whenever an order is ready. */
struct handle_maker *handle_maker_create(struct ibv_pd *pd, int bell);
/* Every order must have been collected or cancelled. Waits for calls that are under way. */
void handle_maker_destroy(struct handle_maker *maker);

/* NULL without memory or a thread. */
struct handle_order *handle_order(struct handle_maker *maker, const struct ibv_ah_attr *attr);

/* -EINPROGRESS, or the outcome, which ends the order. */
int handle_collect(struct handle_order *order, struct ibv_ah **handle);
void handle_cancel(struct handle_maker *maker, struct handle_order *order);

#endif
