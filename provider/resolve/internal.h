/* SPDX-License-Identifier: MIT */
/* What the files of the resolver share. */
#ifndef PROVIDER_RESOLVE_INTERNAL_H
#define PROVIDER_RESOLVE_INTERNAL_H

#include "provider/base/hash.h"
#include "provider/resolve/resolver.h"
#include "provider/resolve/solicit_limiter.h"
#include "provider/sa/client.h"

#define RESOLVER_COUNTERS(X)                                                        \
	X(lookups, "lookups that reached the resolver")                             \
	X(lookups_cached, "lookups answered without waiting")                       \
	X(lookups_failed, "lookups that failed")                                    \
	X(solicitations, "ARP requests and neighbour solicitations asked for")      \
	X(solicitations_unanswered, "addresses that nobody answered for")           \
	X(path_cache_hits, "SA paths taken from the cache")                         \
	X(path_cache_misses, "SA paths that were absent, old or stale when needed") \
	X(peers_learned, "peers added")                                             \
	X(peers_moved, "changes of a peer's LID or QPN")                            \
	X(peers_evicted, "idle peers and addresses dropped to make room")           \
	X(peers_refused, "peers and addresses not added, at a limit")

struct resolver_counters {
	RESOLVER_COUNTERS(COUNTER_FIELD)
};

#define LID_UNICAST_MAX 0xbfff

/* When something was last known to be true. Every port or SM event starts a new epoch. */
struct stamp {
	msec_t at;
	uint64_t epoch; /* 0: marked stale for a reason of its own */
};

struct endpoint {
	struct peer peer;
	bool shadowed;	     /* another interface on its GID has appeared since it was last heard */
	bool displaced;	     /* another port has turned up at latest_lid since */
	uint16_t latest_lid; /* from the peer or the SA, whichever spoke last; 0 if neither has */
	struct stamp lid_heard;
	msec_t used_at;
	struct endpoint_ip *ips;  /* the most recently heard first */
	struct endpoint *sibling; /* the next interface on this GID; only the first is in by_gid */
	struct route *route;	  /* once the datapath has sent to it */
	struct endpoint *same_hash; /* the next in its bucket of by_gid */
	UT_hash_handle by_mac;
};

struct endpoint_ip {
	struct ibat_ip ip;
	struct endpoint *endpoint;
	struct stamp heard;
	msec_t used_at;
	struct endpoint_ip *prev, *next;
	UT_hash_handle hh;
};

struct cached_path {
	struct path_spec spec;
	struct resolver *resolver;
	struct ibat_path_record record;
	int err; /* the latest outcome; 0 if that was record */
	struct stamp answered;
	struct sa_request request;
	struct lookup *waiters;
	struct cached_path *prev, *next; /* in idle_paths; prev is NULL if it is not there */
	UT_hash_handle hh;
};

/* What answers depend on, besides the tables and the adapter's own address. No padding. */
struct basis {
	struct umad_sa_mcmember_record group;
	uint16_t pkey, pkey_index;
	uint32_t path_source, path_cache_timeout, service_level, traffic_class;
};

struct resolver {
	struct resolver_config config;
	struct resolver_self self;
	struct basis basis;
	uint64_t epoch;
	struct endpoint *by_mac, *next_victim;
	struct endpoint_ip *ips, *next_ip_victim;
	struct solicitation *solicitations;
	struct solicit_limiter limiter;
	struct cached_path *paths;
	struct cached_path *idle_paths; /* those that nobody waits for, the oldest first */
	struct resolver_counters counters;
	struct endpoint *by_latest_lid[LID_UNICAST_MAX + 1]; /* if several, the last to arrive */
	/* Plain chains: a second UT_hash_handle would be a tenth of all that a peer costs. */
	struct endpoint *by_gid[RESOLVER_PEERS_MAX / 2];
};

static inline msec_t resolver_now(const struct resolver *resolver)
{
	return clock_now(resolver->config.runtime->clock);
}

static inline struct stamp stamp_now(const struct resolver *resolver)
{
	return (struct stamp){ resolver_now(resolver), resolver->epoch };
}

static inline bool stamp_fresh(const struct resolver *resolver, struct stamp stamp, msec_t max_age)
{
	return stamp.epoch == resolver->epoch && resolver_now(resolver) - stamp.at < max_age;
}

static inline msec_t resolver_max_age(const struct resolver *resolver)
{
	return (msec_t)resolver->config.settings->path_cache_timeout * MSEC_PER_SEC;
}

static inline bool resolver_is_roce(const struct resolver *resolver)
{
	return port_identity(resolver->config.partition->port)->roce;
}

/* With an LMC a port has a range of LIDs. A subnet gives all its hosts the same. */
static inline bool lids_of_one_port(const struct resolver *resolver, uint16_t a, uint16_t b)
{
	return !((a ^ b) >> port_attr(resolver->config.partition->port)->lmc);
}

static inline void resolver_invalidate(struct resolver *resolver, const struct ibat_mac *mac)
{
	answer_writer_invalidate(resolver->config.answers, mac);
}

static inline void resolver_invalidate_stranger(struct resolver *resolver,
						const struct ibat_gid *gid)
{
	struct ibat_mac mac = stranger_mac(gid);

	resolver_invalidate(resolver, &mac);
}

/* endpoints.c: the table of peers and their addresses. */
struct endpoint *endpoint_by_mac(struct resolver *resolver, const struct ibat_mac *mac);
struct endpoint *endpoint_by_gid(struct resolver *resolver, const struct ibat_gid *gid);
struct endpoint_ip *endpoint_ip_find(struct resolver *resolver, const struct ibat_ip *ip);
/* The peer or the SA says that it is at lid. Returns whether that contradicts the last word. */
bool endpoint_locate(struct resolver *resolver, struct endpoint *endpoint, uint16_t lid);
void endpoints_clear(struct resolver *resolver);

/* solicit.c: asking for an address. */
void solicitations_init(struct resolver *resolver);
bool solicitation_under_way(struct resolver *resolver, const struct ibat_ip *target);
/* lookup may be NULL, for a confirmation that nobody awaits. */
void solicitation_await(struct resolver *resolver, const struct ibat_ip *target,
			struct lookup *lookup);
void solicitation_answered(struct resolver *resolver, const struct ibat_ip *target);
void solicitations_take_waiters(struct resolver *resolver, struct lookup **waiters);
void solicitations_clear(struct resolver *resolver);

/* path_cache.c: the SA's paths. */
struct path_spec path_spec_for(const struct resolver *resolver, const struct ibat_gid *dgid,
			       const struct ibat_query *query);
struct cached_path *path_cache_find(struct resolver *resolver, const struct path_spec *spec);
/* Asks the SA, unless that is under way. lookup may be NULL, for a refresh that nobody awaits. */
int path_cache_fetch(struct resolver *resolver, const struct path_spec *spec, uid_t user,
		     struct lookup *lookup);
/* This also cancels every query. Call it before clearing. */
void path_cache_take_waiters(struct resolver *resolver, struct lookup **waiters);
void path_cache_clear(struct resolver *resolver);

/* answer.c: filling in a lookup's path. */
void answer_with_address(const struct resolver *resolver, struct lookup *lookup,
			 const struct peer *peer);
void answer_from_group(const struct resolver *resolver, struct lookup *lookup,
		       const struct peer *peer, const struct umad_sa_mcmember_record *group);
void answer_from_sa(const struct resolver *resolver, struct lookup *lookup, const struct peer *peer,
		    const struct ibat_path_record *record);

/* lookup.c: the steps of a lookup. fetched is the SA path that it waited for, if it did. */
void lookup_advance(struct resolver *resolver, struct lookup *lookup,
		    const struct cached_path *fetched);
void lookup_finish(struct resolver *resolver, struct lookup *lookup, int err);
void lookup_wait_in(struct lookup **waiters, struct lookup *lookup);
/* Removes and returns the first, or NULL. */
struct lookup *lookup_take(struct lookup **waiters);

/* routes.c: the datapath's paths. All of these ignore an endpoint that has no route. */
void route_mark_stale(struct endpoint *endpoint);
void route_refresh(struct endpoint *endpoint, const struct cached_path *path);
void route_follow_peer(struct endpoint *endpoint);
void route_free(struct endpoint *endpoint);

#endif
