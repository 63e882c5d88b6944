// SPDX-License-Identifier: MIT
#include "provider/daemon/control_loop.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "common/protocol.h"
#include "provider/base/mailbox.h"

static void write_log(void *context, int level, const char *message)
{
	struct control_loop *loop = context;
	const char start = 0;

	if (level == LOG_DEBUG && !loop->verbose)
		return;
	/* This may be any thread, and timers are the control thread's. */
	if (log_limit_write(&loop->log_limit, level, message) && loop->log_period_starts)
		mailbox_post(loop->log_period_starts, &start, sizeof(start));
}

static void begin_log_period(void *context, const void *message)
{
	struct control_loop *loop = context;

	timer_arm(&loop->clock.clock, &loop->log_period, LOG_LIMIT_PERIOD);
}

static void end_log_period(struct timer *timer)
{
	log_limit_end_period(&container_of(timer, struct control_loop, log_period)->log_limit);
}

int control_loop_open(struct control_loop *loop, struct logger out, const char *runtime_dir,
		      struct why *why)
{
	struct event_base *events = event_base_new();
	int err;

	loop->log = (struct logger){ write_log, loop };
	loop->log_limit.out = out;
	loop->log_period.fire = end_log_period;
	event_clock_init(&loop->clock, events);
	loop->runtime = (struct runtime){ &loop->clock.clock, &loop->log, events, &loop->limits };

	if (!runtime_dir)
		runtime_dir = secure_getenv(RUNTIME_DIR_VARIABLE);
	loop->runtime_dir = strdup(runtime_dir && *runtime_dir ? runtime_dir : RUNTIME_DIR_DEFAULT);
	if (!events || !loop->runtime_dir)
		return fail(why, -ENOMEM, "cannot make an event loop: %m");
	err = mailbox_open(events, 1, 1, begin_log_period, loop, &loop->log_period_starts);
	return err ? fail(why, err, "cannot make an event loop: %s", strerror(-err)) : 0;
}

void control_loop_close(struct control_loop *loop)
{
	timer_cancel(&loop->clock.clock, &loop->log_period);
	log_limit_end_period(&loop->log_limit);
	mailbox_close(loop->log_period_starts);
	if (loop->runtime.events)
		event_base_free(loop->runtime.events);
	free(loop->runtime_dir);
}
