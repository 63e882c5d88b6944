/* SPDX-License-Identifier: MIT */
/* Linux's IP stack, behind one interface of a namespace. */
#ifndef PROVIDER_HOST_NETNS_HOST_H
#define PROVIDER_HOST_NETNS_HOST_H

#include "provider/host/ip_host.h"
#include "provider/host/netns.h"

struct netns_host {
	struct ip_host host;
	struct netns *netns;
};

/* ifindex is 0 for an interface that has left the namespace, which then knows nothing of it. */
void netns_host_init(struct netns_host *host, struct netns *netns, uint32_t ifindex);

#endif
