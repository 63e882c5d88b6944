/* SPDX-License-Identifier: MIT */
/* Where causes become Windows error codes. */
#ifndef IOCTL_SHIM_ERRORS_H
#define IOCTL_SHIM_ERRORS_H

#include <winerror.h>

/* From a cause's negative errno, or 0. */
DWORD win32_error(int err);

#endif
