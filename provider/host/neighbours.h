/* SPDX-License-Identifier: MIT */
/* The kernel's ARP and ND tables. */
#ifndef PROVIDER_HOST_NEIGHBOURS_H
#define PROVIDER_HOST_NEIGHBOURS_H

#include "provider/host/interfaces.h"

int netns_listen_neighbours(struct netns *netns, struct neighbour_listener *listener);
void netns_unlisten_neighbours(struct netns *netns, struct neighbour_listener *listener);

/*
 * As of this call, and normally without a request to the kernel. Since not everything is announced,
 * the age may be too high, an entry may count as reachable while the kernel waits to confirm it,
 * and one that only the host's own traffic has started to resolve is still absent.
 */
struct neighbour netns_neighbour(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip);

/* The same by a request to the kernel, so that the state and the age are exact. */
struct neighbour netns_neighbour_reread(struct netns *netns, uint32_t ifindex,
					const struct ibat_ip *ip);

/* The interface's usable unicast entries, by a dump: not for each packet or lookup. */
int netns_visit_neighbours(struct netns *netns, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context);

/* As netns_neighbour_at(), but only of like's family, unless that is NULL. */
int netns_neighbour_like(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
			 const struct ibat_ip *like, struct ibat_ip *ip);

/* Has the kernel resolve or confirm an entry, as a packet for it would. */
int netns_solicit(struct netns *netns, const struct neighbour *neighbour);

/* Has the kernel test a usable entry by unicast, at once. It needs CAP_NET_ADMIN. */
int netns_probe(struct netns *netns, const struct neighbour *neighbour);

#endif
