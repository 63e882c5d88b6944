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
	int err = netns_neighbour_at(netns_of(host), host->ifindex, mac, ip);
	const struct interface *upper = NULL;

	while (err && (upper = ip_host_next_upper(host, upper)))
		err = netns_neighbour_at(netns_of(host), upper->ifindex, mac, ip);
	return err;
}

static int port_of_mac(const struct ip_host *host, const struct ibat_mac *mac)
{
	return netns_port_of_mac(netns_of(host), host->ifindex, mac);
}

void netns_host_init(struct netns_host *host, struct netns *netns, uint32_t ifindex)
{
	host->netns = netns;
	host->host = (struct ip_host){
		.addresses = &netns->interfaces.addresses,
		.ifindex = ifindex,
		.groups = list_groups,
		.neighbour_at = ifindex ? neighbour_at : NULL,
		.interfaces = &netns->interfaces,
		.port_of_mac = ifindex ? port_of_mac : NULL,
	};
}
