// SPDX-License-Identifier: MIT
#include "provider/wire/ip_packet.h"

#include <errno.h>
#include <net/ethernet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>

#include "provider/wire/checksum.h"

#define EXTENSION_UNIT 8

static int read_v4(const uint8_t *packet, size_t length, struct ip_packet *ip)
{
	struct iphdr header;
	size_t total;

	if (length < sizeof(header))
		return -EBADMSG;
	memcpy(&header, packet, sizeof(header));
	total = be16toh(header.tot_len);
	ip->header_length = (size_t)header.ihl * 4;
	if (header.version != 4 || ip->header_length < sizeof(header) ||
	    total < ip->header_length || total > length)
		return -EBADMSG;

	ip->source = ip_from_v4(header.saddr);
	ip->destination = ip_from_v4(header.daddr);
	ip->payload_length = total - ip->header_length;
	ip->protocol = header.protocol;
	if (be16toh(header.frag_off) & (IP_MF | IP_OFFMASK))
		ip->protocol = IPPROTO_FRAGMENT;
	ip->hop_limit = header.ttl;
	return 0;
}

static int read_v6(const uint8_t *packet, size_t length, struct ip_packet *ip)
{
	struct ip6_hdr header;

	if (length < sizeof(header))
		return -EBADMSG;
	memcpy(&header, packet, sizeof(header));
	ip->header_length = sizeof(header);
	ip->payload_length = be16toh(header.ip6_plen);
	if (header.ip6_vfc >> 4 != 6 || ip->payload_length > length - sizeof(header))
		return -EBADMSG;

	memcpy(&ip->source, &header.ip6_src, sizeof(ip->source));
	memcpy(&ip->destination, &header.ip6_dst, sizeof(ip->destination));
	ip->protocol = header.ip6_nxt;
	ip->hop_limit = header.ip6_hlim;

	while (ip->protocol == IPPROTO_HOPOPTS || ip->protocol == IPPROTO_DSTOPTS) {
		const uint8_t *extension = packet + ip->header_length;
		size_t size;

		if (ip->payload_length < EXTENSION_UNIT)
			return -EBADMSG;
		size = ((size_t)extension[1] + 1) * EXTENSION_UNIT;
		if (size > ip->payload_length)
			return -EBADMSG;
		ip->protocol = extension[0];
		ip->header_length += size;
		ip->payload_length -= size;
	}
	return 0;
}

int ip_packet_read(uint16_t ethertype, const uint8_t *packet, size_t length, struct ip_packet *ip)
{
	if (ethertype == ETHERTYPE_IP)
		return read_v4(packet, length, ip);
	if (ethertype == ETHERTYPE_IPV6)
		return read_v6(packet, length, ip);
	return -EBADMSG;
}

static void put_be16(uint8_t *field, ibat_be16 value)
{
	memcpy(field, &value, sizeof(value));
}

void ip_packet_resize(struct ip_packet *ip, uint8_t *packet, size_t payload_length)
{
	size_t total = ip->header_length + payload_length;

	ip->payload_length = payload_length;
	if (packet[0] >> 4 == 6) {
		put_be16(packet + offsetof(struct ip6_hdr, ip6_plen),
			 htobe16((uint16_t)(total - sizeof(struct ip6_hdr))));
		return;
	}
	put_be16(packet + offsetof(struct iphdr, tot_len), htobe16((uint16_t)total));
	put_be16(packet + offsetof(struct iphdr, check), 0);
	put_be16(packet + offsetof(struct iphdr, check),
		 checksum_finish(checksum_add(0, packet, ip->header_length)));
}

ibat_be16 ip_packet_checksum(const struct ip_packet *ip, const uint8_t *payload)
{
	/* The ::ffff before an IPv4 address adds nothing to a one's complement sum. */
	struct ibat_ip addresses[] = { ip->source, ip->destination };
	uint32_t sum = checksum_pseudo_v6(addresses, ip->protocol, ip->payload_length);

	return checksum_finish(checksum_add(sum, payload, ip->payload_length));
}
