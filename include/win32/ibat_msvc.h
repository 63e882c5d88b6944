/* SPDX-License-Identifier: MIT */
/* What Microsoft's compiler and C library give a program unasked. */
#ifndef IBAT_WIN32_MSVC_H
#define IBAT_WIN32_MSVC_H

#include <ibat_printf.h>
#include <sal.h>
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

#endif
