// SPDX-License-Identifier: MIT
#include "provider/host/ip_host.h"

#include <linux/if_arp.h>

#include "provider/host/interface_table.h"

#define IP_LINK_LOCAL ((struct ibat_ip){ { 0xfe, 0x80 } })

static const struct interface *find(const struct ip_host *host, uint32_t ifindex)
{
	return host && host->interfaces ? interface_table_find(host->interfaces, ifindex) : NULL;
}

const struct interface *ip_host_next_interface(const struct ip_host *host,
					       const struct interface *previous)
{
	return host && host->interfaces ? interface_table_next(host->interfaces, previous) : NULL;
}

const struct interface *ip_host_next_upper(const struct ip_host *host,
					   const struct interface *previous)
{
	const struct interface *next = previous;

	while ((next = ip_host_next_interface(host, next)))
		if (next->ifindex != host->ifindex &&
		    interface_table_carries(host->interfaces, host->ifindex, next))
			break;
	return next;
}

bool ip_host_has_address(const struct ip_host *host, const struct ibat_ip *ip)
{
	const struct interface *upper = NULL;

	if (!host || !address_table_owner(host->addresses, ip))
		return false;
	if (address_table_has(host->addresses, host->ifindex, ip))
		return true;
	while ((upper = ip_host_next_upper(host, upper)))
		if (address_table_has(host->addresses, upper->ifindex, ip))
			return true;
	return false;
}

bool ip_host_has_ipoib_address(const struct ip_host *host, const struct ibat_ip *ip)
{
	const struct interface *interface = NULL;

	if (!host || !address_table_owner(host->addresses, ip))
		return false;
	while ((interface = ip_host_next_interface(host, interface)))
		if (interface->type == ARPHRD_INFINIBAND &&
		    address_table_has(host->addresses, interface->ifindex, ip))
			return true;
	return false;
}

bool ip_host_owns_address(const struct ip_host *host, const struct ibat_ip *ip)
{
	if (ip_is_link_local(ip))
		return ip_host_has_address(host, ip) || ip_host_has_ipoib_address(host, ip);
	return host && address_table_owner(host->addresses, ip);
}

typedef const struct netns_address *address_search(const struct address_table *table,
						   uint32_t ifindex, const struct ibat_ip *ip,
						   enum address_filter filter);

static const struct netns_address *search_upwards(const struct ip_host *host,
						  address_search *search, const struct ibat_ip *ip)
{
	const struct netns_address *address =
		search(host->addresses, host->ifindex, ip, ADDRESS_NOT_TENTATIVE);
	const struct interface *upper = NULL;

	while (!address && (upper = ip_host_next_upper(host, upper)))
		address = search(host->addresses, upper->ifindex, ip, ADDRESS_NOT_TENTATIVE);
	return address;
}

const struct netns_address *ip_host_source_for(const struct ip_host *host,
					       const struct ibat_ip *target)
{
	const struct netns_address *address;

	if (!host)
		return NULL;
	address = search_upwards(host, address_table_in_subnet, target);
	if (!address && !ip_is_v4(target))
		address = search_upwards(host, address_table_in_subnet, &IP_LINK_LOCAL);
	return address ? address : search_upwards(host, address_table_in_family, target);
}

uint32_t ip_host_master(const struct ip_host *host)
{
	const struct interface *interface = host ? find(host, host->ifindex) : NULL;

	return interface ? interface->master : 0;
}

bool ip_host_on_standby(const struct ip_host *host)
{
	return host && host->interfaces &&
	       interface_table_on_standby(host->interfaces, host->ifindex);
}

bool ip_host_is_master_mac(const struct ip_host *host, const struct ibat_mac *mac)
{
	const struct interface *master = find(host, ip_host_master(host));

	while (master && !mac_equal(&master->address.mac, mac))
		master = find(host, master->master);
	return master;
}

bool ip_host_owns_mac(const struct ip_host *host, const struct ibat_mac *mac)
{
	const struct interface *interface = NULL;

	while ((interface = ip_host_next_interface(host, interface)))
		if (interface->type == ARPHRD_ETHER && mac_equal(&interface->address.mac, mac))
			return true;
	return false;
}
