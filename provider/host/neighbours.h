/* SPDX-License-Identifier: MIT */
/* The kernel's ARP and ND tables. */
#ifndef PROVIDER_HOST_NEIGHBOURS_H
#define PROVIDER_HOST_NEIGHBOURS_H

#include "provider/host/interfaces.h"

enum neighbour_state {
	NEIGHBOUR_ABSENT,
	NEIGHBOUR_INCOMPLETE,
	NEIGHBOUR_FAILED,
	/* From here on the entry has an address, and the kernel sends to it. */
	NEIGHBOUR_STALE,
	NEIGHBOUR_REACHABLE,
	NEIGHBOUR_STATIC,
};

struct neighbour {
	struct ibat_ip ip;
	uint32_t ifindex;
	enum neighbour_state state;
	msec_t age; /* since the kernel last confirmed it */
	union hardware_address address;
};

static inline bool neighbour_is_usable(const struct neighbour *neighbour)
{
	return neighbour->state >= NEIGHBOUR_STALE;
}

/* Embedded by its owner, who fills in the first two fields. */
struct neighbour_listener {
	uint32_t ifindex; /* 0 for all */
	/* neighbour is NULL if changes were missed. It must not remove any listener. */
	void (*changed)(struct neighbour_listener *listener, const struct neighbour *neighbour);
	struct neighbour_listener *prev, *next;
};

int netns_listen_neighbours(struct netns *netns, struct neighbour_listener *listener);
void netns_unlisten_neighbours(struct netns *netns, struct neighbour_listener *listener);

/*
 * As of this call, and normally without a request to the kernel. Since not everything is announced,
 * the age may be too high, an entry may count as reachable while the kernel waits to confirm it,
 * and one that only the host's own traffic has started to resolve is still absent.
 */
struct neighbour netns_neighbour(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip);

/* The interface's usable unicast entries, by a dump: not for each packet or lookup. */
int netns_visit_neighbours(struct netns *netns, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context);

/* As netns_neighbour_at(), but only of like's family, unless that is NULL. */
int netns_neighbour_like(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
			 const struct ibat_ip *like, struct ibat_ip *ip);

/* Has the kernel resolve or confirm an entry, as a packet for it would. */
int netns_solicit(struct netns *netns, const struct neighbour *neighbour);

#endif
