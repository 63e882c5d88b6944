/* SPDX-License-Identifier: MIT */
/* Finds the addresses and the payload of an IPv4 or IPv6 packet. */
#ifndef PROVIDER_WIRE_IP_PACKET_H
#define PROVIDER_WIRE_IP_PACKET_H

#include "common/address.h"

struct ip_packet {
	struct ibat_ip source;
	struct ibat_ip destination;
	size_t header_length;  /* with IPv4 options, or IPv6 hop-by-hop and destination options */
	size_t payload_length; /* by the header, so without the link's padding */
	uint8_t protocol;      /* IPPROTO_FRAGMENT for a fragment of either family */
	uint8_t hop_limit;
};

/* 0, or -EBADMSG if it is not IP, or is shorter than its headers say. */
int ip_packet_read(uint16_t ethertype, const uint8_t *packet, size_t length, struct ip_packet *ip);

/* Sets the lengths in ip and in the packet's header, and IPv4's header checksum. */
void ip_packet_resize(struct ip_packet *ip, uint8_t *packet, size_t payload_length);

/* Of the pseudo-header and the payload: 0 if the payload's own checksum is right. */
ibat_be16 ip_packet_checksum(const struct ip_packet *ip, const uint8_t *payload);

#endif
