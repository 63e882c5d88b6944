// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_to_link.h"

#include <errno.h>

#include "common/arp.h"
#include "provider/ipoib/nic_dhcp.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

/* What a guest names is on our queue pair too. guest_learn_frame() has seen to its honesty. */
static bool is_ours(struct nic *nic, const struct ibat_mac *mac)
{
	return nic_is_host_mac(nic, mac) ||
	       (nic->identity.guests && !resolver_knows(nic->resolver, mac));
}

/* Fills in the address that the link address's MAC stands for, which is a third party's. */
static bool find_address(struct nic *nic, struct lladdr_pair *lladdr)
{
	struct peer peer;

	if (!resolver_peer(nic->resolver, &lladdr->mac, &peer))
		lladdr->address = peer.address;
	else if (nic_is_host_mac(nic, &lladdr->mac) || guest_find(&nic->guests.table, &lladdr->mac))
		lladdr->address = nic->self.address;
	else
		return false;
	return true;
}

/* The same for the link address that a message gives as its own. */
static bool find_own_address(struct nic *nic, struct lladdr_pair *lladdr)
{
	lladdr->address = nic->self.address;
	return is_ours(nic, &lladdr->mac) || find_address(nic, lladdr);
}

/* If we spoke for such an address, peers would send that interface's traffic to us. */
static bool is_kernels(struct nic *nic, const struct ibat_ip *ip)
{
	return ip_host_has_ipoib_address(nic->config.ip, ip) &&
	       !ip_host_has_address(nic->config.ip, ip);
}

static void remember_request(struct arp_memory *memory, const struct arp_message *arp)
{
	memory->requests[memory->next] =
		(struct arp_request){ arp->sender_ip, arp->target_ip, arp->sender.mac };
	memory->next = (memory->next + 1) % ARRAY_SIZE(memory->requests);
}

/* Each of these writes the link's packet, and returns its length or a negative errno. */

static int arp_to_link(struct nic *nic, const struct packet *packet, uint8_t *copy)
{
	struct arp_message arp;

	if (arp_read(FORM_ETHERNET, packet->data, packet->length, &arp) ||
	    !is_ours(nic, &arp.sender.mac))
		return -EBADMSG;

	/* Linux speaks for all of the host's addresses on every interface. */
	if (is_kernels(nic, &arp.sender_ip)) {
		const struct netns_address *source =
			ip_host_source_for(nic->config.ip, &arp.target_ip);

		if (!source || arp.operation == ARPOP_REPLY ||
		    ip_equal(&arp.sender_ip, &arp.target_ip))
			return -EADDRNOTAVAIL;
		arp.sender_ip = source->ip;
	}
	arp.sender.address = nic->self.address;
	if (arp.operation == ARPOP_REPLY)
		find_address(nic, &arp.target);
	else if (ip_host_owns_address(nic->config.ip, &arp.sender_ip))
		remember_request(&nic->arp_from_host, &arp);
	nic->counters.arp_sent++;
	return (int)arp_write(FORM_IPOIB, &arp, copy);
}

/* A redirect works without its link address, so one that we cannot translate is left out. */
static int nd_to_link(struct nic *nic, const struct packet *packet, uint8_t *copy)
{
	struct nd_message nd;

	if (nd_read(FORM_ETHERNET, packet->data, packet->length, &nd) ||
	    (nd.has_source && !find_own_address(nic, &nd.source)))
		return -EBADMSG;
	if (is_kernels(nic, nd.type == ND_NEIGHBOR_ADVERT ? &nd.target_ip : &nd.source_ip))
		return -EADDRNOTAVAIL;
	if (nd.has_target && nd.type == ND_REDIRECT)
		nd.has_target = !is_kernels(nic, &nd.target_ip) && find_address(nic, &nd.target);
	else if (nd.has_target && !find_own_address(nic, &nd.target))
		return -EBADMSG;
	nic->counters.nd_sent++;
	return nd_rewrite(FORM_IPOIB, &nd, packet->data, packet->length, copy, PACKET_MAX);
}

static int packet_to_link(struct nic *nic, const struct packet *packet,
			  const struct ibat_mac *sender, uint8_t *copy)
{
	if (packet->length > PACKET_MAX)
		return -EMSGSIZE;
	switch (wire_classify(packet->ethertype, packet->data, packet->length)) {
	case PACKET_ARP:
		return arp_to_link(nic, packet, copy);
	case PACKET_ND:
		return nd_to_link(nic, packet, copy);
	case PACKET_DHCP:
		return nic_dhcp_to_link(nic, packet, sender, copy);
	default:
		memcpy(copy, packet->data, packet->length);
		return (int)packet->length;
	}
}

void nic_frame_to_link(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
		       size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct ipoib_header header = { .ethertype = htobe16(packet.ethertype) };
	uint8_t datagram[sizeof(header) + PACKET_MAX];
	struct ibat_mac sender = frame_sender(frame);
	int size = packet_to_link(nic, &packet, &sender, datagram + sizeof(header));

	if (size < 0 || (size_t)size > nic->identity.ip_mtu) {
		nic->counters.tx_untranslatable++;
		return;
	}
	memcpy(datagram, &header, sizeof(header));
	datapath_send(nic->datapath, key, datagram, sizeof(header) + (size_t)size);
}

static void send_held(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	nic_frame_to_link(context, key, frame, length);
}

void nic_release(struct nic *nic, const struct tx_key *key)
{
	held_release(&nic->held, key, send_held, nic);
	held_release(&nic->held_for_guests, key, send_held, nic);
}

size_t nic_drop_held(struct nic *nic, const struct tx_key *key)
{
	return held_drop(&nic->held, key) + held_drop(&nic->held_for_guests, key);
}
