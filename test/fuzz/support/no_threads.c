// SPDX-License-Identifier: MIT
/* In place of the library's and libc's: the target takes the datapath's turns itself. */
#include "provider/base/thread.h"
#include "test/fuzz/support/card.h"

struct datapath *last_started;

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context)
{
	last_started = context;
	return 0;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_join(pthread_t thread, void **result)
{
	return 0;
}
