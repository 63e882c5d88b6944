// SPDX-License-Identifier: MIT
#include "provider/kernel/roce_path.h"

#include <errno.h>

#include "common/path_record.h"

/* GRH, UDP, BTH, XRC and atomic headers, and the ICRC. */
#define ROCE_OVERHEAD 96
#define ROCE_HOP_LIMIT 64
#define ROCE_PACKET_LIFE 16
#define PCP_MASK 7
#define ECN_BITS 2

struct roce_choices roce_choices(const struct settings *settings, const struct ibat_query *query)
{
	uint32_t flags = query->flags;
	uint32_t sl = flags & IBAT_QUERY_FABRIC_SL ? SETTING_UNSET : settings->service_level;

	return (struct roce_choices){
		.gid_index = flags & IBAT_QUERY_GID_INDEX ? query->gid_index : settings->gid_index,
		.service_level = flags & IBAT_QUERY_SERVICE_LEVEL ? query->service_level : sl,
		.traffic_class = flags & IBAT_QUERY_TRAFFIC_CLASS ? query->traffic_class
								  : settings->traffic_class,
	};
}

const struct gid_entry *roce_gid_for_source(const struct roce_port *port, uint32_t ifindex,
					    const struct ibat_ip *source, bool routed)
{
	enum gid_type preferred = port->prefers_v1 && !routed ? GID_ROCE_V1 : GID_ROCE_V2;
	struct ibat_gid gid = ip_as_gid(source);
	const struct gid_entry *other = NULL;

	for (size_t i = 0; i < port->gids.count; i++) {
		const struct gid_entry *entry = &port->gids.entries[i];

		if (entry->ifindex != ifindex || !gid_equal(&entry->gid, &gid))
			continue;
		if (entry->type == preferred)
			return entry;
		other = entry;
	}
	return routed ? NULL : other;
}

/* The first entry with the highest merit above 0. */
static const struct gid_entry *best_entry(const struct gid_table *gids, struct netns *netns,
					  uint32_t ifindex,
					  int (*merit)(const struct gid_entry *entry, bool tagged))
{
	const struct gid_entry *best = NULL;
	int best_merit = 0;

	for (size_t i = 0; i < gids->count; i++) {
		const struct gid_entry *entry = &gids->entries[i];
		const struct interface *interface = gid_entry_interface(entry, netns);
		int value;

		if (!interface || (ifindex && entry->ifindex != ifindex))
			continue;
		value = merit(entry, netns_vlan_of(netns, interface));
		if (value > best_merit) {
			best = entry;
			best_merit = value;
		}
	}
	return best;
}

/* Routable first, then v2, then IPv4. */
static int merit_for_unicast(const struct gid_entry *entry, bool tagged)
{
	struct ibat_ip ip = gid_as_ip(&entry->gid);

	return 1 + 4 * !ip_is_link_local(&ip) + 2 * (entry->type == GID_ROCE_V2) + ip_is_v4(&ip);
}

const struct gid_entry *roce_gid_for_interface(const struct gid_table *gids, struct netns *netns,
					       uint32_t ifindex)
{
	return best_entry(gids, netns, ifindex, merit_for_unicast);
}

/*
 * IPoIB's MGIDs are IPv6 groups of link scope, which an IPv4 source cannot reach. The untagged
 * link-local entry is the one that every node has, whatever its addresses.
 */
static int merit_for_multicast(const struct gid_entry *entry, bool tagged)
{
	struct ibat_ip ip = gid_as_ip(&entry->gid);

	if (ip_is_v4(&ip))
		return 0;
	return 1 + 4 * !tagged + 2 * (entry->type == GID_ROCE_V2) + ip_is_link_local(&ip);
}

const struct gid_entry *roce_gid_for_multicast(const struct gid_table *gids, struct netns *netns)
{
	return best_entry(gids, netns, 0, merit_for_multicast);
}

uint32_t roce_gid_flags(const struct gid_entry *entry, const struct interface *vlan)
{
	return (vlan ? IBAT_PATH_TAGGED : 0U) |
	       (entry->type == GID_ROCE_V2 ? IBAT_PATH_ROCE_V2 : 0U);
}

/* Two bits of the ToS byte give a socket priority, and the VLAN's egress map makes that the SL. */
static uint8_t service_level_for(uint8_t traffic_class, const struct interface *vlan)
{
	static const uint8_t priorities[] = { 0, 2, 6, 4 };

	return vlan ? vlan->egress_pcp[priorities[traffic_class >> 3 & 3]] : 0;
}

static void set_priority(const struct roce_port *port, const struct interface *vlan,
			 const struct roce_choices *choices, struct ibat_path *path)
{
	uint8_t traffic_class = port->default_traffic_class, sl;

	if (choices->traffic_class != SETTING_UNSET) {
		traffic_class = (uint8_t)choices->traffic_class;
		path->flags |= IBAT_PATH_TRAFFIC_CLASS_SET;
	}
	sl = service_level_for(traffic_class, vlan);
	if (choices->service_level != SETTING_UNSET) {
		sl = (uint8_t)choices->service_level;
		path->flags |= IBAT_PATH_SERVICE_LEVEL_SET;
	}
	path->record.traffic_class = traffic_class;
	path_set_sl(&path->record, sl);
	path->vlan = vlan ? vlan->vlan : 0;
	path->pcp = vlan ? sl & PCP_MASK : 0;
	path->dscp = path->flags & IBAT_PATH_ROCE_V2 ? traffic_class >> ECN_BITS : 0;
}

static bool is_own_gid(const struct gid_table *gids, const struct ibat_gid *gid)
{
	for (size_t i = 0; i < gids->count; i++)
		if (gid_equal(&gids->entries[i].gid, gid))
			return true;
	return false;
}

int roce_path_build(const struct roce_port *port, const struct roce_ends *ends,
		    const struct roce_choices *choices, struct ibat_path *path)
{
	uint8_t mtu = 0;

	if (ends->interface_mtu > ROCE_OVERHEAD)
		mtu = mtu_code(ends->interface_mtu - ROCE_OVERHEAD);
	path->record = (struct ibat_path_record){
		.dgid = ends->destination,
		.sgid = ends->source->gid,
		.flow_hop = htobe32(ROCE_HOP_LIMIT),
		.reversible_paths = PATH_REVERSIBLE | 1,
		.pkey = htobe16(PKEY_DEFAULT),
		.mtu = code_exactly(mtu),
		.rate = code_exactly(rate_code(port->rate_mbps)),
		.packet_life = code_exactly(ROCE_PACKET_LIFE),
	};
	path->source = IBAT_SOURCE_ROCE;
	path->gid_index = ends->source->index;
	path->flags = roce_gid_flags(ends->source, ends->vlan);
	if (choices->gid_index != SETTING_UNSET)
		path->flags |= IBAT_PATH_GID_INDEX_SET;
	if (is_own_gid(&port->gids, &ends->destination))
		path->flags |= IBAT_PATH_LOOPBACK;
	set_priority(port, ends->vlan, choices, path);
	return mtu ? 0 : -ENETDOWN;
}
