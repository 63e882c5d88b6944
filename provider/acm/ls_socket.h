/* SPDX-License-Identifier: MIT */
/* The netlink socket on which the kernel asks for paths. */
#ifndef PROVIDER_ACM_LS_SOCKET_H
#define PROVIDER_ACM_LS_SOCKET_H

#include <sys/types.h>

#include "provider/acm/ls_message.h"
#include "provider/base/why.h"

/* Returns a descriptor that does not block. From now on the kernel waits for our replies. */
int ls_socket_open(struct why *why);
/* No further request comes, but those that have can still be read and answered. */
void ls_socket_leave(int fd);

/* -EADDRINUSE if another socket than fd, which may be -1, gets the kernel's requests. */
int ls_socket_check_alone(int fd, struct why *why);

/* The length of the next message. -EAGAIN if there is none, -EPERM if it is not the kernel's. */
ssize_t ls_socket_receive(int fd, void *message, size_t size);
/* A reply that is lost costs the kernel its timeout, and nothing more. */
void ls_socket_send(int fd, const struct ls_reply *reply);

#endif
