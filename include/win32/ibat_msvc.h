/* SPDX-License-Identifier: MIT */
/* What Microsoft's compiler and C library give a program unasked. */
#ifndef IBAT_WIN32_MSVC_H
#define IBAT_WIN32_MSVC_H

#include <stdio.h>

#include <iba/ibat_dialect.h>
#include <windef.h>

#define __cdecl
#define __stdcall
#define __int64 long long
#define __declspec(what) IBAT_DECLSPEC_##what
#define IBAT_DECLSPEC_dllexport __attribute__((visibility("default")))
#define IBAT_DECLSPEC_dllimport
#define IBAT_DECLSPEC_noinline __attribute__((noinline))
#define IBAT_DECLSPEC_noreturn __attribute__((noreturn))
#define IBAT_DECLSPEC_thread __thread
#define IBAT_DECLSPEC_align(bytes) __attribute__((aligned(bytes)))

/* These know the size prefixes I64 and I32, which mean something else to glibc. */
EXTERN_C IBAT_API int ibat_fprintf(FILE *stream, const char *format, ...);
EXTERN_C IBAT_API int ibat_sprintf(char *buffer, const char *format, ...);

#ifndef IBAT_WIN32_NO_PRINTF
#ifdef __cplusplus
extern "C++" {
#include <cstdio>
namespace std
{
using ::ibat_fprintf;
using ::ibat_sprintf;
} // namespace std
}
#endif
#undef printf
#undef fprintf
#undef sprintf
#define printf(...) ibat_fprintf(stdout, __VA_ARGS__)
#define fprintf(...) ibat_fprintf(__VA_ARGS__)
#define sprintf(...) ibat_sprintf(__VA_ARGS__)
#endif

#endif
