// SPDX-License-Identifier: MIT
#include "provider/base/why.h"

#include <stdarg.h>
#include <stdio.h>

void why_set(struct why *why, const char *format, ...)
{
	struct why built; /* so that the old sentence may be an argument */
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(built.text, sizeof(built.text), format, arguments);
	va_end(arguments);
	*why = built;
}
