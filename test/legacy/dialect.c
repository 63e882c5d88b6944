// SPDX-License-Identifier: MIT
/* Microsoft's dialect, as C or C++. It passes with MinGW's headers and library as with ours. */
#include <windows.h>

#include <iba/ib_types.h>
#include <stdarg.h>
#include <stdio.h>

#include "check.h"

C_ASSERT(sizeof(ULONG) == 4);
C_ASSERT(sizeof(ib_path_rec_t) == 64);

_Check_return_ _Success_(return == 0) int annotated(_In_ int n, __in_bcount(n) void *in,
						    __deref_out void **made, __inout_opt int *count,
						    __out_bcount_part_opt(n, *count) void *out,
						    _Out_writes_bytes_to_opt_(n, *count) void *too,
						    _In_bytecount_(n) const void *more,
						    _Outptr_result_maybenull_ void **pointer);

static char text[200];
static WCHAR wide[200];

#define PRINTS(call, expected) CHECK((call) == (int)strlen(expected) && !strcmp(text, expected))
#define PRINTS_WIDE(call, expected) \
	CHECK((call) == (int)wcslen(expected) && !wcscmp(wide, expected))

#define SIZES "%I64x %-4I64d|%I32u %Ix %Id %%I64x I64 %*s"
#define SIZED 0x2c90300001234ULL, -1LL, 7U, (SIZE_T)0xabc << 20, (INT_PTR)-2, 6, "%I64x"
#define SIZES_PRINTED "2c90300001234 -1  |7 abc00000 -2 %I64x I64  %I64x"

static void check_min_and_max(void)
{
	const DWORD one = 1, two = 2;
	ULONGLONG large = 1ULL << 32;
	const char *start = text;

	CHECK(sizeof(min(one, large)) == 8);
	CHECK(min(one, two) == 1 && max(one, two) == 2);
	CHECK(min(two, large) == 2 && max(two, large) == large);
	CHECK(min(-1, 1.5) == -1 && max((UCHAR)200, 100) == 200);
	CHECK(max(start, start + 1) == text + 1);
}

static int print_list(int function, const char *format, ...)
{
	va_list arguments;
	int length;

	text[0] = '\0';
	va_start(arguments, format);
	if (function == 0)
		length = vsprintf(text, format, arguments);
	else if (function == 1)
		length = vsnprintf(text, sizeof(text), format, arguments);
	else if (function == 2)
		length = _vsnprintf(text, sizeof(text), format, arguments);
	else if (function == 3)
		length = vsprintf_s(text, sizeof(text), format, arguments);
	else if (function == 4)
		length = _vsnprintf_s(text, sizeof(text), _TRUNCATE, format, arguments);
	else if (function == 5)
		length = vprintf(format, arguments);
	else
		length = vfprintf(stdout, format, arguments);
	va_end(arguments);
	return length;
}

static int print_wide_list(const WCHAR *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = _vsnwprintf(wide, 200, format, arguments);
	va_end(arguments);
	return length;
}

static void check_sizes(void)
{
	PRINTS(sprintf(text, SIZES, SIZED), SIZES_PRINTED);
	PRINTS(snprintf(text, sizeof(text), SIZES, SIZED), SIZES_PRINTED);
	PRINTS(_snprintf(text, sizeof(text), SIZES, SIZED), SIZES_PRINTED);
	PRINTS(sprintf_s(text, sizeof(text), SIZES, SIZED), SIZES_PRINTED);
	PRINTS(_snprintf_s(text, sizeof(text), _TRUNCATE, SIZES, SIZED), SIZES_PRINTED);
	PRINTS(_scprintf(SIZES, SIZED), SIZES_PRINTED);
	for (int function = 0; function < 5; function++)
		PRINTS(print_list(function, SIZES, SIZED), SIZES_PRINTED);
	PRINTS_WIDE(swprintf(wide, 200, L"%I64x", 1ULL << 40), L"10000000000");

	/* The script checks these. */
	printf("%I64x ", 1ULL << 40);
	fprintf(stdout, "%Ix ", ~(SIZE_T)0 >> 4);
	print_list(5, "%I64u ", 1ULL << 32);
	print_list(6, "%I64d\n", -(1LL << 32));
}

static void check_types(void)
{
#if !defined(__cplusplus) || __cplusplus >= 201103L
	LONG negative = -1;
	int once = 0;

	PRINTS(sprintf(text, "%ld %08lx %.*f %zu %lu %ld %ld", negative, E_INVALIDARG, 1, 0.5,
		       sizeof(LONG), (DWORD)++once, negative, -5L),
	       "-1 80070057 0.5 4 1 -1 -5");
	CHECK(once == 1);
#ifndef _WIN32
	PRINTS(sprintf(text, "%lx %lld", 1UL << 40, -1LL), "10000000000 -1");
	PRINTS(sprintf(text, "%2$lx %1$d", 1, 1UL << 40), "10000000000 1");
	PRINTS_WIDE(swprintf(wide, 200, L"%s %s", L"wide", "narrow"), L"wide narrow");
#endif
#endif
}

static void check_wide_text(void)
{
	PRINTS(_snprintf(text, sizeof(text), "%S %ws %hs %C", L"one", L"two", "three", L'4'),
	       "one two three 4");
	PRINTS_WIDE(_snwprintf(wide, 200, L"%s %S %hs %c", L"one", "two", "three", L'\x3b1'),
		    L"one two three \x3b1");
	PRINTS_WIDE(print_wide_list(L"%s %S %I64x", L"one", "two", 1ULL << 40),
		    L"one two 10000000000");
}

static void check_short_buffers(void)
{
	volatile size_t four = 4;

	strcpy(text, "......");
	CHECK(_snprintf(text, four, "%d", 1234) == 4 && !strcmp(text, "1234.."));
	CHECK(_snprintf(text, four, "%d", 56789) == -1 && !strcmp(text, "5678.."));
	CHECK(snprintf(text, four, "%d", 12345) == 5 && !strcmp(text, "123"));
	CHECK(snprintf(NULL, 0, "%I64d", 1LL << 40) == 13);
	CHECK(_snprintf_s(text, four, _TRUNCATE, "%d", 56789) == -1 && !strcmp(text, "567"));
	CHECK(_snprintf_s(text, sizeof(text), 2, "%d", 123) == -1 && !strcmp(text, "12"));
#ifndef _WIN32 /* which ends the program */
	CHECK(sprintf_s(text, four, "%d", 1234) == -1 && !text[0]);
#endif
}

static void check_what_windows_lacks(void)
{
#ifndef _WIN32
	FILE *file = tmpfile();
	char *made;

	CHECK(asprintf(&made, SIZES, SIZED) > 0 && !strcmp(made, SIZES_PRINTED));
	free(made);
	dprintf(fileno(file), "%I64x ", 1ULL << 40);
	fprintf(file, "narrow ");
	fwprintf(file, L"%ls", L"wide");
	rewind(file);
	CHECK(fgets(text, sizeof(text), file) && !strcmp(text, "10000000000 narrow wide"));
	fclose(file);
#endif
}

static void check_reversible_bit(void)
{
	ib_gid_t gid = { { 0 } };
	ib_path_rec_t path;

	ib_path_rec_init_local(&path, &gid, &gid, 0, 0, 0x81, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	CHECK(path.num_path == 0x81 && ib_path_rec_num_path(&path) == 1);
}

int main(void)
{
	check_min_and_max();
	check_sizes();
	check_types();
	check_wide_text();
	check_short_buffers();
	check_what_windows_lacks();
	check_reversible_bit();
	return failures;
}
