// SPDX-License-Identifier: MIT
/* Link=verbs and Link=soft: the host is a TAP interface, in a network namespace. */
#include <errno.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/adapter/adapter_link.h"
#include "provider/adapter/kinds.h"
#include "provider/adapter/nic_adapter.h"
#include "provider/adapter/tap_label.h"
#include "provider/base/hash.h"
#include "provider/base/shortage.h"
#include "provider/host/interface_table.h"
#include "provider/host/interfaces.h"
#include "provider/host/netns_host.h"
#include "provider/host/tap.h"

/* An interface in another namespace raises no event here, not even when that namespace ends. */
#define MOVED_CHECK_PERIOD 1000

struct tap_adapter {
	struct nic_adapter card;
	struct tap tap;
	struct netns_host ip;
	struct netns_listener listener;
	struct tap_label label;
	uint32_t speed_shown;
	bool active; /* as a bond's member */
	struct timer moved_check;
};

static struct tap_adapter *tap_of(struct nic_adapter *card)
{
	return container_of(card, struct tap_adapter, card);
}

/* The table of interfaces may not have heard yet of what we have just done. */
static int fetch(const struct tap_adapter *tap, struct interface *interface)
{
	const struct adapter *adapter = tap->card.adapter;

	return adapter->ifindex ? netns_fetch_interface(adapter->netns, adapter->ifindex, interface)
				: -ENODEV;
}

static void write_label(struct tap_adapter *tap, const struct interface *interface)
{
	const struct adapter *adapter = tap->card.adapter;

	tap->label.adapter = adapter->number;
	tap->label.automatic_name = *adapter->name_by_order;
	tap_label_write(adapter->netns, interface, &tap->label);
}

/* A MAC that the administrator has set stays, unless NetworkAddress is new. */
static bool keeps_mac(const struct tap_adapter *tap, const struct interface *interface,
		      const struct ibat_mac *ours)
{
	const struct ibat_mac *given = &tap->label.mac;

	if (mac_is_zero(given))
		return false;
	return mac_equal(given, ours) ||
	       (!mac_equal(given, &interface->address.mac) &&
		mac_is_zero(&tap->card.adapter->settings.network_address));
}

/* The bond has given it its MAC, or relies on the one that it has. */
static bool is_bonded(const struct tap_adapter *tap, const struct interface *interface)
{
	const struct interface *master =
		netns_interface(tap->card.adapter->netns, interface->master);

	return master && master->bond;
}

static int set_mac(struct nic_adapter *card, struct ibat_mac *mac, struct why *why)
{
	struct adapter *adapter = card->adapter;
	struct tap_adapter *tap = tap_of(card);
	struct interface interface;
	bool kept;
	int err;

	if (card->host_is_guest) {
		*mac = card->self.mac;
		return 0;
	}
	err = fetch(tap, &interface);
	if (!err && is_bonded(tap, &interface)) {
		if (mac_is_zero(&tap->label.mac))
			tap->label.mac = *mac;
		write_label(tap, &interface);
		*mac = interface.address.mac;
		return 0;
	}
	kept = !err && keeps_mac(tap, &interface, mac);
	/* Even for the same MAC, Linux would flush the host's neighbours, permanent ones too. */
	if (!err && !kept && !mac_equal(&interface.address.mac, mac))
		err = netns_set_mac(adapter->netns, adapter->ifindex, mac);
	/* Only now, so that the host makes its link-local address from the right MAC. */
	if (!err && mac_is_zero(&tap->label.mac) && adapter->settings.auto_up)
		err = netns_set_up(adapter->netns, adapter->ifindex);
	if (err)
		return fail(why, err, "cannot bring the interface up as %s: %s",
			    mac_text(mac).chars, strerror(-err));
	tap->label.mac = *mac;
	write_label(tap, &interface);
	if (kept)
		*mac = interface.address.mac;
	return 0;
}

/* An MTU that the administrator has lowered stays. */
static int set_mtu(struct nic_adapter *card, uint32_t mtu, struct why *why)
{
	struct tap_adapter *tap = tap_of(card);
	struct interface interface;
	int err;

	if (card->host_is_guest)
		return 0;
	err = fetch(tap, &interface);
	if (!err && interface.mtu >= MIN(tap->label.mtu, mtu))
		err = netns_set_mtu(card->adapter->netns, card->adapter->ifindex, mtu);
	if (err)
		return fail(why, err, "cannot set the MTU to %u: %s", mtu, strerror(-err));
	tap->label.mtu = mtu;
	write_label(tap, &interface);
	return 0;
}

/* The speed first, since a bond reads it when the carrier comes. */
static void show_link(struct nic_adapter *card)
{
	const struct port_attr *port = port_attr(card->adapter->port);
	uint32_t speed = port->state > PORT_DOWN ? port->rate_mbps : 0;
	struct tap_adapter *tap = tap_of(card);
	struct interface interface;

	if (speed != tap->speed_shown && !fetch(tap, &interface) &&
	    !netns_set_speed(card->adapter->netns, interface.name, speed))
		tap->speed_shown = speed;
	tap_set_carrier(&tap->tap, card->self.up);
}

static const struct nic_host_ops host_ops = {
	.set_mac = set_mac,
	.set_mtu = set_mtu,
	.reviewed = show_link,
};

/* It may have come back under another name and index. If not, its index is 0. */
static int find_moved(struct tap_adapter *tap, struct interface *interface)
{
	struct netns *netns = tap->card.adapter->netns;
	const struct interface *namesake;
	struct interface found;
	int err;

	*interface = (struct interface){ .flags = IFF_UP };
	err = tap_identify(&tap->tap, interface->name, &interface->address.mac);
	namesake = netns_interface_named(netns, interface->name);
	if (namesake && !netns_fetch_interface(netns, namesake->ifindex, &found) &&
	    mac_equal(&found.address.mac, &interface->address.mac))
		*interface = found;
	return err;
}

static int locate(struct tap_adapter *tap, struct interface *interface)
{
	struct adapter *adapter = tap->card.adapter;
	int err = fetch(tap, interface);

	if (err == -ENODEV)
		err = find_moved(tap, interface);
	if (err)
		return err;
	adapter->ifindex = tap->tap.ifindex = interface->ifindex;
	netns_host_init(&tap->ip, adapter->netns, adapter->ifindex);
	return 0;
}

/* Returns whether the adapter must be reviewed. */
static bool take_state(struct tap_adapter *tap, const struct interface *interface)
{
	struct nic_adapter *card = &tap->card;
	struct adapter *adapter = card->adapter;
	bool moved = !interface->ifindex, configured = !mac_is_zero(&tap->label.mac);
	bool taken_down = configured && !(interface->flags & IFF_UP);
	bool changed = taken_down != card->taken_down || moved != card->host_is_guest;

	if (moved != card->host_is_guest) {
		log_at(adapter->runtime->log, LOG_INFO, "%s has %s its network namespace",
		       adapter->settings.interface, moved ? "left" : "come back to");
		adapter_set_invalidate_choices(adapter->set);
	}
	card->taken_down = taken_down;
	card->host_is_guest = moved;
	if ((configured || moved) && !mac_equal(&card->self.mac, &interface->address.mac)) {
		card->self.mac = interface->address.mac;
		changed = true;
	}
	if (moved)
		timer_arm(adapter->runtime->clock, &tap->moved_check, MOVED_CHECK_PERIOD);
	else if (*adapter->name_by_order)
		snprintf(adapter->settings.interface, sizeof(adapter->settings.interface), "%s",
			 interface->name);
	return changed;
}

static void follow_interface(struct tap_adapter *tap)
{
	struct interface interface;
	int err = locate(tap, &interface);

	/* A TAP's descriptor fails once the interface has been deleted, or its namespace has. */
	if (is_shortage(err))
		timer_arm(tap->card.adapter->runtime->clock, &tap->moved_check,
			  SHORTAGE_RETRY_MSEC);
	else if (err)
		adapter_request_restart(tap->card.adapter);
	else if (take_state(tap, &interface))
		partition_review(&tap->card.partition, false);
}

static void check_moved(struct timer *timer)
{
	follow_interface(container_of(timer, struct tap_adapter, moved_check));
}

static void list_uppers(struct tap_adapter *tap)
{
	struct adapter *adapter = tap->card.adapter;
	const struct interface *upper = NULL;
	uint32_t *uppers;
	size_t count = 0;

	while (!adapter->standby && (upper = ip_host_next_upper(&tap->ip.host, upper)))
		count++;
	uppers = count ? calloc(count, sizeof(*uppers)) : NULL;
	if (!uppers)
		count = 0;
	for (size_t i = 0; i < count; i++) {
		upper = ip_host_next_upper(&tap->ip.host, upper);
		uppers[i] = upper->ifindex;
	}
	if (count || adapter->upper_count)
		adapter_set_invalidate_choices(adapter->set);
	free(adapter->uppers);
	adapter->uppers = uppers;
	adapter->upper_count = count;
}

/* The bond announces its own addresses, but not those of a bridge or a macvlan on top of it. */
static void take_over_bond(struct tap_adapter *tap, uint32_t bond)
{
	struct adapter *adapter = tap->card.adapter, *other;

	/* What was asked on standby was never sent, and must not wait for its next try. */
	resolver_update(adapter->resolver, &tap->card.self, true);
	nic_announce(tap->card.nic);
	DL_FOREACH(adapter->set->adapters, other) {
		const struct interface *member;

		if (other == adapter || other->ops != adapter->ops ||
		    other->netns != adapter->netns)
			continue;
		member = netns_interface(other->netns, other->ifindex);
		if (member && member->master == bond)
			nic_take_guests(tap->card.nic, nic_adapter_guests(other));
	}
}

static void follow_uppers(struct tap_adapter *tap)
{
	struct adapter *adapter = tap->card.adapter;
	const struct interface *master =
		netns_interface(adapter->netns, ip_host_master(&tap->ip.host));
	bool bonded = master && master->bond, was_standby = adapter->standby;
	bool was_active = tap->active;

	adapter->standby = ip_host_on_standby(&tap->ip.host);
	tap->active = bonded && master->active_member == adapter->ifindex;
	if (adapter->standby != was_standby)
		adapter_set_invalidate_choices(adapter->set);
	list_uppers(tap);
	adapter_warn(adapter, WARNING_BOND_MODE, bonded && !master->active_backup,
		     "its bond is not in active-backup mode, the only one that works on IPoIB");
	if (bonded && tap->active && !was_active && adapter->ops)
		take_over_bond(tap, master->ifindex);
}

static void follow_link(struct tap_adapter *tap, uint32_t ifindex)
{
	struct adapter *adapter = tap->card.adapter;
	const struct interface *interface = netns_interface(adapter->netns, ifindex);
	bool may_be_ours = !ifindex || !adapter->ifindex || ifindex == adapter->ifindex;

	if (may_be_ours)
		follow_interface(tap);
	if (may_be_ours || adapter_serves(adapter, ifindex) ||
	    interface_table_carries(tap->ip.host.interfaces, adapter->ifindex, interface))
		follow_uppers(tap);
}

static void on_netns(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	struct tap_adapter *tap = container_of(listener, struct tap_adapter, listener);
	const struct interface *interface = netns_interface(tap->card.adapter->netns, ifindex);

	if (change != NETNS_ROUTE)
		nic_follow_host(tap->card.nic);
	if (!(change & NETNS_LINK))
		return;
	follow_link(tap, ifindex);
	/* One of the kernel's IPoIB interfaces may have left its groups. */
	if (interface && interface->type == ARPHRD_INFINIBAND)
		groups_recheck(port_groups(tap->card.adapter->port));
	if (!interface || interface->type == ARPHRD_INFINIBAND)
		winofed_watch_review(&tap->card.winofed);
}

static void warn_of_name(struct adapter *adapter)
{
	const char *name = adapter->settings.interface;

	adapter_warn(adapter, WARNING_NAME,
		     *adapter->name_by_order && strcmp(adapter->name_by_order, name) != 0,
		     "after a reboot it will be %s, unless you run: ibatctl reg set Interface %s "
		     "--adapter %u",
		     adapter->name_by_order, name, adapter->number);
}

static void reconfigure(struct adapter *adapter)
{
	struct tap_adapter *tap = tap_of(adapter->private);
	struct interface interface;

	if (tap->label.automatic_name != !!*adapter->name_by_order && !fetch(tap, &interface))
		write_label(tap, &interface);
	warn_of_name(adapter);
	nic_adapter_reconfigure(adapter);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct tap_adapter *tap = tap_of(adapter->private);

	netns_unlisten(adapter->netns, &tap->listener);
	timer_cancel(adapter->runtime->clock, &tap->moved_check);
	nic_adapter_stop(&tap->card);
	tap_close(&tap->tap, for_good);
	nic_adapter_close(&tap->card);
	free(tap);
}

struct saved_tap {
	handover_fd_t fd;
	uint32_t ifindex;
	uint32_t mtu_given;
	struct ibat_mac mac_given;
	uint8_t reserved[2];
};

static void save(struct adapter *adapter, struct handover_writer *writer)
{
	const struct tap_adapter *tap = tap_of(adapter->private);
	struct saved_tap saved = { .fd = handover_put_fd(writer, tap->tap.frames.fd),
				   .ifindex = tap->tap.ifindex,
				   .mtu_given = tap->label.mtu,
				   .mac_given = tap->label.mac };

	handover_put(writer, HANDOVER_TAP, &saved, sizeof(saved));
	nic_adapter_save(&tap->card, writer);
}

/* A TAP has its carrier, and queues the host's frames, for as long as its descriptor is open. */
static bool inherit_tap(struct tap_adapter *tap, const struct tap_config *offloads)
{
	struct handover_section section = handover_find(tap->card.adapter->inherited, HANDOVER_TAP);
	struct saved_tap saved;

	if (!handover_read(section, &saved, sizeof(saved)) ||
	    tap_adopt(&tap->tap, handover_take_fd(section, saved.fd), saved.ifindex, offloads))
		return false;
	tap->label = (struct tap_label){ .mac = saved.mac_given, .mtu = saved.mtu_given };
	nic_adapter_restore(&tap->card);
	return true;
}

/* With an alias of the administrator's there is no label, so all that it has is taken as theirs. */
static void read_label(struct tap_adapter *tap, const struct interface *interface)
{
	if (!tap_label_read(interface, &tap->label) && *interface->alias)
		tap->label = (struct tap_label){ .mac = MAC_BROADCAST, .mtu = UINT16_MAX };
}

static int open_interface(struct tap_adapter *tap, struct why *why)
{
	struct adapter *adapter = tap->card.adapter;
	struct tap_config offloads = tap_config_from_settings(&adapter->settings);
	bool inherited = inherit_tap(tap, &offloads);
	struct interface interface;
	int err = inherited ? 0
			    : tap_open(&tap->tap, adapter->netns, adapter->settings.interface,
				       &offloads, why);

	if (err)
		return err;
	adapter->ifindex = tap->tap.ifindex;
	err = locate(tap, &interface);
	if (err) {
		tap_close(&tap->tap, false);
		return fail(why, err, "cannot find the interface: %s", strerror(-err));
	}
	if (!inherited)
		read_label(tap, &interface);
	if (interface.ifindex)
		write_label(tap, &interface);
	take_state(tap, &interface);
	/* Like ib0, it starts at the largest, so that one set before the join counts as lowered. */
	if (!tap->label.mtu)
		set_mtu(&tap->card, LINK_MTU_MAX - sizeof(struct ipoib_header), why);
	return 0;
}

static const struct adapter_ops tap_ops = {
	.describe = nic_adapter_describe,
	.lookup = adapter_ask_resolver,
	.reconfigure = reconfigure,
	.counters = nic_adapter_counters,
	.save = save,
	.guests = nic_adapter_guests,
	.stop = stop,
};

int tap_adapter_start(struct adapter *adapter, struct why *why)
{
	struct tap_adapter *tap = malloc(sizeof(*tap));
	int err;

	if (!tap)
		return fail(why, -ENOMEM, "out of memory");
	*tap = (struct tap_adapter){ .listener.changed = on_netns,
				     .speed_shown = UINT32_MAX,
				     .moved_check.fire = check_moved };
	err = nic_adapter_open(&tap->card, adapter, &host_ops, why);
	if (err)
		goto free_adapter;
	err = open_interface(tap, why);
	if (err)
		goto close_link;
	err = nic_adapter_start(&tap->card, &tap->tap.frames, &tap->ip.host, why);
	if (err)
		goto close_tap;

	follow_uppers(tap);
	warn_of_name(adapter);
	adapter->ops = &tap_ops;
	netns_listen(adapter->netns, &tap->listener);
	return 0;

close_tap:
	timer_cancel(adapter->runtime->clock, &tap->moved_check);
	tap_close(&tap->tap, false);
close_link:
	nic_adapter_close(&tap->card);
free_adapter:
	free(tap);
	return err;
}
