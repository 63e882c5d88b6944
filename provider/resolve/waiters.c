// SPDX-License-Identifier: MIT
#include "provider/resolve/waiters.h"

#include "provider/base/hash.h"

static void leave(struct lookup *lookup)
{
	struct lookup **waiters = lookup->waiting_on;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the lookup is on this list */
	DL_DELETE(*waiters, lookup);
	lookup->waiting_on = NULL;
}

void waiters_add(struct lookup **waiters, struct lookup *lookup)
{
	lookup->cancel = leave;
	lookup->waiting_on = waiters;
	DL_APPEND(*waiters, lookup);
}

struct lookup *waiters_take(struct lookup **waiters)
{
	struct lookup *lookup = *waiters;

	if (lookup)
		leave(lookup);
	return lookup;
}

void waiters_move(struct lookup **from, struct lookup **to)
{
	struct lookup *lookup;

	while ((lookup = waiters_take(from)))
		waiters_add(to, lookup);
}
