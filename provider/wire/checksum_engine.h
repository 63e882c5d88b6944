/* SPDX-License-Identifier: MIT */
/* The Internet checksum of payloads, with the vector instructions that the processor has. */
#ifndef PROVIDER_WIRE_CHECKSUM_ENGINE_H
#define PROVIDER_WIRE_CHECKSUM_ENGINE_H

#include "provider/wire/checksum.h"

#define CHECKSUM_ENGINE_LENGTH_MAX (128 * 1024)

/* Both give a sum that folds to what checksum_add's does. Any alignment will do. */
struct checksum_engine {
	const char *name;
	uint32_t (*add)(uint32_t sum, const void *data, size_t length);
	uint32_t (*copy)(uint32_t sum, void *to, const void *from, size_t length);
};

/* Those that can run here, the fastest at index 0 and the portable one last; then NULL. */
const struct checksum_engine *checksum_engine(size_t index);

#endif
