// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define STEPS 100

void progress_clear(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void progress_show(const char *format, ...)
{
	va_list arguments;

	if (!isatty(STDERR_FILENO))
		return;
	progress_clear();
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
}

void progress_count(const char *activity, size_t done, size_t total)
{
	if (!done || done * STEPS / total != (done - 1) * STEPS / total)
		progress_show("%s: %zu of %zu", activity, done, total);
}
