// SPDX-License-Identifier: MIT
/* Reading and changing a namespace's interfaces and addresses. */
#include "provider/host/interfaces.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "provider/host/netns_private.h"

const struct interface *netns_interface(struct netns *netns, uint32_t ifindex)
{
	return interface_table_find(&netns->interfaces, ifindex);
}

int netns_fetch_interface(struct netns *netns, uint32_t ifindex, struct interface *interface)
{
	return interface_fetch(netns->requests, ifindex, interface);
}

const struct interface *netns_next_interface(struct netns *netns, const struct interface *previous)
{
	return interface_table_next(&netns->interfaces, previous);
}

const struct interface *netns_interface_named(struct netns *netns, const char *name)
{
	const struct interface *interface = NULL;

	while ((interface = netns_next_interface(netns, interface)))
		if (!strcmp(interface->name, name))
			break;
	return interface;
}

const struct interface *netns_vlan_of(struct netns *netns, const struct interface *interface)
{
	while (interface && !interface->tagged)
		interface = netns_interface(netns, interface->parent);
	return interface;
}

size_t netns_addresses(struct netns *netns, uint32_t ifindex, struct netns_address *addresses,
		       size_t capacity)
{
	return address_table_list(&netns->interfaces.addresses, ifindex, addresses, capacity);
}

bool netns_has_address(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip)
{
	return address_table_has(&netns->interfaces.addresses, ifindex, ip);
}

uint32_t netns_address_owner(struct netns *netns, const struct ibat_ip *ip)
{
	return address_table_owner(&netns->interfaces.addresses, ip);
}

const struct netns_address *netns_address_in_subnet(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter)
{
	return address_table_in_subnet(&netns->interfaces.addresses, ifindex, ip, filter);
}

const struct netns_address *netns_address_in_family(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter)
{
	return address_table_in_family(&netns->interfaces.addresses, ifindex, ip, filter);
}

static struct nl_msg *link_change(uint32_t ifindex, uint32_t flags_to_set)
{
	struct ifinfomsg header = {
		.ifi_index = (int)ifindex,
		.ifi_flags = flags_to_set,
		.ifi_change = flags_to_set,
	};

	return netlink_message(RTM_SETLINK, 0, &header, sizeof(header));
}

int netns_set_mtu(struct netns *netns, uint32_t ifindex, uint32_t mtu)
{
	struct nl_msg *request = netlink_put(link_change(ifindex, 0), IFLA_MTU, &mtu, sizeof(mtu));

	return netlink_request(netns->requests, request, NULL, NULL);
}

int netns_set_mac(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac)
{
	struct nl_msg *request =
		netlink_put(link_change(ifindex, 0), IFLA_ADDRESS, mac, sizeof(*mac));

	return netlink_request(netns->requests, request, NULL, NULL);
}

int netns_set_up(struct netns *netns, uint32_t ifindex)
{
	return netlink_request(netns->requests, link_change(ifindex, IFF_UP), NULL, NULL);
}

int netns_set_alias(struct netns *netns, uint32_t ifindex, const char *alias)
{
	struct nl_msg *request =
		netlink_put(link_change(ifindex, 0), IFLA_IFALIAS, alias, strlen(alias));

	return netlink_request(netns->requests, request, NULL, NULL);
}

/* Any socket of the namespace will do for the ioctl. */
int netns_set_speed(struct netns *netns, const char *name, uint32_t mbps)
{
	struct ethtool_cmd link = { .cmd = ETHTOOL_SSET,
				    .duplex = DUPLEX_FULL,
				    .port = PORT_OTHER };
	struct ifreq request = { .ifr_data = &link };

	ethtool_cmd_speed_set(&link, mbps ? mbps : (uint32_t)SPEED_UNKNOWN);
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	return ioctl(nl_socket_get_fd(netns->requests), SIOCETHTOOL, &request) ? -errno : 0;
}
