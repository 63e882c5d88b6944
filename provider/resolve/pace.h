/* SPDX-License-Identifier: MIT */
/*
 * Spaces out solicitations. Every host of the partition receives each one, and thousands at once
 * would overflow their queues as well as ours.
 */
#ifndef PROVIDER_RESOLVE_PACE_H
#define PROVIDER_RESOLVE_PACE_H

#include <stdbool.h>

#include "provider/base/clock.h"

#define PACE_BURST 64
#define PACE_PERIOD 4
/* A link that stays congested must still let lookups run out of tries. */
#define PACE_STALL_MAX 1000

/* Embedded, zeroed, in what waits. */
struct pace_turn {
	struct pace_turn *prev, *next;
};

/* Zero it, and set the first three. */
struct pace {
	struct clock *clock;
	bool (*congested)(struct pace *pace);
	void (*go)(struct pace_turn *turn);

	struct pace_turn *waiting;
	struct timer timer;
	msec_t period_began;
	msec_t stall_ends; /* 0 unless the link was congested when last asked */
	unsigned int gone; /* in this period */
};

/* go() follows, now or later. A repeat holds up no turn that comes after it. */
void pace_request(struct pace *pace, struct pace_turn *turn, bool repeat);
/* Harmless if the turn does not wait. */
void pace_cancel(struct pace *pace, struct pace_turn *turn);

#endif
