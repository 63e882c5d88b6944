/* SPDX-License-Identifier: MIT */
/* The real clock, on a libevent loop. */
#ifndef PROVIDER_BASE_EVENT_CLOCK_H
#define PROVIDER_BASE_EVENT_CLOCK_H

#include "provider/base/clock.h"

struct event_base;

struct event_clock {
	struct clock clock;
	struct event_base *events;
	struct timer_state *unqueued; /* armed, but libevent had no memory for them */
	uint32_t pool[64];	      /* random, or every SA query would cost a system call more */
	unsigned int undrawn;
};

void event_clock_init(struct event_clock *clock, struct event_base *events);

/* What that clock reads, for other threads. */
msec_t monotonic_now(void);

#endif
