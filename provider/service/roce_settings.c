// SPDX-License-Identifier: MIT
#include "provider/service/roce_settings.h"

#include <errno.h>

#include "provider/link/verbs_device.h"
#include "provider/resolve/roce_path.h"

void roce_warn(struct adapter *adapter, uint32_t path_flags, unsigned int *warned)
{
	const struct settings *settings = &adapter->settings;
	const struct {
		bool applies;
		const char *text;
	} warnings[] = {
		{ settings->service_level != SETTING_UNSET && !(path_flags & IBAT_PATH_TAGGED),
		  "ServiceLevel gives no VLAN priority, because the GID is untagged; set GidIndex "
		  "to one on a VLAN, or use TrafficClass" },
		{ settings->traffic_class != SETTING_UNSET && !(path_flags & IBAT_PATH_ROCE_V2),
		  "TrafficClass gives no DSCP, because the GID is RoCE v1" },
		{ settings->path_source != PATHS_FROM_BROADCAST,
		  "PathRecordSource has no effect, because RoCE has no SA" },
		{ settings->link == IBAT_LINK_KERNEL && settings->partition_key != SETTING_UNSET,
		  "PartitionKey has no effect on a RoCE interface" },
	};
	unsigned int before = *warned;

	*warned = 0;
	for (size_t i = 0; i < ARRAY_SIZE(warnings); i++) {
		if (!warnings[i].applies)
			continue;
		*warned |= 1U << i;
		if (!(before & 1U << i))
			log_at(adapter->runtime->log, LOG_WARNING, "%s: %s", settings->interface,
			       warnings[i].text);
	}
}

static int choose(const struct adapter *adapter, const struct gid_table *gids, struct netns *netns,
		  struct resolver_self *self, struct why *why)
{
	const struct port_identity *port = port_identity(adapter->port);
	uint32_t index = adapter->settings.gid_index;
	const struct gid_entry *entry = index == SETTING_UNSET ? roce_gid_for_multicast(gids, netns)
							       : gid_table_at(gids, index);
	const struct interface *interface = entry ? gid_entry_interface(entry, netns) : NULL;
	const struct interface *vlan = netns_vlan_of(netns, interface);

	if (!interface && index == SETTING_UNSET)
		return fail(why, -ENODATA, "%s port %u has no IPv6 GID in this network namespace",
			    port->device, port->number);
	if (!interface)
		return fail(why, -ENODATA,
			    "GidIndex %u of %s port %u is empty, or another network namespace's",
			    index, port->device, port->number);
	self->address.gid = entry->gid;
	self->gid_index = entry->index;
	self->vlan = vlan ? vlan->vlan : 0;
	self->path_flags = roce_gid_flags(entry, vlan);
	return 0;
}

static int read_gids(const struct port_identity *port, struct gid_table *gids, struct why *why)
{
	struct ibv_context *device;
	int err = verbs_device_open(port->device, &device, why);

	if (err)
		return err;
	err = gid_table_read(gids, device, port->number);
	ibv_close_device(device);
	if (err)
		why_set(why, "cannot read the GID table of %s: %s", port->device, strerror(-err));
	return err;
}

int roce_pick_own_gid(struct adapter *adapter, struct resolver_self *self, struct why *why)
{
	struct gid_table gids = { 0 };
	struct netns *netns;
	int err = read_gids(port_identity(adapter->port), &gids, why);

	/*
	 * The port's interfaces are in our namespace, wherever the TAP is. Read after the GIDs,
	 * they are no older, which a copy that waits for netlink's news could be.
	 */
	if (!err)
		err = netns_open(adapter->runtime, "", &netns, why);
	if (!err) {
		err = choose(adapter, &gids, netns, self, why);
		netns_close(netns);
	}
	gid_table_clear(&gids);
	return err;
}
