/* SPDX-License-Identifier: MIT */
/* A resolver's tables, for the steps of a lookup. The tables know nothing of each other. */
#ifndef PROVIDER_RESOLVE_RESOLVER_STATE_H
#define PROVIDER_RESOLVE_RESOLVER_STATE_H

#include "provider/resolve/duplicates.h"
#include "provider/resolve/path_cache.h"
#include "provider/resolve/path_tables.h"
#include "provider/resolve/peer_table.h"
#include "provider/resolve/solicit.h"

#define LOOKUP_COUNTERS(X)                                    \
	X(lookups, "lookups that reached the resolver")       \
	X(lookups_cached, "lookups answered without waiting") \
	X(lookups_failed, "lookups that failed")              \
	X(path_cache_hits, "SA paths taken from the cache")   \
	X(path_cache_misses, "SA paths that were absent, old or stale when needed")

struct lookup_counters {
	LOOKUP_COUNTERS(COUNTER_FIELD)
};

/* What answers depend on, besides the tables and the adapter's own address. No padding. */
struct answer_inputs {
	struct umad_sa_mcmember_record group;
	uint16_t pkey, pkey_index;
	uint32_t path_source, bulk_path_query, path_cache_timeout, service_level, traffic_class;
};

struct resolver {
	struct resolver_config config;
	struct resolver_self self;
	struct answer_inputs inputs;
	struct stamp_clock time;
	struct lookup_counters counters;

	struct duplicates duplicates;
	struct solicitations solicitations;
	struct path_cache paths;
	struct path_tables tables;
	struct peer_table peers;
};

static inline msec_t resolver_now(const struct resolver *resolver)
{
	return clock_now(resolver->time.clock);
}

static inline msec_t resolver_max_age(const struct resolver *resolver)
{
	return (msec_t)resolver->config.settings->path_cache_timeout * MSEC_PER_SEC;
}

#endif
