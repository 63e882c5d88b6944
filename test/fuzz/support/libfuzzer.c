// SPDX-License-Identifier: MIT
/* Seeds go to the directory IBAT_FUZZ_SEEDS. A soft limit on CPU time ends the run in good order.
 */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/fuzz/support/fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_seed(const void *data, size_t size)
{
	const char *directory = getenv("IBAT_FUZZ_SEEDS");
	static unsigned int count;
	char path[PATH_MAX];
	FILE *file;

	if (!directory)
		return;
	snprintf(path, sizeof(path), "%s/seed-%u", directory, count++);
	file = fopen(path, "we");
	INSIST(file && fwrite(data, 1, size, file) == size && !fclose(file));
}

static void ask_to_finish(int number)
{
	raise(SIGUSR1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	fuzz_start();
	signal(SIGXCPU, ask_to_finish);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_one(data, size);
	return 0;
}
