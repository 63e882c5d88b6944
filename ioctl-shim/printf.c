// SPDX-License-Identifier: MIT
/* Microsoft's size prefixes in formats. */
#include <ibat_msvc.h>
#include <stdarg.h>
#include <stdlib.h>

/* Never longer than the format. The caller frees it. */
static char *standard_format(const char *format)
{
	char *standard = malloc(strlen(format) + 1);
	char *end = standard;

	if (!standard)
		return NULL;
	while (*format) {
		size_t length = strcspn(format, "%");

		if (format[length])
			length += 1 + strspn(format + length + 1, "-+ #0123456789.*");
		end = mempcpy(end, format, length);
		format += length;
		if (!strncmp(format, "I64", 3)) {
			end = stpcpy(end, "ll");
			format += 3;
		} else if (!strncmp(format, "I32", 3)) {
			format += 3;
		} else if (*format) {
			*end++ = *format++;
		}
	}
	*end = '\0';
	return standard;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

int ibat_fprintf(FILE *stream, const char *format, ...)
{
	char *standard = standard_format(format);
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = standard ? vfprintf(stream, standard, arguments) : -1;
	va_end(arguments);
	free(standard);
	return length;
}

int ibat_sprintf(char *buffer, const char *format, ...)
{
	char *standard = standard_format(format);
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = standard ? vsprintf(buffer, standard, arguments) : -1;
	va_end(arguments);
	free(standard);
	return length;
}
