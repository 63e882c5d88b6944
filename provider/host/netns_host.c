// SPDX-License-Identifier: MIT
#include "provider/host/netns_host.h"

#include "provider/host/netns_private.h"

static struct netns *netns_of(const struct ip_host *host)
{
	return container_of(host, const struct netns_host, host)->netns;
}

static size_t list_groups(const struct ip_host *host, struct ibat_ip *groups, size_t capacity)
{
	return netns_groups(netns_of(host), host->ifindex, groups, capacity);
}

static int neighbour_at(const struct ip_host *host, const struct ibat_mac *mac, struct ibat_ip *ip)
{
	return netns_neighbour_at(netns_of(host), host->ifindex, mac, ip);
}

void netns_host_init(struct netns_host *host, struct netns *netns, uint32_t ifindex)
{
	host->netns = netns;
	host->host = (struct ip_host){
		.addresses = &netns->interfaces.addresses,
		.ifindex = ifindex,
		.groups = list_groups,
		.neighbour_at = neighbour_at,
	};
}
