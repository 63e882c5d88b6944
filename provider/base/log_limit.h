/* SPDX-License-Identifier: MIT */
/* Bounds the lines logged in a period. Each level has its own share, so chatter hides no error. */
#ifndef PROVIDER_BASE_LOG_LIMIT_H
#define PROVIDER_BASE_LOG_LIMIT_H

#include <stdatomic.h>
#include <stdbool.h>

#include "provider/base/clock.h"
#include "provider/base/log.h"

/* Enough for all the warnings about one settings file. */
#define LOG_LIMIT_LINES 200U
#define LOG_LIMIT_PERIOD ((msec_t)10 * MSEC_PER_SEC)

/* Embed it zeroed, with out set. */
struct log_limit {
	struct logger out;
	atomic_uint lines[LOG_DEBUG + 1];
	atomic_bool in_period;
};

/* Any thread. Returns true if the line began a period, which the caller must end in due course. */
bool log_limit_write(struct log_limit *limit, int level, const char *message);

/* Logs how many lines were left out. */
void log_limit_end_period(struct log_limit *limit);

#endif
