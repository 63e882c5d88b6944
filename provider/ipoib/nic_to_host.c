// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_to_host.h"

#include <errno.h>

#include "provider/ipoib/nic_dhcp.h"
#include "provider/ipoib/nic_unicast.h"
#include "provider/wire/arp.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

/* Fills in the MAC that the address stands for. */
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
	return !peer_origin_of(origin).unicast && nic->config.ip &&
	       ip_host_has_address(nic->config.ip, ip);
}

/* Each of these writes the host's packet, and returns its length or a negative errno. */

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
