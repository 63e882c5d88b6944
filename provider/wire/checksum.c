// SPDX-License-Identifier: MIT
#include "provider/wire/checksum.h"

#include <string.h>

uint32_t checksum_add(uint32_t sum, const void *data, size_t length)
{
	const uint8_t *bytes = data;
	uint8_t last[2] = { 0 };
	uint64_t total = sum;
	uint32_t word;
	uint16_t half;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		total += word;
	}
	if (length & 2) {
		memcpy(&half, bytes, sizeof(half));
		total += half;
	}
	if (length & 1) {
		last[0] = bytes[length - 1];
		memcpy(&half, last, sizeof(half));
		total += half;
	}
	return checksum_combine((uint32_t)total, (uint32_t)(total >> 32));
}
