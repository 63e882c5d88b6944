// SPDX-License-Identifier: MIT
#include "provider/adapter/nic_adapter.h"

#include <errno.h>

#include "provider/adapter/adapter_link.h"
#include "provider/ipoib/guest_handover.h"
#include "provider/link/capture_link.h"
#include "provider/port/drivers.h"

/* The NIC's while the interface's own is a guest's. Locally administered: "IBAT", 02. */
#define MAC_ABSENT_HOST ((struct ibat_mac){ { 0x02, 0x49, 0x42, 0x41, 0x54, 0x02 } })

static int choose_mac(struct nic_adapter *card, struct why *why)
{
	struct adapter *adapter = card->adapter;
	const struct ibat_gid *gid = &card->self.address.gid;
	struct ibat_mac mac = adapter->settings.network_address;
	int err;

	if (port_attr(adapter->port)->state == PORT_UNKNOWN ||
	    (gid_same_port(&card->mac_gid, gid, port_identity(adapter->port)->roce) &&
	     pkey_same_partition(card->mac_pkey, card->partition.pkey)))
		return 0;
	if (mac_is_zero(&mac))
		mac = resolver_derive_mac(adapter->resolver, gid);
	err = card->host->set_mac ? card->host->set_mac(card, &mac, why) : 0;
	if (err)
		return err;
	card->self.mac = mac;
	card->mac_gid = *gid;
	card->mac_pkey = card->partition.pkey;
	return 0;
}

static int choose_mtu(struct nic_adapter *card, struct why *why)
{
	struct adapter *adapter = card->adapter;
	uint32_t mtu = adapter_link_ip_mtu(adapter);
	int err;

	if (mtu == card->ip_mtu)
		return 0;
	err = card->host->set_mtu ? card->host->set_mtu(card, mtu, why) : 0;
	if (!err)
		card->ip_mtu = mtu;
	return err;
}

/* What the NIC and the resolver take the adapter to be. */
static struct resolver_self own_identity(const struct nic_adapter *card)
{
	struct resolver_self self = card->self;

	if (card->host_is_guest && card->adapter->settings.guests)
		self.mac = MAC_ABSENT_HOST;
	return self;
}

static int bring_up(struct nic_adapter *card, struct why *why)
{
	int err = choose_mtu(card, why);
	struct resolver_self self;

	card->self.up = true;
	self = own_identity(card);
	return err ? err : nic_up(card->nic, &self, card->ip_mtu, why);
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
	struct nic_adapter *card = container_of(partition, struct nic_adapter, partition);
	struct adapter *adapter = card->adapter;
	struct resolver_self self;
	struct why why;
	int err;

	err = check_device(adapter, &why);
	if (!err)
		err = adapter_link_choose_gid(adapter, &card->self, &why);
	card->self.address = ipoib_address_make(card->link->qpn, &card->self.address.gid);
	if (!err)
		err = choose_mac(card, &why);
	if (!err && partition->state == PARTITION_UP)
		err = bring_up(card, &why);
	card->self.up = !err && partition->state == PARTITION_UP;
	if (!card->self.up)
		nic_down(card->nic);

	if (err == -ENODATA) {
		/* The port's next event may bring the GID. */
		adapter_set_state(adapter, ADAPTER_NO_GID, &why);
	} else if (err) {
		adapter_set_state(adapter, ADAPTER_FAILED, &why);
		adapter_request_restart(adapter);
	} else if (card->self.up && card->taken_down) {
		adapter_set_interface_down(adapter);
	} else {
		adapter_take_partition_state(adapter);
	}
	self = own_identity(card);
	resolver_update(adapter->resolver, &self, stale);
	winofed_watch_review(&card->winofed);
	card->host->reviewed(card);
}

/* What the host has been told. Telling it again would undo what was done with ip-link since. */
struct saved_nic {
	struct ibat_gid mac_gid;
	struct ibat_mac mac;
	uint16_t mac_pkey;
	uint32_t ip_mtu;
};

void nic_adapter_save(const struct nic_adapter *card, struct handover_writer *writer)
{
	struct saved_nic saved = { card->mac_gid, card->self.mac, card->mac_pkey, card->ip_mtu };

	handover_put(writer, HANDOVER_NIC, &saved, sizeof(saved));
	guests_save(card->nic, writer);
}

void nic_adapter_restore(struct nic_adapter *card)
{
	struct saved_nic saved;

	handover_read(handover_find(card->adapter->inherited, HANDOVER_NIC), &saved, sizeof(saved));
	card->mac_gid = saved.mac_gid;
	card->self.mac = saved.mac;
	card->mac_pkey = saved.mac_pkey;
	card->ip_mtu = saved.ip_mtu;
}

int nic_adapter_open(struct nic_adapter *card, struct adapter *adapter,
		     const struct nic_host_ops *host, struct why *why)
{
	int err = adapter_link_use_port(adapter, why);

	card->adapter = adapter;
	card->host = host;
	if (!err)
		err = adapter_link_open(adapter, &card->link, why);
	return err ? err : capture_link(adapter->set->capture, adapter->number, &card->link, why);
}

static int open_nic(struct nic_adapter *card, struct frame_port *frames, const struct ip_host *ip,
		    struct why *why)
{
	struct adapter *adapter = card->adapter;
	struct nic_config config = {
		.runtime = adapter->runtime,
		.settings = &adapter->settings,
		.partition = &card->partition,
		.link = card->link,
		.host = frames,
		.ip = ip,
		.winofed = &card->winofed.listener,
		.drops = &card->drops.listener,
	};
	int err = nic_open(&config, &card->nic, why);

	if (err)
		return err;
	if (adapter_create_resolver(adapter, nic_backend(card->nic), false)) {
		nic_close(card->nic);
		return fail(why, -ENOMEM, "out of memory");
	}
	nic_set_resolver(card->nic, adapter->resolver);
	guests_restore(card->nic, adapter->inherited);
	return 0;
}

int nic_adapter_start(struct nic_adapter *card, struct frame_port *frames, const struct ip_host *ip,
		      struct why *why)
{
	struct adapter *adapter = card->adapter;
	int err;

	partition_open(&card->partition, adapter->port, adapter->settings.partition_key,
		       MEMBER_BROADCAST, &adapter->settings, follow_partition);
	adapter->partition = &card->partition;
	winofed_watch_init(&card->winofed, adapter);
	drop_watch_init(&card->drops, adapter);
	err = open_nic(card, frames, ip, why);
	if (err) {
		partition_close(&card->partition);
		return err;
	}
	adapter->private = card;
	follow_partition(&card->partition, false);
	return 0;
}

void nic_adapter_stop(struct nic_adapter *card)
{
	winofed_watch_stop(&card->winofed);
	nic_close(card->nic);
	drop_watch_stop(&card->drops);
	resolver_destroy(card->adapter->resolver);
	partition_close(&card->partition);
}

void nic_adapter_close(struct nic_adapter *card)
{
	card->link->ops->close(card->link);
}

void nic_adapter_describe(struct adapter *adapter, struct ibat_adapter *info)
{
	const struct nic_adapter *card = adapter->private;

	info->gid = card->self.address.gid;
	info->mac = card->self.mac;
	info->mtu = card->ip_mtu;
	info->qpn = card->link->qpn;
}

void nic_adapter_reconfigure(struct adapter *adapter)
{
	partition_review(&((struct nic_adapter *)adapter->private)->partition, false);
}

void nic_adapter_counters(struct adapter *adapter, struct counter_sink *sink)
{
	nic_counters(((struct nic_adapter *)adapter->private)->nic, sink);
}

const struct guest_state *nic_adapter_guests(struct adapter *adapter)
{
	return nic_guests(((struct nic_adapter *)adapter->private)->nic);
}
