/* SPDX-License-Identifier: MIT */
/*
 * The peers of one adapter. A peer is a GID in the partition, and has one entry, which the GID, the
 * LID, the MACs and the IP addresses index. It has an interface for each QPN that it answers from:
 * nearly always one. This file stores and finds; peer_learn.h decides what a packet means.
 */
#ifndef PROVIDER_RESOLVE_PEER_TABLE_H
#define PROVIDER_RESOLVE_PEER_TABLE_H

#include "provider/base/counters.h"
#include "provider/base/hash.h"
#include "provider/resolve/resolver_config.h"
#include "provider/resolve/stamp.h"

#define RESOLVER_PEERS_MAX 65536
#define RESOLVER_ADDRESSES_MAX 262144

#define PEER_TABLE_COUNTERS(X)                                            \
	X(peers_learned, "peers added")                                   \
	X(peers_moved, "changes of a peer's LID or QPN")                  \
	X(peers_evicted, "idle peers and addresses dropped to make room") \
	X(peers_refused, "peers and addresses not added, at a limit")

struct peer_table_counters {
	PEER_TABLE_COUNTERS(COUNTER_FIELD)
};

struct peer_entry {
	struct ibat_gid gid;
	struct peer_interface *interfaces; /* the oldest first; that one has the peer's own MAC */
	struct stamp lid_heard;
	uint16_t lid;	     /* of its last packet; 0 if none showed one */
	uint16_t latest_lid; /* from the peer or the SA, whichever spoke last; 0 if neither has */
	bool displaced;	     /* another port has turned up at latest_lid since */
	bool shares_lid;     /* with another GID, as a virtual function does */
	bool heard_by_unicast;
	bool unicast_had_grh;
	struct peer_entry *same_hash, *prev, *next;
};

struct peer_interface {
	struct ibat_mac mac;
	bool superseded; /* a new QPN has taken up an address since this one was last heard */
	bool is_alias;
	uint32_t qpn;
	uint32_t heard_at_s;
	msec_t used_at;
	struct peer_entry *peer;
	struct peer_address *addresses; /* the most recently heard first, the unanswered last */
	struct peer_path *path;		/* once the datapath has sent to it */
	/*
	 * A restarted interface passes for a new one until it claims a known address. The MAC that
	 * it had meanwhile stays in the index as an alias. The two point to each other.
	 */
	struct peer_interface *alias;
	struct peer_interface *same_hash, *next;
};

struct peer_address {
	struct ibat_ip ip;
	struct peer_interface *interface;
	struct stamp heard;
	uint32_t used_at_s; /* 0 if never */
	uint32_t qpn : 24;  /* that it was heard from, which a restart leaves behind */
	bool unanswered : 1;
	struct peer_address *prev, *next;
	UT_hash_handle hh;
};

struct peer_table;

/* None of these may change the table. */
struct peer_table_events {
	/* It is new (before is NULL), or something that struct peer shows has changed. */
	void (*changed)(struct peer_table *table, struct peer_interface *interface,
			const struct peer *before);
	/* What is known of it may no longer be true. */
	void (*stale)(struct peer_table *table, struct peer_interface *interface);
	/* An interface or an alias is about to go. */
	void (*removed)(struct peer_table *table, struct peer_interface *interface);
};

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct peer_table {
	const struct resolver_config *config;
	const struct resolver_self *self;
	const struct stamp_clock *time;
	const struct peer_table_events *events;

	struct peer_entry *peers, *next_victim;
	struct peer_address *addresses, *next_address_victim;
	size_t interface_count;
	struct peer_table_counters counters;

	struct peer_entry *by_lid[LID_UNICAST_MAX + 1]; /* if several, the last to arrive */
	/* Plain chains: two UT_hash_handles would be a fifth of all that a peer costs. */
	struct peer_entry *by_guid[RESOLVER_PEERS_MAX / 2];
	struct peer_interface *by_mac[RESOLVER_PEERS_MAX / 2];
};

/* Each returns NULL if there is none. */
struct peer_entry *peer_by_gid(struct peer_table *table, const struct ibat_gid *gid);
/* As peer_by_gid(), but on InfiniBand under any subnet prefix. */
struct peer_entry *peer_by_port(struct peer_table *table, const struct ibat_gid *gid);
struct peer_interface *peer_by_mac(struct peer_table *table, const struct ibat_mac *mac);
struct peer_interface *peer_by_qpn(const struct peer_entry *peer, uint32_t qpn);
struct peer_address *peer_by_ip(struct peer_table *table, const struct ibat_ip *ip);

struct peer peer_describe(const struct peer_interface *interface);

/* The MAC that the GID would get as a new peer, were ours not taken. */
struct ibat_mac peer_table_derive_mac(struct peer_table *table, const struct ibat_gid *gid);

/* Adds the peer too if it is new. It may evict others. NULL if all are in use. */
struct peer_interface *peer_interface_add(struct peer_table *table,
					  const struct ipoib_address *address);
/*
 * Adds an interface as the provider before this one knew it, and its peer if that is new. alias may
 * be zero. NULL if the QPN or the MAC is taken, or at a limit.
 */
struct peer_interface *peer_interface_restore(struct peer_table *table,
					      const struct peer_entry *saved, uint32_t qpn,
					      const struct ibat_mac *mac,
					      const struct ibat_mac *alias);
/* The two are one. kept takes the other's QPN and addresses, and its MAC as an alias. */
void peer_interface_merge(struct peer_table *table, struct peer_interface *kept,
			  struct peer_interface *merged);
/* The peer's own MAC passes to its next interface. With its last interface the peer goes too. */
void peer_interface_remove(struct peer_table *table, struct peer_interface *interface);
void peer_interface_set_qpn(struct peer_table *table, struct peer_interface *interface,
			    uint32_t qpn);
/* Gives the peer the GID, the LIDs and the flags of now, which is a changed copy of it. */
void peer_entry_update(struct peer_table *table, struct peer_entry *peer,
		       const struct peer_entry *now);

/* Makes it the interface's first address. It may evict others. NULL if all are in use. */
struct peer_address *peer_address_bind(struct peer_table *table, const struct ibat_ip *ip,
				       struct peer_interface *interface);
void peer_address_remove(struct peer_table *table, struct peer_address *address);

/* Takes the answers for the GID, whether or not it is a peer's, out of the shared table. */
void peer_table_invalidate(struct peer_table *table, const struct ibat_gid *gid);
void peer_table_clear(struct peer_table *table);
void peer_table_counters(const struct peer_table *table, struct counter_sink *sink);

#endif
