/* SPDX-License-Identifier: MIT */
/* One adapter's peers and paths: from an IP address, a MAC or a GID to a path record. */
#ifndef PROVIDER_RESOLVE_RESOLVER_H
#define PROVIDER_RESOLVE_RESOLVER_H

#include "provider/resolve/duplicates.h"
#include "provider/resolve/lookup.h"
#include "provider/resolve/resolver_config.h"

struct resolver;

int resolver_create(const struct resolver_config *config, struct resolver **created);
/* Lookups still waiting end with -ECANCELED. The backend is not called. */
void resolver_destroy(struct resolver *resolver);

/* The MAC that a GID gets here, were it a new peer: an adapter derives its own so. */
struct ibat_mac resolver_derive_mac(struct resolver *resolver, const struct ibat_gid *gid);

/* Call after any change to self, the partition or the settings. stale: as for a port's listener. */
void resolver_update(struct resolver *resolver, const struct resolver_self *self, bool stale);

/* Starts a lookup, which may be done before this returns. */
void resolver_lookup(struct resolver *resolver, struct lookup *lookup);
/*
 * Likewise. It ends with -EINVAL if paths are not cached, -EBADMSG for a table that cannot be true,
 * a cause's errno, or that of an SA request.
 */
void resolver_prefetch(struct resolver *resolver, struct prefetch *prefetch);

/* For backends. Wherever a peer is filled in, the pointer may be NULL, and failure is -ENXIO. */

/*
 * ip, which may be NULL or unspecified, is at address. It fails if that cannot be a peer, or if the
 * table is full of peers in use.
 */
int resolver_learn(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address, struct peer_origin origin,
		   struct peer *peer);
/* A packet from address shows where its port is, whatever else it claims. */
void resolver_learn_port(struct resolver *resolver, const struct ipoib_address *address,
			 struct peer_origin origin);
/* Second-hand knowledge, such as the kernel's neighbour table: the peer is known, but still to be
 * asked for. */
void resolver_hint(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address);
/* The backend no longer knows where ip is, so it is to be asked for again. */
void resolver_expire(struct resolver *resolver, const struct ibat_ip *ip);
/* Nobody answers for ip. The peer stays, and keeps its MAC. */
void resolver_lose(struct resolver *resolver, const struct ibat_ip *ip);

/* Whether the port's unicast has been seen, and its LID within PathCacheTimeout. */
bool resolver_has_answered(struct resolver *resolver, const struct ibat_gid *gid);
/* Whether another port than gid has spoken for ip a moment ago. */
bool resolver_just_claimed(struct resolver *resolver, const struct ibat_ip *ip,
			   const struct ibat_gid *gid);
/* gid has answered for ip. Call it before learning that: another may just have answered too. */
void resolver_note_answer(struct resolver *resolver, const struct ibat_ip *ip,
			  const struct ibat_gid *gid);
/* gid has spoken for ip, which is one of the adapter's own addresses. */
void resolver_note_rival(struct resolver *resolver, const struct ibat_ip *ip,
			 const struct ibat_gid *gid);
const struct duplicates *resolver_duplicates(const struct resolver *resolver);

/*
 * There is a packet for this MAC. The backend's set_path or remove_path follows, now or later,
 * unless this fails: with -ENXIO if the MAC is unknown.
 */
int resolver_need_path(struct resolver *resolver, const struct ibat_mac *mac);
/* Much is being sent to this MAC. Under BulkPathQuery, set_path may follow with the SA's path. */
void resolver_note_bulk(struct resolver *resolver, const struct ibat_mac *mac);
/* Whether the backend has been given a path for this MAC. */
bool resolver_has_path(struct resolver *resolver, const struct ibat_mac *mac);

/* Whether the MAC is the adapter's own or a peer's. */
bool resolver_knows(struct resolver *resolver, const struct ibat_mac *mac);
int resolver_peer(struct resolver *resolver, const struct ibat_mac *mac, struct peer *peer);
int resolver_peer_at(struct resolver *resolver, const struct ipoib_address *address,
		     struct peer *peer);
/* The peer's own MAC, which does not depend on a QPN, given that of any of its interfaces. */
struct ibat_mac resolver_port_mac(struct resolver *resolver, const struct ibat_mac *mac);
int resolver_forget(struct resolver *resolver, const struct ibat_mac *mac);

/* For reports: each address of each peer; a peer that has none comes once, with ip NULL. */
struct neighbour_view {
	const struct peer *peer;
	const struct ibat_ip *ip;
	msec_t age;
	bool fresh;
};

typedef void neighbour_callback(void *context, const struct neighbour_view *neighbour);

void resolver_visit(struct resolver *resolver, neighbour_callback *visit, void *context);
struct resolver_sizes {
	size_t peers, addresses, paths;
};

struct resolver_sizes resolver_sizes(const struct resolver *resolver);
void resolver_counters(struct resolver *resolver, struct counter_sink *sink);

#endif
