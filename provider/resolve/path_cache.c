// SPDX-License-Identifier: MIT
/* The paths that the SA has given, and the queries under way. */
#include <errno.h>
#include <stdlib.h>

#include "provider/resolve/internal.h"

struct path_spec path_spec_for(const struct resolver *resolver, const struct ibat_gid *dgid,
			       const struct ibat_query *query)
{
	struct path_spec spec = {
		.dgid = *dgid,
		.given = query->flags & (IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS),
		.traffic_class = resolver->config.partition->group.tclass,
	};

	if (query->flags & IBAT_QUERY_SERVICE_ID)
		spec.service_id = query->service_id;
	if (query->flags & IBAT_QUERY_QOS_CLASS)
		spec.qos_class = query->qos_class;
	if (query->flags & IBAT_QUERY_TRAFFIC_CLASS)
		spec.traffic_class = query->traffic_class;
	return spec;
}

struct cached_path *path_cache_find(struct resolver *resolver, const struct path_spec *spec)
{
	struct cached_path *path;

	HASH_FIND(hh, resolver->paths, spec, sizeof(*spec), path);
	return path;
}

/* What the SA says now outranks the answers, the routes and the LIDs that went before. */
static void spread_news(struct cached_path *path)
{
	struct resolver *resolver = path->resolver;
	uint16_t lid = be16toh(path->record.dlid);
	struct endpoint *endpoint;

	resolver_invalidate_stranger(resolver, &path->spec.dgid);
	if (gid_equal(&path->spec.dgid, &resolver->self.address.gid))
		resolver_invalidate(resolver, &resolver->self.mac);
	LL_FOREACH2(endpoint_by_gid(resolver, &path->spec.dgid), endpoint, sibling) {
		resolver_invalidate(resolver, &endpoint->peer.mac);
		if (path->err)
			continue;
		if (!lids_of_one_port(resolver, lid, endpoint->peer.lid))
			endpoint->lid_heard.epoch = 0;
		if (endpoint_locate(resolver, endpoint, lid))
			route_mark_stale(endpoint);
		route_refresh(endpoint, path);
	}
}

static void note_idle(struct cached_path *path)
{
	if (!path->prev && !path->request.transaction)
		DL_APPEND(path->resolver->idle_paths, path);
}

static void note_busy(struct cached_path *path)
{
	if (path->prev)
		DL_DELETE(path->resolver->idle_paths, path);
	path->prev = NULL;
}

static void on_answer(struct sa_request *request, int err, const union sa_record *record)
{
	struct cached_path *path = container_of(request, struct cached_path, request);
	struct resolver *resolver = path->resolver;
	struct lookup *lookup;

	path->err = !err || err == -ETIMEDOUT ? err : -EHOSTUNREACH;
	if (!err)
		path->record = record->path;
	path->answered = stamp_now(resolver);

	spread_news(path);
	while ((lookup = lookup_take(&path->waiters)))
		lookup_advance(resolver, lookup, path);
	note_idle(path);
}

static bool make_room(struct resolver *resolver)
{
	struct cached_path *oldest = resolver->idle_paths;

	if (HASH_COUNT(resolver->paths) < RESOLVER_PATHS_MAX)
		return true;
	if (!oldest)
		return false;
	DL_DELETE(resolver->idle_paths, oldest);
	HASH_DELETE(hh, resolver->paths, oldest);
	free(oldest);
	return true;
}

static struct cached_path *add(struct resolver *resolver, const struct path_spec *spec)
{
	struct cached_path *path = make_room(resolver) ? malloc(sizeof(*path)) : NULL;

	if (!path)
		return NULL;
	*path = (struct cached_path){
		.spec = *spec, .resolver = resolver, .err = -EINPROGRESS, .request.done = on_answer
	};
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's links */
	HASH_ADD(hh, resolver->paths, spec, sizeof(*spec), path);
	if (!HASH_ADDED(path->hh)) {
		free(path);
		return NULL;
	}
	/* First to go, should the SA client not take its query. */
	DL_PREPEND(resolver->idle_paths, path);
	return path;
}

int path_cache_fetch(struct resolver *resolver, const struct path_spec *spec, uid_t user,
		     struct lookup *lookup)
{
	const struct partition *partition = resolver->config.partition;
	const struct settings *settings = resolver->config.settings;
	struct cached_path *path = path_cache_find(resolver, spec);
	struct sa_client *sa = port_sa(partition->port);

	if (!sa)
		return -ENOLINK;
	if (!path)
		path = add(resolver, spec);
	if (!path)
		return -ENOBUFS;
	if (!path->request.transaction) {
		struct sa_retry_policy retry = { settings->sa_timeout, settings->sa_retries };
		struct sa_query query =
			sa_ask_path(&resolver->self.address.gid, partition->pkey, spec);

		if (sa_submit_for(sa, user, &path->request, &query, retry))
			return -ENOBUFS;
		note_busy(path);
	}
	if (lookup)
		lookup_wait_in(&path->waiters, lookup);
	return 0;
}

void path_cache_take_waiters(struct resolver *resolver, struct lookup **waiters)
{
	struct lookup *lookup;

	for (struct cached_path *path = resolver->paths; path; path = path->hh.next) {
		sa_cancel(&path->request);
		note_idle(path);
		while ((lookup = lookup_take(&path->waiters)))
			lookup_wait_in(waiters, lookup);
	}
}

void path_cache_clear(struct resolver *resolver)
{
	struct cached_path *path;

	HASH_DRAIN(hh, resolver->paths, path, free(path));
	resolver->idle_paths = NULL;
}
