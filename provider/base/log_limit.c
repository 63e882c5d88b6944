// SPDX-License-Identifier: MIT
#include "provider/base/log_limit.h"

bool log_limit_write(struct log_limit *limit, int level, const char *message)
{
	if (atomic_fetch_add(&limit->lines[LOG_PRI(level)], 1) < LOG_LIMIT_LINES)
		log_at(&limit->out, level, "%s", message);
	return !atomic_exchange(&limit->in_period, true);
}

void log_limit_end_period(struct log_limit *limit)
{
	/* First, so that a line counted meanwhile begins another period. */
	limit->in_period = false;
	for (int level = 0; level <= LOG_DEBUG; level++) {
		unsigned int lines = atomic_exchange(&limit->lines[level], 0);

		if (lines > LOG_LIMIT_LINES)
			log_at(&limit->out, level, "%u more lines of this level were left out",
			       lines - LOG_LIMIT_LINES);
	}
}
