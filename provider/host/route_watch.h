/* SPDX-License-Identifier: MIT */
/*
 * Tells whether a netlink event can have changed the result of a route lookup made since the last
 * reset. It may say so needlessly, and its work does not depend on how many routes there are.
 */
#ifndef PROVIDER_HOST_ROUTE_WATCH_H
#define PROVIDER_HOST_ROUTE_WATCH_H

#include "provider/host/interface_table.h"

/* With more routes than this, any change of a link or an address counts. */
#define ROUTE_WATCH_ROUTES_MAX 100000

/* Starts zeroed. */
struct route_watch {
	/* The lookups since the last reset. */
	uint64_t resets;
	bool any;
	bool foreign_source; /* one took its source address from another interface than its own */
	struct prefix_set destinations;

	/* Where the kernel's routes lead, for the changes that it does not announce. */
	struct routed_interface *interfaces;
	struct prefix_set by_nexthop_object;
	size_t routes_read;
	bool loaded, incomplete;
};

/* Before a lookup. It reads the kernel's routes the first time, and after route_watch_clear(). */
void route_watch_prepare(struct route_watch *watch, struct nl_sock *requests);
void route_watch_add_destination(struct route_watch *watch, const struct ibat_ip *destination);
/* One that a lookup was confined to, or led to. */
void route_watch_add_interface(struct route_watch *watch, uint32_t ifindex);

/* Each returns whether a lookup is affected. The first takes routes, rules and nexthop objects. */
bool route_watch_apply(struct route_watch *watch, struct nl_msg *message);
bool route_watch_link_changed(struct route_watch *watch, const struct interface_change *change);
bool route_watch_address_changed(struct route_watch *watch, const struct interface_change *change);

/* Forgets the lookups. */
void route_watch_reset(struct route_watch *watch);
/* Forgets the routes too: at the end, or when events were lost. */
void route_watch_clear(struct route_watch *watch);

#endif
