// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_unicast.h"

#include <errno.h>
#include <stdlib.h>

#include "common/arp.h"
#include "common/path_record.h"
#include "provider/ipoib/nic_announce.h"
#include "provider/ipoib/nic_to_link.h"
#include "provider/wire/ip_packet.h"

#define SOLICIT_INTERVAL_MSEC 1000
/* Or two nodes whose unicast is all lost would keep asking each other, as fast as they can. */
#define GRH_CHECK_INTERVAL_MSEC 100

static struct ibat_mac mac_of_key(const struct tx_key *key)
{
	struct ibat_mac mac;

	memcpy(&mac, key->raw, sizeof(mac));
	return mac;
}

static struct link_address address_by_path(struct nic *nic, const struct peer *peer,
					   const struct ibat_path_record *path)
{
	return (struct link_address){
		.gid = path->dgid,
		.qpn = ipoib_address_qpn(&peer->address),
		.flow_label = path_flow_label(path),
		.lid = be16toh(path->dlid),
		.sl = path_sl(path),
		.rate = path->rate & SELECTED_CODE,
		.traffic_class = path->traffic_class,
		.hop_limit = path_hop_limit(path),
		.global = path_hop_limit(path) > 0 || nic_on_roce(nic),
	};
}

static int on_set_path(struct neighbour_backend *backend, const struct peer *peer,
		       const struct ibat_path_record *path, msec_t recheck_at)
{
	struct nic *nic = container_of(backend, struct nic, backend);
	struct link_address address = address_by_path(nic, peer, path);
	struct tx_key key = tx_key_for_mac(&peer->mac);
	int err = datapath_set_tx_entry(nic->datapath, &key, &address, recheck_at);

	if (!err)
		nic_release(nic, &key);
	return err;
}

static void on_remove_path(struct neighbour_backend *backend, const struct ibat_mac *mac)
{
	struct nic *nic = container_of(backend, struct nic, backend);
	struct tx_key key = tx_key_for_mac(mac);

	datapath_remove_tx_entry(nic->datapath, &key);
	nic->counters.tx_no_path += nic_drop_held(nic, &key);
}

static void on_peer_changed(struct neighbour_backend *backend, const struct peer *before,
			    const struct peer *after)
{
	struct nic *nic = container_of(backend, struct nic, backend);

	if (before)
		datapath_remove_sender(nic->datapath, before->lid, &before->address, &before->mac);
	/* If this fails its packets still arrive, from the MAC of all unknown senders. */
	if (after)
		datapath_set_sender(nic->datapath, after->lid, &after->address, &after->mac);
}

/* A question from a bond's standby would draw the bond's traffic to where it is discarded. */
static void on_solicit(struct neighbour_backend *backend, const struct ibat_ip *target)
{
	struct nic *nic = container_of(backend, struct nic, backend);

	if (!ip_host_on_standby(nic->config.ip))
		announce_solicit(nic, target);
}

/* An IPv6 solicitation is held until its group is joined, and an adapter has only so many groups.
 */
static bool is_congested(struct neighbour_backend *backend)
{
	struct nic *nic = container_of(backend, struct nic, backend);

	return datapath_congested(nic->datapath) || nic->held.count >= HELD_MAX / 8;
}

void unicast_init(struct nic *nic)
{
	nic->backend = (struct neighbour_backend){
		.solicit = on_solicit,
		.peer_changed = on_peer_changed,
		.set_path = on_set_path,
		.remove_path = on_remove_path,
		.congested = is_congested,
	};
}

/* The host's table comes first, because a packet for a gateway does not name the gateway. */
static int next_hop(struct nic *nic, const struct ibat_mac *mac, const struct packet *packet,
		    struct ibat_ip *ip)
{
	const struct ip_host *host = nic->config.ip;
	struct arp_message arp;
	struct ip_packet header;

	if (host && host->neighbour_at && !host->neighbour_at(host, mac, ip))
		return 0;
	if (!ip_packet_read(packet->ethertype, packet->data, packet->length, &header))
		*ip = header.destination;
	else if (packet->ethertype == ETHERTYPE_ARP &&
		 !arp_read(FORM_ETHERNET, packet->data, packet->length, &arp))
		*ip = arp.target_ip;
	else
		return -ENOENT;
	return 0;
}

/* A peer's answer to a guest's own address also corrects what that guest remembers of it. */
static void solicit_for(struct nic *nic, const uint8_t *frame, const struct ibat_ip *target)
{
	struct ibat_mac sender = frame_sender(frame);
	const struct guest *guest = guest_find(&nic->guests.table, &sender);
	const struct guest_claim *claim = guest ? guest->claims[CLAIM_ADDRESS] : NULL;

	while (claim && !guest_can_ask_for(claim, target))
		claim = claim->next;
	if (claim)
		announce_solicit_from(nic, &claim->key.ip, target);
	else
		announce_solicit(nic, target);
}

static int need_path(struct nic *nic, const struct tx_key *key)
{
	struct ibat_mac mac = mac_of_key(key);
	int err = resolver_need_path(nic->resolver, &mac);

	if (err && err != -ENXIO)
		nic->counters.tx_no_path += nic_drop_held(nic, key);
	return err;
}

void unicast_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		      size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct ibat_mac mac = mac_of_key(key);
	struct held_frames *held = nic_held_for(nic, frame);
	struct ibat_ip ip;

	if (resolver_has_path(nic->resolver, &mac)) {
		nic_frame_to_link(nic, key, frame, length);
		return;
	}
	held_add(held, key, frame, length);
	if (need_path(nic, key) != -ENXIO)
		return;
	/* The host remembers a peer from before we started. Found again, it gets the same MAC. */
	nic->counters.unknown_mac_frames++;
	if (held_ask_due(held, key, SOLICIT_INTERVAL_MSEC) && !next_hop(nic, &mac, &packet, &ip))
		solicit_for(nic, frame, &ip);
}

void unicast_tx_entry_used(struct nic *nic, const struct tx_key *key)
{
	need_path(nic, key);
}

void unicast_tx_entry_bulk(struct nic *nic, const struct tx_key *key)
{
	struct ibat_mac mac = mac_of_key(key);

	resolver_note_bulk(nic->resolver, &mac);
}

/*
 * A peer that asks again may be a virtual function, which cannot hear an answer without a GRH. Its
 * multicast does not show that, but its own answer will.
 */
void unicast_asked_by(struct nic *nic, const struct ibat_ip *ip,
		      const struct ipoib_address *address)
{
	msec_t now = clock_now(nic->clock);
	struct peer peer;

	if (now < nic->next_grh_check || ip_is_unspecified(ip) ||
	    resolver_peer_at(nic->resolver, address, &peer) || peer.heard_by_unicast ||
	    !resolver_has_path(nic->resolver, &peer.mac) || nic_on_roce(nic))
		return;
	nic->next_grh_check = now + GRH_CHECK_INTERVAL_MSEC;
	on_solicit(&nic->backend, ip);
}

int unicast_learn(struct nic *nic, const struct ibat_ip *ip, const struct ipoib_address *address,
		  struct peer_origin origin, struct ibat_mac *mac)
{
	struct tx_key key;
	struct peer peer;
	int err = resolver_learn(nic->resolver, ip, address, origin, &peer);

	if (err)
		return err;
	*mac = peer.mac;
	key = tx_key_for_mac(mac);
	if (held_any(&nic->held, &key) || held_any(&nic->held_for_guests, &key))
		need_path(nic, &key);
	return 0;
}
