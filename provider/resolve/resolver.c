// SPDX-License-Identifier: MIT
/* The resolver as a whole: what follows when one of its tables, or the adapter, changes. */
#include "provider/resolve/resolver.h"

#include <errno.h>
#include <stdlib.h>

#include "provider/resolve/lookup_steps.h"
#include "provider/resolve/peer_learn.h"
#include "provider/resolve/peer_path.h"

/* Linux's locktime, and the longest that RFC 4861 lets a proxy hold back its answer. */
#define CLAIM_STANDS_FOR 1000

/* NULL unless it carries traffic. */
static struct neighbour_backend *datapath_of(const struct peer_table *table)
{
	struct neighbour_backend *backend = table->config->backend;

	return backend && backend->set_path ? backend : NULL;
}

static void on_peer_changed(struct peer_table *table, struct peer_interface *interface,
			    const struct peer *before)
{
	struct neighbour_backend *backend = datapath_of(table);
	struct peer after = peer_describe(interface);

	if (backend)
		backend->peer_changed(backend, before, &after);
	peer_path_follow(interface);
}

static void on_peer_stale(struct peer_table *table, struct peer_interface *interface)
{
	peer_path_follow(interface);
}

static void on_peer_removed(struct peer_table *table, struct peer_interface *interface)
{
	struct neighbour_backend *backend = datapath_of(table);
	struct peer before = peer_describe(interface);

	peer_path_free(interface);
	if (!backend)
		return;
	backend->remove_path(backend, &interface->mac);
	if (!interface->is_alias)
		backend->peer_changed(backend, &before, NULL);
}

static void on_solicitation_ended(struct solicitations *table, const struct ibat_ip *target,
				  int err, struct lookup **waiters)
{
	struct resolver *resolver = container_of(table, struct resolver, solicitations);
	struct peer_address *address = peer_by_ip(&resolver->peers, target);
	struct lookup *lookup;

	if (address && err == -EHOSTDOWN)
		peer_learn_silence(&resolver->peers, address);
	while ((lookup = waiters_take(waiters)))
		lookup_resume_solicited(resolver, lookup, err);
}

/* What the SA says now outranks the answers, the datapath's paths and the LIDs that went before. */
static void on_sa_answer(struct path_cache *cache, struct cached_path *path)
{
	struct resolver *resolver = container_of(cache, struct resolver, paths);
	struct peer_entry *peer = peer_by_gid(&resolver->peers, &path->spec.dgid);
	struct peer_interface *interface;
	struct lookup *lookup;

	peer_table_invalidate(&resolver->peers, &path->spec.dgid);
	if (gid_equal(&path->spec.dgid, &resolver->self.address.gid))
		answer_writer_invalidate(resolver->config.answers, &resolver->self.mac);
	if (peer && !path->err) {
		peer_learn_lid_from_sa(&resolver->peers, peer, be16toh(path->record.dlid));
		LL_FOREACH(peer->interfaces, interface)
			peer_path_refresh(interface, path);
	}
	while ((lookup = waiters_take(&path->waiters)))
		lookup_resume(resolver, lookup, path);
}

int resolver_create(const struct resolver_config *config, struct resolver **created)
{
	static const struct peer_table_events peer_events = { .changed = on_peer_changed,
							      .stale = on_peer_stale,
							      .removed = on_peer_removed };
	struct resolver *resolver = calloc(1, sizeof(*resolver));

	if (!resolver)
		return -ENOMEM;
	resolver->config = *config;
	resolver->time = (struct stamp_clock){ config->runtime->clock, 1 };
	solicitations_init(&resolver->solicitations, &resolver->config, on_solicitation_ended);
	resolver->paths = (struct path_cache){ .config = &resolver->config,
					       .self = &resolver->self,
					       .time = &resolver->time,
					       .answered = on_sa_answer };
	resolver->tables.cache = &resolver->paths;
	resolver->tables.peers = &resolver->peers;
	/* Field by field, so that its indexes take memory only where they are used. */
	resolver->peers.config = &resolver->config;
	resolver->peers.self = &resolver->self;
	resolver->peers.time = &resolver->time;
	resolver->peers.events = &peer_events;
	*created = resolver;
	return 0;
}

static void take_waiters(struct resolver *resolver, struct lookup **waiters)
{
	solicitations_take_waiters(&resolver->solicitations, waiters);
	path_cache_take_waiters(&resolver->paths, waiters);
}

void resolver_destroy(struct resolver *resolver)
{
	struct lookup *waiters = NULL, *lookup;

	if (!resolver)
		return;
	answer_writer_invalidate_all(resolver->config.answers);
	resolver->config.backend = NULL;
	resolver->config.answers = NULL;
	peer_table_clear(&resolver->peers);
	take_waiters(resolver, &waiters);
	while ((lookup = waiters_take(&waiters)))
		lookup_finish(resolver, lookup, -ECANCELED);
	path_tables_take_waiters(&resolver->tables, &waiters);
	while ((lookup = waiters_take(&waiters)))
		lookup->done(lookup, -ECANCELED);
	solicitations_clear(&resolver->solicitations);
	path_cache_clear(&resolver->paths);
	free(resolver);
}

static struct answer_inputs current_inputs(const struct resolver *resolver)
{
	const struct settings *settings = resolver->config.settings;

	return (struct answer_inputs){
		.group = resolver->config.partition->group,
		.pkey = resolver->config.partition->pkey,
		.pkey_index = resolver->config.partition->pkey_index,
		.path_source = settings->path_source,
		.bulk_path_query = settings->bulk_path_query,
		.path_cache_timeout = settings->path_cache_timeout,
		.service_level = settings->service_level,
		.traffic_class = settings->traffic_class,
	};
}

static bool self_equal(const struct resolver_self *a, const struct resolver_self *b)
{
	return a->up == b->up && mac_equal(&a->mac, &b->mac) &&
	       !memcmp(&a->address, &b->address, sizeof(a->address)) &&
	       a->gid_index == b->gid_index && a->vlan == b->vlan && a->path_flags == b->path_flags;
}

static void mark_paths_stale(struct resolver *resolver)
{
	struct peer_interface *interface;
	struct peer_entry *peer;

	DL_FOREACH(resolver->peers.peers, peer)
		LL_FOREACH(peer->interfaces, interface)
			peer_path_mark_stale(interface);
}

void resolver_update(struct resolver *resolver, const struct resolver_self *self, bool stale)
{
	struct answer_inputs inputs = current_inputs(resolver);
	struct lookup *waiters = NULL, *lookup;

	if (!stale && self_equal(self, &resolver->self) &&
	    !memcmp(&inputs, &resolver->inputs, sizeof(inputs)))
		return;
	take_waiters(resolver, &waiters);
	if (!pkey_same_partition(inputs.pkey, resolver->inputs.pkey)) {
		peer_table_clear(&resolver->peers);
		path_cache_clear(&resolver->paths);
	}
	/* A group with new values is the only sign that the SM has been configured anew. */
	if (stale || !gid_equal(&self->address.gid, &resolver->self.address.gid) ||
	    (resolver->self.up &&
	     memcmp(&inputs.group, &resolver->inputs.group, sizeof(inputs.group)) != 0))
		resolver->time.epoch++;
	resolver->self = *self;
	resolver->inputs = inputs;

	answer_writer_invalidate_all(resolver->config.answers);
	mark_paths_stale(resolver);
	while ((lookup = waiters_take(&waiters))) {
		lookup->neighbour_confirmed = false;
		lookup->solicitations = 0;
		lookup_resume(resolver, lookup, NULL);
	}
	path_tables_take_waiters(&resolver->tables, &waiters);
	while ((lookup = waiters_take(&waiters)))
		resolver_prefetch(resolver, container_of(lookup, struct prefetch, lookup));
}

struct ibat_mac resolver_derive_mac(struct resolver *resolver, const struct ibat_gid *gid)
{
	return peer_table_derive_mac(&resolver->peers, gid);
}

void resolver_lookup(struct resolver *resolver, struct lookup *lookup)
{
	lookup_start(resolver, lookup);
}

void resolver_prefetch(struct resolver *resolver, struct prefetch *prefetch)
{
	path_tables_prefetch(&resolver->tables, prefetch);
}

static int describe(const struct peer_interface *interface, struct peer *peer)
{
	if (!interface)
		return -ENXIO;
	if (peer)
		*peer = peer_describe(interface);
	return 0;
}

int resolver_learn(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address, struct peer_origin origin,
		   struct peer *peer)
{
	int err = describe(peer_learn(&resolver->peers, ip, address, origin), peer);

	if (!err && ip &&
	    (origin.lid || resolver->config.lid_from_sa || resolver_on_roce(&resolver->config)))
		solicitation_answered(&resolver->solicitations, ip);
	return err;
}

void resolver_learn_port(struct resolver *resolver, const struct ipoib_address *address,
			 struct peer_origin origin)
{
	peer_learn_port(&resolver->peers, address, origin);
}

bool resolver_has_answered(struct resolver *resolver, const struct ibat_gid *gid)
{
	const struct peer_entry *peer = peer_by_gid(&resolver->peers, gid);

	return peer && peer->heard_by_unicast &&
	       stamp_fresh(&resolver->time, peer->lid_heard, resolver_max_age(resolver));
}

bool resolver_just_claimed(struct resolver *resolver, const struct ibat_ip *ip,
			   const struct ibat_gid *gid)
{
	const struct peer_address *address = peer_by_ip(&resolver->peers, ip);

	return address && stamp_fresh(&resolver->time, address->heard, CLAIM_STANDS_FOR) &&
	       address->interface->peer != peer_by_port(&resolver->peers, gid);
}

void resolver_note_answer(struct resolver *resolver, const struct ibat_ip *ip,
			  const struct ibat_gid *gid)
{
	struct duplicate duplicate = { .ip = *ip, .rival = *gid };

	if (!resolver_just_claimed(resolver, ip, gid))
		return;
	duplicate.holder = peer_by_ip(&resolver->peers, ip)->interface->peer->gid;
	duplicates_note(&resolver->duplicates, duplicate, resolver_now(resolver));
}

void resolver_note_rival(struct resolver *resolver, const struct ibat_ip *ip,
			 const struct ibat_gid *gid)
{
	struct duplicate duplicate = {
		.ip = *ip, .holder = resolver->self.address.gid, .rival = *gid, .ours = true
	};

	if (!gid_equal(gid, &duplicate.holder))
		duplicates_note(&resolver->duplicates, duplicate, resolver_now(resolver));
}

const struct duplicates *resolver_duplicates(const struct resolver *resolver)
{
	return &resolver->duplicates;
}

static void mark_address_stale(struct resolver *resolver, struct peer_address *address)
{
	if (!address)
		return;
	stamp_mark_stale(&address->heard);
	answer_writer_invalidate(resolver->config.answers, &address->interface->mac);
}

void resolver_expire(struct resolver *resolver, const struct ibat_ip *ip)
{
	mark_address_stale(resolver, peer_by_ip(&resolver->peers, ip));
}

void resolver_hint(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address)
{
	const struct peer_address *known = peer_by_ip(&resolver->peers, ip);

	if (known && known->qpn == ipoib_address_qpn(address) &&
	    gid_equal(&known->interface->peer->gid, &address->gid))
		return;
	if (peer_learn(&resolver->peers, ip, address, (struct peer_origin){ 0 }))
		mark_address_stale(resolver, peer_by_ip(&resolver->peers, ip));
}

void resolver_lose(struct resolver *resolver, const struct ibat_ip *ip)
{
	struct peer_address *address = peer_by_ip(&resolver->peers, ip);

	if (address)
		peer_learn_silence(&resolver->peers, address);
}

int resolver_need_path(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct peer_interface *interface = peer_by_mac(&resolver->peers, mac);

	return interface ? peer_path_need(resolver, interface) : -ENXIO;
}

void resolver_note_bulk(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct peer_interface *interface = peer_by_mac(&resolver->peers, mac);

	if (interface)
		peer_path_note_bulk(interface);
}

bool resolver_has_path(struct resolver *resolver, const struct ibat_mac *mac)
{
	const struct peer_interface *interface = peer_by_mac(&resolver->peers, mac);

	return interface && peer_path_usable(interface);
}

bool resolver_knows(struct resolver *resolver, const struct ibat_mac *mac)
{
	return mac_equal(mac, &resolver->self.mac) || peer_by_mac(&resolver->peers, mac);
}

int resolver_peer(struct resolver *resolver, const struct ibat_mac *mac, struct peer *peer)
{
	return describe(peer_by_mac(&resolver->peers, mac), peer);
}

int resolver_peer_at(struct resolver *resolver, const struct ipoib_address *address,
		     struct peer *peer)
{
	const struct peer_entry *entry = peer_by_gid(&resolver->peers, &address->gid);

	return describe(entry ? peer_by_qpn(entry, ipoib_address_qpn(address)) : NULL, peer);
}

struct ibat_mac resolver_port_mac(struct resolver *resolver, const struct ibat_mac *mac)
{
	const struct peer_interface *interface = peer_by_mac(&resolver->peers, mac);

	return interface ? interface->peer->interfaces->mac : *mac;
}

int resolver_forget(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct peer_interface *interface = peer_by_mac(&resolver->peers, mac);

	if (!interface)
		return -ENXIO;
	peer_interface_remove(&resolver->peers, interface);
	return 0;
}

static void describe_age(const struct resolver *resolver, struct neighbour_view *view,
			 struct stamp heard)
{
	view->age = heard.at ? resolver_now(resolver) - heard.at : 0;
	view->fresh = stamp_fresh(&resolver->time, heard, resolver_max_age(resolver));
}

static void visit_interface(struct resolver *resolver, const struct peer_interface *interface,
			    neighbour_callback *visit, void *context)
{
	struct peer peer = peer_describe(interface);
	struct neighbour_view view = { .peer = &peer };
	const struct peer_address *address;

	if (!interface->addresses) {
		describe_age(resolver, &view, interface->peer->lid_heard);
		visit(context, &view);
	}
	DL_FOREACH(interface->addresses, address) {
		view.ip = &address->ip;
		describe_age(resolver, &view, address->heard);
		view.fresh &= peer_address_confirmed(address);
		visit(context, &view);
	}
}

void resolver_visit(struct resolver *resolver, neighbour_callback *visit, void *context)
{
	const struct peer_interface *interface;
	const struct peer_entry *peer;

	DL_FOREACH(resolver->peers.peers, peer)
		LL_FOREACH(peer->interfaces, interface)
			visit_interface(resolver, interface, visit, context);
}

struct resolver_sizes resolver_sizes(const struct resolver *resolver)
{
	return (struct resolver_sizes){ .peers = resolver->peers.interface_count,
					.addresses = HASH_COUNT(resolver->peers.addresses),
					.paths = HASH_COUNT(resolver->paths.by_spec) };
}

void resolver_counters(struct resolver *resolver, struct counter_sink *sink)
{
	const struct lookup_counters *counters = &resolver->counters;

	LOOKUP_COUNTERS(COUNTER_PUT)
	path_tables_counters(&resolver->tables, sink);
	solicitations_counters(&resolver->solicitations, sink);
	peer_table_counters(&resolver->peers, sink);
}
