// SPDX-License-Identifier: MIT
/* Names the engines that agree with checksum_add. It needs only libc, so that it can be
 * cross-built. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "provider/wire/checksum_engine.h"

#define SHIFTS 17

static uint8_t data[CHECKSUM_ENGINE_LENGTH_MAX + SHIFTS], copy[sizeof(data) + 1];

static bool agrees(const struct checksum_engine *engine, size_t length)
{
	const uint8_t *from = data + length % SHIFTS;
	ibat_be16 expected = checksum_fold(checksum_add(1, from, length));

	memset(copy, 0, length + 1);
	return checksum_fold(engine->add(1, from, length)) == expected &&
	       checksum_fold(engine->copy(1, copy, from, length)) == expected &&
	       !memcmp(copy, from, length) && !copy[length];
}

int main(void)
{
	const struct checksum_engine *engine;

	for (size_t i = 0; (engine = checksum_engine(i)); i++) {
		bool good;

		memset(data, 0xff, sizeof(data));
		good = agrees(engine, CHECKSUM_ENGINE_LENGTH_MAX);
		for (uint32_t at = 0; at < sizeof(data); at++)
			data[at] = (uint8_t)(at * at * 2654435761U >> 24);
		for (size_t length = 0; length <= 4096; length++)
			good &= agrees(engine, length);
		if (good)
			puts(engine->name);
	}
	return 0;
}
