/* SPDX-License-Identifier: MIT */
/*
 * Unix sockets in a directory whose path may be as long as any other, though a socket address holds
 * only 107 bytes. These return 0 or a negative errno.
 */
#ifndef COMMON_UNIX_SOCKET_H
#define COMMON_UNIX_SOCKET_H

int unix_bind_at(int fd, int directory, const char *name);
int unix_connect_at(int fd, int directory, const char *name);
/* One system call, and no need of /proc, if the path fits in a socket address. */
int unix_connect(int fd, const char *directory, const char *name);

#endif
