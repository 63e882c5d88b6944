// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "test/fuzz/support/fuzz.h"

#define STEP_HEADER 3

static uint8_t seed[FUZZ_INPUT_MAX];
static size_t seed_size;

void fuzz_abort(const char *condition, const char *file, unsigned int line)
{
	fprintf(stderr, "%s:%u: not true: %s\n", file, line, condition);
	abort();
}

uint8_t *exact_copy(const void *data, size_t size)
{
	uint8_t *copy = malloc(size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */

	INSIST(copy);
	return memcpy(copy, data, size);
}

bool next_step(const uint8_t **data, size_t *size, struct step *step)
{
	const uint8_t *at = *data;

	if (*size < STEP_HEADER)
		return false;
	*step = (struct step){ at[0], at + STEP_HEADER,
			       MIN((size_t)(at[1] | at[2] << 8), *size - STEP_HEADER) };
	*data += STEP_HEADER + step->size;
	*size -= STEP_HEADER + step->size;
	return true;
}

void step_take(struct step *step, void *structure, size_t size)
{
	size_t present = MIN(size, step->size);

	memset(structure, 0, size);
	memcpy(structure, step->data, present);
	step->data += present;
	step->size -= present;
}

void seed_step(unsigned int kind, const void *data, size_t size)
{
	INSIST(seed_size + STEP_HEADER + size <= sizeof(seed));
	seed[seed_size++] = (uint8_t)kind;
	seed[seed_size++] = (uint8_t)size;
	seed[seed_size++] = (uint8_t)(size >> 8);
	memcpy(seed + seed_size, data, size);
	seed_size += size;
}

void seed_end(void)
{
	fuzz_seed(seed, seed_size);
	seed_size = 0;
}
