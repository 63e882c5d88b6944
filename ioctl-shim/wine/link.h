/* SPDX-License-Identifier: MIT */
/* ibatlink.dll makes the driver's Win32 calls: Wine cannot load a driver that imports them. */
#ifndef IOCTL_SHIM_WINE_LINK_H
#define IOCTL_SHIM_WINE_LINK_H

#include "ioctl-shim/wine/relay.h"

/* buffer holds the input, and then the output. */
struct relay_reply link_exchange(const struct relay_request *request, void *buffer);

/* Runs the function on another thread. Returns 0 if it cannot. */
int link_defer(unsigned long(__stdcall *function)(void *context), void *context);

#endif
