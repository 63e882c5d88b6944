// SPDX-License-Identifier: MIT
#include "provider/base/event_clock.h"

#include <assert.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <time.h>

#include "common/util.h"

static_assert(sizeof(struct event) <= sizeof(((struct timer *)0)->clock_state),
	      "a timer holds its event");

msec_t monotonic_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (msec_t)now.tv_sec * MSEC_PER_SEC + (msec_t)now.tv_nsec / 1000000;
}

static struct event *event_of(struct timer *timer)
{
	return (struct event *)timer->clock_state;
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
	struct timer *timer = context;

	timer->fire(timer);
}

static msec_t read_now(struct clock *clock)
{
	return monotonic_now();
}

static void arm(struct clock *clock, struct timer *timer, msec_t delay)
{
	struct event_base *events = container_of(clock, struct event_clock, clock)->events;
	struct timeval span = { .tv_sec = (time_t)(delay / MSEC_PER_SEC),
				.tv_usec = (suseconds_t)(delay % MSEC_PER_SEC * 1000) };

	if (!event_initialized(event_of(timer)))
		evtimer_assign(event_of(timer), events, on_timeout, timer);
	evtimer_add(event_of(timer), &span);
}

static void cancel(struct clock *clock, struct timer *timer)
{
	if (event_initialized(event_of(timer)))
		evtimer_del(event_of(timer));
}

static uint32_t draw(struct clock *clock)
{
	struct event_clock *self = container_of(clock, struct event_clock, clock);

	if (!self->undrawn) {
		evutil_secure_rng_get_bytes(self->pool, sizeof(self->pool));
		self->undrawn = ARRAY_SIZE(self->pool);
	}
	return self->pool[--self->undrawn];
}

void event_clock_init(struct event_clock *clock, struct event_base *events)
{
	*clock = (struct event_clock){
		.clock = { .now = read_now, .arm = arm, .cancel = cancel, .random = draw },
		.events = events,
	};
}
