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
#endif

/* Macros would break the standard library's headers. MinGW's library defines NOMINMAX itself. */
#if defined(__cplusplus) && !defined(min) && (defined(_WIN32) || !defined(NOMINMAX))
extern "C++" {
/* The type that the macros would give. GCC cannot have __typeof__ in a function's signature. */
template <typename A, typename B> struct ibat_either {
	static A a;
	static B b;
	typedef __typeof__(true ? a : b) type;
};

#if __cplusplus >= 201103L
#define IBAT_EITHER constexpr typename ibat_either<A, B>::type
#else
#define IBAT_EITHER inline typename ibat_either<A, B>::type
#endif

/* As with the macros, a signed value may meet an unsigned one. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wsign-conversion"
template <typename A, typename B> IBAT_EITHER min(A a, B b)
{
	return a < b ? a : b;
}

template <typename A, typename B> IBAT_EITHER max(A a, B b)
{
	return a > b ? a : b;
}
#pragma GCC diagnostic pop
}
#endif

#endif
