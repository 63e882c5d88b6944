// SPDX-License-Identifier: MIT
#include "ibat/client/failure.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/cause.h"

static _Thread_local struct {
	enum ibat_cause cause;
	char sentence[FAILURE_SENTENCE_SIZE];
} last;

int failure_set(enum ibat_cause cause, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last.sentence, sizeof(last.sentence), format, arguments);
	va_end(arguments);
	last.cause = cause;
	return cause_errno(cause);
}

int failure_set_cause(enum ibat_cause cause)
{
	last.sentence[0] = '\0';
	last.cause = cause;
	return cause_errno(cause);
}

enum ibat_cause failure_cause(void)
{
	return last.cause;
}

const char *failure_sentence(void)
{
	return last.sentence[0] ? last.sentence : cause_sentence(last.cause);
}
