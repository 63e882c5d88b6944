/* SPDX-License-Identifier: MIT */
#ifndef IBAT_WIN32_TCHAR_H
#define IBAT_WIN32_TCHAR_H

#include <ibat_printf.h>
#include <windef.h>

typedef TCHAR _TCHAR;

#define _T(text) TEXT(text)
#define _TEXT(text) TEXT(text)

#ifdef UNICODE
#define _tcscmp wcscmp
#define _tcslen wcslen
#define _tprintf wprintf
#define _ftprintf fwprintf
#define _stprintf _swprintf
#define _stprintf_s swprintf_s
#define _sntprintf _snwprintf
#define _vsntprintf _vsnwprintf
#else
#define _tcscmp strcmp
#define _tcslen strlen
#define _tmain main
#define _tprintf printf
#define _ftprintf fprintf
#define _stprintf sprintf
#define _stprintf_s sprintf_s
#define _sntprintf _snprintf
#define _vsntprintf _vsnprintf
#endif

#endif
