/* SPDX-License-Identifier: MIT */
/* A peer as the layers above see it, and how they reach it for the resolver. */
#ifndef PROVIDER_RESOLVE_PEER_H
#define PROVIDER_RESOLVE_PEER_H

#include "provider/base/clock.h"
#include "provider/link/link.h"

/* A copy of what the peer table knows of one interface of a peer. */
struct peer {
	struct ibat_mac mac;
	uint16_t lid; /* 0 if not learned */
	struct ipoib_address address;
	bool needs_grh;
	bool heard_by_unicast; /* until then it may need a GRH without our knowing */
};

/* What the headers of a packet show of the interface that it names. Zero if it sent none. */
struct peer_origin {
	uint16_t lid;
	bool unicast;
	bool global; /* with a GRH */
};

static inline struct peer_origin peer_origin_of(const struct link_origin *origin)
{
	return (struct peer_origin){ .lid = origin->lid,
				     .unicast = !origin->global || !gid_is_multicast(&origin->dgid),
				     .global = origin->global };
}

/* How neighbours are reached: by our own datapath, or through the kernel. */
struct neighbour_backend {
	/* Ask for target once, by broadcast ARP or multicast ND. Answers go to resolver_learn(). */
	void (*solicit)(struct neighbour_backend *backend, const struct ibat_ip *target);
	/* Optional. Whether many more solicitations would be dropped on their way out. */
	bool (*congested)(struct neighbour_backend *backend);

	/* The rest is for a backend that carries traffic. */

	/* The peer is new (before is NULL), has changed, or is going (after is NULL). */
	void (*peer_changed)(struct neighbour_backend *backend, const struct peer *before,
			     const struct peer *after);
	/*
	 * Send what is addressed to peer->mac by this path, and call resolver_need_path() if it is
	 * used at or after recheck_at.
	 */
	int (*set_path)(struct neighbour_backend *backend, const struct peer *peer,
			const struct ibat_path_record *path, msec_t recheck_at);
	/* There is no path for this MAC, or no longer. */
	void (*remove_path)(struct neighbour_backend *backend, const struct ibat_mac *mac);
};

#endif
