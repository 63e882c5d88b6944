// SPDX-License-Identifier: MIT
#include <event2/event.h>
#include <stdlib.h>
#include <unistd.h>

#include "provider/base/event_clock.h"
#include "test/support/unit.h"

#define ROUNDS 50
#define TIMERS 100

struct relay {
	struct event_clock clock;
	struct timer timer;
	msec_t due;
	unsigned int fired;
	uint64_t seed;
};

/* The loop's idea of the time stands still while a callback runs. */
static void arm_next(struct relay *relay)
{
	msec_t delay = unit_random(&relay->seed) % 8;

	usleep(unit_random(&relay->seed) % 6000);
	relay->due = clock_now(&relay->clock.clock) + delay;
	timer_arm(&relay->clock.clock, &relay->timer, delay);
}

static void on_timer(struct timer *timer)
{
	struct relay *relay = container_of(timer, struct relay, timer);

	CU_ASSERT(clock_now(&relay->clock.clock) >= relay->due);
	if (++relay->fired < ROUNDS)
		arm_next(relay);
}

static void no_timer_fires_early(void)
{
	struct event_base *events = event_base_new();
	struct relay relay = { .timer.fire = on_timer, .seed = 1 };

	REQUIRE(events);
	event_clock_init(&relay.clock, events);
	arm_next(&relay);
	event_base_dispatch(events);
	CHECK_EQUAL(relay.fired, ROUNDS);
	event_base_free(events);
}

static bool memory_is_short;
static unsigned int refusals, fired;

static void *scarce_realloc(void *old, size_t size)
{
	refusals += memory_is_short;
	return memory_is_short ? NULL : realloc(old, size);
}

static void count_firing(struct timer *timer)
{
	fired++;
}

static void no_timer_is_lost_for_want_of_memory(void)
{
	static struct timer timers[TIMERS];
	struct event_base *events;
	struct event_clock clock;

	event_set_mem_functions(malloc, scarce_realloc, free);
	events = event_base_new();
	REQUIRE(events);
	event_clock_init(&clock, events);
	for (size_t i = 0; i < TIMERS; i++) {
		timers[i].fire = count_firing;
		timer_arm(&clock.clock, &timers[i], i % 5);
		memory_is_short = true;
	}
	timer_cancel(&clock.clock, &timers[0]);
	timer_cancel(&clock.clock, &timers[TIMERS / 2]);
	timer_arm(&clock.clock, &timers[TIMERS - 2], 1);
	event_base_dispatch(events);
	memory_is_short = false;
	CU_ASSERT(refusals > 0);
	CHECK_EQUAL(fired, TIMERS - 2);
	event_base_free(events);
}

UNIT_MAIN(TEST(no_timer_fires_early), TEST(no_timer_is_lost_for_want_of_memory))
