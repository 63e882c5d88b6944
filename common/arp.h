/* SPDX-License-Identifier: MIT */
/*
 * ARP for IPv4, in Ethernet's form and in IPoIB's. A packet starts after the link header, as on a
 * SOCK_DGRAM packet socket.
 *
 * To overhear, arp_read(FORM_IPOIB, ...) and use sender_ip and sender.address. To probe,
 * arp_write(FORM_IPOIB, ...) an ARPOP_REQUEST with sender.address, sender_ip and target_ip set.
 */
#ifndef COMMON_ARP_H
#define COMMON_ARP_H

#include <net/if_arp.h>

#include "common/lladdr.h"

#define ARP_SIZE_MAX 56

struct arp_message {
	uint16_t operation; /* ARPOP_REQUEST or ARPOP_REPLY */
	struct ibat_ip sender_ip;
	struct ibat_ip target_ip;
	struct lladdr_pair sender;
	struct lladdr_pair target; /* means nothing in a request, whatever it holds */
};

/* 0, or -EBADMSG if the packet is short, or is not IPv4 ARP in that form. */
int arp_read(enum link_form form, const uint8_t *packet, size_t length, struct arp_message *arp);

/* Returns the length. */
size_t arp_write(enum link_form form, const struct arp_message *arp, uint8_t packet[ARP_SIZE_MAX]);

#endif
