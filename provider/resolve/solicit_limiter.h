/* SPDX-License-Identifier: MIT */
/*
 * Spaces out solicitations. Every host of the partition receives each one, and thousands at once
 * would overflow their queues as well as ours.
 */
#ifndef PROVIDER_RESOLVE_SOLICIT_LIMITER_H
#define PROVIDER_RESOLVE_SOLICIT_LIMITER_H

#include <stdbool.h>

#include "provider/base/clock.h"

#define SOLICIT_BURST 64
#define SOLICIT_PERIOD 4
/* A link that stays congested must still let lookups run out of tries. */
#define SOLICIT_STALL_MAX 1000

/* Embedded, zeroed, in what waits. */
struct solicit_turn {
	struct solicit_turn *prev, *next;
};

/* Zero it, and set the first three. */
struct solicit_limiter {
	struct clock *clock;
	bool (*congested)(struct solicit_limiter *limiter);
	void (*go)(struct solicit_turn *turn);

	struct solicit_turn *waiting;
	struct timer timer;
	msec_t period_began;
	msec_t stall_ends; /* 0 unless the link was congested when last asked */
	unsigned int gone; /* in this period */
};

/* go() follows, now or later. A repeat holds up no turn that comes after it. */
void solicit_limiter_request(struct solicit_limiter *limiter, struct solicit_turn *turn,
			     bool repeat);
/* Harmless if the turn does not wait. */
void solicit_limiter_cancel(struct solicit_limiter *limiter, struct solicit_turn *turn);

#endif
