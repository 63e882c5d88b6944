// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "provider/ipoib/nic_private.h"
#include "provider/port/link_values.h"
#include "provider/wire/classify.h"

/* An MGID begins with 0xff, and a unicast MAC never does. */
static bool key_is_group(const struct tx_key *key)
{
	return key->raw[0] & 1;
}

static bool address_equal(const struct link_address *a, const struct link_address *b)
{
	return gid_equal(&a->gid, &b->gid) && a->qpn == b->qpn && a->flow_label == b->flow_label &&
	       a->lid == b->lid && a->sl == b->sl && a->rate == b->rate &&
	       a->traffic_class == b->traffic_class && a->hop_limit == b->hop_limit &&
	       a->global == b->global;
}

int nic_install_tx_entry(struct nic *nic, const struct tx_key *key, struct installed_tx_entry *tx,
			 const struct link_address *address, msec_t report_at)
{
	int err;

	if (tx->present && tx->report_at == report_at && address_equal(&tx->address, address))
		return 0;
	err = datapath_set_tx_entry(nic->datapath, key, address, report_at);
	if (err) {
		/* The old transmit entry is wrong now, and without one the next frame has us try
		 * again. */
		nic_remove_tx_entry(nic, key, tx);
		return err;
	}
	*tx = (struct installed_tx_entry){ true, *address, report_at };
	return 0;
}

void nic_remove_tx_entry(struct nic *nic, const struct tx_key *key, struct installed_tx_entry *tx)
{
	if (tx->present)
		datapath_remove_tx_entry(nic->datapath, key);
	tx->present = false;
}

void nic_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	bool group = key_is_group(key);

	if (!nic->up)
		return;
	if (group ? multicast_routed(nic, key) : unicast_routed(nic, key))
		nic_frame_to_link(nic, key, frame, length);
	else if (group)
		multicast_hold(nic, key, frame, length);
	else
		unicast_hold(nic, key, frame, length);
}

static void send_held(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	nic_frame_to_link(context, key, frame, length);
}

void nic_release(struct nic *nic, const struct tx_key *key)
{
	held_release(&nic->held, key, send_held, nic);
}

static void on_frame(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct nic *nic = context;

	if (wire_classify(packet.ethertype, packet.data, packet.length) == PACKET_MEMBERSHIP)
		multicast_follow_host(nic);
	nic_transmit(nic, key, frame, length);
}

void nic_receive(struct nic *nic, const struct link_datagram *datagram)
{
	if (nic->up)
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

static void on_netns_change(struct netns_listener *listener, uint32_t ifindex,
			    enum netns_change change)
{
	struct nic *nic = container_of(listener, struct nic, listener);

	if ((ifindex && ifindex != nic->config.ifindex) || change == NETNS_ROUTE)
		return;
	multicast_follow_host(nic);
}

int nic_open(const struct nic_config *config, struct nic **opened, struct why *why)
{
	static const struct datapath_events events = {
		.frame = on_frame,
		.datagram = on_datagram,
		.tx_entry_used = on_tx_entry_used,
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
	held_init(&nic->held, nic->clock);
	unicast_init(nic);
	multicast_init(nic);
	announce_init(nic);
	nic->listener.changed = on_netns_change;
	if (config->netns)
		netns_listen(config->netns, &nic->listener);
	*opened = nic;
	return 0;
}

void nic_close(struct nic *nic)
{
	nic_down(nic);
	if (nic->config.netns)
		netns_unlisten(nic->config.netns, &nic->listener);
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
	       a->ip_mtu == b->ip_mtu;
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
	struct datapath_identity identity = { self->mac, *member_mgid(&partition->group), ip_mtu };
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
	if (err)
		nic_down(nic);
	else if (restart)
		announce_start(nic);
	return err;
}

void nic_down(struct nic *nic)
{
	announce_stop(nic);
	multicast_down(nic);
	held_clear(&nic->held);
	stop(nic);
}

void nic_counters(struct nic *nic, struct counter_sink *sink)
{
	const struct nic_counters *counters = &nic->counters;

	NIC_COUNTERS(COUNTER_PUT)
	sink->put(sink, "tx_held_overflow", "frames dropped because too many were waiting",
		  nic->held.overflowed);
	sink->put(sink, "tx_held_expired", "frames dropped after waiting for a peer, path or join",
		  nic->held.expired);
	datapath_counters(nic->datapath, sink);
	nic->config.link->ops->counters(nic->config.link, sink);
}
