/* SPDX-License-Identifier: MIT */
/* The relay's side of RELAY_REGISTRY_MAGIC. */
#ifndef IOCTL_SHIM_WINE_RELAY_REGISTRY_H
#define IOCTL_SHIM_WINE_RELAY_REGISTRY_H

#include "ioctl-shim/ioctl.h"

/* fd is the connection that the request came by. Returns a Win32 error. */
DWORD relay_registry(int fd, struct ioctl_request *request);

#endif
