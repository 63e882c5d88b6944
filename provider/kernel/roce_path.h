/* SPDX-License-Identifier: MIT */
/* RoCE has no SA. A path follows from a GID table entry and its interface, by rdma_cm's rules. */
#ifndef PROVIDER_KERNEL_ROCE_PATH_H
#define PROVIDER_KERNEL_ROCE_PATH_H

#include "provider/rdma/gid_table.h"
#include "provider/registry/settings.h"

/* What the port contributes. */
struct roce_port {
	struct gid_table gids;
	uint32_t rate_mbps;
	uint8_t default_traffic_class;
	bool prefers_v1;
};

/* A query's overrides, or failing those the adapter's. Each may be SETTING_UNSET. */
struct roce_choices {
	uint32_t gid_index;
	uint32_t service_level;
	uint32_t traffic_class;
};

struct roce_choices roce_choices(const struct settings *settings, const struct ibat_query *query);

/* The entry for a source address on an interface, or NULL. Only v2 can pass a router. */
const struct gid_entry *roce_gid_for_source(const struct roce_port *port, uint32_t ifindex,
					    const struct ibat_ip *source, bool routed);

/* The entry that stands for an interface where no destination says which, or NULL. */
const struct gid_entry *roce_gid_for_interface(const struct gid_table *gids, struct netns *netns,
					       uint32_t ifindex);

/* The entry best suited to send to IPoIB's groups, or NULL. */
const struct gid_entry *roce_gid_for_multicast(const struct gid_table *gids, struct netns *netns);

/* IBAT_PATH_TAGGED and IBAT_PATH_ROCE_V2. vlan is NULL for an untagged entry. */
uint32_t roce_gid_flags(const struct gid_entry *entry, const struct interface *vlan);

struct roce_ends {
	const struct gid_entry *source;
	const struct interface *vlan; /* NULL if untagged */
	uint32_t interface_mtu;
	struct ibat_gid destination;
};

/* Fills in all but the MAC and the adapter's part. -ENETDOWN if the MTU is too small for RDMA. */
int roce_path_build(const struct roce_port *port, const struct roce_ends *ends,
		    const struct roce_choices *choices, struct ibat_path *path);

#endif
