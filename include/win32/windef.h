/* SPDX-License-Identifier: MIT */
/* Win32's basic types, at their Windows widths: LONG has 32 bits. Only WCHAR is the system's. */
#ifndef IBAT_WIN32_WINDEF_H
#define IBAT_WIN32_WINDEF_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

#include <ibat/types.h>

/* Follows a prototype. The symbol has a prefix, so another Win32 layer can share the process. */
#define IBAT_WIN32_CALL(name) __asm__("ibat_" #name) IBAT_API

#ifdef __cplusplus
#define EXTERN_C extern "C"
#else
#define EXTERN_C extern
#endif

#define WINAPI
#define APIENTRY
#define CALLBACK
#define FAR
#define IN
#define OUT
#define OPTIONAL
#define CONST const
#define VOID void

#ifndef TRUE
#define FALSE 0
#define TRUE 1
#endif

#define MAX_PATH 260

typedef void *PVOID, *LPVOID, *HANDLE, **PHANDLE;
typedef const void *LPCVOID;
typedef char CHAR, *PCHAR, *PSTR, *LPSTR;
typedef const char *PCSTR, *LPCSTR;
typedef wchar_t WCHAR, *PWCHAR, *PWSTR, *LPWSTR;
typedef const wchar_t *PCWSTR, *LPCWSTR;
typedef signed char INT8;
typedef unsigned char UCHAR, *PUCHAR, BYTE, *PBYTE, *LPBYTE, UINT8, BOOLEAN;
typedef short SHORT, INT16;
typedef unsigned short USHORT, *PUSHORT, WORD, UINT16;
typedef int BOOL, INT, *PINT, *LPINT, INT32, LONG, *PLONG, HRESULT;
typedef unsigned int UINT, UINT32, ULONG, *PULONG, DWORD, *PDWORD, *LPDWORD;
typedef long long LONGLONG, INT64;
typedef unsigned long long ULONGLONG, UINT64, ULONG64, DWORD64;
typedef intptr_t INT_PTR, LONG_PTR;
typedef uintptr_t UINT_PTR, ULONG_PTR, DWORD_PTR;
typedef size_t SIZE_T;

typedef union _LARGE_INTEGER {
	__extension__ struct {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
		DWORD LowPart;
		LONG HighPart;
#else
		LONG HighPart;
		DWORD LowPart;
#endif
	};
	LONGLONG QuadPart;
} LARGE_INTEGER, *PLARGE_INTEGER;

#ifdef UNICODE
typedef WCHAR TCHAR;
#define __TEXT(text) L##text
#define IBAT_WIN32_A_OR_W(name) name##W
#else
typedef CHAR TCHAR;
#define __TEXT(text) text
#define IBAT_WIN32_A_OR_W(name) name##A
#endif
typedef TCHAR *LPTSTR;
typedef const TCHAR *LPCTSTR;
#define TEXT(text) __TEXT(text)

#define MAKEWORD(low, high) ((WORD)((BYTE)(low) | (BYTE)(high) << 8))
#define UNREFERENCED_PARAMETER(name) ((void)(name))
#define FIELD_OFFSET(type, member) ((LONG)offsetof(type, member))
#define CONTAINING_RECORD(address, type, member) \
	((type *)((char *)(address)-offsetof(type, member)))

#ifndef C_ASSERT
#ifndef __cplusplus
#define C_ASSERT(condition) _Static_assert(condition, #condition)
#elif __cplusplus >= 201103L
#define C_ASSERT(condition) static_assert(condition, #condition)
#else
#define C_ASSERT(condition) typedef char ibat_c_assert[(condition) ? 1 : -1] __attribute__((unused))
#endif
#endif

#define RtlCopyMemory(to, from, length) memcpy(to, from, length)
#define RtlMoveMemory(to, from, length) memmove(to, from, length)
#define RtlZeroMemory(to, length) memset(to, 0, length)
#define RtlEqualMemory(a, b, length) (!memcmp(a, b, length))
#define CopyMemory RtlCopyMemory
#define MoveMemory RtlMoveMemory
#define ZeroMemory RtlZeroMemory

#if !defined(NOMINMAX) && !defined(min) && !defined(__cplusplus)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#endif

#endif
