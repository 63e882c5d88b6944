// SPDX-License-Identifier: MIT
#include "provider/base/event_clock.h"

#include <assert.h>
#include <event2/event.h>
#include <event2/event_struct.h>
#include <sys/param.h>
#include <time.h>
#include <utlist.h>

#include "common/util.h"

struct timer_state {
	struct event event;
	msec_t due;
	struct event_clock *clock;
	struct timer_state *prev, *next; /* prev is NULL unless it is unqueued */
};

static_assert(sizeof(struct timer_state) <= sizeof(((struct timer *)0)->clock_state),
	      "a timer holds its state");

msec_t monotonic_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (msec_t)now.tv_sec * MSEC_PER_SEC + (msec_t)now.tv_nsec / 1000000;
}

static struct timer_state *state_of(struct timer *timer)
{
	return (struct timer_state *)timer->clock_state;
}

static int enqueue(struct timer_state *state, msec_t delay)
{
	struct timeval span = { .tv_sec = (time_t)(delay / MSEC_PER_SEC),
				.tv_usec = (suseconds_t)(delay % MSEC_PER_SEC * 1000) };

	return evtimer_add(&state->event, &span);
}

static void forget_if_unqueued(struct timer_state *state)
{
	if (state->prev)
		DL_DELETE(state->clock->unqueued, state);
	state->prev = NULL;
}

static void wait_for(struct timer_state *state, msec_t delay)
{
	forget_if_unqueued(state);
	if (enqueue(state, delay))
		DL_APPEND(state->clock->unqueued, state);
}

/* Only a full heap needs memory, and each timer that leaves it makes room for another. */
static void fill_heap(struct event_clock *clock)
{
	struct timer_state *state;

	while ((state = clock->unqueued) &&
	       !enqueue(state, state->due - MIN(state->due, monotonic_now())))
		forget_if_unqueued(state);
}

/*
 * libevent reads the coarse clock, and so may call early by ours. Its precise timers would cost a
 * system call in every turn of the loop.
 */
static void on_timeout(evutil_socket_t fd, short what, void *context)
{
	struct timer *timer = context;
	struct timer_state *state = state_of(timer);
	msec_t now = monotonic_now();

	forget_if_unqueued(state);
	fill_heap(state->clock);
	if (now < state->due)
		wait_for(state, state->due - now);
	else
		timer->fire(timer);
}

static msec_t read_now(struct clock *clock)
{
	return monotonic_now();
}

static void arm(struct clock *clock, struct timer *timer, msec_t delay)
{
	struct timer_state *state = state_of(timer);

	state->clock = container_of(clock, struct event_clock, clock);
	if (!event_initialized(&state->event))
		evtimer_assign(&state->event, state->clock->events, on_timeout, timer);
	state->due = monotonic_now() + delay;
	wait_for(state, delay);
}

static void cancel(struct clock *clock, struct timer *timer)
{
	struct timer_state *state = state_of(timer);

	if (!event_initialized(&state->event))
		return;
	forget_if_unqueued(state);
	evtimer_del(&state->event);
	fill_heap(state->clock);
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
