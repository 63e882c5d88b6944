// SPDX-License-Identifier: MIT
#include "test/support/fake_clock.h"

#include <utlist.h>

#include "test/support/unit.h"

/* Lives in a timer's clock_state. */
struct fake_timer {
	msec_t due;
	struct fake_timer *prev, *next;
};

static struct fake_clock *fake_of(struct clock *clock)
{
	return container_of(clock, struct fake_clock, clock);
}

static msec_t read_now(struct clock *clock)
{
	return fake_of(clock)->now;
}

static void cancel(struct clock *clock, struct timer *timer)
{
	struct fake_timer *state = (struct fake_timer *)timer->clock_state;

	if (!state->prev)
		return;
	DL_DELETE(fake_of(clock)->armed, state);
	state->prev = NULL;
}

static void arm(struct clock *clock, struct timer *timer, msec_t delay)
{
	struct fake_timer *state = (struct fake_timer *)timer->clock_state;
	struct fake_clock *fake = fake_of(clock);
	struct fake_timer *before;

	cancel(clock, timer);
	state->due = fake->now + delay;
	/* From the end, where the next of many like timers belongs. */
	before = fake->armed ? fake->armed->prev : NULL;
	while (before && before->due > state->due)
		before = before == fake->armed ? NULL : before->prev;
	DL_APPEND_ELEM(fake->armed, before, state);
}

static uint32_t draw(struct clock *clock)
{
	return unit_random(&fake_of(clock)->seed);
}

static void remember(void *context, int level, const char *message)
{
	struct fake_clock *fake = context;

	fake->warnings += level <= LOG_WARNING;
	snprintf(fake->last_message, sizeof(fake->last_message), "%s", message);
}

void fake_clock_init(struct fake_clock *fake, uint64_t seed)
{
	*fake = (struct fake_clock){
		.runtime = { .clock = &fake->clock, .log = &fake->log, .limits = &fake->limits },
		.clock = { .now = read_now, .arm = arm, .cancel = cancel, .random = draw },
		.log = { .write = remember, .context = fake },
		.now = 1000000,
		.seed = seed,
	};
}

void fake_clock_advance(struct fake_clock *fake, msec_t span)
{
	msec_t end = fake->now + span;

	while (fake->armed && fake->armed->due <= end) {
		struct timer *timer = container_of(fake->armed, struct timer, clock_state);

		fake->now = fake->armed->due;
		cancel(&fake->clock, timer);
		timer->fire(timer);
	}
	fake->now = end;
}

bool fake_limit_reached(const struct fake_clock *time, enum limit limit)
{
	const struct limit_record *record = time->limits.records[limit];

	return record->times && time->now - record->reached_at < LIMIT_REPORTED_MSEC;
}
