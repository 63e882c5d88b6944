// SPDX-License-Identifier: MIT
/* The resolver as a whole: what follows from a change of the adapter, and what it reports. */
#include <errno.h>
#include <stdlib.h>

#include "provider/resolve/internal.h"

int resolver_create(const struct resolver_config *config, struct resolver **resolver)
{
	*resolver = calloc(1, sizeof(**resolver));
	if (!*resolver)
		return -ENOMEM;
	(*resolver)->config = *config;
	(*resolver)->epoch = 1;
	solicitations_init(*resolver);
	return 0;
}

static void take_waiters(struct resolver *resolver, struct lookup **waiters)
{
	solicitations_take_waiters(resolver, waiters);
	path_cache_take_waiters(resolver, waiters);
}

void resolver_destroy(struct resolver *resolver)
{
	struct lookup *waiters = NULL, *lookup;

	if (!resolver)
		return;
	answer_writer_invalidate_all(resolver->config.answers);
	resolver->config.backend = NULL;
	resolver->config.answers = NULL;
	endpoints_clear(resolver);
	take_waiters(resolver, &waiters);
	while ((lookup = lookup_take(&waiters)))
		lookup_finish(resolver, lookup, -ECANCELED);
	solicitations_clear(resolver);
	path_cache_clear(resolver);
	free(resolver);
}

static struct basis current_basis(const struct resolver *resolver)
{
	const struct settings *settings = resolver->config.settings;

	return (struct basis){
		.group = resolver->config.partition->group,
		.pkey = resolver->config.partition->pkey,
		.pkey_index = resolver->config.partition->pkey_index,
		.path_source = settings->path_source,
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

void resolver_update(struct resolver *resolver, const struct resolver_self *self, bool stale)
{
	struct basis basis = current_basis(resolver);
	struct lookup *waiters = NULL, *lookup;

	if (!stale && self_equal(self, &resolver->self) &&
	    !memcmp(&basis, &resolver->basis, sizeof(basis)))
		return;
	take_waiters(resolver, &waiters);
	if (!pkey_same_partition(basis.pkey, resolver->basis.pkey)) {
		endpoints_clear(resolver);
		path_cache_clear(resolver);
	}
	/* A group with new values is the only sign that the SM has been configured anew. */
	if (stale || !gid_equal(&self->address.gid, &resolver->self.address.gid) ||
	    (resolver->self.up &&
	     memcmp(&basis.group, &resolver->basis.group, sizeof(basis.group)) != 0))
		resolver->epoch++;
	resolver->self = *self;
	resolver->basis = basis;
	answer_writer_invalidate_all(resolver->config.answers);

	for (struct endpoint *endpoint = resolver->by_mac; endpoint;
	     endpoint = endpoint->by_mac.next)
		route_mark_stale(endpoint);
	while ((lookup = lookup_take(&waiters))) {
		lookup->neighbour_confirmed = false;
		lookup_advance(resolver, lookup, NULL);
	}
}

static void describe_age(const struct resolver *resolver, struct neighbour_view *view,
			 struct stamp heard)
{
	view->age = heard.at ? resolver_now(resolver) - heard.at : 0;
	view->fresh = stamp_fresh(resolver, heard, resolver_max_age(resolver));
}

void resolver_visit(struct resolver *resolver,
		    void (*visit)(void *context, const struct neighbour_view *neighbour),
		    void *context)
{
	for (struct endpoint *each = resolver->by_mac; each; each = each->by_mac.next) {
		struct path_spec spec =
			path_spec_for(resolver, &each->peer.address.gid, &(struct ibat_query){ 0 });
		const struct cached_path *path = path_cache_find(resolver, &spec);
		struct neighbour_view view = { .peer = &each->peer,
					       .sa_path =
						       path && !path->err ? &path->record : NULL };
		const struct endpoint_ip *entry;

		if (!each->ips) {
			describe_age(resolver, &view, each->lid_heard);
			visit(context, &view);
		}
		DL_FOREACH(each->ips, entry) {
			view.ip = &entry->ip;
			describe_age(resolver, &view, entry->heard);
			visit(context, &view);
		}
	}
}

void resolver_counters(struct resolver *resolver, struct counter_sink *sink)
{
	const struct resolver_counters *counters = &resolver->counters;

	RESOLVER_COUNTERS(COUNTER_PUT)
}
