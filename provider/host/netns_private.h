/* SPDX-License-Identifier: MIT */
/* The state behind netns.h. netns.c owns it and feeds it events; the other files never call that.
 */
#ifndef PROVIDER_HOST_NETNS_PRIVATE_H
#define PROVIDER_HOST_NETNS_PRIVATE_H

#include <stdio.h>

#include "provider/host/interface_table.h"
#include "provider/host/neighbour_mirror.h"
#include "provider/host/route_watch.h"

struct netns {
	const struct runtime *runtime;
	int fd; /* -1 for our own */
	struct nl_sock *requests;
	struct nl_sock *events;
	struct event *events_readable;
	struct timer resync_timer;
	int uevent_fd; /* -1 where devices are not announced */
	struct event *uevent_event;
	struct timer rdma_timer;
	bool rdma_events_due;
	FILE *igmp, *igmp6; /* NULL if the kernel lacks the protocol */

	struct interface_table interfaces;
	struct neighbour_mirror neighbours;
	struct route_watch routes;
	struct netns_listener *listeners;
	struct netns_listener *next_to_tell;
};

#endif
