/* SPDX-License-Identifier: MIT */
/* Packets for tests, built without the codecs that they test. */
#ifndef TEST_SUPPORT_PACKETS_H
#define TEST_SUPPORT_PACKETS_H

#include <stddef.h>

#include "test/support/unit.h"

struct bytes {
	uint8_t data[4200];
	size_t length;
};

#define CHECK_BYTES(actual, length, expected) \
	packets_check(actual, (size_t)(length), expected, __FILE__, __LINE__)

/* Pairs of hex digits, with spaces anywhere between the pairs. */
struct bytes hex(const char *digits);
struct bytes joined(struct bytes head, struct bytes tail);
struct bytes random_bytes(uint64_t *seed, size_t length);

/* An IPv6 packet with a hop limit of 255, and the message's checksum filled in. */
struct bytes icmp6_packet(const char *source, const char *destination, struct bytes message);
struct bytes udp4_packet(const char *source, const char *destination, uint16_t source_port,
			 uint16_t destination_port, struct bytes payload);

/* In hex. start: op, htype, hlen, hops, xid, secs, flags and ciaddr. options: after the cookie. */
struct bytes dhcp_packet(const char *start, const char *chaddr, const char *options);

void packets_check(const uint8_t *actual, size_t length, struct bytes expected, const char *file,
		   unsigned int line);

#endif
