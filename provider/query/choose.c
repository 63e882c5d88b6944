// SPDX-License-Identifier: MIT
#include "provider/query/choose.h"

#include <errno.h>

#include "provider/base/hash.h"
#include "provider/host/interfaces.h"

/* One query's search among the adapters. */
struct search {
	struct lookup *lookup;
	/* Adapters of one namespace share the kernel's answer. */
	struct netns *routed_in;
	struct netns_route main_route;
	int route_err;
};

static bool is_scoped(const struct ibat_query *query)
{
	return query->by == IBAT_BY_IP && query->scope_id &&
	       (ip_is_link_local(&query->destination) || ip_is_link_local(&query->source) ||
		ip_is_multicast(&query->destination));
}

static bool is_named(const struct adapter *adapter, const struct ibat_query *query)
{
	if (query->flags & IBAT_QUERY_ADAPTER && adapter->number != query->adapter)
		return false;
	if (is_scoped(query) && !adapter_serves(adapter, query->scope_id))
		return false;
	return !query->port_guid ||
	       (adapter->port && port_identity(adapter->port)->port_guid == query->port_guid);
}

/* A bond's standby answers only when it is asked for. */
static bool is_allowed(struct adapter *adapter, const struct ibat_query *query)
{
	if (adapter->standby && !(query->flags & IBAT_QUERY_ADAPTER) && !query->port_guid)
		return false;
	return adapter->ops && is_named(adapter, query) &&
	       (ip_is_unspecified(&query->source) || adapter_has_address(adapter, &query->source));
}

static struct adapter *first_allowed(struct adapter *from, const struct ibat_query *query)
{
	while (from && !is_allowed(from, query))
		from = from->next;
	return from;
}

struct adapter *choose_next_adapter(struct adapter *adapter, const struct ibat_query *query)
{
	return query->by == IBAT_BY_IP ? NULL : first_allowed(adapter->next, query);
}

static int explain_none_allowed(struct adapter_set *set, const struct ibat_query *query,
				struct why *why)
{
	const struct adapter *adapter;

	DL_FOREACH(set->adapters, adapter)
		if (is_named(adapter, query))
			break;
	if (!ip_is_unspecified(&query->source))
		return fail(why, -EADDRNOTAVAIL, "no adapter has the source address %s",
			    ip_text(&query->source).chars);
	if (adapter && adapter->standby)
		return fail(why, -ENETDOWN, "%s is on standby in its bond",
			    adapter->settings.interface);
	if (adapter)
		return fail(why, -ENETDOWN, "%s is down: %s", adapter->settings.interface,
			    adapter->why.text);
	if (query->flags & IBAT_QUERY_ADAPTER)
		return fail(why, -ENODEV, "there is no adapter %04u", query->adapter);
	if (query->port_guid)
		return fail(why, -ENODEV, "no adapter is on a port with GUID %s",
			    guid_text(query->port_guid).chars);
	if (is_scoped(query))
		return fail(why, -ENODEV, "the interface with index %u is not an adapter",
			    query->scope_id);
	return fail(why, -ENODEV, "the provider has no adapter");
}

static bool is_group(const struct ibat_ip *ip)
{
	return ip_is_multicast(ip) || (ip_is_v4(ip) && ip_to_v4(ip) == UINT32_MAX);
}

static void aim(struct lookup *lookup, enum destination_kind kind, const struct ibat_ip *source)
{
	lookup->kind = kind;
	if (ip_is_unspecified(&lookup->query.source))
		lookup->query.source = *source;
}

static void aim_along(struct lookup *lookup, const struct netns_route *route)
{
	enum destination_kind kind = DESTINATION_BEHIND_GATEWAY;

	if (route->local)
		kind = DESTINATION_SELF;
	else if (route->broadcast)
		kind = DESTINATION_BROADCAST;
	else if (ip_is_unspecified(&route->gateway))
		kind = DESTINATION_ON_LINK;
	lookup->gateway = route->gateway;
	aim(lookup, kind, &route->source);
}

static bool aim_by_main_route(struct adapter *adapter, struct search *search)
{
	const struct ibat_query *query = &search->lookup->query;

	if (ip_is_link_local(&query->destination))
		return false;
	if (search->routed_in != adapter->netns) {
		search->routed_in = adapter->netns;
		search->route_err = netns_route(adapter->netns, &query->source, &query->destination,
						0, &search->main_route);
	}
	if (search->route_err || !adapter_serves(adapter, search->main_route.ifindex))
		return false;
	aim_along(search->lookup, &search->main_route);
	return true;
}

typedef const struct netns_address *address_search(struct netns *netns, uint32_t ifindex,
						   const struct ibat_ip *ip,
						   enum address_filter filter);

/* A master comes first: a bridge's port keeps a link-local address of no use. */
static const struct netns_address *
find_address(const struct adapter *adapter, const struct ibat_query *query, address_search *search)
{
	const struct interface *own = netns_interface(adapter->netns, adapter->ifindex);
	const struct netns_address *address = NULL;
	uint32_t ifindex;

	if (is_scoped(query))
		return search(adapter->netns, query->scope_id, &query->destination, ADDRESS_ANY);
	if (own && adapter_serves(adapter, own->master))
		address = search(adapter->netns, own->master, &query->destination, ADDRESS_ANY);
	for (size_t i = 0; !address && (ifindex = adapter_interface(adapter, i)); i++)
		address = search(adapter->netns, ifindex, &query->destination, ADDRESS_ANY);
	return address;
}

/* For two adapters in one subnet, for groups, and for link-local addresses. */
static bool aim_by_address(struct adapter *adapter, struct search *search)
{
	struct lookup *lookup = search->lookup;
	const struct ibat_ip *destination = &lookup->query.destination;
	const struct netns_address *address =
		find_address(adapter, &lookup->query, netns_address_in_subnet);

	if (is_group(destination)) {
		if (!address)
			address = find_address(adapter, &lookup->query, netns_address_in_family);
		aim(lookup, DESTINATION_BROADCAST,
		    address ? &address->ip : &(struct ibat_ip){ { 0 } });
	} else if (!address) {
		return false;
	} else if (adapter_has_address(adapter, destination)) {
		aim(lookup, DESTINATION_SELF, destination);
	} else {
		aim(lookup, DESTINATION_ON_LINK, &address->ip);
	}
	return true;
}

/* A route that the host does not prefer still serves the adapter that it goes through. */
static bool aim_by_own_route(struct adapter *adapter, struct search *search)
{
	const struct ibat_query *query = &search->lookup->query;
	struct netns_route route;
	uint32_t ifindex;

	for (size_t i = 0; (ifindex = adapter_interface(adapter, i)); i++) {
		if (netns_route(adapter->netns, &query->source, &query->destination, ifindex,
				&route) ||
		    route.ifindex != ifindex ||
		    !netns_route_is_listed(adapter->netns, &query->source, &query->destination,
					   ifindex))
			continue;
		aim_along(search->lookup, &route);
		return true;
	}
	return false;
}

static int choose_by_ip(struct adapter *first, struct lookup *lookup, struct adapter **chosen,
			struct why *why)
{
	static bool (*const ways[])(struct adapter *, struct search *) = { aim_by_main_route,
									   aim_by_address,
									   aim_by_own_route };
	struct search search = { .lookup = lookup };
	const struct ibat_query *query = &lookup->query;

	if (ip_is_link_local(&query->destination) && first_allowed(first->next, query))
		return fail(why, -EINVAL, "%s is link-local: say which interface it is on",
			    ip_text(&query->destination).chars);
	for (size_t way = 0; way < ARRAY_SIZE(ways); way++)
		for (*chosen = first; *chosen; *chosen = first_allowed((*chosen)->next, query))
			if (ways[way](*chosen, &search))
				return 0;

	/* An interface that is down has no routes, and that is the better thing to say. */
	if (!first_allowed(first->next, query) && *first->why.text)
		return fail(why, -ENETDOWN, "%s is down: %s", first->settings.interface,
			    first->why.text);
	return fail(why, -ENETUNREACH, "%s is not on the link of any adapter%s",
		    ip_text(&query->destination).chars,
		    ip_is_unspecified(&query->source) ? "" : " with that source address");
}

int choose_adapter(struct adapter_set *set, struct lookup *lookup, struct adapter **adapter,
		   struct why *why)
{
	const struct ibat_query *query = &lookup->query;
	struct adapter *first = first_allowed(set->adapters, query);

	if (!first)
		return explain_none_allowed(set, query, why);
	if (query->by == IBAT_BY_IP)
		return choose_by_ip(first, lookup, adapter, why);

	*adapter = first;
	if (query->by != IBAT_BY_MAC || mac_is_zero(&query->mac))
		return 0;
	for (struct adapter *each = first; each; each = choose_next_adapter(each, query)) {
		if (each->resolver && resolver_knows(each->resolver, &query->mac)) {
			*adapter = each;
			break;
		}
	}
	return 0;
}

bool choice_holds(struct adapter_set *set, const struct ibat_query *query,
		  const struct lookup *lookup, struct adapter *adapter)
{
	struct lookup again = { .query = *query };
	struct adapter *chosen;
	struct why why;

	if (query->by != IBAT_BY_IP)
		return is_allowed(adapter, query);
	return !choose_adapter(set, &again, &chosen, &why) && chosen == adapter &&
	       again.kind == lookup->kind && ip_equal(&again.gateway, &lookup->gateway) &&
	       ip_equal(&again.query.source, &lookup->query.source);
}
