// SPDX-License-Identifier: MIT
#include "provider/adapter/roce_settings.h"

#include <errno.h>

#include "provider/kernel/roce_path.h"
#include "provider/rdma/verbs_device.h"

#define SL_WITHOUT_PRIORITY 8

void roce_warn(struct adapter *adapter, uint32_t path_flags)
{
	const struct settings *settings = &adapter->settings;
	uint32_t sl = settings->service_level;

	if (path_flags & IBAT_PATH_TAGGED)
		adapter_warn(
			adapter, WARNING_SERVICE_LEVEL, sl == SL_WITHOUT_PRIORITY,
			"ServiceLevel=%u gives VLAN priority 0, because only its low three bits "
			"count",
			sl);
	else
		adapter_warn(
			adapter, WARNING_SERVICE_LEVEL, sl != SETTING_UNSET,
			"ServiceLevel gives no VLAN priority, because the GID is untagged; set "
			"GidIndex to one on a VLAN, or use TrafficClass");
	adapter_warn(adapter, WARNING_TRAFFIC_CLASS,
		     settings->traffic_class != SETTING_UNSET && !(path_flags & IBAT_PATH_ROCE_V2),
		     "TrafficClass gives no DSCP, because the GID is RoCE v1");
	adapter_warn(adapter, WARNING_PATH_SOURCE, settings->path_source != PATHS_FROM_BROADCAST,
		     "PathRecordSource has no effect, because RoCE has no SA");
	adapter_warn(adapter, WARNING_PARTITION_KEY,
		     settings->link == IBAT_LINK_KERNEL && settings->partition_key != SETTING_UNSET,
		     "PartitionKey has no effect on a RoCE interface");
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
	 * they are no older, which a copy that waits for netlink's events could be.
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
