/* SPDX-License-Identifier: MIT */
/* What a fuzz target and its driver expect of each other. A target runs in test/. */
#ifndef TEST_FUZZ_SUPPORT_FUZZ_H
#define TEST_FUZZ_SUPPORT_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util.h"

#define FUZZ_INPUT_MAX 16384

/* The target's. fuzz_start() runs once, and passes each of its seeds to fuzz_seed(). */
void fuzz_start(void);
void fuzz_one(const uint8_t *data, size_t size);

/* The driver's. */
void fuzz_seed(const void *data, size_t size);

#define INSIST(condition) ((condition) ? (void)0 : fuzz_abort(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_abort(const char *condition, const char *file, unsigned int line);

/* In a block of just that size, so that ASan sees a read past its end. To be freed. */
uint8_t *exact_copy(const void *data, size_t size);

/* Most inputs are a series of steps: a byte for the kind, two for the length, then the bytes. */
struct step {
	uint8_t kind;
	const uint8_t *data;
	size_t size;
};

bool next_step(const uint8_t **data, size_t *size, struct step *step);
/* Takes a structure off the front, with zeros for what is missing. */
void step_take(struct step *step, void *structure, size_t size);

/* A seed is built a step at a time, and then passed to fuzz_seed(). */
void seed_step(unsigned int kind, const void *data, size_t size);
void seed_end(void);

#endif
