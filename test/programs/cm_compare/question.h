/* SPDX-License-Identifier: MIT */
/* A lookup that both ibat and rdma_cm are to make. */
#ifndef TEST_PROGRAMS_CM_COMPARE_QUESTION_H
#define TEST_PROGRAMS_CM_COMPARE_QUESTION_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* Some arrangements leave an address unreachable, and only a timeout shows it. */
#define SHORT_WAIT_MS 300
#define LONG_WAIT_MS 20000

struct text {
	char chars[256];
};

struct question {
	struct text source, destination;
	bool ibat_first, sa_first, behind_gateway;
};

__attribute__((format(printf, 1, 2))) static inline struct text format(const char *pattern, ...)
{
	struct text text;
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(text.chars, sizeof(text.chars), pattern, arguments);
	va_end(arguments);
	return text;
}

#endif
