// SPDX-License-Identifier: MIT
#include "provider/host/interface_table.h"

#include <errno.h>
#include <linux/if.h>
#include <linux/if_bonding.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>

#include "provider/base/hash.h"

#define OPERATIONAL_FLAGS (IFF_UP | IFF_RUNNING | IFF_LOWER_UP)

struct interface_entry {
	struct interface interface;
	UT_hash_handle hh;
};

struct update {
	struct interface_table *table;
	struct nlmsghdr *message;
	struct interface_change change;
	int err;
};

static struct interface_entry *find(const struct interface_table *table, uint32_t ifindex)
{
	struct interface_entry *entry;

	HASH_FIND(hh, table->entries, &ifindex, sizeof(ifindex), entry);
	return entry;
}

static void free_entry(struct interface_table *table, struct interface_entry *entry)
{
	address_table_remove_interface(&table->addresses, entry->interface.ifindex);
	free(entry);
}

void interface_table_clear(struct interface_table *table)
{
	struct interface_entry *entry;

	HASH_DRAIN(hh, table->entries, entry, free_entry(table, entry));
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

static struct nlattr *nested(const struct nlattr *attribute, int type)
{
	return attribute ? nla_find(nla_data(attribute), nla_len(attribute), type) : NULL;
}

/* libnl does not read a bond's attributes. */
static void read_bond(struct interface *interface, struct nlmsghdr *message)
{
	const struct nlattr *data = nested(
		nlmsg_find_attr(message, sizeof(struct ifinfomsg), IFLA_LINKINFO), IFLA_INFO_DATA);
	const struct nlattr *mode = nested(data, IFLA_BOND_MODE);
	const struct nlattr *active = nested(data, IFLA_BOND_ACTIVE_SLAVE);

	interface->bond = true;
	interface->active_backup = mode && nla_get_u8(mode) == BOND_MODE_ACTIVEBACKUP;
	interface->active_member = active ? nla_get_u32(active) : 0;
}

static void read_interface(struct interface *interface, struct rtnl_link *link,
			   struct nlmsghdr *message)
{
	const char *kind = rtnl_link_get_type(link), *alias = rtnl_link_get_ifalias(link);
	int32_t parent_namespace;

	memset(interface, 0, sizeof(*interface));
	interface->ifindex = (uint32_t)rtnl_link_get_ifindex(link);
	interface->master = (uint32_t)rtnl_link_get_master(link);
	interface->flags = rtnl_link_get_flags(link);
	interface->mtu = rtnl_link_get_mtu(link);
	interface->type = (uint16_t)rtnl_link_get_arptype(link);
	interface->vrf = kind && !strcmp(kind, "vrf");
	if (kind && !strcmp(kind, "bond"))
		read_bond(interface, message);
	if (is_stacked(kind) && rtnl_link_get_link_netnsid(link, &parent_namespace))
		interface->parent = (uint32_t)rtnl_link_get_link(link);
	snprintf(interface->name, sizeof(interface->name), "%s", rtnl_link_get_name(link));
	snprintf(interface->alias, sizeof(interface->alias), "%s", alias ? alias : "");
	read_hardware_address(&interface->address, rtnl_link_get_addr(link));
	read_hardware_address(&interface->broadcast, rtnl_link_get_broadcast(link));
	if (rtnl_link_is_vlan(link))
		read_vlan(interface, link);
}

static int add_interface(struct interface_table *table, const struct interface *interface)
{
	struct interface_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return -ENOMEM;
	entry->interface = *interface;
	HASH_ADD(hh, table->entries, interface.ifindex, sizeof(interface->ifindex), entry);
	if (HASH_ADDED(entry->hh))
		return 0;
	free(entry);
	return -ENOMEM;
}

/* The MTU counts because IP leaves an interface whose MTU is too small. */
static bool routes_alike(const struct interface *a, const struct interface *b)
{
	return !((a->flags ^ b->flags) & OPERATIONAL_FLAGS) && a->master == b->master &&
	       a->mtu == b->mtu;
}

static void update_interface(struct nl_object *object, void *context)
{
	struct update *update = context;
	struct interface_entry *entry;
	struct interface interface;

	read_interface(&interface, (struct rtnl_link *)object, update->message);
	entry = find(update->table, interface.ifindex);
	update->change =
		(struct interface_change){ .ifindex = interface.ifindex, .affects_routes = true };
	if (nl_object_get_msgtype(object) == RTM_DELLINK) {
		update->change.removed = true;
		if (!entry)
			return;
		HASH_DEL(update->table->entries, entry);
		free_entry(update->table, entry);
	} else if (entry) {
		update->change.affects_routes = !routes_alike(&entry->interface, &interface);
		entry->interface = interface;
	} else if (add_interface(update->table, &interface)) {
		update->err = -ENOMEM;
	}
}

static bool has_ipv4(const struct interface_table *table, uint32_t ifindex)
{
	struct ibat_ip any = ip_from_v4(0);

	return address_table_in_family(&table->addresses, ifindex, &any, ADDRESS_ANY);
}

static void update_address(struct nl_object *object, void *context)
{
	struct rtnl_addr *event = (struct rtnl_addr *)object;
	struct nl_addr *local = rtnl_addr_get_local(event);
	uint32_t ifindex = (uint32_t)rtnl_addr_get_ifindex(event);
	int family = rtnl_addr_get_family(event), changed;
	struct update *update = context;
	struct interface_table *table = update->table;
	bool had_ipv4 = has_ipv4(table, ifindex);
	struct netns_address address;

	if (!find(table, ifindex) || !local || (family != AF_INET && family != AF_INET6))
		return;
	address = (struct netns_address){
		.ip = ip_from_bytes(nl_addr_get_binary_addr(local), nl_addr_get_len(local)),
		.prefix_length = (uint8_t)rtnl_addr_get_prefixlen(event),
		.tentative = rtnl_addr_get_flags(event) & (IFA_F_TENTATIVE | IFA_F_DADFAILED),
	};
	/* "autojoin" lists a group as an address. */
	if (ip_is_multicast(&address.ip))
		return;

	if (nl_object_get_msgtype(object) == RTM_DELADDR)
		changed = address_table_remove(&table->addresses, ifindex, &address);
	else
		changed = address_table_put(&table->addresses, ifindex, &address);
	if (changed < 0)
		update->err = changed;
	else if (changed)
		update->change = (struct interface_change){
			.ifindex = ifindex,
			.affects_routes = had_ipv4 != has_ipv4(table, ifindex),
		};
}

static int apply(struct nl_msg *message, void *context)
{
	const struct rtgenmsg *header = nlmsg_data(nlmsg_hdr(message));
	uint16_t type = nlmsg_hdr(message)->nlmsg_type;
	struct update *update = context;
	int result = 0;

	update->message = nlmsg_hdr(message);
	/* A bridge reports a port's coming and going in link messages of its own family. */
	if (type == RTM_NEWADDR || type == RTM_DELADDR)
		result = nl_msg_parse(message, update_address, context);
	else if (header->rtgen_family == AF_UNSPEC)
		result = nl_msg_parse(message, update_interface, context);
	if (result == -NLE_NOMEM)
		update->err = -ENOMEM;
	return NL_OK;
}

int interface_table_apply(struct interface_table *table, struct nl_msg *message,
			  struct interface_change *change)
{
	struct update update = { .table = table };

	apply(message, &update);
	*change = update.change;
	return update.err;
}

int interface_table_load(struct interface_table *table, struct nl_sock *requests)
{
	struct interface_table loaded = { 0 };
	struct update update = { .table = &loaded };
	int err = netlink_dump(requests, RTM_GETLINK, sizeof(struct ifinfomsg), apply, &update);

	if (!err)
		err = netlink_dump(requests, RTM_GETADDR, sizeof(struct ifaddrmsg), apply, &update);
	if (err || update.err) {
		interface_table_clear(&loaded);
		return err ? err : update.err;
	}
	interface_table_clear(table);
	*table = loaded;
	return 0;
}

static int read_reply(struct nl_msg *message, void *interface)
{
	struct interface_table table = { 0 };
	struct interface_change change;

	if (!interface_table_apply(&table, message, &change) && table.entries)
		*(struct interface *)interface = table.entries->interface;
	interface_table_clear(&table);
	return NL_OK;
}

int interface_fetch(struct nl_sock *requests, uint32_t ifindex, struct interface *interface)
{
	const struct ifinfomsg header = { .ifi_index = (int)ifindex };
	int err;

	interface->ifindex = 0;
	err = netlink_request(requests, netlink_message(RTM_GETLINK, 0, &header, sizeof(header)),
			      read_reply, interface);
	return err || interface->ifindex ? err : -ENOMEM;
}

const struct interface *interface_table_find(const struct interface_table *table, uint32_t ifindex)
{
	const struct interface_entry *entry = find(table, ifindex);

	return entry ? &entry->interface : NULL;
}

const struct interface *interface_table_next(const struct interface_table *table,
					     const struct interface *previous)
{
	const struct interface_entry *entry = table->entries;

	if (previous)
		entry = container_of(previous, struct interface_entry, interface)->hh.next;
	return entry ? &entry->interface : NULL;
}

static bool is_self_or_master(const struct interface_table *table, uint32_t ifindex, uint32_t upper)
{
	while (ifindex && ifindex != upper) {
		const struct interface *interface = interface_table_find(table, ifindex);

		ifindex = interface ? interface->master : 0;
	}
	return ifindex;
}

bool interface_table_carries(const struct interface_table *table, uint32_t ifindex,
			     const struct interface *upper)
{
	for (; upper && !upper->tagged && !upper->vrf;
	     upper = interface_table_find(table, upper->parent))
		if (is_self_or_master(table, ifindex, upper->ifindex))
			return true;
	return false;
}

bool interface_table_on_standby(const struct interface_table *table, uint32_t ifindex)
{
	const struct interface *interface = interface_table_find(table, ifindex);
	const struct interface *bond =
		interface ? interface_table_find(table, interface->master) : NULL;

	return bond && bond->active_member && bond->active_member != ifindex;
}
