// SPDX-License-Identifier: MIT
/*
 * Link addresses inside packets: the host's MACs become the fabric's 20 bytes, and back. Each
 * function writes the other side's packet, and returns its length or a negative errno.
 */
#include <errno.h>

#include "provider/host/interfaces.h"
#include "provider/ipoib/nic_private.h"
#include "provider/wire/arp.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

/* Fills in the address that the link address's MAC stands for. */
static bool find_address(struct nic *nic, struct lladdr_pair *lladdr)
{
	struct peer peer;

	if (mac_equal(&lladdr->mac, &nic->self.mac)) {
		lladdr->address = nic->self.address;
		return true;
	}
	if (resolver_peer(nic->resolver, &lladdr->mac, &peer))
		return false;
	lladdr->address = peer.address;
	return true;
}

/* The reverse. */
static bool find_mac(struct nic *nic, struct lladdr_pair *lladdr)
{
	struct peer peer;

	if (!memcmp(&lladdr->address, &nic->self.address, sizeof(lladdr->address))) {
		lladdr->mac = nic->self.mac;
		return true;
	}
	if (resolver_peer_at(nic->resolver, &lladdr->address, &peer))
		return false;
	lladdr->mac = peer.mac;
	return true;
}

/* A packet's LID is its sender's, and a GRH may show that the interface named is someone else. */
static int learn_sender(struct nic *nic, const struct link_origin *origin, const struct ibat_ip *ip,
			struct lladdr_pair *lladdr)
{
	bool third_party = origin->global && !gid_equal(&origin->sgid, &lladdr->address.gid);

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

static bool multicast_for_host(const struct nic *nic, const struct link_origin *origin,
			       const struct ibat_ip *ip)
{
	return !peer_origin_of(origin).unicast && nic->config.netns &&
	       netns_has_address(nic->config.netns, nic->config.ifindex, ip);
}

static int arp_to_link(struct nic *nic, const struct packet *packet, uint8_t *copy)
{
	struct arp_message arp;

	if (arp_read(FORM_ETHERNET, packet->data, packet->length, &arp) ||
	    !mac_equal(&arp.sender.mac, &nic->self.mac))
		return -EBADMSG;

	/*
	 * Linux speaks for all of the host's addresses on every interface. If the address is that
	 * of a kernel IPoIB interface, peers would send that interface's traffic to us.
	 */
	if (announce_forbidden(nic, &arp.sender_ip)) {
		if (arp.operation == ARPOP_REPLY || ip_equal(&arp.sender_ip, &arp.target_ip))
			return -EADDRNOTAVAIL;
		arp.sender_ip = announce_source_for(nic, &arp.target_ip);
		if (ip_is_unspecified(&arp.sender_ip))
			return -EADDRNOTAVAIL;
	}
	arp.sender.address = nic->self.address;
	if (arp.operation == ARPOP_REPLY)
		find_address(nic, &arp.target);
	nic->counters.arp_sent++;
	return (int)arp_write(FORM_IPOIB, &arp, copy);
}

static int arp_to_host(struct nic *nic, const struct packet *packet,
		       const struct link_origin *origin, struct ibat_mac *sender, uint8_t *copy)
{
	struct arp_message arp;
	bool overrides;

	if (arp_read(FORM_IPOIB, packet->data, packet->length, &arp))
		return -EBADMSG;
	if (arp.operation == ARPOP_REQUEST && multicast_for_host(nic, origin, &arp.target_ip))
		unicast_asked_by(nic, &arp.sender_ip, &arp.sender.address);
	overrides = arp.operation != ARPOP_REPLY || ip_equal(&arp.sender_ip, &arp.target_ip);
	if (learn_answerer(nic, origin, &arp.sender_ip, overrides, &arp.sender))
		return -EBADMSG;
	if (arp.operation == ARPOP_REPLY)
		find_mac(nic, &arp.target);
	*sender = arp.sender.mac;
	nic->counters.arp_received++;
	return (int)arp_write(FORM_ETHERNET, &arp, copy);
}

/* A redirect works without its link address, so one that we cannot translate is left out. */
static int nd_to_link(struct nic *nic, const struct packet *packet, uint8_t *copy)
{
	struct nd_message nd;

	if (nd_read(FORM_ETHERNET, packet->data, packet->length, &nd) ||
	    (nd.has_source && !find_address(nic, &nd.source)))
		return -EBADMSG;
	if (nd.has_target && !find_address(nic, &nd.target)) {
		if (nd.type != ND_REDIRECT)
			return -EBADMSG;
		nd.has_target = false;
	}
	nic->counters.nd_sent++;
	return nd_rewrite(FORM_IPOIB, &nd, packet->data, packet->length, copy, PACKET_MAX);
}

static int nd_to_host(struct nic *nic, const struct packet *packet,
		      const struct link_origin *origin, struct ibat_mac *sender, uint8_t *copy)
{
	struct nd_message nd;

	if (nd_read(FORM_IPOIB, packet->data, packet->length, &nd))
		return -EBADMSG;
	if (nd.has_source) {
		if (nd.type == ND_NEIGHBOR_SOLICIT &&
		    multicast_for_host(nic, origin, &nd.target_ip))
			unicast_asked_by(nic, &nd.source_ip, &nd.source.address);
		if (learn_sender(nic, origin, &nd.source_ip, &nd.source))
			return -EBADMSG;
		*sender = nd.source.mac;
	} else if (nd.has_target && nd.type == ND_REDIRECT) {
		nd.has_target = !unicast_learn(nic, &nd.target_ip, &nd.target.address,
					       (struct peer_origin){ 0 }, &nd.target.mac);
	} else if (nd.has_target) {
		if (learn_answerer(nic, origin, &nd.target_ip, nd.flags & ND_FLAG_OVERRIDE,
				   &nd.target))
			return -EBADMSG;
		*sender = nd.target.mac;
	}
	nic->counters.nd_received++;
	return nd_rewrite(FORM_ETHERNET, &nd, packet->data, packet->length, copy, PACKET_MAX);
}

/* DHCP names no link address, but a broadcast has a GRH, and that names the sender. */
static int dhcp_to_host(struct nic *nic, const struct packet *packet,
			const struct link_origin *origin, struct ibat_mac *sender, uint8_t *copy)
{
	if (origin->global) {
		struct ipoib_address address = ipoib_address_make(origin->qpn, &origin->sgid);

		if (unicast_learn(nic, &(struct ibat_ip){ { 0 } }, &address, peer_origin_of(origin),
				  sender))
			return -EBADMSG;
	}
	return nic_dhcp_to_host(nic, packet, sender, copy);
}

static int packet_to_link(struct nic *nic, const struct packet *packet, uint8_t *copy)
{
	if (packet->length > PACKET_MAX)
		return -EMSGSIZE;
	switch (wire_classify(packet->ethertype, packet->data, packet->length)) {
	case PACKET_ARP:
		return arp_to_link(nic, packet, copy);
	case PACKET_ND:
		return nd_to_link(nic, packet, copy);
	case PACKET_DHCP:
		return nic_dhcp_to_link(nic, packet, copy);
	default:
		memcpy(copy, packet->data, packet->length);
		return (int)packet->length;
	}
}

static int packet_to_host(struct nic *nic, const struct packet *packet,
			  const struct link_origin *origin, struct ibat_mac *sender, uint8_t *copy)
{
	switch (wire_classify(packet->ethertype, packet->data, packet->length)) {
	case PACKET_ARP:
		return arp_to_host(nic, packet, origin, sender, copy);
	case PACKET_ND:
		return nd_to_host(nic, packet, origin, sender, copy);
	case PACKET_DHCP:
		return dhcp_to_host(nic, packet, origin, sender, copy);
	default:
		return -EBADMSG;
	}
}

void nic_frame_to_link(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct ipoib_header header = { .ethertype = htobe16(packet.ethertype) };
	uint8_t datagram[sizeof(header) + PACKET_MAX];
	int size = packet_to_link(nic, &packet, datagram + sizeof(header));

	if (size < 0 || (size_t)size > nic->identity.ip_mtu) {
		nic->counters.tx_untranslatable++;
		return;
	}
	memcpy(datagram, &header, sizeof(header));
	datapath_send(nic->datapath, key, datagram, sizeof(header) + (size_t)size);
}

void nic_datagram_to_host(struct nic *nic, const struct link_datagram *datagram)
{
	const struct link_origin *origin = &datagram->origin;
	struct ibat_mac sender = datapath_sender(nic->datapath, origin);
	struct ibat_mac receiver = nic->self.mac;
	uint8_t frame[ETH_HLEN + PACKET_MAX];
	struct ipoib_header header;
	struct packet packet;
	int size;

	memcpy(&header, datagram->data, sizeof(header));
	packet = (struct packet){ be16toh(header.ethertype), datagram->data + sizeof(header),
				  datagram->length - sizeof(header) };
	size = packet_to_host(nic, &packet, origin, &sender, frame + ETH_HLEN);
	if (size < 0) {
		nic->counters.rx_untranslatable++;
		return;
	}
	if (origin->global && gid_is_multicast(&origin->dgid))
		receiver = mac_for_mgid(&origin->dgid);
	frame_write_header(frame, &receiver, &sender, packet.ethertype);
	datapath_deliver(nic->datapath, frame, ETH_HLEN + (size_t)size);
}
