// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_to_host.h"

#include <errno.h>

#include "common/arp.h"
#include "provider/ipoib/nic_dhcp.h"
#include "provider/ipoib/nic_guest_learn.h"
#include "provider/ipoib/nic_guest_probe.h"
#include "provider/ipoib/nic_unicast.h"
#include "provider/wire/classify.h"
#include "provider/wire/ip_packet.h"
#include "provider/wire/nd.h"

/* Fills in the MAC that the address stands for, which is own if the address is ours. */
static void find_mac(struct nic *nic, const struct ibat_mac *own, struct lladdr_pair *lladdr)
{
	struct peer peer;

	if (!memcmp(&lladdr->address, &nic->self.address, sizeof(lladdr->address)))
		lladdr->mac = mac_is_multicast(own) ? nic->self.mac : *own;
	else if (!resolver_peer_at(nic->resolver, &lladdr->address, &peer))
		lladdr->mac = peer.mac;
}

/* A packet's LID is its sender's, and a GRH may show that the interface named is someone else. */
static int learn_sender(struct nic *nic, const struct link_origin *origin, const struct ibat_ip *ip,
			struct lladdr_pair *lladdr)
{
	bool third_party = origin->global && !gid_equal(&origin->sgid, &lladdr->address.gid);

	if (ip && ip_host_has_address(nic->config.ip, ip))
		resolver_note_rival(nic->resolver, ip, &lladdr->address.gid);
	return unicast_learn(nic, ip, &lladdr->address,
			     third_party ? (struct peer_origin){ 0 } : peer_origin_of(origin),
			     &lladdr->mac);
}

/* Of the answers to one question the first counts, as for the host: proxies answer late. */
static int learn_answerer(struct nic *nic, const struct link_origin *origin,
			  const struct ibat_ip *ip, bool overrides, struct lladdr_pair *lladdr)
{
	bool late = !overrides && resolver_just_claimed(nic->resolver, ip, &lladdr->address.gid);

	return learn_sender(nic, origin, late ? NULL : ip, lladdr);
}

static bool is_known_here(const struct nic *nic, const struct ibat_ip *ip)
{
	return guest_find_address(&nic->guests.table, ip) ||
	       ip_host_has_address(nic->config.ip, ip);
}

static bool multicast_for_us(const struct nic *nic, const struct link_origin *origin,
			     const struct ibat_ip *ip)
{
	return !peer_origin_of(origin).unicast && is_known_here(nic, ip);
}

/* A peer may know of a guest that we do not, as after a restart. Its answer will tell us. */
static struct ibat_mac receiver_of_question(struct nic *nic, const struct ibat_ip *target)
{
	if (nic->identity.guests && !guest_find_address(&nic->guests.table, target) &&
	    !ip_host_owns_address(nic->config.ip, target))
		return MAC_BROADCAST;
	return datapath_receiver(nic->datapath, target);
}

static struct ibat_mac receiver_of_reply(struct nic *nic, const struct arp_message *reply)
{
	const struct arp_memory *memory = &nic->arp_from_host;
	const size_t count = ARRAY_SIZE(memory->requests);

	if (!nic->identity.guests)
		return nic->self.mac;
	/* The answer to a probe for duplicates does not say whose probe it was. */
	if (ip_is_unspecified(&reply->target_ip))
		return MAC_BROADCAST;
	for (size_t age = 1; age <= count; age++) {
		const struct arp_request *request =
			&memory->requests[(memory->next + count - age) % count];

		if (ip_equal(&request->sender_ip, &reply->target_ip) &&
		    ip_equal(&request->target_ip, &reply->sender_ip) &&
		    !guest_find_address(&nic->guests.table, &reply->target_ip))
			return request->sender;
	}
	return datapath_receiver(nic->datapath, &reply->target_ip);
}

/* Each writes the host's packet and any better ends, and returns its length or a negative errno. */

static int arp_to_host(struct nic *nic, const struct packet *packet,
		       const struct link_origin *origin, struct frame_ends *ends, uint8_t *copy)
{
	struct arp_message arp;
	bool overrides;

	if (arp_read(FORM_IPOIB, packet->data, packet->length, &arp))
		return -EBADMSG;
	if (arp.operation == ARPOP_REQUEST && multicast_for_us(nic, origin, &arp.target_ip))
		unicast_asked_by(nic, &arp.sender_ip, &arp.sender.address);
	overrides = arp.operation != ARPOP_REPLY || ip_equal(&arp.sender_ip, &arp.target_ip);
	if (!overrides)
		resolver_note_answer(nic->resolver, &arp.sender_ip, &arp.sender.address.gid);
	if (learn_answerer(nic, origin, &arp.sender_ip, overrides, &arp.sender))
		return -EBADMSG;
	if (overrides)
		guest_forget_address(nic, &arp.sender_ip);
	if (arp.operation == ARPOP_REPLY) {
		ends->receiver = receiver_of_reply(nic, &arp);
		find_mac(nic, &ends->receiver, &arp.target);
	} else {
		ends->receiver = receiver_of_question(nic, &arp.target_ip);
	}
	ends->sender = arp.sender.mac;
	nic->counters.arp_received++;
	return (int)arp_write(FORM_ETHERNET, &arp, copy);
}

static int nd_to_host(struct nic *nic, const struct packet *packet,
		      const struct link_origin *origin, struct frame_ends *ends, uint8_t *copy)
{
	struct nd_message nd;

	if (nd_read(FORM_IPOIB, packet->data, packet->length, &nd))
		return -EBADMSG;
	ends->receiver = nd.type == ND_NEIGHBOR_SOLICIT
				 ? receiver_of_question(nic, &nd.target_ip)
				 : datapath_receiver(nic->datapath, &nd.destination_ip);
	if (nd.has_source) {
		if (nd.type == ND_NEIGHBOR_SOLICIT && multicast_for_us(nic, origin, &nd.target_ip))
			unicast_asked_by(nic, &nd.source_ip, &nd.source.address);
		if (learn_sender(nic, origin, &nd.source_ip, &nd.source))
			return -EBADMSG;
		ends->sender = nd.source.mac;
		guest_forget_address(nic, &nd.source_ip);
	} else if (nd.has_target && nd.type == ND_REDIRECT) {
		nd.has_target = !unicast_learn(nic, &nd.target_ip, &nd.target.address,
					       (struct peer_origin){ 0 }, &nd.target.mac);
	} else if (nd.has_target) {
		/* Proxies and anycast addresses, which may share a target, do not override. */
		if (nd.flags & ND_FLAG_SOLICITED && nd.flags & ND_FLAG_OVERRIDE)
			resolver_note_answer(nic->resolver, &nd.target_ip, &nd.target.address.gid);
		if (learn_answerer(nic, origin, &nd.target_ip, nd.flags & ND_FLAG_OVERRIDE,
				   &nd.target))
			return -EBADMSG;
		ends->sender = nd.target.mac;
		if (nd.flags & ND_FLAG_OVERRIDE)
			guest_forget_address(nic, &nd.target_ip);
	}
	nic->counters.nd_received++;
	return nd_rewrite(FORM_ETHERNET, &nd, packet->data, packet->length, copy, PACKET_MAX);
}

/* DHCP names no link address, but a broadcast has a GRH, and that names the sender. */
static int dhcp_to_host(struct nic *nic, const struct packet *packet,
			const struct link_origin *origin, struct frame_ends *ends, uint8_t *copy)
{
	struct granted_lease lease = { 0 };
	struct ip_packet ip;
	int size;

	if (origin->global) {
		struct ipoib_address address = ipoib_address_make(origin->qpn, &origin->sgid);

		if (unicast_learn(nic, &(struct ibat_ip){ { 0 } }, &address, peer_origin_of(origin),
				  &ends->sender))
			return -EBADMSG;
	}
	size = nic_dhcp_to_host(nic, packet, &ends->sender, &lease, copy);
	probe_spare_address(nic, &lease.ip);
	if (nic->identity.guests)
		guest_learn_address(nic, &lease.guest, &lease.ip, EVIDENCE_DHCP);
	if (!ip_packet_read(packet->ethertype, packet->data, packet->length, &ip))
		ends->receiver = datapath_receiver(nic->datapath, &ip.destination);
	return size;
}

static int packet_to_host(struct nic *nic, const struct packet *packet,
			  const struct link_origin *origin, struct frame_ends *ends, uint8_t *copy)
{
	switch (wire_classify(packet->ethertype, packet->data, packet->length)) {
	case PACKET_ARP:
		return arp_to_host(nic, packet, origin, ends, copy);
	case PACKET_ND:
		return nd_to_host(nic, packet, origin, ends, copy);
	case PACKET_DHCP:
		return dhcp_to_host(nic, packet, origin, ends, copy);
	default:
		return -EBADMSG;
	}
}

void nic_datagram_to_host(struct nic *nic, const struct link_datagram *datagram)
{
	const struct link_origin *origin = &datagram->origin;
	struct frame_ends ends = { nic->self.mac, datapath_sender(nic->datapath, origin) };
	uint8_t frame[ETH_HLEN + PACKET_MAX];
	struct ipoib_header header;
	struct packet packet;
	int size;

	memcpy(&header, datagram->data, sizeof(header));
	packet = (struct packet){ be16toh(header.ethertype), datagram->data + sizeof(header),
				  datagram->length - sizeof(header) };
	size = packet_to_host(nic, &packet, origin, &ends, frame + ETH_HLEN);
	if (size < 0) {
		nic->counters.rx_untranslatable++;
		return;
	}
	if (origin->global && gid_is_multicast(&origin->dgid))
		ends.receiver = mac_for_mgid(&origin->dgid);
	frame_write_header(frame, &ends.receiver, &ends.sender, packet.ethertype);
	datapath_deliver(nic->datapath, frame, ETH_HLEN + (size_t)size);
}
