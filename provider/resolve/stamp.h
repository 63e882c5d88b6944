/* SPDX-License-Identifier: MIT */
/* When something was last known to be true. */
#ifndef PROVIDER_RESOLVE_STAMP_H
#define PROVIDER_RESOLVE_STAMP_H

#include <stdbool.h>

#include "provider/base/clock.h"

/* Every port or SM event starts a new epoch, and so makes all earlier stamps stale. */
struct stamp_clock {
	struct clock *clock;
	uint64_t epoch; /* from 1 */
};

struct stamp {
	msec_t at;
	uint64_t epoch; /* 0: stale for a reason of its own */
};

static inline struct stamp stamp_now(const struct stamp_clock *time)
{
	return (struct stamp){ clock_now(time->clock), time->epoch };
}

static inline bool stamp_fresh(const struct stamp_clock *time, struct stamp stamp, msec_t max_age)
{
	return stamp.epoch == time->epoch && clock_now(time->clock) - stamp.at < max_age;
}

static inline void stamp_mark_stale(struct stamp *stamp)
{
	stamp->epoch = 0;
}

#endif
