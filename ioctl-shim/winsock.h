/* SPDX-License-Identifier: MIT */
#ifndef IOCTL_SHIM_WINSOCK_H
#define IOCTL_SHIM_WINSOCK_H

#include <winsock2.h>

/* The address that the routing table would send from. Returns a Winsock error. */
DWORD winsock_route_source(const struct sockaddr *destination, SOCKADDR_INET *source);

#endif
