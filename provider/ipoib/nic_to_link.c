// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_to_link.h"

#include <errno.h>

#include "provider/ipoib/nic_dhcp.h"
#include "provider/wire/arp.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

#define LOOPBACK_IFINDEX 1
#define IP_LINK_LOCAL ((struct ibat_ip){ { 0xfe, 0x80 } })

static const struct netns_address *address_for(const struct ip_host *host,
					       const struct ibat_ip *target)
{
	const struct netns_address *address = address_table_in_subnet(
		host->addresses, host->ifindex, target, ADDRESS_NOT_TENTATIVE);

	if (!address && !ip_is_v4(target))
		address = address_table_in_subnet(host->addresses, host->ifindex, &IP_LINK_LOCAL,
						  ADDRESS_NOT_TENTATIVE);
	if (!address)
		address = address_table_in_family(host->addresses, host->ifindex, target,
						  ADDRESS_NOT_TENTATIVE);
	return address;
}

struct ibat_ip nic_source_for(struct nic *nic, const struct ibat_ip *target)
{
	const struct netns_address *address =
		nic->config.ip ? address_for(nic->config.ip, target) : NULL;

	if (address)
		return address->ip;
	return ip_is_v4(target) ? ip_from_v4(0) : (struct ibat_ip){ { 0 } };
}

/* Whether the address belongs to another interface of the host, other than the loopback. */
static bool is_another_interfaces(struct nic *nic, const struct ibat_ip *ip)
{
	const struct ip_host *host = nic->config.ip;

	return host && !ip_host_has_address(host, ip) &&
	       !address_table_has(host->addresses, LOOPBACK_IFINDEX, ip) &&
	       address_table_owner(host->addresses, ip);
}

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

/* Each of these writes the link's packet, and returns its length or a negative errno. */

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
	if (is_another_interfaces(nic, &arp.sender_ip)) {
		if (arp.operation == ARPOP_REPLY || ip_equal(&arp.sender_ip, &arp.target_ip))
			return -EADDRNOTAVAIL;
		arp.sender_ip = nic_source_for(nic, &arp.target_ip);
		if (ip_is_unspecified(&arp.sender_ip))
			return -EADDRNOTAVAIL;
	}
	arp.sender.address = nic->self.address;
	if (arp.operation == ARPOP_REPLY)
		find_address(nic, &arp.target);
	nic->counters.arp_sent++;
	return (int)arp_write(FORM_IPOIB, &arp, copy);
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

static void send_held(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	nic_frame_to_link(context, key, frame, length);
}

void nic_release(struct nic *nic, const struct tx_key *key)
{
	held_release(&nic->held, key, send_held, nic);
}
