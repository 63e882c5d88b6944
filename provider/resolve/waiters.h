/* SPDX-License-Identifier: MIT */
/* A list of lookups that wait for the same thing. Cancelling one takes it off. */
#ifndef PROVIDER_RESOLVE_WAITERS_H
#define PROVIDER_RESOLVE_WAITERS_H

#include "provider/resolve/lookup.h"

void waiters_add(struct lookup **waiters, struct lookup *lookup);
/* Removes and returns the first, or NULL. */
struct lookup *waiters_take(struct lookup **waiters);
void waiters_move(struct lookup **from, struct lookup **to);

#endif
