/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_BASE_THREAD_H
#define PROVIDER_BASE_THREAD_H

#include <pthread.h>

/* Starts a named thread that takes no signals: those belong to the embedding program. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);

#endif
