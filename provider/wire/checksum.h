/* SPDX-License-Identifier: MIT */
/*
 * The Internet checksum (RFC 1071). A partial sum starts at 0 and is kept in the byte order of the
 * data, so the result is stored as it is. Every piece but the last must have an even length.
 */
#ifndef PROVIDER_WIRE_CHECKSUM_H
#define PROVIDER_WIRE_CHECKSUM_H

#include <endian.h>
#include <stddef.h>

#include <ibat/types.h>

uint32_t checksum_add(uint32_t sum, const void *data, size_t length);

static inline uint32_t checksum_combine(uint32_t a, uint32_t b)
{
	uint32_t sum = a + b;

	return sum + (sum < a);
}

/* A sum in 16 bits, not complemented. */
static inline ibat_be16 checksum_fold(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return (ibat_be16)(sum + (sum >> 16));
}

/* What belongs in a checksum field that was summed as zero; 0 if the field was right already. */
static inline ibat_be16 checksum_finish(uint32_t sum)
{
	return (ibat_be16)~checksum_fold(sum);
}

/* The same for UDP, where zero would mean that there is no checksum. */
static inline ibat_be16 checksum_finish_udp(uint32_t sum)
{
	ibat_be16 checksum = checksum_finish(sum);

	return checksum ? checksum : 0xffff;
}

/* The sum of a pseudo-header. addresses: the source, then the destination, as in the IP header. */
static inline uint32_t checksum_pseudo_v4(const void *addresses, uint8_t protocol, size_t length)
{
	return checksum_add(htobe32((uint32_t)length + protocol), addresses, 8);
}

static inline uint32_t checksum_pseudo_v6(const void *addresses, uint8_t protocol, size_t length)
{
	return checksum_add(htobe32((uint32_t)length + protocol), addresses, 32);
}

#endif
