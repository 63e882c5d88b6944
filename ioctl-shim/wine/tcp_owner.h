/* SPDX-License-Identifier: MIT */
/* What SO_PEERCRED is to a Unix socket, for TCP over IPv4 loopback. */
#ifndef IOCTL_SHIM_WINE_TCP_OWNER_H
#define IOCTL_SHIM_WINE_TCP_OWNER_H

#include <sys/types.h>

/* The user who has the other end of the connection open. Returns 0 or a negative errno. */
int tcp_peer_owner(int fd, uid_t *owner);

#endif
