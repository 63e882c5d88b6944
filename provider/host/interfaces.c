// SPDX-License-Identifier: MIT
/* A copy of the kernel's interfaces and their addresses, so that reading them costs nothing. */
#include <errno.h>
#include <linux/if.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>

#include "provider/base/hash.h"
#include "provider/host/netns_private.h"

struct address_entry {
	struct netns_address address;
	struct address_entry *prev, *next;
};

struct interface_entry {
	struct interface interface;
	struct address_entry *addresses; /* oldest first */
	UT_hash_handle hh;
};

/* One message's effect on a table. */
struct update {
	struct interface_entry **table;
	uint32_t changed; /* the interface's index, or 0 */
	int err;
};

static struct interface_entry *find(struct interface_entry *table, uint32_t ifindex)
{
	struct interface_entry *entry;

	HASH_FIND(hh, table, &ifindex, sizeof(ifindex), entry);
	return entry;
}

static void free_entry(struct interface_entry *entry)
{
	struct address_entry *address, *next;

	DL_FOREACH_SAFE(entry->addresses, address, next)
		free(address);
	free(entry);
}

static void free_table(struct interface_entry *table)
{
	struct interface_entry *entry;

	HASH_DRAIN(hh, table, entry, free_entry(entry));
}

static void read_hardware_address(union hardware_address *to, struct nl_addr *from)
{
	if (from && nl_addr_get_len(from) <= sizeof(*to))
		memcpy(to, nl_addr_get_binary_addr(from), nl_addr_get_len(from));
}

static void read_vlan(struct interface *interface, struct rtnl_link *link)
{
	int count = 0;
	const struct vlan_map *map = rtnl_link_vlan_get_egress_map(link, &count);

	interface->tagged = true;
	interface->vlan = (uint16_t)rtnl_link_vlan_get_id(link);
	for (int i = 0; map && i < count; i++)
		if (map[i].vm_from < SOCKET_PRIORITIES)
			interface->egress_pcp[map[i].vm_from] = (uint8_t)map[i].vm_to;
}

/* For other kinds the kernel's "link" is no lower interface: a veth's is its peer. */
static bool is_stacked(const char *kind)
{
	static const char *const kinds[] = { "vlan", "macvlan", "macvtap", "ipvlan", "macsec" };

	for (size_t i = 0; kind && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i]))
			return true;
	return false;
}

static void read_interface(struct interface *interface, struct rtnl_link *link)
{
	const char *kind = rtnl_link_get_type(link);
	int32_t parent_namespace;

	memset(interface, 0, sizeof(*interface));
	interface->ifindex = (uint32_t)rtnl_link_get_ifindex(link);
	interface->master = (uint32_t)rtnl_link_get_master(link);
	interface->flags = rtnl_link_get_flags(link);
	interface->mtu = rtnl_link_get_mtu(link);
	interface->type = (uint16_t)rtnl_link_get_arptype(link);
	interface->bond = kind && !strcmp(kind, "bond");
	if (is_stacked(kind) && rtnl_link_get_link_netnsid(link, &parent_namespace))
		interface->parent = (uint32_t)rtnl_link_get_link(link);
	snprintf(interface->name, sizeof(interface->name), "%s", rtnl_link_get_name(link));
	read_hardware_address(&interface->address, rtnl_link_get_addr(link));
	read_hardware_address(&interface->broadcast, rtnl_link_get_broadcast(link));
	if (rtnl_link_is_vlan(link))
		read_vlan(interface, link);
}

static int put_interface(struct interface_entry **table, const struct interface *interface)
{
	struct interface_entry *entry = find(*table, interface->ifindex);

	if (entry) {
		entry->interface = *interface;
		return 0;
	}
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->interface = *interface;
	HASH_ADD(hh, *table, interface.ifindex, sizeof(interface->ifindex), entry);
	if (HASH_ADDED(entry->hh))
		return 0;
	free(entry);
	return -ENOMEM;
}

static void update_interface(struct nl_object *object, void *context)
{
	struct update *update = context;
	struct interface_entry *entry;
	struct interface interface;

	read_interface(&interface, (struct rtnl_link *)object);
	update->changed = interface.ifindex;
	if (nl_object_get_msgtype(object) == RTM_NEWLINK) {
		update->err |= put_interface(update->table, &interface);
		return;
	}
	entry = find(*update->table, interface.ifindex);
	if (entry) {
		HASH_DEL(*update->table, entry);
		free_entry(entry);
	}
}

/* An interface can have one IPv4 address twice, with different prefixes. */
static struct address_entry *find_address(struct interface_entry *entry,
					  const struct netns_address *wanted)
{
	struct address_entry *held;

	DL_FOREACH(entry->addresses, held)
		if (ip_equal(&held->address.ip, &wanted->ip) &&
		    held->address.prefix_length == wanted->prefix_length)
			break;
	return held;
}

static void update_address(struct nl_object *object, void *context)
{
	struct rtnl_addr *event = (struct rtnl_addr *)object;
	struct nl_addr *local = rtnl_addr_get_local(event);
	struct update *update = context;
	struct interface_entry *entry =
		find(*update->table, (uint32_t)rtnl_addr_get_ifindex(event));
	int family = rtnl_addr_get_family(event);
	struct netns_address address;
	struct address_entry *held;

	if (!entry || !local || (family != AF_INET && family != AF_INET6))
		return;
	address = (struct netns_address){
		.ip = ip_from_bytes(nl_addr_get_binary_addr(local), nl_addr_get_len(local)),
		.prefix_length = (uint8_t)rtnl_addr_get_prefixlen(event),
		.tentative = rtnl_addr_get_flags(event) & (IFA_F_TENTATIVE | IFA_F_DADFAILED),
	};
	/* "autojoin" lists a group as an address. */
	if (ip_is_multicast(&address.ip))
		return;

	held = find_address(entry, &address);
	if (nl_object_get_msgtype(object) == RTM_DELADDR) {
		if (!held)
			return;
		DL_DELETE(entry->addresses, held);
		free(held);
	} else if (held) {
		if (held->address.tentative == address.tentative)
			return;
		held->address = address;
	} else {
		held = malloc(sizeof(*held));
		if (!held) {
			update->err = -ENOMEM;
			return;
		}
		held->address = address;
		DL_APPEND(entry->addresses, held);
	}
	update->changed = entry->interface.ifindex;
}

static bool is_about_link(struct nl_msg *message)
{
	uint16_t type = nlmsg_hdr(message)->nlmsg_type;

	return type == RTM_NEWLINK || type == RTM_DELLINK;
}

static int apply(struct nl_msg *message, void *context)
{
	const struct rtgenmsg *header = nlmsg_data(nlmsg_hdr(message));

	/* A bridge reports a port's coming and going in link messages of its own family. */
	if (!is_about_link(message))
		nl_msg_parse(message, update_address, context);
	else if (header->rtgen_family == AF_UNSPEC)
		nl_msg_parse(message, update_interface, context);
	return NL_OK;
}

void interfaces_receive(struct netns *netns, struct nl_msg *message)
{
	struct update update = { .table = &netns->interfaces };

	apply(message, &update);
	if (update.err)
		timer_arm(netns->runtime->clock, &netns->resync_timer, MSEC_PER_SEC);
	else if (update.changed)
		netns_tell(netns, update.changed,
			   is_about_link(message) ? NETNS_LINK : NETNS_ADDRESS);
}

static int dump(struct netns *netns, int type, size_t header_size, struct update *update)
{
	struct ifinfomsg zeros = { 0 };
	int err = netns_request(netns, netlink_message(type, NLM_F_DUMP, &zeros, header_size),
				apply, update);

	return err ? err : update->err;
}

int interfaces_load(struct netns *netns)
{
	struct interface_entry *table = NULL;
	struct update update = { .table = &table };
	int err = dump(netns, RTM_GETLINK, sizeof(struct ifinfomsg), &update);

	if (!err)
		err = dump(netns, RTM_GETADDR, sizeof(struct ifaddrmsg), &update);
	if (err) {
		free_table(table);
		return err;
	}
	free_table(netns->interfaces);
	netns->interfaces = table;
	return 0;
}

void interfaces_clear(struct netns *netns)
{
	free_table(netns->interfaces);
	netns->interfaces = NULL;
}

const struct interface *netns_interface(struct netns *netns, uint32_t ifindex)
{
	struct interface_entry *entry = find(netns->interfaces, ifindex);

	return entry ? &entry->interface : NULL;
}

const struct interface *netns_next_interface(struct netns *netns, const struct interface *previous)
{
	struct interface_entry *entry = netns->interfaces;

	if (previous)
		entry = container_of(previous, struct interface_entry, interface)->hh.next;
	return entry ? &entry->interface : NULL;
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
	struct interface_entry *entry = find(netns->interfaces, ifindex);
	struct address_entry *held;
	size_t count = 0;

	if (!entry)
		return 0;
	DL_FOREACH(entry->addresses, held) {
		if (count < capacity)
			addresses[count] = held->address;
		count++;
	}
	return count;
}

bool netns_has_address(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip)
{
	struct interface_entry *entry = find(netns->interfaces, ifindex);
	struct address_entry *held;

	if (!entry)
		return false;
	DL_FOREACH(entry->addresses, held)
		if (ip_equal(&held->address.ip, ip))
			return true;
	return false;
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

	return netns_request(netns, request, NULL, NULL);
}

int netns_set_mac(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac)
{
	struct nl_msg *request =
		netlink_put(link_change(ifindex, 0), IFLA_ADDRESS, mac, sizeof(*mac));

	return netns_request(netns, request, NULL, NULL);
}

int netns_set_up(struct netns *netns, uint32_t ifindex)
{
	return netns_request(netns, link_change(ifindex, IFF_UP), NULL, NULL);
}
