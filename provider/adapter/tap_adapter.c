// SPDX-License-Identifier: MIT
/* Link=verbs and Link=soft: an Ethernet interface of our own, over a queue pair of our own. */
#include <errno.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>

#include "provider/adapter/adapter_link.h"
#include "provider/adapter/kinds.h"
#include "provider/adapter/winofed_watch.h"
#include "provider/host/interfaces.h"
#include "provider/host/tap.h"
#include "provider/ipoib/nic.h"
#include "provider/link/capture_link.h"
#include "provider/port/drivers.h"

struct tap_adapter {
	struct adapter *adapter;
	struct partition partition;
	struct link *link;
	struct tap tap;
	struct nic *nic;
	struct resolver_self self;
	struct netns_listener listener;
	struct winofed_watch winofed;
	struct ibat_gid mac_gid; /* this and mac_pkey: what the MAC was derived from */
	uint16_t mac_pkey;
	uint32_t ip_mtu;
	bool seen_up, taken_down; /* the interface, administratively */
};

/* Even for the same MAC, Linux would flush the host's neighbours, permanent ones included. */
static int set_mac(struct adapter *adapter, const struct ibat_mac *mac)
{
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);

	if (interface && mac_equal(&interface->address.mac, mac))
		return 0;
	return netns_set_mac(adapter->netns, adapter->ifindex, mac);
}

/* An InfiniBand port stays the same under a new subnet prefix. */
static bool is_same_port(const struct adapter *adapter, const struct ibat_gid *a,
			 const struct ibat_gid *b)
{
	return port_identity(adapter->port)->roce ? gid_equal(a, b) : gid_guid(a) == gid_guid(b);
}

static int choose_mac(struct tap_adapter *tap, struct why *why)
{
	struct adapter *adapter = tap->adapter;
	const struct ibat_gid *gid = &tap->self.address.gid;
	struct ibat_mac mac = adapter->settings.network_address;
	int err;

	if (port_attr(adapter->port)->state == PORT_UNKNOWN ||
	    (is_same_port(adapter, &tap->mac_gid, gid) &&
	     pkey_same_partition(tap->mac_pkey, tap->partition.pkey)))
		return 0;
	if (mac_is_zero(&mac))
		mac = resolver_derive_mac(adapter->resolver, gid);
	err = set_mac(adapter, &mac);
	/* Only now, so that the host makes its link-local address from the right MAC. */
	if (!err)
		err = netns_set_up(adapter->netns, adapter->ifindex);
	if (err)
		return fail(why, err, "cannot bring the interface up as %s: %s",
			    mac_text(&mac).chars, strerror(-err));
	tap->self.mac = mac;
	tap->mac_gid = *gid;
	tap->mac_pkey = tap->partition.pkey;
	return 0;
}

static int choose_mtu(struct tap_adapter *tap, struct why *why)
{
	struct adapter *adapter = tap->adapter;
	uint32_t mtu = adapter_link_ip_mtu(adapter);
	int err;

	if (mtu == tap->ip_mtu)
		return 0;
	err = netns_set_mtu(adapter->netns, adapter->ifindex, mtu);
	if (err)
		return fail(why, err, "cannot set the MTU to %u: %s", mtu, strerror(-err));
	tap->ip_mtu = mtu;
	return 0;
}

static int bring_up(struct tap_adapter *tap, struct why *why)
{
	int err = choose_mtu(tap, why);

	tap->self.up = true;
	return err ? err : nic_up(tap->nic, &tap->self, tap->ip_mtu, why);
}

/* A queue pair does not outlive its device, and may keep the kernel from removing it. */
static int check_device(const struct adapter *adapter, struct why *why)
{
	const struct port_identity *port = port_identity(adapter->port);
	struct port_identity found;

	if (adapter->settings.link != IBAT_LINK_VERBS ||
	    port_attr(adapter->port)->state != PORT_DOWN)
		return 0;
	return verbs_port_find(port->device, port->number, &found, why);
}

static void follow_partition(struct partition *partition, bool stale)
{
	struct tap_adapter *tap = container_of(partition, struct tap_adapter, partition);
	struct adapter *adapter = tap->adapter;
	struct why why;
	int err;

	err = check_device(adapter, &why);
	if (!err)
		err = adapter_link_choose_gid(adapter, &tap->self, &why);
	tap->self.address = ipoib_address_make(tap->link->qpn, &tap->self.address.gid);
	if (!err)
		err = choose_mac(tap, &why);
	if (!err && partition->state == PARTITION_UP)
		err = bring_up(tap, &why);
	tap->self.up = !err && partition->state == PARTITION_UP;
	if (!tap->self.up)
		nic_down(tap->nic);
	tap_set_carrier(&tap->tap, tap->self.up);

	if (err == -ENODATA) {
		/* The port's next event may bring the GID. */
		adapter_set_state(adapter, ADAPTER_NO_GID, &why);
	} else if (err) {
		adapter_set_state(adapter, ADAPTER_FAILED, &why);
		adapter_request_restart(adapter);
	} else if (tap->self.up && tap->taken_down) {
		adapter_set_interface_down(adapter);
	} else {
		adapter_take_partition_state(adapter);
	}
	resolver_update(adapter->resolver, &tap->self, stale);
	winofed_watch_review(&tap->winofed);
}

/* Events for a new TAP come late, so it counts as down only once it has been seen up. */
static void follow_interface(struct tap_adapter *tap)
{
	const struct interface *interface =
		netns_interface(tap->adapter->netns, tap->adapter->ifindex);
	bool was_down = tap->taken_down;

	if (!interface)
		return;
	tap->seen_up |= !!(interface->flags & IFF_UP);
	tap->taken_down = tap->seen_up && !(interface->flags & IFF_UP);
	if (tap->taken_down != was_down)
		partition_review(&tap->partition, false);
}

static void on_netns(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	struct tap_adapter *tap = container_of(listener, struct tap_adapter, listener);
	const struct interface *interface = netns_interface(tap->adapter->netns, ifindex);

	if (!(change & NETNS_LINK))
		return;
	/* A TAP's descriptor fails once somebody has deleted the interface. */
	if (tap_set_carrier(&tap->tap, tap->self.up))
		adapter_request_restart(tap->adapter);
	else
		follow_interface(tap);
	/* One of the kernel's IPoIB interfaces may have left its groups. */
	if (interface && interface->type == ARPHRD_INFINIBAND)
		groups_recheck(port_groups(tap->adapter->port));
	if (!interface || interface->type == ARPHRD_INFINIBAND)
		winofed_watch_review(&tap->winofed);
}

static void describe(struct adapter *adapter, struct ibat_adapter *info)
{
	const struct tap_adapter *tap = adapter->private;

	info->gid = tap->self.address.gid;
	info->mac = tap->self.mac;
	info->mtu = tap->ip_mtu;
	info->qpn = tap->link->qpn;
}

static void reconfigure(struct adapter *adapter)
{
	partition_review(&((struct tap_adapter *)adapter->private)->partition, false);
}

static void count(struct adapter *adapter, struct counter_sink *sink)
{
	nic_counters(((struct tap_adapter *)adapter->private)->nic, sink);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct tap_adapter *tap = adapter->private;

	netns_unlisten(adapter->netns, &tap->listener);
	winofed_watch_stop(&tap->winofed);
	nic_close(tap->nic);
	resolver_destroy(adapter->resolver);
	partition_close(&tap->partition);
	tap_close(&tap->tap, for_good);
	tap->link->ops->close(tap->link);
	free(tap);
}

static const struct adapter_ops tap_ops = {
	.describe = describe,
	.lookup = adapter_ask_resolver,
	.reconfigure = reconfigure,
	.counters = count,
	.stop = stop,
};

static int open_nic(struct tap_adapter *tap, struct why *why)
{
	struct adapter *adapter = tap->adapter;
	struct nic_config config = {
		.runtime = adapter->runtime,
		.settings = &adapter->settings,
		.partition = &tap->partition,
		.link = tap->link,
		.host = &tap->tap.frames,
		.netns = adapter->netns,
		.ifindex = tap->tap.ifindex,
		.winofed = &tap->winofed.listener,
	};
	int err = nic_open(&config, &tap->nic, why);

	if (err)
		return err;
	if (adapter_create_resolver(adapter, nic_backend(tap->nic), false)) {
		nic_close(tap->nic);
		return fail(why, -ENOMEM, "out of memory");
	}
	nic_set_resolver(tap->nic, adapter->resolver);
	return 0;
}

int tap_adapter_start(struct adapter *adapter, struct why *why)
{
	const struct settings *settings = &adapter->settings;
	struct tap_config offloads = tap_config_from_settings(settings);
	struct tap_adapter *tap = malloc(sizeof(*tap));
	int err;

	if (!tap)
		return fail(why, -ENOMEM, "out of memory");
	*tap = (struct tap_adapter){ .adapter = adapter, .listener.changed = on_netns };
	err = adapter_link_use_port(adapter, why);
	if (!err)
		err = adapter_link_open(adapter, &tap->link, why);
	if (!err)
		err = capture_link(adapter->set->capture, adapter->number, &tap->link, why);
	if (err)
		goto free_adapter;
	err = tap_open(&tap->tap, adapter->netns, settings->interface, &offloads, why);
	if (err)
		goto close_link;
	partition_open(&tap->partition, adapter->port, settings->partition_key, MEMBER_BROADCAST,
		       settings, follow_partition);
	adapter->partition = &tap->partition;
	adapter->ifindex = tap->tap.ifindex;
	winofed_watch_init(&tap->winofed, adapter);
	err = open_nic(tap, why);
	if (err)
		goto close_partition;

	adapter->ops = &tap_ops;
	adapter->private = tap;
	netns_listen(adapter->netns, &tap->listener);
	follow_partition(&tap->partition, false);
	follow_interface(tap);
	return 0;

close_partition:
	partition_close(&tap->partition);
	tap_close(&tap->tap, false);
close_link:
	tap->link->ops->close(tap->link);
free_adapter:
	free(tap);
	return err;
}
