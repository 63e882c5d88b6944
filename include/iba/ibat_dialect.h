/* SPDX-License-Identifier: MIT */
/* What programs for Microsoft's compiler expect, and GNU C++ lacks on Linux and in MinGW alike. */
#ifndef IBAT_DIALECT_H
#define IBAT_DIALECT_H

#if !defined(IBAT_WIN32_NO_ANNOTATIONS) && !defined(__in)
#ifdef __cplusplus
/* GNU's C++ library has variables named __in and __out, so it has to be read first. */
extern "C++" {
#include <algorithm>
#include <istream>
#include <locale>
#include <memory>
#if __cplusplus >= 201103L
#include <thread>
#endif
}
#endif
#define __in
#define __out
#ifndef _WIN32
#define __in_opt
#define __inout
#define __inout_opt
#define __out_opt
#endif
#endif

/* Macros would break the standard library's headers. MinGW's library defines NOMINMAX itself. */
#if defined(__cplusplus) && !defined(min) && (defined(_WIN32) || !defined(NOMINMAX))
extern "C++" {
template <typename A, typename B> inline __typeof__(A() + B()) min(const A &a, const B &b)
{
	return a < b ? a : b;
}

template <typename A, typename B> inline __typeof__(A() + B()) max(const A &a, const B &b)
{
	return a > b ? a : b;
}
}
#endif

#endif
