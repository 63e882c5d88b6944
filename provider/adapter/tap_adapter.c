// SPDX-License-Identifier: MIT
/* Link=verbs and Link=soft: the host is a TAP interface, in a network namespace. */
#include <errno.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>

#include "provider/adapter/adapter_link.h"
#include "provider/adapter/kinds.h"
#include "provider/adapter/nic_adapter.h"
#include "provider/host/interfaces.h"
#include "provider/host/netns_host.h"
#include "provider/host/tap.h"

struct tap_adapter {
	struct nic_adapter card;
	struct tap tap;
	struct netns_host ip;
	struct netns_listener listener;
	bool seen_up; /* the interface, administratively */
};

static struct tap_adapter *tap_of(struct nic_adapter *card)
{
	return container_of(card, struct tap_adapter, card);
}

static int set_mac(struct nic_adapter *card, const struct ibat_mac *mac, struct why *why)
{
	struct adapter *adapter = card->adapter;
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);
	int err = 0;

	/* Even for the same MAC, Linux would flush the host's neighbours, permanent ones too. */
	if (!interface || !mac_equal(&interface->address.mac, mac))
		err = netns_set_mac(adapter->netns, adapter->ifindex, mac);
	/* Only now, so that the host makes its link-local address from the right MAC. */
	if (!err)
		err = netns_set_up(adapter->netns, adapter->ifindex);
	if (err)
		return fail(why, err, "cannot bring the interface up as %s: %s",
			    mac_text(mac).chars, strerror(-err));
	return 0;
}

static int set_mtu(struct nic_adapter *card, uint32_t mtu, struct why *why)
{
	int err = netns_set_mtu(card->adapter->netns, card->adapter->ifindex, mtu);

	return err ? fail(why, err, "cannot set the MTU to %u: %s", mtu, strerror(-err)) : 0;
}

static void show_carrier(struct nic_adapter *card)
{
	tap_set_carrier(&tap_of(card)->tap, card->self.up);
}

static const struct nic_host_ops host_ops = {
	.set_mac = set_mac,
	.set_mtu = set_mtu,
	.reviewed = show_carrier,
};

/* Events for a new TAP come late, so it counts as down only once it has been seen up. */
static void follow_interface(struct tap_adapter *tap)
{
	const struct interface *interface =
		netns_interface(tap->card.adapter->netns, tap->card.adapter->ifindex);
	bool was_down = tap->card.taken_down;

	if (!interface)
		return;
	tap->seen_up |= !!(interface->flags & IFF_UP);
	tap->card.taken_down = tap->seen_up && !(interface->flags & IFF_UP);
	if (tap->card.taken_down != was_down)
		partition_review(&tap->card.partition, false);
}

static void on_netns(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	struct tap_adapter *tap = container_of(listener, struct tap_adapter, listener);
	const struct interface *interface = netns_interface(tap->card.adapter->netns, ifindex);

	if (change != NETNS_ROUTE)
		nic_follow_host(tap->card.nic);
	if (!(change & NETNS_LINK))
		return;
	/* A TAP's descriptor fails once somebody has deleted the interface. */
	if (tap_set_carrier(&tap->tap, tap->card.self.up))
		adapter_request_restart(tap->card.adapter);
	else
		follow_interface(tap);
	/* One of the kernel's IPoIB interfaces may have left its groups. */
	if (interface && interface->type == ARPHRD_INFINIBAND)
		groups_recheck(port_groups(tap->card.adapter->port));
	if (!interface || interface->type == ARPHRD_INFINIBAND)
		winofed_watch_review(&tap->card.winofed);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct tap_adapter *tap = tap_of(adapter->private);

	netns_unlisten(adapter->netns, &tap->listener);
	nic_adapter_stop(&tap->card);
	tap_close(&tap->tap, for_good);
	nic_adapter_close(&tap->card);
	free(tap);
}

struct saved_tap {
	handover_fd_t fd;
	uint32_t ifindex;
	uint32_t seen_up;
};

static void save(struct adapter *adapter, struct handover_writer *writer)
{
	const struct tap_adapter *tap = tap_of(adapter->private);
	struct saved_tap saved = { handover_put_fd(writer, tap->tap.frames.fd), tap->tap.ifindex,
				   tap->seen_up };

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
	tap->seen_up = saved.seen_up;
	nic_adapter_restore(&tap->card);
	return true;
}

static const struct adapter_ops tap_ops = {
	.describe = nic_adapter_describe,
	.lookup = adapter_ask_resolver,
	.reconfigure = nic_adapter_reconfigure,
	.counters = nic_adapter_counters,
	.save = save,
	.guests = nic_adapter_guests,
	.stop = stop,
};

int tap_adapter_start(struct adapter *adapter, struct why *why)
{
	const struct settings *settings = &adapter->settings;
	struct tap_config offloads = tap_config_from_settings(settings);
	struct tap_adapter *tap = malloc(sizeof(*tap));
	int err;

	if (!tap)
		return fail(why, -ENOMEM, "out of memory");
	*tap = (struct tap_adapter){ .listener.changed = on_netns };
	err = nic_adapter_open(&tap->card, adapter, &host_ops, why);
	if (err)
		goto free_adapter;
	if (!inherit_tap(tap, &offloads))
		err = tap_open(&tap->tap, adapter->netns, settings->interface, &offloads, why);
	if (err)
		goto close_link;
	adapter->ifindex = tap->tap.ifindex;
	netns_host_init(&tap->ip, adapter->netns, adapter->ifindex);
	err = nic_adapter_start(&tap->card, &tap->tap.frames, &tap->ip.host, why);
	if (err)
		goto close_tap;

	adapter->ops = &tap_ops;
	netns_listen(adapter->netns, &tap->listener);
	follow_interface(tap);
	return 0;

close_tap:
	tap_close(&tap->tap, false);
close_link:
	nic_adapter_close(&tap->card);
free_adapter:
	free(tap);
	return err;
}
