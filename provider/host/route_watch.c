// SPDX-License-Identifier: MIT
#include "provider/host/route_watch.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/nexthop.h>
#include <linux/rtnetlink.h>

#include "provider/base/hash.h"

struct routed_interface {
	uint32_t ifindex;
	uint64_t used_until;	  /* lookups rest on it while there have been fewer resets */
	struct prefix_set routes; /* all that it has had: a deletion takes none out */
	bool has_nexthop_object;
	UT_hash_handle hh;
};

static struct routed_interface *find(const struct route_watch *watch, uint32_t ifindex)
{
	struct routed_interface *interface;

	HASH_FIND(hh, watch->interfaces, &ifindex, sizeof(ifindex), interface);
	return interface;
}

static struct routed_interface *need(struct route_watch *watch, uint32_t ifindex)
{
	struct routed_interface *interface = find(watch, ifindex);

	if (interface)
		return interface;
	interface = calloc(1, sizeof(*interface));
	if (interface) {
		interface->ifindex = ifindex;
		HASH_ADD(hh, watch->interfaces, ifindex, sizeof(ifindex), interface);
		if (HASH_ADDED(interface->hh))
			return interface;
	}
	free(interface);
	watch->incomplete = true;
	return NULL;
}

static bool is_used(const struct route_watch *watch, const struct routed_interface *interface)
{
	return interface && watch->resets < interface->used_until;
}

static struct prefix read_prefix(uint8_t family, const struct nlattr *address, uint8_t length)
{
	struct ibat_ip ip = family == AF_INET ? ip_from_v4(0) : (struct ibat_ip){ { 0 } };

	if (address)
		ip = ip_from_bytes(nla_data(address), (size_t)nla_len(address));
	return prefix_make(&ip, length);
}

static void note_route(struct route_watch *watch, uint32_t ifindex, const struct prefix *prefix)
{
	struct routed_interface *interface = need(watch, ifindex);

	if (interface)
		prefix_set_add(&interface->routes, prefix);
}

static void note_next_hops(struct route_watch *watch, struct nlattr *const *attributes,
			   const struct prefix *prefix)
{
	const struct nlattr *multipath = attributes[RTA_MULTIPATH];

	if (attributes[RTA_NH_ID])
		prefix_set_add(&watch->by_nexthop_object, prefix);
	if (attributes[RTA_OIF])
		note_route(watch, nla_get_u32(attributes[RTA_OIF]), prefix);
	for (int offset = 0; multipath && offset < nla_len(multipath);) {
		struct rtnexthop hop;

		memcpy(&hop, (const char *)nla_data(multipath) + offset, sizeof(hop));
		note_route(watch, (uint32_t)hop.rtnh_ifindex, prefix);
		offset += NLA_ALIGN(hop.rtnh_len);
	}
}

static bool apply_route(struct route_watch *watch, struct nlmsghdr *message)
{
	const struct rtmsg *header = nlmsg_data(message);
	struct nlattr *attributes[RTA_MAX + 1];
	struct prefix prefix;

	if (header->rtm_family != AF_INET && header->rtm_family != AF_INET6)
		return false;
	if (nlmsg_parse(message, sizeof(*header), attributes, RTA_MAX, NULL))
		return true;
	prefix = read_prefix(header->rtm_family, attributes[RTA_DST], header->rtm_dst_len);
	/* Every interface has these, and they count only for lookups that are confined to it. */
	if (ip_is_link_local(&prefix.ip))
		return !attributes[RTA_OIF] ||
		       is_used(watch, find(watch, nla_get_u32(attributes[RTA_OIF])));
	if (message->nlmsg_type == RTM_NEWROUTE && watch->loaded && !watch->incomplete)
		note_next_hops(watch, attributes, &prefix);
	return prefix_set_overlaps(&watch->destinations, &prefix);
}

static bool apply_rule(const struct route_watch *watch, struct nlmsghdr *message)
{
	const struct fib_rule_hdr *header = nlmsg_data(message);
	const struct nlattr *destination = nlmsg_find_attr(message, sizeof(*header), FRA_DST);
	struct prefix prefix = read_prefix(header->family, destination, header->dst_len);

	return !destination || header->flags & FIB_RULE_INVERT || ip_is_link_local(&prefix.ip) ||
	       prefix_set_overlaps(&watch->destinations, &prefix);
}

static bool apply_nexthop(struct route_watch *watch, struct nlmsghdr *message)
{
	const struct nlattr *ifindex = nlmsg_find_attr(message, sizeof(struct nhmsg), NHA_OIF);

	if (ifindex && message->nlmsg_type == RTM_NEWNEXTHOP && watch->loaded) {
		struct routed_interface *interface = need(watch, nla_get_u32(ifindex));

		if (interface)
			interface->has_nexthop_object = true;
	}
	return watch->incomplete ||
	       prefix_sets_overlap(&watch->destinations, &watch->by_nexthop_object);
}

bool route_watch_apply(struct route_watch *watch, struct nl_msg *message)
{
	struct nlmsghdr *header = nlmsg_hdr(message);

	switch (header->nlmsg_type) {
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		return apply_route(watch, header) && watch->any;
	case RTM_NEWRULE:
	case RTM_DELRULE:
		return apply_rule(watch, header) && watch->any;
	case RTM_NEWNEXTHOP:
	case RTM_DELNEXTHOP:
		return apply_nexthop(watch, header) && watch->any;
	default:
		return false;
	}
}

static bool interface_matters(const struct route_watch *watch,
			      const struct interface_change *change)
{
	const struct routed_interface *interface = find(watch, change->ifindex);

	if (watch->incomplete || is_used(watch, interface))
		return watch->any;
	if (!interface || !change->affects_routes)
		return false;
	return prefix_sets_overlap(&watch->destinations, &interface->routes) ||
	       (interface->has_nexthop_object &&
		prefix_sets_overlap(&watch->destinations, &watch->by_nexthop_object));
}

bool route_watch_link_changed(struct route_watch *watch, const struct interface_change *change)
{
	struct routed_interface *gone = change->removed ? find(watch, change->ifindex) : NULL;
	bool matters = interface_matters(watch, change);

	if (gone) {
		HASH_DEL(watch->interfaces, gone);
		free(gone);
	}
	return matters;
}

bool route_watch_address_changed(struct route_watch *watch, const struct interface_change *change)
{
	return watch->foreign_source || interface_matters(watch, change);
}

static int receive_dump(struct nl_msg *message, void *context)
{
	struct route_watch *watch = context;

	if (++watch->routes_read > ROUTE_WATCH_ROUTES_MAX)
		watch->incomplete = true;
	else
		route_watch_apply(watch, message);
	return NL_OK;
}

void route_watch_prepare(struct route_watch *watch, struct nl_sock *requests)
{
	int err;

	/* A table that has proved too large is not read again. */
	if (watch->loaded || watch->routes_read > ROUTE_WATCH_ROUTES_MAX)
		return;
	watch->loaded = true;
	watch->incomplete = false;
	watch->routes_read = 0;
	err = netlink_dump(requests, RTM_GETROUTE, sizeof(struct rtmsg), receive_dump, watch);
	if (!err)
		err = netlink_dump(requests, RTM_GETNEXTHOP, sizeof(struct nhmsg), receive_dump,
				   watch);
	/* Nexthop objects came with Linux 5.3. */
	if (err && err != -EOPNOTSUPP)
		watch->incomplete = true;
}

void route_watch_add_destination(struct route_watch *watch, const struct ibat_ip *destination)
{
	struct prefix prefix = prefix_make(destination, IP_BITS);

	watch->any = true;
	if (!ip_is_link_local(destination))
		prefix_set_add(&watch->destinations, &prefix);
}

void route_watch_add_interface(struct route_watch *watch, uint32_t ifindex)
{
	struct routed_interface *interface = need(watch, ifindex);

	if (interface)
		interface->used_until = watch->resets + 1;
}

void route_watch_reset(struct route_watch *watch)
{
	watch->resets++;
	watch->any = watch->foreign_source = false;
	watch->destinations.v4.count = watch->destinations.v6.count = 0;
}

void route_watch_clear(struct route_watch *watch)
{
	struct routed_interface *interface;

	route_watch_reset(watch);
	HASH_DRAIN(hh, watch->interfaces, interface, free(interface));
	watch->by_nexthop_object = (struct prefix_set){ 0 };
	watch->loaded = false;
}
