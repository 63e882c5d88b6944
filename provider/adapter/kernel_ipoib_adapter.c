// SPDX-License-Identifier: MIT
/* Link=kernel on InfiniBand: Linux carries the traffic, and we only watch and resolve. */
#include <errno.h>
#include <stdlib.h>

#include "provider/adapter/adapter_link.h"
#include "provider/adapter/kernel_interfaces.h"
#include "provider/adapter/kinds.h"
#include "provider/kernel/kernel_backend.h"
#include "provider/link/verbs.h"
#include "provider/port/link_values.h"

/* ARP needs far shorter queues than the datapath's settings ask for. */
#define PROBE_RECEIVE_DEPTH 256
#define PROBE_SEND_DEPTH 128

struct kernel_ipoib {
	struct adapter *adapter;
	struct partition partition;
	struct kernel_backend backend;
	struct netns_listener listener;
	struct resolver_self self;
	uint16_t pkey;
};

/* The interface's broadcast MGID holds its P_Key, always with the full-member bit. */
static uint16_t pkey_of(const struct interface *interface)
{
	const uint8_t *mgid = interface->broadcast.ipoib.gid.raw;

	return (uint16_t)(mgid[4] << 8 | mgid[5]);
}

static bool probe_is_current(const struct kernel_ipoib *ipoib, const struct link_binding *now)
{
	const struct kernel_probe *probe = &ipoib->backend.probe;

	return probe->link && link_binding_equal(&probe->binding, now) &&
	       !memcmp(&probe->group, &ipoib->partition.group, sizeof(probe->group));
}

static void keep_probe_current(struct kernel_ipoib *ipoib)
{
	const struct runtime *runtime = ipoib->adapter->runtime;
	const struct port_identity *port = port_identity(ipoib->adapter->port);
	struct link_binding binding = link_binding_from_partition(
		&ipoib->partition, &ipoib->self.address.gid, ipoib->self.gid_index);
	struct link_config queues = link_config_from_settings(&ipoib->adapter->settings);
	struct link *link;
	struct why why;
	int err;

	if (ipoib->self.up && probe_is_current(ipoib, &binding))
		return;
	kernel_probe_stop(&ipoib->backend.probe);
	if (!ipoib->self.up)
		return;
	queues.receive_depth = PROBE_RECEIVE_DEPTH;
	queues.receive_by_rate = false;
	queues.send_depth = PROBE_SEND_DEPTH;
	err = verbs_link_open(runtime, port->device, port->number, &queues, &link, &why);
	if (!err)
		err = kernel_probe_start(&ipoib->backend.probe, link, &binding,
					 &ipoib->partition.group, &why);
	adapter_warn(ipoib->adapter, WARNING_NO_PROBE, err,
		     "each peer's LID will cost an SA query: %s", why.text);
}

static bool judge(struct kernel_ipoib *ipoib, const struct interface *interface)
{
	const struct partition *partition = &ipoib->partition;

	/* The partition's fault says more than the missing carrier that it causes. */
	if (partition->state != PARTITION_UP) {
		adapter_take_partition_state(ipoib->adapter);
		return false;
	}
	if (!kernel_adapter_has_carrier(ipoib->adapter, interface))
		return false;
	adapter_set_state(ipoib->adapter, ADAPTER_UP, NULL);
	return true;
}

static void check_gid_index(struct kernel_ipoib *ipoib)
{
	const struct settings *settings = &ipoib->adapter->settings;
	bool ignored = settings->gid_index != SETTING_UNSET &&
		       settings->gid_index != ipoib->self.gid_index;

	adapter_warn(
		ipoib->adapter, WARNING_GID_INDEX, ignored,
		"GidIndex has no effect, because peers know an IPoIB interface by its own GID");
}

static void refresh(struct kernel_ipoib *ipoib, bool stale)
{
	struct adapter *adapter = ipoib->adapter;
	const struct interface *interface = kernel_adapter_interface(adapter);

	if (!interface)
		return;
	/* A bond has moved to another port, or the SM has given the parent another partition. */
	if (gid_guid(&interface->address.ipoib.gid) != gid_guid(&ipoib->self.address.gid) ||
	    pkey_of(interface) != ipoib->pkey) {
		adapter_request_restart(adapter);
		return;
	}
	ipoib->self.address = interface->address.ipoib;
	ipoib->self.address.flags = 0;
	/* Linux gives the interface a new subnet prefix without any netlink event. */
	if (!gid_is_zero(&port_attr(adapter->port)->gid))
		memcpy(&ipoib->self.address.gid, &port_attr(adapter->port)->gid, sizeof(ibat_be64));
	ipoib->self.up = judge(ipoib, interface);
	check_gid_index(ipoib);
	keep_probe_current(ipoib);
	resolver_update(adapter->resolver, &ipoib->self, stale);
}

static void partition_changed(struct partition *partition, bool stale)
{
	refresh(container_of(partition, struct kernel_ipoib, partition), stale);
}

static void netns_changed(struct netns_listener *listener, uint32_t ifindex,
			  enum netns_change change)
{
	struct kernel_ipoib *ipoib = container_of(listener, struct kernel_ipoib, listener);

	if (change == NETNS_LINK && (!ifindex || ifindex == ipoib->adapter->ifindex))
		refresh(ipoib, false);
}

static void describe(struct adapter *adapter, struct ibat_adapter *info)
{
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);
	struct kernel_ipoib *ipoib = adapter->private;

	info->gid = ipoib->self.address.gid;
	info->qpn = ipoib_address_qpn(&ipoib->self.address);
	info->mac = ipoib->self.mac;
	info->mtu = interface ? interface->mtu : 0;
}

static void catch_up(struct adapter *adapter)
{
	struct kernel_ipoib *ipoib = adapter->private;

	kernel_probe_catch_up(&ipoib->backend.probe);
}

static void reconfigure(struct adapter *adapter)
{
	refresh(adapter->private, false);
}

static void counters(struct adapter *adapter, struct counter_sink *sink)
{
	struct kernel_ipoib *ipoib = adapter->private;

	kernel_backend_counters(&ipoib->backend, sink);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct kernel_ipoib *ipoib = adapter->private;

	netns_unlisten(adapter->netns, &ipoib->listener);
	kernel_backend_stop(&ipoib->backend);
	if (adapter->resolver)
		resolver_destroy(adapter->resolver);
	partition_close(&ipoib->partition);
	free(ipoib);
}

static const struct adapter_ops ops = {
	.describe = describe,
	.lookup = adapter_ask_resolver,
	.catch_up = catch_up,
	.reconfigure = reconfigure,
	.counters = counters,
	.stop = stop,
};

static int start_resolving(struct kernel_ipoib *ipoib)
{
	struct adapter *adapter = ipoib->adapter;
	int err = adapter_create_resolver(adapter, &ipoib->backend.backend, true);

	if (err)
		return err;
	ipoib->self.mac = resolver_derive_mac(adapter->resolver, &ipoib->self.address.gid);
	refresh(ipoib, false);
	return kernel_backend_start(&ipoib->backend, adapter->resolver);
}

int kernel_ipoib_adapter_start(struct adapter *adapter, const struct kernel_port *port,
			       struct why *why)
{
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);
	uint32_t wanted_pkey = adapter->settings.partition_key;
	uint16_t pkey = pkey_of(interface);
	struct kernel_ipoib *ipoib;
	int err;

	if (adapter_has_key(adapter) && wanted_pkey != SETTING_UNSET &&
	    !pkey_same_partition((uint16_t)wanted_pkey, pkey))
		return fail(why, -EINVAL, "%s is in partition 0x%04x, but PartitionKey is 0x%04x",
			    interface->name, pkey, wanted_pkey);
	ipoib = malloc(sizeof(*ipoib));
	if (!ipoib)
		return fail(why, -ENOMEM, "out of memory");
	*ipoib = (struct kernel_ipoib){
		.adapter = adapter,
		.listener.changed = netns_changed,
		.self = { .address = interface->address.ipoib, .gid_index = port->gid_index },
		.pkey = pkey,
	};
	kernel_backend_init(&ipoib->backend, adapter->runtime, &adapter->settings, adapter->netns,
			    adapter->ifindex);
	partition_open(&ipoib->partition, adapter->port, pkey, MEMBER_OBSERVER, &adapter->settings,
		       partition_changed);
	netns_listen(adapter->netns, &ipoib->listener);
	adapter->private = ipoib;
	adapter->partition = &ipoib->partition;

	err = start_resolving(ipoib);
	if (err) {
		stop(adapter, true);
		return fail(why, err, "cannot follow %s's neighbours: %s", interface->name,
			    strerror(-err));
	}
	adapter->ops = &ops;
	return 0;
}
