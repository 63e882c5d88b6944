/* SPDX-License-Identifier: MIT */
/* The paths that the SA has given, and the queries under way. */
#ifndef PROVIDER_RESOLVE_PATH_CACHE_H
#define PROVIDER_RESOLVE_PATH_CACHE_H

#include "provider/base/hash.h"
#include "provider/resolve/resolver_config.h"
#include "provider/resolve/stamp.h"
#include "provider/resolve/waiters.h"
#include "provider/sa/client.h"

#define RESOLVER_PATHS_MAX 131072

struct cached_path {
	struct path_spec spec;
	struct path_cache *cache;
	struct ibat_path_record record;
	int err; /* the latest outcome; 0 if that was record */
	struct stamp answered;
	struct sa_request request;
	struct lookup *waiters;
	struct cached_path *prev, *next; /* in idle; prev is NULL if it is not there */
	UT_hash_handle hh;
};

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct path_cache {
	const struct resolver_config *config;
	const struct resolver_self *self;
	const struct stamp_clock *time;
	/* The SA has answered, or has not. It must take every lookup off path->waiters. */
	void (*answered)(struct path_cache *cache, struct cached_path *path);

	struct cached_path *by_spec;
	struct cached_path *idle; /* those that nobody waits for, the oldest first */
};

bool path_leads_to_a_port(const struct ibat_path_record *record);
struct path_spec path_spec_for(const struct path_cache *cache, const struct ibat_gid *dgid,
			       const struct ibat_query *query);
struct cached_path *path_cache_find(struct path_cache *cache, const struct path_spec *spec);
/* Asks the SA, unless that is under way. lookup may be NULL, for a refresh that nobody awaits. */
int path_cache_fetch(struct path_cache *cache, const struct path_spec *spec, uid_t user,
		     struct lookup *lookup);
/* Adds what the SA told the provider before this one. */
void path_cache_restore(struct path_cache *cache, const struct path_spec *spec,
			const struct ibat_path_record *record, struct stamp answered);
/* As if the SA had answered a query for it. Ignored if one is under way, or there is no room. */
void path_cache_store(struct path_cache *cache, const struct path_spec *spec,
		      const struct ibat_path_record *record);
/* This also cancels every query. Call it before clearing. */
void path_cache_take_waiters(struct path_cache *cache, struct lookup **waiters);
void path_cache_clear(struct path_cache *cache);

#endif
