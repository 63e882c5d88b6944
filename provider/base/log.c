// SPDX-License-Identifier: MIT
#include "provider/base/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void log_at(struct logger *log, int level, const char *format, ...)
{
	char message[1024];
	va_list arguments;

	if (!log->write)
		return;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	/* Text from users must not forge a line or drive a terminal. */
	for (char *c = message; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	log->write(log->context, level, message);
}
