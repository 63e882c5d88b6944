/* SPDX-License-Identifier: MIT */
/* Which packets cannot simply have their link header swapped. */
#ifndef PROVIDER_WIRE_CLASSIFY_H
#define PROVIDER_WIRE_CLASSIFY_H

#include <stddef.h>
#include <stdint.h>

enum packet_class {
	PACKET_PLAIN,
	/* These three carry link addresses, and are translated both ways. */
	PACKET_ARP,
	PACKET_ND,
	PACKET_DHCP,
	/* IGMP or MLD. From the host it means that its groups may have changed; from the link,
	 * plain. */
	PACKET_MEMBERSHIP,
};

/* packet starts after the Ethernet or IPoIB header. TCP is always plain. */
enum packet_class wire_classify(uint16_t ethertype, const uint8_t *packet, size_t length);

#endif
