// SPDX-License-Identifier: MIT
/* The printf family: a format is put into glibc's terms, and the text is then delivered. */
#include <ibat_printf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/util.h"

#define DESTINATION_BITS 0xf

/* A format being rewritten. A narrow one is held as wide characters too, one for each byte. */
struct translation {
	const wchar_t *from;
	wchar_t *to;
	uint64_t types; /* of the arguments still to come */
	int how;
};

struct text {
	void *characters;
	size_t length;
	size_t unit; /* the size of a character */
};

static bool is_one_of(wchar_t character, const wchar_t *set)
{
	return character && wcschr(set, character);
}

static enum ibat_print_type take_type(struct translation *t)
{
	enum ibat_print_type type = t->types & 3;

	t->types >>= 2;
	return type;
}

/* Returns the size prefix as glibc spells it. */
static const wchar_t *take_prefix(struct translation *t)
{
	static const wchar_t *const prefixes[][2] = {
		{ L"I64", L"ll" }, { L"I32", L"" }, { L"I", L"z" },   { L"ll", L"ll" },
		{ L"l", L"l" },	   { L"w", L"l" },  { L"hh", L"hh" }, { L"h", L"h" },
		{ L"z", L"z" },	   { L"j", L"j" },  { L"t", L"t" },   { L"L", L"L" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t length = wcslen(prefixes[i][0]);

		if (!wcsncmp(t->from, prefixes[i][0], length)) {
			t->from += length;
			return prefixes[i][1];
		}
	}
	return L"";
}

static bool takes_wide(const struct translation *t, const wchar_t *prefix, wchar_t conversion,
		       enum ibat_print_type type)
{
	bool wide_strings = (t->how & IBAT_PRINT_WIDE_STRINGS) == IBAT_PRINT_WIDE_STRINGS;

	if (type == IBAT_TYPE_TEXT || type == IBAT_TYPE_WIDE_TEXT)
		return type == IBAT_TYPE_WIDE_TEXT;
	if (*prefix)
		return *prefix == L'l';
	if (conversion == L'c')
		return t->how & IBAT_PRINT_WIDE;
	return (conversion != L's') != wide_strings;
}

/* What follows a percent sign. */
static void translate_conversion(struct translation *t)
{
	enum ibat_print_type type;
	const wchar_t *prefix;
	wchar_t conversion;

	for (; is_one_of(*t->from, L"-+ #'0123456789.*$"); *t->to++ = *t->from++) {
		if (*t->from == L'*')
			take_type(t);
		else if (*t->from == L'$') /* the arguments come in any order */
			t->types = 0;
	}
	prefix = take_prefix(t);
	conversion = *t->from;
	t->from += conversion != 0;
	type = is_one_of(conversion, L"%m") ? IBAT_TYPE_UNKNOWN : take_type(t);

	if (is_one_of(conversion, L"sScC")) {
		prefix = takes_wide(t, prefix, conversion, type) ? L"l" : L"";
		conversion = is_one_of(conversion, L"sS") ? L's' : L'c';
	} else if (type == IBAT_TYPE_INT && !wcscmp(prefix, L"l")) {
		prefix = L"";
	}
	t->to = wcpcpy(t->to, prefix);
	*t->to++ = conversion;
}

/* The result has characters of the format's own size. The caller frees it. */
static void *standard_format(const void *format, int how, uint64_t types)
{
	bool wide = how & IBAT_PRINT_WIDE;
	size_t size = (wide ? wcslen(format) : strlen(format)) + 1;
	/* Room for the result, in which %s may become %ls, and after that for the original. */
	wchar_t *standard = calloc(3 * size, sizeof(*standard));
	struct translation t = { .to = standard, .types = types, .how = how };

	if (!standard)
		return NULL;
	for (size_t i = 0; i < size; i++)
		standard[2 * size + i] =
			wide ? ((const wchar_t *)format)[i] : ((const unsigned char *)format)[i];
	for (t.from = standard + 2 * size; *t.from;)
		if ((*t.to++ = *t.from++) == L'%')
			translate_conversion(&t);
	for (ptrdiff_t i = 0; !wide && i <= t.to - standard; i++)
		((char *)standard)[i] = (char)standard[i];
	return standard;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

static bool format_narrow(struct text *text, const char *format, va_list arguments)
{
	char *characters;
	int length = vasprintf(&characters, format, arguments);

	if (length >= 0)
		*text = (struct text){ characters, (size_t)length, sizeof(*characters) };
	return length >= 0;
}

static bool format_wide(struct text *text, const wchar_t *format, va_list arguments)
{
	wchar_t *characters = NULL;
	size_t length = 0;
	FILE *memory = open_wmemstream(&characters, &length);
	bool whole = memory && vfwprintf(memory, format, arguments) >= 0;

	if (memory && fclose(memory))
		whole = false;
	*text = (struct text){ characters, length, sizeof(*characters) };
	return whole;
}

/* A program may mix printf and wprintf on Windows. glibc drops the kind that came second. */
static bool write_to_stream(FILE *stream, const struct text *text)
{
	bool wide = text->unit > 1;
	int orientation = fwide(stream, wide ? 1 : -1);

	if (orientation > 0)
		return fwprintf(stream, wide ? L"%ls" : L"%s", text->characters) >= 0;
	if (wide)
		return fprintf(stream, "%ls", (const wchar_t *)text->characters) >= 0;
	return fwrite(text->characters, 1, text->length, stream) == text->length;
}

/* False if the function returns -1. */
static bool write_to_buffer(char *buffer, size_t size, int destination, const struct text *text)
{
	size_t room = destination == IBAT_PRINT_UNTERMINATED ? size : size - 1;
	size_t kept = MIN(text->length, room);

	/* Both of these let a caller ask how long the text is. */
	if (!size)
		return destination == IBAT_PRINT_COUNTED ||
		       (destination == IBAT_PRINT_UNTERMINATED && !buffer);
	if (kept < text->length && destination == IBAT_PRINT_WHOLE)
		kept = 0;
	memcpy(buffer, text->characters, kept * text->unit);
	if (kept < size)
		memset(buffer + kept * text->unit, 0, text->unit);
	return kept == text->length || destination == IBAT_PRINT_COUNTED;
}

static int print_by_text(int how, void *target, size_t size, const void *format, va_list arguments)
{
	int destination = how & DESTINATION_BITS;
	struct text text = { 0 };
	bool done = how & IBAT_PRINT_WIDE ? format_wide(&text, format, arguments)
					  : format_narrow(&text, format, arguments);

	if (done && destination == IBAT_PRINT_STREAM)
		done = write_to_stream(target, &text);
	else if (done)
		done = write_to_buffer(target, size, destination, &text);
	else if (destination != IBAT_PRINT_STREAM && size)
		memset(target, 0, how & IBAT_PRINT_WIDE ? sizeof(wchar_t) : 1);
	free(text.characters);
	return done ? (int)text.length : -1;
}

static int print(uint64_t types, int how, void *target, size_t size, const void *format,
		 va_list arguments)
{
	void *standard = standard_format(format, how, types);
	int length;

	if (!standard)
		return -1;
	if (how == IBAT_PRINT_DESCRIPTOR)
		length = vdprintf((int)size, standard, arguments);
	else if (how == IBAT_PRINT_ALLOCATED)
		length = vasprintf(target, standard, arguments);
	else
		length = print_by_text(how, target, size, standard, arguments);
	free(standard);
	return length;
}

int ibat_vprint(int to, void *target, size_t size, const void *format, va_list arguments)
{
	return print(0, to, target, size, format, arguments);
}

int ibat_print_typed(uint64_t types, int to, void *target, size_t size, const void *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = print(types, to, target, size, format, arguments);
	va_end(arguments);
	return length;
}

int ibat_fprintf(FILE *stream, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = ibat_vprint(IBAT_PRINT_STREAM, stream, 0, format, arguments);
	va_end(arguments);
	return length;
}

int ibat_sprintf(char *buffer, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = ibat_vprint(IBAT_PRINT_COUNTED, buffer, IBAT_UNBOUNDED, format, arguments);
	va_end(arguments);
	return length;
}
