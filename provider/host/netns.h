/* SPDX-License-Identifier: MIT */
/* One network namespace's interfaces, addresses, routes and neighbours, followed by netlink. */
#ifndef PROVIDER_HOST_NETNS_H
#define PROVIDER_HOST_NETNS_H

#include <stdbool.h>

#include <ibat/types.h>

#include "provider/base/runtime.h"
#include "provider/base/why.h"
#include "provider/host/objects.h"

struct netns;

struct netns_route {
	uint32_t ifindex; /* for a local destination, the interface that has it */
	struct ibat_ip source;
	struct ibat_ip gateway; /* zero if on the link */
	bool local;
	bool broadcast;
};

enum netns_change {
	NETNS_LINK = 1 << 0,
	NETNS_ADDRESS = 1 << 1,
	/* What netns_route() has said since the last such event may no longer hold. */
	NETNS_ROUTE = 1 << 2,
	/* RDMA devices or GID tables may have changed. It comes a moment after what caused that. */
	NETNS_RDMA = 1 << 3,
};

/* Embedded by its owner. A callback may remove its own listener. */
struct netns_listener {
	/* ifindex is 0 if any interface may be concerned. */
	void (*changed)(struct netns_listener *listener, uint32_t ifindex,
			enum netns_change change);
	struct netns_listener *prev, *next;
};

/* name: one of ip-netns, a path, or "" for our own. */
int netns_open(const struct runtime *runtime, const char *name, struct netns **netns,
	       struct why *why);
void netns_close(struct netns *netns);

/* Whether the name that it was opened by is gone, or is now another namespace's. */
bool netns_lost_name(const struct netns *netns, const char *name);

void netns_listen(struct netns *netns, struct netns_listener *listener);
void netns_unlisten(struct netns *netns, struct netns_listener *listener);

/* These two fill in what fits, and return how many there are. */
size_t netns_addresses(struct netns *netns, uint32_t ifindex, struct netns_address *addresses,
		       size_t capacity);
/* The IP groups that the host listens to now, on the interface and on those on top of it. */
size_t netns_groups(struct netns *netns, uint32_t ifindex, struct ibat_ip *groups, size_t capacity);

/* The kernel's choice, or -ENETUNREACH. source may be unspecified, and ifindex 0. */
int netns_route(struct netns *netns, const struct ibat_ip *source,
		const struct ibat_ip *destination, uint32_t ifindex, struct netns_route *route);
/*
 * Whether a table has the route that netns_route() found. Told which interface to use, Linux takes
 * an IPv4 address with no route as on its link.
 */
bool netns_route_is_listed(struct netns *netns, const struct ibat_ip *source,
			   const struct ibat_ip *destination, uint32_t ifindex);

/* An address that the host believes to be at that MAC, or -ENOENT. */
int netns_neighbour_at(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
		       struct ibat_ip *ip);

/*
 * Where frames from a MAC behind the interface come in: the index of a port of its bridge, 0 if the
 * MAC is that of a macvlan on it, or -ENOENT.
 */
int netns_port_of_mac(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac);

int netns_set_mtu(struct netns *netns, uint32_t ifindex, uint32_t mtu);
int netns_set_mac(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac);
int netns_set_up(struct netns *netns, uint32_t ifindex);
int netns_set_alias(struct netns *netns, uint32_t ifindex, const char *alias);
/* What ethtool shows for a TAP. 0 is unknown. */
int netns_set_speed(struct netns *netns, const char *name, uint32_t mbps);

#endif
