/* SPDX-License-Identifier: MIT */
/* One adapter's peers and paths: from an IP address, a MAC or a GID to a path record. */
#ifndef PROVIDER_RESOLVE_RESOLVER_H
#define PROVIDER_RESOLVE_RESOLVER_H

#include "provider/answers/answer_writer.h"
#include "provider/port/partition.h"
#include "provider/resolve/lookup.h"

#define RESOLVER_PEERS_MAX 65536
#define RESOLVER_ADDRESSES_MAX 262144
#define RESOLVER_PATHS_MAX (2 * RESOLVER_PEERS_MAX)

struct resolver;

/* A GID within the partition. Read-only outside resolve/; valid until control returns to the loop.
 */
struct peer {
	struct ibat_mac mac;
	uint16_t lid; /* 0 if not learned */
	struct ipoib_address address;
};

/* How neighbours are reached: by our own datapath, or through the kernel. */
struct neighbour_backend {
	/* Ask for target once, by broadcast ARP or multicast ND. Answers go to resolver_learn(). */
	void (*solicit)(struct neighbour_backend *backend, const struct ibat_ip *target);
	/*
	 * Optional. The peer is new (before is NULL), or its LID or QPN has changed, or it is going
	 * (after is NULL).
	 */
	void (*peer_changed)(struct neighbour_backend *backend, const struct peer *before,
			     const struct peer *after);
	/*
	 * For peers given to resolver_route(): send by this path until told otherwise, and call
	 * resolver_route() again if it is used at or after recheck_at. A NULL path: none was found,
	 * and there was none before, or that one leads to another port now.
	 */
	void (*route)(struct neighbour_backend *backend, const struct peer *peer,
		      const struct ibat_path_record *path, msec_t recheck_at);
	/* Optional. Whether many more solicitations would be dropped on their way out. */
	bool (*congested)(struct neighbour_backend *backend);
};

/* The adapter's own end of every path. */
struct resolver_self {
	bool up;
	struct ibat_mac mac;
	struct ipoib_address address;
	uint16_t gid_index;
	/* RoCE: what the GID implies. path_flags has IBAT_PATH_TAGGED and IBAT_PATH_ROCE_V2. */
	uint16_t vlan;
	uint32_t path_flags;
};

struct resolver_config {
	const struct runtime *runtime;
	const struct settings *settings;   /* read at each use */
	const struct partition *partition; /* likewise */
	struct neighbour_backend *backend;
	struct answer_writer *answers;
	/* The backend may learn a peer without its LID; then one SA query supplies that. */
	bool lid_from_sa;
	/* Optional: whether another adapter of the port has this MAC, as its own or a peer's. */
	bool (*mac_taken)(void *context, const struct ibat_mac *mac);
	void *context;
};

int resolver_create(const struct resolver_config *config, struct resolver **resolver);
/* Lookups still waiting end with -ECANCELED. The backend is not called. */
void resolver_destroy(struct resolver *resolver);

/* The MAC that a GID gets here, were it a new peer: an adapter derives its own so. */
struct ibat_mac resolver_derive_mac(struct resolver *resolver, const struct ibat_gid *gid);

/* Call after any change to self, the partition or the settings. doubt: as for a port's listener. */
void resolver_update(struct resolver *resolver, const struct resolver_self *self, bool stale);

/* Starts a lookup, which may be done before this returns. */
void resolver_lookup(struct resolver *resolver, struct lookup *lookup);

/*
 * For backends: a packet showed that ip (which may be unspecified) is at address, and came from lid
 * (0 if that is unknown, or the packet spoke of a third party). NULL if it cannot be a peer, or if
 * the table is full of peers in use.
 */
const struct peer *resolver_learn(struct resolver *resolver, const struct ibat_ip *ip,
				  const struct ipoib_address *address, uint16_t lid);
/* Whether another port than gid has spoken for ip a moment ago. */
bool resolver_just_claimed(struct resolver *resolver, const struct ibat_ip *ip,
			   const struct ibat_gid *gid);
/* Hearsay, such as the kernel's neighbour table: the peer is known, but still to be asked for. */
void resolver_hint(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address);
/* The backend no longer vouches for ip. The peer stays, and keeps its MAC. */
void resolver_lose(struct resolver *resolver, const struct ibat_ip *ip);
/* There is a packet for this MAC. backend->route follows, now or later. -ENXIO if unknown. */
int resolver_route(struct resolver *resolver, const struct ibat_mac *mac);

/* Whether the MAC is the adapter's own or a peer's. */
bool resolver_knows(struct resolver *resolver, const struct ibat_mac *mac);
const struct peer *resolver_peer(struct resolver *resolver, const struct ibat_mac *mac);
const struct peer *resolver_peer_at(struct resolver *resolver, const struct ipoib_address *address);
/* The first interface that was seen on the GID, whose MAC does not depend on its QPN. */
const struct peer *resolver_first_peer(struct resolver *resolver, const struct ibat_gid *gid);
int resolver_forget(struct resolver *resolver, const struct ibat_mac *mac);

/* For reports: each address of each peer; a peer that has none comes once, with ip NULL. */
struct neighbour_view {
	const struct peer *peer;
	const struct ibat_ip *ip;
	msec_t age;
	bool fresh;
	const struct ibat_path_record *sa_path; /* NULL unless cached */
};

void resolver_visit(struct resolver *resolver,
		    void (*visit)(void *context, const struct neighbour_view *neighbour),
		    void *context);
void resolver_counters(struct resolver *resolver, struct counter_sink *sink);

#endif
