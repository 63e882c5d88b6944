/* SPDX-License-Identifier: MIT */
/* Where causes become Windows error codes. */
#ifndef IOCTL_SHIM_ERRORS_H
#define IOCTL_SHIM_ERRORS_H

#include <winbase.h>
#include <winerror.h>

/* From a cause's negative errno, or 0. */
DWORD win32_error(int err);

/* How a Win32 call ends: an error becomes the thread's last. */
static inline BOOL succeed_unless(DWORD error)
{
	if (error)
		SetLastError(error);
	return !error;
}

#endif
