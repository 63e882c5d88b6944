// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic.h"

#include <errno.h>
#include <stdlib.h>

#include "provider/base/limits.h"
#include "provider/ipoib/nic_announce.h"
#include "provider/ipoib/nic_guest_learn.h"
#include "provider/ipoib/nic_guest_probe.h"
#include "provider/ipoib/nic_guests.h"
#include "provider/ipoib/nic_multicast.h"
#include "provider/ipoib/nic_to_host.h"
#include "provider/ipoib/nic_unicast.h"
#include "provider/ipoib/nic_winofed.h"
#include "provider/port/link_values.h"
#include "provider/wire/classify.h"

/* An MGID begins with 0xff, and a unicast MAC never does. */
static bool key_is_group(const struct tx_key *key)
{
	return key->raw[0] & 1;
}

static void on_frame(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct ibat_mac sender = frame_sender(frame);
	struct nic *nic = context;

	if (!nic->up)
		return;
	if (wire_classify(packet.ethertype, packet.data, packet.length) == PACKET_MEMBERSHIP)
		multicast_follow_host(nic);
	if (nic->identity.guests ? !guest_learn_frame(nic, key, frame, length)
				 : !mac_equal(&sender, &nic->self.mac))
		return;
	if (key_is_group(key))
		multicast_transmit(nic, key, frame, length);
	else
		unicast_transmit(nic, key, frame, length);
}

void nic_receive(struct nic *nic, const struct link_datagram *datagram)
{
	if (!nic->up)
		return;
	nic_winofed_inspect(&nic->config, datagram);
	nic_datagram_to_host(nic, datagram);
}

static void on_datagram(void *context, const struct link_datagram *datagram)
{
	nic_receive(context, datagram);
}

static void on_tx_entry_used(void *context, const struct tx_key *key)
{
	if (key_is_group(key))
		multicast_tx_entry_used(context, key);
	else
		unicast_tx_entry_used(context, key);
}

static void on_tx_entry_bulk(void *context, const struct tx_key *key)
{
	if (!key_is_group(key))
		unicast_tx_entry_bulk(context, key);
}

static void on_address_seen(void *context, const struct ibat_ip *ip, const struct ibat_mac *mac)
{
	struct nic *nic = context;

	if (nic->up && nic->identity.guests)
		guest_learn_address(nic, mac, ip, EVIDENCE_PACKET);
}

static void on_address_wanted(void *context, const struct ibat_ip *ip)
{
	struct nic *nic = context;

	if (nic->up && nic->identity.guests && !ip_host_owns_address(nic->config.ip, ip))
		probe_for_address(nic, &MAC_BROADCAST, ip);
}

static void on_overflow(void *context)
{
	const struct nic *nic = context;

	limit_reached(
		nic->config.runtime, LIMIT_CONTROL_PACKETS, nic->config.settings->interface,
		"ARP, ND or DHCP packets came faster than they could be translated, so a queue "
		"reached its limit and some were dropped");
}

static void on_frames_dropped(void *context, enum drop_reason reason)
{
	struct drop_listener *listener = ((struct nic *)context)->config.drops;

	if (listener)
		listener->dropped(listener, reason);
}

const struct guest_state *nic_guests(const struct nic *nic)
{
	return &nic->guests;
}

void nic_follow_host(struct nic *nic)
{
	guests_follow_host(nic);
	multicast_follow_host(nic);
}

void nic_announce(struct nic *nic)
{
	if (nic->up)
		announce_start(nic);
}

void nic_take_guests(struct nic *nic, const struct guest_state *former)
{
	if (!nic->up || !nic->identity.guests)
		return;
	for (const struct guest_claim *claim = former->table.claims[CLAIM_ADDRESS]; claim;
	     claim = claim->hh.next)
		guest_learn_address(nic, &claim->guest->mac, &claim->key.ip, claim->evidence);
	guests_up(nic, true);
}

int nic_open(const struct nic_config *config, struct nic **opened, struct why *why)
{
	static const struct datapath_events events = {
		.frame = on_frame,
		.datagram = on_datagram,
		.tx_entry_used = on_tx_entry_used,
		.tx_entry_bulk = on_tx_entry_bulk,
		.address_seen = on_address_seen,
		.address_wanted = on_address_wanted,
		.overflow = on_overflow,
		.frames_dropped = on_frames_dropped,
	};
	const struct datapath_config datapath = {
		.send_checksum = config->settings->send_checksum,
		.receive_checksum = config->settings->receive_checksum,
		.send_depth = config->settings->send_depth,
	};
	struct nic *nic = calloc(1, sizeof(*nic));
	int err;

	if (!nic)
		return fail(why, -ENOMEM, "out of memory");
	nic->config = *config;
	nic->clock = config->runtime->clock;
	err = datapath_open(config->runtime, config->link, config->host, &datapath, &events, nic,
			    &nic->datapath, why);
	if (err) {
		free(nic);
		return err;
	}
	held_init(&nic->held, config->runtime, config->settings->interface);
	held_init(&nic->held_for_guests, config->runtime, config->settings->interface);
	unicast_init(nic);
	multicast_init(nic);
	announce_init(nic);
	guests_init(nic);
	*opened = nic;
	return 0;
}

void nic_close(struct nic *nic)
{
	nic_down(nic);
	guests_clear(nic);
	datapath_close(nic->datapath);
	free(nic);
}

struct neighbour_backend *nic_backend(struct nic *nic)
{
	return &nic->backend;
}

void nic_set_resolver(struct nic *nic, struct resolver *resolver)
{
	nic->resolver = resolver;
}

static bool identity_equal(const struct datapath_identity *a, const struct datapath_identity *b)
{
	return mac_equal(&a->mac, &b->mac) && gid_equal(&a->broadcast_mgid, &b->broadcast_mgid) &&
	       a->ip_mtu == b->ip_mtu && a->guests == b->guests;
}

static int start(struct nic *nic, struct why *why)
{
	struct link *link = nic->config.link;
	int err = link->ops->bind(link, &nic->binding, why);

	if (err)
		return err;
	err = datapath_start(nic->datapath, &nic->identity);
	if (err) {
		link->ops->unbind(link);
		return fail(why, err, "cannot start the datapath: %s", strerror(-err));
	}
	nic->up = true;
	return 0;
}

static void stop(struct nic *nic)
{
	if (!nic->up)
		return;
	nic->up = false;
	datapath_stop(nic->datapath);
	nic->config.link->ops->unbind(nic->config.link);
}

int nic_up(struct nic *nic, const struct resolver_self *self, uint32_t ip_mtu, struct why *why)
{
	const struct partition *partition = nic->config.partition;
	struct link_binding binding =
		link_binding_from_partition(partition, &self->address.gid, self->gid_index);
	struct datapath_identity identity = { self->mac, *member_mgid(&partition->group), ip_mtu,
					      nic->config.settings->guests };
	bool restart = !nic->up || !link_binding_equal(&binding, &nic->binding) ||
		       !identity_equal(&identity, &nic->identity);
	int err = 0;

	nic->self = *self;
	if (restart) {
		stop(nic);
		nic->binding = binding;
		nic->identity = identity;
		err = start(nic, why);
	}
	if (!err)
		err = multicast_up(nic, why);
	if (err) {
		nic_down(nic);
		return err;
	}
	guests_up(nic, restart);
	if (restart)
		announce_start(nic);
	return 0;
}

void nic_down(struct nic *nic)
{
	announce_stop(nic);
	guests_down(nic);
	multicast_down(nic);
	held_clear(&nic->held);
	held_clear(&nic->held_for_guests);
	stop(nic);
}

void nic_counters(struct nic *nic, struct counter_sink *sink)
{
	const struct nic_counters *counters = &nic->counters;

	NIC_COUNTERS(COUNTER_PUT)
	sink->put(sink, "tx_held_overflow", "frames dropped because too many were waiting",
		  nic->held.overflowed + nic->held_for_guests.overflowed);
	sink->put(sink, "tx_held_expired", "frames dropped after waiting for a peer, path or join",
		  nic->held.expired + nic->held_for_guests.expired);
	sink->put(sink, "guest_addresses_over_limit",
		  "guests' addresses refused or given up for want of room",
		  nic->guests.table.over_limit[CLAIM_ADDRESS]);
	sink->put(sink, "guest_groups_over_limit",
		  "guests' group memberships refused or given up for want of room",
		  nic->guests.table.over_limit[CLAIM_GROUP]);
	datapath_counters(nic->datapath, sink);
	nic->config.link->ops->counters(nic->config.link, sink);
}
