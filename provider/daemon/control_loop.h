/* SPDX-License-Identifier: MIT */
/* What a control thread runs on: an event loop, with its clock, its log and its limits. */
#ifndef PROVIDER_DAEMON_CONTROL_LOOP_H
#define PROVIDER_DAEMON_CONTROL_LOOP_H

#include "provider/base/event_clock.h"
#include "provider/base/limits.h"
#include "provider/base/log_limit.h"
#include "provider/base/runtime.h"
#include "provider/base/why.h"

struct mailbox;

/* Embed it zeroed. */
struct control_loop {
	struct runtime runtime;
	char *runtime_dir;
	struct logger log;
	atomic_bool verbose; /* whether LOG_DEBUG is written */

	struct event_clock clock;
	struct limits limits;
	struct log_limit log_limit;
	struct timer log_period;
	struct mailbox *log_period_starts;
};

/*
 * A NULL directory means the environment's, or else the default. Even after a failure the log
 * works, and the loop must be closed.
 */
int control_loop_open(struct control_loop *loop, struct logger out, const char *runtime_dir,
		      struct why *why);
void control_loop_close(struct control_loop *loop);

#endif
