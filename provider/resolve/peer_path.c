// SPDX-License-Identifier: MIT
#include "provider/resolve/peer_path.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/base/limits.h"
#include "provider/resolve/lookup_steps.h"

/* A path that is still used after this long is no mere reply to an ARP, so its peer is in use. */
#define RECHECK_SOONEST 1000
#define RECHECK_LATEST 300000
#define RECHECK_AFTER_FAILURE 3000
/* With no path, a stream of frames must not become a stream of queries. */
#define RETRY_WITHOUT_PATH 1000
/* The datapath reports bulk traffic each second that it goes on. */
#define BULK_ENDS_AFTER 5000

struct peer_path {
	struct resolver *resolver;
	struct peer_interface *interface;
	struct lookup lookup;
	struct ibat_path_record record;
	msec_t recheck_at; /* without a record, nothing is looked up before this */
	msec_t bulk_until;
	bool has_record, searching;
};

static void remove_from_backend(struct peer_path *path)
{
	struct neighbour_backend *backend = path->resolver->config.backend;
	const struct peer_interface *interface = path->interface;

	path->has_record = false;
	path->recheck_at = resolver_now(path->resolver) + RETRY_WITHOUT_PATH;
	backend->remove_path(backend, &interface->mac);
	if (interface->alias)
		backend->remove_path(backend, &interface->alias->mac);
}

static void give_to_backend(struct peer_path *path, msec_t recheck_at)
{
	struct neighbour_backend *backend = path->resolver->config.backend;
	struct peer peer = peer_describe(path->interface);
	int err = backend->set_path(backend, &peer, &path->record, recheck_at);

	if (!err && path->interface->alias) {
		peer.mac = path->interface->alias->mac;
		err = backend->set_path(backend, &peer, &path->record, recheck_at);
	}
	path->recheck_at = recheck_at;
	if (err)
		remove_from_backend(path);
}

static void on_found(struct lookup *lookup, int err)
{
	struct peer_path *path = container_of(lookup, struct peer_path, lookup);
	const struct peer_interface *interface = path->interface;
	msec_t now = resolver_now(path->resolver);
	msec_t latest = now + (interface->used_at ? RECHECK_LATEST : RECHECK_SOONEST);
	/* Then its packets would reach whoever has its LID now. */
	bool gone = interface->peer->displaced && (err == -EHOSTDOWN || err == -EHOSTUNREACH);

	path->searching = false;
	if (!err) {
		path->record = lookup->path.record;
		path->has_record = true;
		give_to_backend(path, MIN(lookup->valid_until, latest));
	} else if (path->has_record && !gone) {
		give_to_backend(path, now + RECHECK_AFTER_FAILURE);
	} else {
		remove_from_backend(path);
	}
}

/* An adapter holds traffic to its path's rate, and only the SA knows of a faster one. */
static bool deserves_bulk_query(const struct peer_path *path)
{
	const struct resolver_config *config = &path->resolver->config;

	return resolver_now(path->resolver) < path->bulk_until &&
	       config->settings->bulk_path_query &&
	       config->settings->path_source == PATHS_FROM_BROADCAST &&
	       port_sa(config->partition->port) &&
	       rate_mbps(config->partition->group.rate) < resolver_port(config)->rate_mbps;
}

static void search(struct peer_path *path)
{
	if (path->searching)
		return;
	path->searching = true;
	path->lookup.bulk = deserves_bulk_query(path);
	lookup_start(path->resolver, &path->lookup);
}

static struct peer_path *create(struct resolver *resolver, struct peer_interface *interface)
{
	interface->path = malloc(sizeof(*interface->path));
	if (interface->path)
		*interface->path = (struct peer_path){
			.resolver = resolver,
			.interface = interface,
			.lookup = { .query = { .by = IBAT_BY_MAC, .mac = interface->mac },
				    .user = SA_USER_DATAPATH,
				    .done = on_found,
				    .for_datapath = true },
		};
	return interface->path;
}

int peer_path_need(struct resolver *resolver, struct peer_interface *interface)
{
	struct peer_path *path = interface->path;

	if (!path) {
		path = create(resolver, interface);
		if (!path)
			return out_of_memory(resolver->config.runtime, "a packet was dropped");
	} else if (path->has_record) {
		interface->used_at = resolver_now(resolver);
		path->recheck_at = MSEC_NEVER; /* the datapath asks only once */
	} else if (resolver_now(resolver) < path->recheck_at) {
		return -EHOSTUNREACH;
	}
	search(path);
	return 0;
}

bool peer_path_usable(const struct peer_interface *interface)
{
	return interface->path && interface->path->has_record;
}

void peer_path_note_bulk(struct peer_interface *interface)
{
	struct peer_path *path = interface->path;

	if (!peer_path_usable(interface))
		return;
	path->bulk_until = resolver_now(path->resolver) + BULK_ENDS_AFTER;
	if (!path->lookup.bulk && deserves_bulk_query(path))
		search(path);
}

struct saved_peer_path {
	struct ibat_path_record record;
	uint64_t bulk_until;
};

void peer_path_save(const struct peer_interface *interface, struct handover_writer *writer)
{
	const struct peer_path *path = interface->path;

	if (peer_path_usable(interface))
		handover_put(writer, HANDOVER_PEER_PATH,
			     &(struct saved_peer_path){ path->record, path->bulk_until },
			     sizeof(struct saved_peer_path));
}

void peer_path_restore(struct resolver *resolver, struct peer_interface *interface,
		       struct handover_section saved_interface)
{
	struct handover_section section = handover_find(saved_interface, HANDOVER_PEER_PATH);
	const struct neighbour_backend *backend = resolver->config.backend;
	struct saved_peer_path saved;
	struct peer_path *path = NULL;

	if (handover_read(section, &saved, sizeof(saved)) && backend && backend->set_path)
		path = create(resolver, interface);
	if (!path)
		return;
	path->record = saved.record;
	path->bulk_until = saved.bulk_until;
	path->has_record = true;
	path->recheck_at = MSEC_NEVER;
}

/* An old LID or prefix is known to be wrong, so the new one is used before the SA confirms it. */
void peer_path_follow(struct peer_interface *interface)
{
	const struct peer_entry *peer = interface->peer;
	struct peer_path *path = interface->path;

	if (!peer_path_usable(interface))
		return;
	if (peer->lid_heard.epoch &&
	    !lids_of_one_port(&path->resolver->config, be16toh(path->record.dlid), peer->lid))
		path->record.dlid = htobe16(peer->lid);
	path->record.dgid = peer->gid;
	if (peer_describe(interface).needs_grh)
		path_require_grh(&path->record);
	give_to_backend(path, 0);
}

void peer_path_mark_stale(struct peer_interface *interface)
{
	if (peer_path_usable(interface) && interface->path->recheck_at)
		give_to_backend(interface->path, 0);
}

/* Only a packet may cause a query, but this one is answered already. */
void peer_path_refresh(struct peer_interface *interface, const struct cached_path *cached)
{
	struct peer_path *path = interface->path;
	struct path_spec used;

	if (!path || (path->resolver->config.settings->path_source == PATHS_FROM_BROADCAST &&
		      !path->lookup.bulk))
		return;
	used = path_spec_for(&path->resolver->paths, &cached->spec.dgid, &path->lookup.query);
	if (!memcmp(&used, &cached->spec, sizeof(used)))
		search(path);
}

void peer_path_free(struct peer_interface *interface)
{
	if (interface->path && interface->path->searching)
		lookup_cancel(&interface->path->lookup);
	free(interface->path);
	interface->path = NULL;
}
