/* SPDX-License-Identifier: MIT */
/*
 * The printf family, for formats that were written for Windows. There %I64x and %Ix give a size,
 * %lu takes a 32-bit ULONG, and in a wide format %s takes wide text. The last two have another
 * meaning here, so the macros also pass on the types of their arguments.
 */
#ifndef IBAT_WIN32_PRINTF_H
#define IBAT_WIN32_PRINTF_H

#include <stdarg.h>
#include <stdio.h>

#include <windef.h>

/* Where the text goes. */
enum ibat_print_to {
	IBAT_PRINT_STREAM = 0,
	IBAT_PRINT_DESCRIPTOR = 1, /* which is passed as the size */
	IBAT_PRINT_ALLOCATED = 2,
	/* A buffer. They differ if the text does not fit, and all but the first then return -1. */
	IBAT_PRINT_COUNTED = 3,	     /* as snprintf */
	IBAT_PRINT_TRUNCATED = 4,    /* as much as fits, and a NUL */
	IBAT_PRINT_UNTERMINATED = 5, /* as much as fits */
	IBAT_PRINT_WHOLE = 6,	     /* only a NUL */

	/* Added to one of those if the format and the text are wide. */
	IBAT_PRINT_WIDE = 0x10,
	/* For Microsoft's own wide functions: %s is wide unless its argument is known not to be. */
	IBAT_PRINT_WIDE_STRINGS = 0x30
};

/* Each of the first 32 arguments has two bits for this, starting with the lowest. */
enum ibat_print_type {
	IBAT_TYPE_UNKNOWN = 0,
	IBAT_TYPE_INT = 1,
	IBAT_TYPE_TEXT = 2,
	IBAT_TYPE_WIDE_TEXT = 3
};

EXTERN_C IBAT_API int ibat_print_typed(uint64_t types, int to, void *target, size_t size,
				       const void *format, ...);
EXTERN_C IBAT_API int ibat_vprint(int to, void *target, size_t size, const void *format,
				  va_list arguments);

/* fprintf and sprintf with no knowledge of the types. */
EXTERN_C IBAT_API int ibat_fprintf(FILE *stream, const char *format, ...);
EXTERN_C IBAT_API int ibat_sprintf(char *buffer, const char *format, ...);

/* clang-format off */
#ifndef __cplusplus

/* The conditional promotes its operand as a call would. Nothing is evaluated. */
#define IBAT_TYPE(argument)                                                                     \
	(uint64_t)__extension__ _Generic((__typeof__(1 ? (argument) : 0))0,                     \
		int: IBAT_TYPE_INT, unsigned int: IBAT_TYPE_INT,                                \
		char *: IBAT_TYPE_TEXT, const char *: IBAT_TYPE_TEXT,                           \
		wchar_t *: IBAT_TYPE_WIDE_TEXT, const wchar_t *: IBAT_TYPE_WIDE_TEXT,           \
		default: IBAT_TYPE_UNKNOWN)
#define IBAT_TYPES_4(a, b, c, d, ...) \
	(IBAT_TYPE(a) | IBAT_TYPE(b) << 2 | IBAT_TYPE(c) << 4 | IBAT_TYPE(d) << 6)
#define IBAT_TYPES_8(a, b, c, d, ...) \
	(IBAT_TYPES_4(a, b, c, d, 0) | IBAT_TYPES_4(__VA_ARGS__) << 8)
#define IBAT_TYPES_16(a, b, c, d, e, f, g, h, ...) \
	(IBAT_TYPES_8(a, b, c, d, e, f, g, h, 0) | IBAT_TYPES_8(__VA_ARGS__) << 16)
#define IBAT_TYPES(format, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...)                 \
	(IBAT_TYPES_16(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, 0) |                     \
	 IBAT_TYPES_16(__VA_ARGS__) << 32)
#define ibat_print(to, target, size, ...)                                                       \
	ibat_print_typed(IBAT_TYPES(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,   \
				    0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),      \
			 to, target, size, __VA_ARGS__)

#else

extern "C++" {
/* These would remove our macros if they were read later. */
#include <cstdio>
#include <cwchar>

#if __cplusplus >= 201103L
constexpr uint64_t ibat_type(const char *const *) { return IBAT_TYPE_TEXT; }
constexpr uint64_t ibat_type(const wchar_t *const *) { return IBAT_TYPE_WIDE_TEXT; }
constexpr uint64_t ibat_type(const void *) { return IBAT_TYPE_UNKNOWN; }

template <typename... A>
int ibat_print(int to, void *target, size_t size, const void *format, A... arguments)
{
	const uint64_t each[] = { (ibat_type(&arguments) ? ibat_type(&arguments) :
				   uint64_t(sizeof(A) <= 4 ? IBAT_TYPE_INT : IBAT_TYPE_UNKNOWN))..., 0 };
	uint64_t types = 0;

	for (size_t i = sizeof...(A); i > 0; i--)
		types = types << 2 | each[i - 1];
	return ibat_print_typed(types, to, target, size, format, arguments...);
}
#else
#define ibat_print(...) ibat_print_typed(0, __VA_ARGS__)
#endif

namespace std {
#ifndef ibat_print
using ::ibat_print;
#endif
using ::ibat_print_typed;
using ::ibat_vprint;
}
}

#endif
/* clang-format on */

#define IBAT_UNBOUNDED ((size_t)-1)
#define IBAT_WIDE(to) (IBAT_PRINT_##to | IBAT_PRINT_WIDE)
#define IBAT_MS_WIDE(to) (IBAT_PRINT_##to | IBAT_PRINT_WIDE_STRINGS)

#ifndef IBAT_WIN32_NO_PRINTF
#undef printf
#undef fprintf
#undef dprintf
#undef asprintf
#undef sprintf
#undef snprintf
#undef wprintf
#undef fwprintf
#undef swprintf
#undef vsnprintf

#define printf(...) ibat_print(IBAT_PRINT_STREAM, stdout, 0, __VA_ARGS__)
#define fprintf(stream, ...) ibat_print(IBAT_PRINT_STREAM, stream, 0, __VA_ARGS__)
#define dprintf(fd, ...) ibat_print(IBAT_PRINT_DESCRIPTOR, NULL, (size_t)(fd), __VA_ARGS__)
#define asprintf(text, ...) ibat_print(IBAT_PRINT_ALLOCATED, text, 0, __VA_ARGS__)
#define sprintf(buffer, ...) ibat_print(IBAT_PRINT_COUNTED, buffer, IBAT_UNBOUNDED, __VA_ARGS__)
#define snprintf(...) ibat_print(IBAT_PRINT_COUNTED, __VA_ARGS__)
#define wprintf(...) fwprintf(stdout, __VA_ARGS__)
#define fwprintf(stream, ...) ibat_print(IBAT_WIDE(STREAM), stream, 0, __VA_ARGS__)
#define swprintf(...) ibat_print(IBAT_WIDE(TRUNCATED), __VA_ARGS__)

#define vprintf(...) ibat_vprint(IBAT_PRINT_STREAM, stdout, 0, __VA_ARGS__)
#define vfprintf(stream, ...) ibat_vprint(IBAT_PRINT_STREAM, stream, 0, __VA_ARGS__)
#define vdprintf(fd, ...) ibat_vprint(IBAT_PRINT_DESCRIPTOR, NULL, (size_t)(fd), __VA_ARGS__)
#define vasprintf(text, ...) ibat_vprint(IBAT_PRINT_ALLOCATED, text, 0, __VA_ARGS__)
#define vsprintf(buffer, ...) ibat_vprint(IBAT_PRINT_COUNTED, buffer, IBAT_UNBOUNDED, __VA_ARGS__)
#define vsnprintf(...) ibat_vprint(IBAT_PRINT_COUNTED, __VA_ARGS__)
#define vwprintf(...) vfwprintf(stdout, __VA_ARGS__)
#define vfwprintf(stream, ...) ibat_vprint(IBAT_WIDE(STREAM), stream, 0, __VA_ARGS__)
#define vswprintf(...) ibat_vprint(IBAT_WIDE(TRUNCATED), __VA_ARGS__)

/* Microsoft's own, unless the program has its own stand-ins for them. */
#if !defined(_snprintf) && !defined(_vsnprintf) && !defined(sprintf_s)
#define _TRUNCATE IBAT_UNBOUNDED

static inline size_t ibat_room_for(size_t size, size_t count)
{
	return count < size ? count + 1 : size;
}

#define printf_s printf
#define fprintf_s fprintf
#define wprintf_s wprintf
#define _scprintf(...) snprintf(NULL, 0, __VA_ARGS__)
#define _snprintf(...) ibat_print(IBAT_PRINT_UNTERMINATED, __VA_ARGS__)
#define sprintf_s(...) ibat_print(IBAT_PRINT_WHOLE, __VA_ARGS__)
#define _snprintf_s(buffer, size, count, ...) \
	ibat_print(IBAT_PRINT_TRUNCATED, buffer, ibat_room_for(size, count), __VA_ARGS__)
#define _swprintf(buffer, ...) \
	ibat_print(IBAT_MS_WIDE(COUNTED), buffer, IBAT_UNBOUNDED, __VA_ARGS__)
#define _snwprintf(...) ibat_print(IBAT_MS_WIDE(UNTERMINATED), __VA_ARGS__)
#define swprintf_s(...) ibat_print(IBAT_MS_WIDE(WHOLE), __VA_ARGS__)
#define _snwprintf_s(buffer, size, count, ...) \
	ibat_print(IBAT_MS_WIDE(TRUNCATED), buffer, ibat_room_for(size, count), __VA_ARGS__)

#define vprintf_s vprintf
#define vfprintf_s vfprintf
#define _vscprintf(...) vsnprintf(NULL, 0, __VA_ARGS__)
#define _vsnprintf(...) ibat_vprint(IBAT_PRINT_UNTERMINATED, __VA_ARGS__)
#define vsprintf_s(...) ibat_vprint(IBAT_PRINT_WHOLE, __VA_ARGS__)
#define _vsnprintf_s(buffer, size, count, ...) \
	ibat_vprint(IBAT_PRINT_TRUNCATED, buffer, ibat_room_for(size, count), __VA_ARGS__)
#define _vsnwprintf(...) ibat_vprint(IBAT_MS_WIDE(UNTERMINATED), __VA_ARGS__)
#define vswprintf_s(...) ibat_vprint(IBAT_MS_WIDE(WHOLE), __VA_ARGS__)
#endif
#endif

#endif
