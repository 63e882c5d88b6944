// SPDX-License-Identifier: MIT
/* The datapath's paths: lookups of our own, whose last answer stands until there is a new one. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/resolve/internal.h"

/* A route that is still used after this long is no mere reply to an ARP, so its peer is in use. */
#define RECHECK_SOONEST 1000
#define RECHECK_LATEST 300000
#define RECHECK_AFTER_FAILURE 3000

/* No user has this ID. */
#define USER_DATAPATH ((uid_t)-1)

struct route {
	struct resolver *resolver;
	struct endpoint *endpoint;
	struct lookup lookup;
	struct ibat_path_record path;
	bool has_path, searching;
};

static void publish(struct route *route, msec_t recheck_at)
{
	struct neighbour_backend *backend = route->resolver->config.backend;

	backend->route(backend, &route->endpoint->peer, route->has_path ? &route->path : NULL,
		       recheck_at);
}

static void on_found(struct lookup *lookup, int err)
{
	struct route *route = container_of(lookup, struct route, lookup);
	msec_t now = resolver_now(route->resolver);
	msec_t latest = now + (route->endpoint->used_at ? RECHECK_LATEST : RECHECK_SOONEST);

	route->searching = false;
	if (err) {
		/* The peer is gone, and its packets would reach whoever has its LID now. */
		if (route->endpoint->displaced && (err == -EHOSTDOWN || err == -EHOSTUNREACH))
			route->has_path = false;
		publish(route, now + RECHECK_AFTER_FAILURE);
		return;
	}
	route->path = lookup->path.record;
	route->has_path = true;
	publish(route, MIN(lookup->valid_until, latest));
}

static void search(struct route *route)
{
	if (route->searching)
		return;
	route->searching = true;
	resolver_lookup(route->resolver, &route->lookup);
}

int resolver_route(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct endpoint *endpoint = endpoint_by_mac(resolver, mac);

	if (!endpoint)
		return -ENXIO;
	if (!endpoint->route) {
		endpoint->route = malloc(sizeof(*endpoint->route));
		if (!endpoint->route)
			return -ENOMEM;
		*endpoint->route = (struct route){
			.resolver = resolver,
			.endpoint = endpoint,
			.lookup = { .query = { .by = IBAT_BY_MAC, .mac = *mac },
				    .user = USER_DATAPATH,
				    .done = on_found,
				    .for_datapath = true },
		};
	} else if (endpoint->route->has_path) {
		endpoint->used_at = resolver_now(resolver);
	}
	search(endpoint->route);
	return 0;
}

void route_mark_stale(struct endpoint *endpoint)
{
	if (endpoint->route && endpoint->route->has_path)
		publish(endpoint->route, 0);
}

/* For when the SA has just given a path to the endpoint. Only a packet may cause a query. */
void route_refresh(struct endpoint *endpoint, const struct cached_path *path)
{
	struct route *route = endpoint->route;
	struct path_spec used;

	if (!route || route->resolver->config.settings->path_source == PATHS_FROM_BROADCAST)
		return;
	used = path_spec_for(route->resolver, &path->spec.dgid, &route->lookup.query);
	if (!memcmp(&used, &path->spec, sizeof(used)))
		search(route);
}

/* The old LID is known to be wrong, so the new one is used before the SA confirms it. */
void route_follow_peer(struct endpoint *endpoint)
{
	struct route *route = endpoint->route;

	if (route && endpoint->lid_heard.epoch &&
	    !lids_of_one_port(route->resolver, be16toh(route->path.dlid), endpoint->peer.lid))
		route->path.dlid = htobe16(endpoint->peer.lid);
	route_mark_stale(endpoint);
}

void route_free(struct endpoint *endpoint)
{
	if (endpoint->route && endpoint->route->searching)
		lookup_cancel(&endpoint->route->lookup);
	free(endpoint->route);
	endpoint->route = NULL;
}
