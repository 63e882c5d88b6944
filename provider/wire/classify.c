// SPDX-License-Identifier: MIT
#include "provider/wire/classify.h"

#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/udp.h>

#include "provider/wire/igmp_mld.h"
#include "provider/wire/ip_packet.h"

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68

/* What relays and servers say to each other is about other links, and so is plain. */
static enum packet_class classify_udp(const uint8_t *payload, size_t length)
{
	struct udphdr udp;
	uint16_t from, to;

	if (length < sizeof(udp))
		return PACKET_PLAIN;
	memcpy(&udp, payload, sizeof(udp));
	from = be16toh(udp.source);
	to = be16toh(udp.dest);
	if ((from == DHCP_CLIENT_PORT && to == DHCP_SERVER_PORT) ||
	    (from == DHCP_SERVER_PORT && to == DHCP_CLIENT_PORT))
		return PACKET_DHCP;
	return PACKET_PLAIN;
}

static enum packet_class classify_icmp6(uint8_t type)
{
	if (type >= ND_ROUTER_SOLICIT && type <= ND_REDIRECT)
		return PACKET_ND;
	if (type == MLD_LISTENER_REPORT || type == MLD_LISTENER_REDUCTION ||
	    type == MLD2_LISTENER_REPORT)
		return PACKET_MEMBERSHIP;
	return PACKET_PLAIN;
}

enum packet_class wire_classify(uint16_t ethertype, const uint8_t *packet, size_t length)
{
	struct ip_packet ip;

	if (ethertype == ETHERTYPE_ARP)
		return PACKET_ARP;
	if (ip_packet_read(ethertype, packet, length, &ip) || !ip.payload_length)
		return PACKET_PLAIN;

	if (ethertype == ETHERTYPE_IPV6)
		return ip.protocol == IPPROTO_ICMPV6 ? classify_icmp6(packet[ip.header_length])
						     : PACKET_PLAIN;
	if (ip.protocol == IPPROTO_UDP)
		return classify_udp(packet + ip.header_length, ip.payload_length);
	return ip.protocol == IPPROTO_IGMP ? PACKET_MEMBERSHIP : PACKET_PLAIN;
}
