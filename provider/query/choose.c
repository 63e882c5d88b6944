// SPDX-License-Identifier: MIT
#include "provider/query/choose.h"

#include <errno.h>

#include "provider/base/hash.h"

#define IPV4_MAPPED_BITS 96

static bool in_prefix(const struct netns_address *address, const struct ibat_ip *ip)
{
	unsigned int bits = address->prefix_length + (ip_is_v4(ip) ? IPV4_MAPPED_BITS : 0U);
	unsigned int whole = bits / 8;

	return ip_is_v4(&address->ip) == ip_is_v4(ip) && !memcmp(&address->ip, ip, whole) &&
	       (bits % 8 == 0 || !((address->ip.raw[whole] ^ ip->raw[whole]) >> (8 - bits % 8)));
}

/* What an adapter's own addresses say of an IP address. */
struct standing {
	bool owned, on_link;
	struct ibat_ip source; /* to reach it from: in its subnet, or else of its family */
};

static struct standing standing_of(struct adapter *adapter, const struct ibat_ip *ip)
{
	struct standing standing = { 0 };
	size_t count;
	struct netns_address *addresses = adapter_addresses(adapter, &count);

	for (size_t i = 0; i < count && !standing.owned; i++) {
		bool owned = ip_equal(&addresses[i].ip, ip), near = in_prefix(&addresses[i], ip);
		bool first = ip_is_v4(&addresses[i].ip) == ip_is_v4(ip) &&
			     ip_is_unspecified(&standing.source);

		if (owned || (near && !standing.on_link) || first)
			standing = (struct standing){ owned, near, addresses[i].ip };
	}
	free(addresses);
	return standing;
}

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
	if (is_scoped(query) && adapter->ifindex != query->scope_id)
		return false;
	return !query->port_guid ||
	       (adapter->port && port_identity(adapter->port)->port_guid == query->port_guid);
}

static bool is_allowed(struct adapter *adapter, const struct ibat_query *query)
{
	return adapter->ops && is_named(adapter, query) &&
	       (ip_is_unspecified(&query->source) || standing_of(adapter, &query->source).owned);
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

/* Whether the host's routes lead out of this adapter; pinned, given that they must. */
static bool aim_by_route(struct adapter *adapter, struct lookup *lookup, bool pinned)
{
	const struct ibat_query *query = &lookup->query;
	struct netns_route route;
	bool direct;

	if (netns_route(adapter->netns, &query->source, &query->destination,
			pinned ? adapter->ifindex : 0, &route) ||
	    route.ifindex != adapter->ifindex)
		return false;
	direct = ip_is_unspecified(&route.gateway);
	/* Told which interface to use, Linux takes any IPv4 address without a route as on its link.
	 */
	if (pinned && direct)
		return false;
	lookup->gateway = route.gateway;
	aim(lookup,
	    route.local	      ? DESTINATION_SELF
	    : route.broadcast ? DESTINATION_BROADCAST
	    : direct	      ? DESTINATION_ON_LINK
			      : DESTINATION_BEHIND_GATEWAY,
	    &route.source);
	return true;
}

static bool aim_by_main_route(struct adapter *adapter, struct lookup *lookup)
{
	return !ip_is_link_local(&lookup->query.destination) &&
	       aim_by_route(adapter, lookup, false);
}

/* For two adapters in one subnet, for groups, and for link-local addresses. */
static bool aim_by_address(struct adapter *adapter, struct lookup *lookup)
{
	const struct ibat_ip *destination = &lookup->query.destination;
	struct standing standing = standing_of(adapter, destination);

	if (is_group(destination))
		aim(lookup, DESTINATION_BROADCAST, &standing.source);
	else if (standing.on_link)
		aim(lookup, standing.owned ? DESTINATION_SELF : DESTINATION_ON_LINK,
		    &standing.source);
	else
		return false;
	return true;
}

static bool aim_by_own_gateway(struct adapter *adapter, struct lookup *lookup)
{
	return aim_by_route(adapter, lookup, true);
}

static int choose_by_ip(struct adapter *first, struct lookup *lookup, struct adapter **chosen,
			struct why *why)
{
	static bool (*const ways[])(struct adapter *, struct lookup *) = { aim_by_main_route,
									   aim_by_address,
									   aim_by_own_gateway };
	const struct ibat_query *query = &lookup->query;

	if (ip_is_link_local(&query->destination) && first_allowed(first->next, query))
		return fail(why, -EINVAL, "%s is link-local: say which interface it is on",
			    ip_text(&query->destination).chars);
	for (size_t way = 0; way < ARRAY_SIZE(ways); way++)
		for (*chosen = first; *chosen; *chosen = first_allowed((*chosen)->next, query))
			if (ways[way](*chosen, lookup))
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
