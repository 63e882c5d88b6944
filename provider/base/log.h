/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_BASE_LOG_H
#define PROVIDER_BASE_LOG_H

#include <syslog.h>

#include "common/util.h"

/* A zeroed logger discards everything. */
struct logger {
	void (*write)(void *context, int level, const char *message);
	void *context;
};

/* One line, at a syslog(3) level. Safe in any thread, but not for per-packet events: count those.
 */
void log_at(struct logger *log, int level, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
