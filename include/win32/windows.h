/* SPDX-License-Identifier: MIT */
/* Stand-ins for the parts of Win32 that programs use around IBAT. See docs/porting.md. */
#ifndef IBAT_WIN32_WINDOWS_H
#define IBAT_WIN32_WINDOWS_H

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <ibat_msvc.h>
#include <winbase.h>
#include <windef.h>
#include <winerror.h>
#include <winioctl.h>
#include <winreg.h>
#include <winsock2.h>

#endif
