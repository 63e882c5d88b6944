/* SPDX-License-Identifier: MIT */
/* A clock that moves only when told, with a logger that remembers. */
#ifndef TEST_SUPPORT_FAKE_CLOCK_H
#define TEST_SUPPORT_FAKE_CLOCK_H

#include "provider/base/limits.h"

struct fake_clock {
	struct runtime runtime; /* with no event loop */
	struct clock clock;
	struct logger log;
	struct limits limits;
	msec_t now;
	uint64_t seed;
	struct fake_timer *armed;
	unsigned int warnings; /* messages at LOG_WARNING or worse */
	char last_message[1024];
};

void fake_clock_init(struct fake_clock *fake, uint64_t seed);

/* Fires the timers that fall due, in order. */
void fake_clock_advance(struct fake_clock *fake, msec_t span);

/* Whether the doctor would report that limit now. */
bool fake_limit_reached(const struct fake_clock *time, enum limit limit);

#endif
