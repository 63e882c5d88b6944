/* SPDX-License-Identifier: MIT */
/* TCP frames as a host hands them to a card with offloads, built without the code under test. */
#ifndef TEST_SUPPORT_TCP_FRAME_H
#define TEST_SUPPORT_TCP_FRAME_H

#include "provider/datapath/offload.h"

struct tcp_shape {
	bool ipv6;
	size_t options; /* bytes of TCP options */
	size_t payload, mss;
	uint8_t flags;
	uint16_t port;
	uint32_t sequence;
};

struct tcp_frame {
	struct frame_header header;
	uint8_t packet[IP_MAXPACKET];
	size_t length; /* of the packet */
};

/* From 02:00:00:00:00:01 to 02:00:00:00:00:02, with a payload drawn from the seed. */
void tcp_frame_build(struct tcp_frame *frame, const struct tcp_shape *shape, uint64_t *seed);

/* Whether a packet without IP options has the right IP length, IP checksum and TCP checksum. */
bool tcp_packet_is_sound(const uint8_t *packet, size_t length);

/* RFC 1071 a byte at a time: the folded sum, as a number. */
uint16_t plain_sum(uint32_t sum, const uint8_t *data, size_t length);

#endif
