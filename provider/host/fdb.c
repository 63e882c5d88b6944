// SPDX-License-Identifier: MIT
/* What the kernel's forwarding databases say of a MAC behind an interface. */
#include <errno.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include "provider/host/interfaces.h"
#include "provider/host/netns_private.h"

struct fdb_search {
	const struct ibat_mac *mac;
	int ifindex; /* of the entry; 0 until one is found */
};

static int read_entry(struct nl_msg *message, void *context)
{
	const struct ndmsg *entry = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *address = nlmsg_find_attr(nlmsg_hdr(message), sizeof(*entry), NDA_LLADDR);
	struct fdb_search *search = context;

	if (address && !nla_memcmp(address, search->mac, sizeof(*search->mac)))
		search->ifindex = entry->ndm_ifindex;
	return NL_OK;
}

/* A bridge that filters VLANs keeps its entries by VLAN, and untagged frames default to 1. */
static int bridge_port(struct netns *netns, uint32_t bridge, const struct ibat_mac *mac)
{
	const struct ndmsg header = { .ndm_family = AF_BRIDGE };
	struct fdb_search search = { .mac = mac };

	for (uint16_t vlan = 0; vlan <= 1 && !search.ifindex; vlan++) {
		struct nl_msg *request = netlink_message(RTM_GETNEIGH, 0, &header, sizeof(header));

		request = netlink_put(request, NDA_MASTER, &bridge, sizeof(bridge));
		request = netlink_put(request, NDA_LLADDR, mac, sizeof(*mac));
		if (vlan)
			request = netlink_put(request, NDA_VLAN, &vlan, sizeof(vlan));
		netlink_request(netns->requests, request, read_entry, &search);
	}
	return search.ifindex ? search.ifindex : -ENOENT;
}

/* A macvlan puts its MAC on this list, whichever namespace it is in. */
static bool is_listed(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac)
{
	const struct ifinfomsg header = { .ifi_family = AF_BRIDGE, .ifi_index = (int)ifindex };
	struct fdb_search search = { .mac = mac };

	netlink_request(netns->requests,
			netlink_message(RTM_GETNEIGH, NLM_F_DUMP, &header, sizeof(header)),
			read_entry, &search);
	return search.ifindex;
}

int netns_port_of_mac(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac)
{
	const struct interface *master = netns_interface(netns, ifindex);

	while (master && (master = netns_interface(netns, master->master)))
		if (!master->bond)
			return bridge_port(netns, master->ifindex, mac);
	return is_listed(netns, ifindex, mac) ? 0 : -ENOENT;
}
