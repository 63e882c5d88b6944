// SPDX-License-Identifier: MIT
/* Routes are asked for each time: only the kernel knows its rules, and redirects raise no event. */
#include <errno.h>
#include <linux/rtnetlink.h>

#include "provider/host/interfaces.h"
#include "provider/host/netns_private.h"

static struct ibat_ip attribute_ip(const struct nlattr *attribute, size_t skip)
{
	if (!attribute)
		return (struct ibat_ip){ { 0 } };
	return ip_from_bytes((const char *)nla_data(attribute) + skip,
			     (size_t)nla_len(attribute) - skip);
}

static int read_route(struct nl_msg *message, void *context)
{
	const struct rtmsg *header = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *attributes[RTA_MAX + 1];
	struct netns_route *route = context;

	if (nlmsg_parse(nlmsg_hdr(message), sizeof(*header), attributes, RTA_MAX, NULL) ||
	    !attributes[RTA_OIF])
		return NL_OK;
	route->ifindex = nla_get_u32(attributes[RTA_OIF]);
	route->source = attribute_ip(attributes[RTA_PREFSRC], 0);
	route->local = header->rtm_type == RTN_LOCAL;
	route->broadcast = header->rtm_type == RTN_BROADCAST;
	if (header->rtm_type != RTN_UNICAST)
		return NL_OK;
	/* An IPv4 route may have an IPv6 gateway. */
	if (attributes[RTA_VIA])
		route->gateway = attribute_ip(attributes[RTA_VIA], sizeof(struct rtvia));
	else
		route->gateway = attribute_ip(attributes[RTA_GATEWAY], 0);
	return NL_OK;
}

static struct nl_msg *route_query(const struct ibat_ip *source, const struct ibat_ip *destination,
				  uint32_t ifindex, unsigned int flags)
{
	uint8_t bits = ip_is_v4(destination) ? 32 : 128;
	struct rtmsg header = {
		.rtm_family = ip_family(destination),
		.rtm_dst_len = bits,
		.rtm_src_len = source ? bits : 0,
		.rtm_flags = flags,
	};
	struct nl_msg *query = netlink_message(RTM_GETROUTE, 0, &header, sizeof(header));

	query = netlink_put_ip(query, RTA_DST, destination);
	if (source)
		query = netlink_put_ip(query, RTA_SRC, source);
	if (ifindex)
		query = netlink_put(query, RTA_OIF, &ifindex, sizeof(ifindex));
	return query;
}

/* The kernel routes every local address through the loopback interface. */
static uint32_t owner(struct netns *netns, const struct ibat_ip *ip, uint32_t preferred,
		      uint32_t loopback)
{
	uint32_t ifindex = netns_has_address(netns, preferred, ip) ? preferred
								   : netns_address_owner(netns, ip);

	return ifindex ? ifindex : loopback;
}

int netns_route(struct netns *netns, const struct ibat_ip *source,
		const struct ibat_ip *destination, uint32_t ifindex, struct netns_route *route)
{
	int err;

	if (source && ip_is_unspecified(source))
		source = NULL;
	if (source && ip_is_v4(source) != ip_is_v4(destination))
		return -ENETUNREACH;

	route_watch_prepare(&netns->routes, netns->requests);
	route_watch_add_destination(&netns->routes, destination);
	if (ifindex)
		route_watch_add_interface(&netns->routes, ifindex);

	*route = (struct netns_route){ 0 };
	err = netlink_request(netns->requests, route_query(source, destination, ifindex, 0),
			      read_route, route);
	if (err == -ENOMEM)
		return err;
	if (err || !route->ifindex)
		return -ENETUNREACH;
	if (source)
		route->source = *source;
	if (route->local)
		route->ifindex = owner(netns, destination, ifindex, route->ifindex);

	route_watch_add_interface(&netns->routes, route->ifindex);
	if (!source && !netns_has_address(netns, route->ifindex, &route->source))
		netns->routes.foreign_source = true;
	return 0;
}

bool netns_route_is_listed(struct netns *netns, const struct ibat_ip *source,
			   const struct ibat_ip *destination, uint32_t ifindex)
{
	struct nl_msg *query = route_query(ip_is_unspecified(source) ? NULL : source, destination,
					   ifindex, RTM_F_FIB_MATCH);
	struct netns_route route;

	return !netlink_request(netns->requests, query, read_route, &route);
}
