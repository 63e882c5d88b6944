/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_HOST_NETNS_RUN_H
#define PROVIDER_HOST_NETNS_RUN_H

struct netns;

/* Calls function inside the namespace, to open something there, and returns its result. */
int netns_run(struct netns *netns, int (*function)(void *context), void *context);

#endif
