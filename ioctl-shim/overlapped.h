/* SPDX-License-Identifier: MIT */
/* Requests that report through an OVERLAPPED. */
#ifndef IOCTL_SHIM_OVERLAPPED_H
#define IOCTL_SHIM_OVERLAPPED_H

#include "ioctl-shim/ioctl.h"

/* As ioctl_dispatch(). If that gives ERROR_IO_PENDING, the request goes on in the background. */
DWORD overlapped_dispatch(HANDLE device, struct ioctl_request *request, OVERLAPPED *overlapped);

/* With wait_lock held. */
void overlapped_cancel_all(HANDLE device);

#endif
