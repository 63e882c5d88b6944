/* SPDX-License-Identifier: MIT */
/* Time and chance for protocol logic, as a table so that tests can supply both. Control thread. */
#ifndef PROVIDER_BASE_CLOCK_H
#define PROVIDER_BASE_CLOCK_H

#include <stdint.h>

/* Milliseconds: a span, or an instant on CLOCK_MONOTONIC. */
typedef uint64_t msec_t;

#define MSEC_PER_SEC 1000
#define MSEC_NEVER UINT64_MAX

/* One-shot. Embed it zeroed, with fire set, and cancel it before its memory goes. */
struct timer {
	void (*fire)(struct timer *timer);
	void *clock_state[24];
};

struct clock {
	msec_t (*now)(struct clock *clock);
	/* Replaces the timer's earlier deadline, if it has one. */
	void (*arm)(struct clock *clock, struct timer *timer, msec_t delay);
	void (*cancel)(struct clock *clock, struct timer *timer);
	uint32_t (*random)(struct clock *clock);
};

static inline msec_t clock_now(struct clock *clock)
{
	return clock->now(clock);
}

static inline void timer_arm(struct clock *clock, struct timer *timer, msec_t delay)
{
	clock->arm(clock, timer, delay);
}

static inline void timer_cancel(struct clock *clock, struct timer *timer)
{
	clock->cancel(clock, timer);
}

/* The delay, give or take an eighth, so that a cluster's nodes do not act in step. */
static inline msec_t clock_jitter(struct clock *clock, msec_t delay)
{
	return delay - delay / 8 + clock->random(clock) % (delay / 4 + 1);
}

#endif
