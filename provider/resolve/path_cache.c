// SPDX-License-Identifier: MIT
#include "provider/resolve/path_cache.h"

#include <errno.h>
#include <stdlib.h>

#include "common/util.h"
#include "provider/base/limits.h"

struct path_spec path_spec_for(const struct path_cache *cache, const struct ibat_gid *dgid,
			       const struct ibat_query *query)
{
	struct path_spec spec = {
		.dgid = *dgid,
		.given = query->flags & (IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS),
		.traffic_class = cache->config->partition->group.tclass,
	};

	if (query->flags & IBAT_QUERY_SERVICE_ID)
		spec.service_id = query->service_id;
	if (query->flags & IBAT_QUERY_QOS_CLASS)
		spec.qos_class = query->qos_class;
	if (query->flags & IBAT_QUERY_TRAFFIC_CLASS)
		spec.traffic_class = query->traffic_class;
	return spec;
}

struct cached_path *path_cache_find(struct path_cache *cache, const struct path_spec *spec)
{
	struct cached_path *path;

	HASH_FIND(hh, cache->by_spec, spec, sizeof(*spec), path);
	return path;
}

static void note_idle(struct cached_path *path)
{
	if (!path->prev && !path->request.transaction)
		DL_APPEND(path->cache->idle, path);
}

static void note_busy(struct cached_path *path)
{
	if (path->prev)
		DL_DELETE(path->cache->idle, path);
	path->prev = NULL;
}

bool path_leads_to_a_port(const struct ibat_path_record *record)
{
	return record->dlid && be16toh(record->dlid) <= LID_UNICAST_MAX;
}

static void on_answer(struct sa_request *request, int err, const union sa_record *record)
{
	struct cached_path *path = container_of(request, struct cached_path, request);

	if (!err && !path_leads_to_a_port(&record->path))
		err = -EHOSTUNREACH;
	path->err = !err || err == -ETIMEDOUT ? err : -EHOSTUNREACH;
	if (!err)
		path->record = record->path;
	path->answered = stamp_now(path->cache->time);

	path->cache->answered(path->cache, path);
	note_idle(path);
}

static bool make_room(struct path_cache *cache)
{
	const struct resolver_config *config = cache->config;
	struct cached_path *oldest = cache->idle;

	if (HASH_COUNT(cache->by_spec) < RESOLVER_PATHS_MAX)
		return true;
	if (!oldest) {
		limit_reached(
			config->runtime, LIMIT_PATH_QUERIES, config->settings->interface,
			"the adapter is at its limit of %u path queries under way, so further "
			"ones are refused",
			RESOLVER_PATHS_MAX);
		return false;
	}
	limit_reached(config->runtime, LIMIT_CACHED_PATHS, config->settings->interface,
		      "the cache is at its limit of %u paths, so the oldest are dropped, and asked "
		      "for again when they are needed",
		      RESOLVER_PATHS_MAX);
	DL_DELETE(cache->idle, oldest);
	HASH_DELETE(hh, cache->by_spec, oldest);
	free(oldest);
	return true;
}

static struct cached_path *add(struct path_cache *cache, const struct path_spec *spec)
{
	struct cached_path *path = malloc(sizeof(*path));

	if (!path)
		return NULL;
	*path = (struct cached_path){
		.spec = *spec, .cache = cache, .err = -EINPROGRESS, .request.done = on_answer
	};
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's links */
	HASH_ADD(hh, cache->by_spec, spec, sizeof(*spec), path);
	if (!HASH_ADDED(path->hh)) {
		free(path);
		return NULL;
	}
	/* First to go, should the SA client not take its query. */
	DL_PREPEND(cache->idle, path);
	return path;
}

int path_cache_fetch(struct path_cache *cache, const struct path_spec *spec, uid_t user,
		     struct lookup *lookup)
{
	const struct partition *partition = cache->config->partition;
	const struct settings *settings = cache->config->settings;
	struct cached_path *path = path_cache_find(cache, spec);
	struct sa_client *sa = port_sa(partition->port);

	if (!sa)
		return -ENOLINK;
	if (!path && !make_room(cache))
		return -ENOBUFS;
	if (!path)
		path = add(cache, spec);
	if (!path)
		return out_of_memory(cache->config->runtime, "a path query was refused");
	if (!path->request.transaction) {
		struct sa_retry_policy retry = { settings->sa_timeout, settings->sa_retries };
		struct sa_query query =
			sa_ask_path(&cache->self->address.gid, partition->pkey, spec);
		int err = sa_submit_for(sa, user, &path->request, &query, retry);

		if (err == -ENOBUFS)
			limit_reached(
				cache->config->runtime, LIMIT_PATH_QUERIES, settings->interface,
				"user %u is at the limit of %u path queries waiting for the SA, "
				"so further ones are refused",
				user, SA_QUEUED_PER_USER_MAX);
		else if (err)
			out_of_memory(cache->config->runtime, "a path query was refused");
		if (err)
			return err;
		note_busy(path);
	}
	if (lookup)
		waiters_add(&path->waiters, lookup);
	return 0;
}

void path_cache_restore(struct path_cache *cache, const struct path_spec *spec,
			const struct ibat_path_record *record, struct stamp answered)
{
	struct cached_path *path = NULL;

	if (path_leads_to_a_port(record) && !path_cache_find(cache, spec) && make_room(cache))
		path = add(cache, spec);
	if (!path)
		return;
	path->record = *record;
	path->err = 0;
	path->answered = answered;
	note_busy(path);
	note_idle(path);
}

void path_cache_store(struct path_cache *cache, const struct path_spec *spec,
		      const struct ibat_path_record *record)
{
	struct cached_path *path = path_cache_find(cache, spec);

	if (!path && make_room(cache))
		path = add(cache, spec);
	if (!path || path->request.transaction)
		return;
	note_busy(path);
	on_answer(&path->request, 0, &(union sa_record){ .path = *record });
}

void path_cache_take_waiters(struct path_cache *cache, struct lookup **waiters)
{
	for (struct cached_path *path = cache->by_spec; path; path = path->hh.next) {
		sa_cancel(&path->request);
		note_idle(path);
		waiters_move(&path->waiters, waiters);
	}
}

void path_cache_clear(struct path_cache *cache)
{
	struct cached_path *path;

	HASH_DRAIN(hh, cache->by_spec, path, free(path));
	cache->idle = NULL;
}
