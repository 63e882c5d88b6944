// SPDX-License-Identifier: MIT
/* Runs each seed as it is, and then damaged in the same random ways on every machine. */
#include <stdio.h>
#include <stdlib.h>

#include "test/fuzz/support/fuzz.h"
#include "test/support/unit.h"

#define DAMAGED_COPIES 100
#define CHANGES_MAX 4

static unsigned int runs;

static void run_damaged(const void *data, size_t size, unsigned int changes, uint64_t *seed)
{
	uint8_t *copy = exact_copy(data, size);

	while (changes--) {
		size_t at = unit_random(seed) % size;

		copy[at] ^= (uint8_t)(unit_random(seed) % 2 ? unit_random(seed) : 1U << at % 8);
	}
	fuzz_one(copy, size);
	free(copy);
	runs++;
}

void fuzz_seed(const void *data, size_t size)
{
	uint64_t seed = size;

	run_damaged(data, size, 0, &seed);
	for (unsigned int i = 0; i < DAMAGED_COPIES; i++)
		run_damaged(data, size, 1 + i % CHANGES_MAX, &seed);
}

int main(void)
{
	fuzz_start();
	printf("%u inputs\n", runs);
	return runs ? EXIT_SUCCESS : EXIT_FAILURE;
}
