// SPDX-License-Identifier: MIT
#include "provider/wire/nd.h"

#include <endian.h>
#include <errno.h>
#include <net/ethernet.h>
#include <netinet/ip6.h>
#include <stddef.h>

#include "provider/wire/ip_packet.h"

int nd_read(enum link_form form, const uint8_t *packet, size_t length, struct nd_message *nd)
{
	struct ip_packet ip;

	if (ip_packet_read(ETHERTYPE_IPV6, packet, length, &ip) || ip.protocol != IPPROTO_ICMPV6 ||
	    ip.hop_limit != ND_HOP_LIMIT ||
	    nd_message_read(form, packet + ip.header_length, ip.payload_length, nd) ||
	    ip_packet_checksum(&ip, packet + ip.header_length))
		return -EBADMSG;
	nd->source_ip = ip.source;
	nd->destination_ip = ip.destination;
	/* Here it would pass for an IPv4 address. */
	return ip_is_v4(&nd->source_ip) ? -EBADMSG : 0;
}

/* Makes the headers agree with a packet that is now this long. */
static void seal(struct ip_packet *ip, uint8_t *packet, size_t length)
{
	uint8_t *message = packet + ip->header_length;
	uint8_t *field = message + offsetof(struct icmp6_hdr, icmp6_cksum);
	ibat_be16 checksum;

	ip_packet_resize(ip, packet, length - ip->header_length);
	memset(field, 0, sizeof(checksum));
	checksum = ip_packet_checksum(ip, message);
	memcpy(field, &checksum, sizeof(checksum));
}

size_t nd_write(enum link_form form, const struct nd_message *nd, uint8_t packet[ND_SIZE_MAX])
{
	struct ip6_hdr header = {
		.ip6_ctlun.ip6_un1 = { .ip6_un1_flow = htobe32(6U << 28),
				       .ip6_un1_nxt = IPPROTO_ICMPV6,
				       .ip6_un1_hlim = ND_HOP_LIMIT },
	};
	struct ip_packet ip = {
		.source = nd->source_ip,
		.destination = nd->destination_ip,
		.header_length = sizeof(header),
		.protocol = IPPROTO_ICMPV6,
	};
	size_t length = sizeof(header) + nd_message_write(form, nd, packet + sizeof(header));

	memcpy(&header.ip6_src, &nd->source_ip, sizeof(header.ip6_src));
	memcpy(&header.ip6_dst, &nd->destination_ip, sizeof(header.ip6_dst));
	memcpy(packet, &header, sizeof(header));
	seal(&ip, packet, length);
	return length;
}

int nd_rewrite(enum link_form form, const struct nd_message *nd, const uint8_t *packet,
	       size_t length, uint8_t *copy, size_t capacity)
{
	struct ip_packet ip;
	int rewritten;

	if (ip_packet_read(ETHERTYPE_IPV6, packet, length, &ip))
		return -EBADMSG;
	if (ip.header_length > capacity)
		return -EMSGSIZE;
	memcpy(copy, packet, ip.header_length);
	rewritten = nd_message_rewrite(form, nd, packet + ip.header_length, ip.payload_length,
				       copy + ip.header_length, capacity - ip.header_length);
	if (rewritten < 0)
		return rewritten;
	length = ip.header_length + (size_t)rewritten;
	seal(&ip, copy, length);
	return (int)length;
}
