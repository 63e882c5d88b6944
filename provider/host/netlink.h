/* SPDX-License-Identifier: MIT */
/* rtnetlink over libnl, with the kernel's own errno, which libnl's codes do not preserve. */
#ifndef PROVIDER_HOST_NETLINK_H
#define PROVIDER_HOST_NETLINK_H

#include <netlink/msg.h>

#include "common/address.h"

/* These two open a socket in the calling thread's namespace. Free it even after a failure. */
int netlink_open(struct nl_sock **sock);
/* It does not block, and is in no group yet. */
int netlink_open_events(struct nl_sock **sock, nl_recvmsg_msg_cb_t receive, void *context);

/* Hands on up to limit waiting events. -ENOBUFS if some were lost. */
int netlink_read_events(struct nl_sock *sock, unsigned int limit);
/* Events from before a loss must not be applied on top of a table read after it. */
void netlink_discard_unread(struct nl_sock *sock);

/* A request with its family's header. NULL if memory is short, which netlink_request() reports. */
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size);

/* Adds an address in its own family's size. On failure, frees the message and returns NULL. */
struct nl_msg *netlink_put_ip(struct nl_msg *message, int attribute, const struct ibat_ip *ip);
struct nl_msg *netlink_put(struct nl_msg *message, int attribute, const void *data, size_t size);

/*
 * Sends and frees the request, and hands each reply to receive, which must make no request itself.
 * Without receive it waits for an acknowledgement. -EINTR: a dump was overtaken by a change.
 */
int netlink_request(struct nl_sock *sock, struct nl_msg *request, nl_recvmsg_msg_cb_t receive,
		    void *context);
/* Asks for a whole table, of all families. */
int netlink_dump(struct nl_sock *sock, int type, size_t header_size, nl_recvmsg_msg_cb_t receive,
		 void *context);

/* The unspecified address, unless length is that of an IPv4 or an IPv6 one. */
struct ibat_ip ip_from_bytes(const void *bytes, size_t length);

static inline uint8_t ip_family(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) ? AF_INET : AF_INET6;
}

#endif
