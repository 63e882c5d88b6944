/* SPDX-License-Identifier: MIT */
#ifndef IBAT_WIN32_TCHAR_H
#define IBAT_WIN32_TCHAR_H

#include <windef.h>

typedef TCHAR _TCHAR;

#define _T(text) TEXT(text)
#define _TEXT(text) TEXT(text)

#ifdef UNICODE
#define _tcscmp wcscmp
#define _tcslen wcslen
#else
#define _tcscmp strcmp
#define _tcslen strlen
#define _tmain main
#define _tprintf printf
#endif

#endif
