// SPDX-License-Identifier: MIT
#include "provider/kernel/roce_resolver.h"

#include <errno.h>

/* Redirects and rdma_cm's defaults change with no event, and next hops need confirming. */
#define ANSWER_LIFETIME_MAX 30

/* A lookup's way from a GID table entry to its destination. */
struct way {
	struct roce_choices choices;
	const struct gid_entry *source;
	struct ibat_ip destination;
	struct netns_route route;
};

static const struct gid_entry *own_gid(struct roce_resolver *resolver, uint32_t gid_index)
{
	struct netns *netns = resolver->hops.netns;
	const struct gid_entry *entry;

	if (gid_index == SETTING_UNSET)
		return roce_gid_for_interface(&resolver->port.gids, netns, resolver->ifindex);
	entry = gid_table_at(&resolver->port.gids, gid_index);
	return entry && gid_entry_interface(entry, netns) ? entry : NULL;
}

const struct gid_entry *roce_resolver_own_gid(struct roce_resolver *resolver)
{
	resolver->read_port(resolver);
	return own_gid(resolver, resolver->settings->gid_index);
}

static int destination_of_mac(struct roce_resolver *resolver, const struct ibat_mac *mac,
			      struct way *way)
{
	const struct gid_entry *own = own_gid(resolver, way->choices.gid_index);
	const struct interface *interface;
	struct ibat_ip own_ip;

	if (!own)
		return -ENODATA;
	own_ip = gid_as_ip(&own->gid);
	interface = netns_interface(resolver->hops.netns, own->ifindex);
	if (mac_is_zero(mac) || mac_equal(mac, &interface->address.mac)) {
		way->source = own;
		way->destination = own_ip;
		way->route = (struct netns_route){ .ifindex = own->ifindex, .local = true };
		return 0;
	}
	if (netns_neighbour_like(resolver->hops.netns, own->ifindex, mac,
				 way->choices.gid_index == SETTING_UNSET ? NULL : &own_ip,
				 &way->destination))
		return -ENXIO;
	return 0;
}

static bool is_routed(const struct way *way)
{
	return !ip_is_unspecified(&way->route.gateway);
}

/* As rdma_cm: the route gives the source address, and that the entry. */
static int way_by_route(struct roce_resolver *resolver, const struct ibat_query *query,
			struct way *way)
{
	struct ibat_ip source = query->by == IBAT_BY_IP ? query->source : (struct ibat_ip){ { 0 } };
	int err = netns_route(resolver->hops.netns, &source, &way->destination, resolver->ifindex,
			      &way->route);

	if (err)
		return err;
	way->source = roce_gid_for_source(&resolver->port, resolver->ifindex, &way->route.source,
					  is_routed(way));
	return way->source ? 0 : -ENODATA;
}

/* The entry fixes the source address and the interface, perhaps another VLAN's than ours. */
static int way_by_index(struct roce_resolver *resolver, struct way *way)
{
	struct netns *netns = resolver->hops.netns;
	struct ibat_ip source;
	int err;

	way->source = own_gid(resolver, way->choices.gid_index);
	if (!way->source)
		return -ENODATA;
	source = gid_as_ip(&way->source->gid);
	if (ip_is_v4(&source) != ip_is_v4(&way->destination))
		return -ENODATA;
	err = netns_route(netns, &source, &way->destination, way->source->ifindex, &way->route);
	if (err)
		return err;
	if (is_routed(way) && (way->source->type != GID_ROCE_V2 || ip_is_link_local(&source)))
		return -ENODATA;
	return 0;
}

static int find_way(struct roce_resolver *resolver, const struct ibat_query *query, struct way *way)
{
	*way = (struct way){ .choices = roce_choices(resolver->settings, query) };
	if (query->by == IBAT_BY_MAC) {
		int err = destination_of_mac(resolver, &query->mac, way);

		if (err || way->source)
			return err;
	} else {
		way->destination =
			query->by == IBAT_BY_GID ? gid_as_ip(&query->gid) : query->destination;
	}
	if (ip_is_unspecified(&way->destination))
		return -EINVAL;
	if (way->choices.gid_index == SETTING_UNSET)
		return way_by_route(resolver, query, way);
	return way_by_index(resolver, way);
}

static struct ibat_mac multicast_mac(const struct ibat_ip *group)
{
	const uint8_t *low = group->raw + 12;

	if (ip_is_v4(group))
		return (struct ibat_mac){ { 0x01, 0x00, 0x5e, low[1] & 0x7f, low[2], low[3] } };
	return (struct ibat_mac){ { 0x33, 0x33, low[0], low[1], low[2], low[3] } };
}

static int find_mac(struct roce_resolver *resolver, const struct way *way, struct lookup *lookup)
{
	const struct interface *owner;

	if (ip_is_multicast(&way->destination)) {
		lookup->path.mac = multicast_mac(&way->destination);
		return 0;
	}
	/* RoCE has no broadcast, and the kernel's entry for one has no use here. */
	if (way->route.broadcast)
		return -ENETUNREACH;
	/* SendARP's caller would go on from the gateway's MAC to the gateway's GID. */
	if (is_routed(way) && lookup->query.flags & IBAT_QUERY_ADDRESS_ONLY)
		return -ENETUNREACH;
	if (!way->route.local)
		return roce_hops_find(&resolver->hops, way->source->ifindex,
				      is_routed(way) ? &way->route.gateway : &way->destination,
				      lookup);
	owner = netns_interface(resolver->hops.netns, way->route.ifindex);
	if (!owner || mac_is_zero(&owner->address.mac))
		return -ENETUNREACH;
	lookup->path.mac = owner->address.mac;
	return 0;
}

static int describe_way(struct roce_resolver *resolver, const struct way *way,
			struct lookup *lookup)
{
	struct netns *netns = resolver->hops.netns;
	const struct interface *interface = netns_interface(netns, way->source->ifindex);
	struct ibat_path *path = &lookup->path;
	struct roce_ends ends = {
		.source = way->source,
		.vlan = netns_vlan_of(netns, interface),
		.interface_mtu = interface ? interface->mtu : 0,
		.destination = ip_as_gid(&way->destination),
	};
	int err = roce_path_build(&resolver->port, &ends, &way->choices, path);

	if (lookup->query.by == IBAT_BY_IP)
		path->local = gid_as_ip(&way->source->gid);
	if (!(lookup->query.flags & IBAT_QUERY_ADDRESS_ONLY))
		return err;
	path->record =
		(struct ibat_path_record){ .sgid = way->source->gid, .dgid = ends.destination };
	return 0;
}

static int answer(struct roce_resolver *resolver, struct lookup *lookup)
{
	const struct ibat_query *query = &lookup->query;
	bool address_only = query->flags & IBAT_QUERY_ADDRESS_ONLY;
	struct way way;
	int err;

	if (query->flags & IBAT_QUERY_FROM_SA && !address_only)
		return -ENOLINK;
	if (!resolver->up && !(address_only && query->by == IBAT_BY_MAC))
		return -ENETDOWN;
	resolver->read_port(resolver);
	err = find_way(resolver, query, &way);
	if (!err)
		err = find_mac(resolver, &way, lookup);
	return err ? err : describe_way(resolver, &way, lookup);
}

static void finish(struct roce_resolver *resolver, struct lookup *lookup, int err)
{
	msec_t seconds = resolver->settings->path_cache_timeout;

	if (seconds > ANSWER_LIFETIME_MAX)
		seconds = ANSWER_LIFETIME_MAX;
	lookup->valid_until = 0;
	if (!err && seconds)
		lookup->valid_until =
			clock_now(resolver->hops.runtime->clock) + seconds * MSEC_PER_SEC;
	resolver->counters.roce_paths += !err;
	resolver->counters.roce_no_neighbour += err == -EHOSTDOWN;
	resolver->counters.roce_no_gid += err == -ENODATA;
	lookup->done(lookup, err);
}

void roce_resolver_lookup(struct roce_resolver *resolver, struct lookup *lookup)
{
	int err = answer(resolver, lookup);

	if (err == -EAGAIN)
		resolver->counters.roce_waits++;
	else
		finish(resolver, lookup, err);
}

/* Anything may have changed during the wait, so the lookup starts over. */
static void resume(struct roce_hops *hops, struct lookup *lookup, int err)
{
	struct roce_resolver *resolver = container_of(hops, struct roce_resolver, hops);

	if (err)
		finish(resolver, lookup, err);
	else
		roce_resolver_lookup(resolver, lookup);
}

int roce_resolver_open(struct roce_resolver *resolver, const struct runtime *runtime,
		       struct netns *netns, struct answer_writer *answers)
{
	resolver->hops = (struct roce_hops){
		.runtime = runtime,
		.netns = netns,
		.resume = resume,
		.answers = answers,
	};
	return roce_hops_open(&resolver->hops);
}

void roce_resolver_close(struct roce_resolver *resolver)
{
	roce_hops_close(&resolver->hops);
	gid_table_clear(&resolver->port.gids);
}

void roce_resolver_counters(struct roce_resolver *resolver, struct counter_sink *sink)
{
	const struct roce_counters *counters = &resolver->counters;

	ROCE_COUNTERS(COUNTER_PUT)
}
