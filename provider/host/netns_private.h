/* SPDX-License-Identifier: MIT */
/* Shared by the files that implement netns.h, interfaces.h and neighbours.h. */
#ifndef PROVIDER_HOST_NETNS_PRIVATE_H
#define PROVIDER_HOST_NETNS_PRIVATE_H

#include <netlink/msg.h>
#include <stdio.h>

#include "provider/host/neighbours.h"

struct netns {
	const struct runtime *runtime;
	int fd; /* -1 for our own */
	struct nl_sock *requests;
	struct nl_sock *events;
	struct event *events_readable;
	struct timer resync_timer;
	int uevent_fd; /* -1 where devices are not announced */
	struct event *uevent_event;
	struct timer rdma_timer;
	bool rdma_events_due;
	FILE *igmp, *igmp6; /* NULL if the kernel lacks the protocol */

	struct interface_entry *interfaces;
	struct netns_listener *listeners;
	struct netns_listener *next_to_tell;
	struct neighbour_listener *neighbour_listeners;
};

/* A request with its family's header. NULL if memory is short, which netns_request() reports. */
struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size);

/* Adds an address in its own family's size. On failure, frees the message and returns NULL. */
struct nl_msg *netlink_put_ip(struct nl_msg *message, int attribute, const struct ibat_ip *ip);
struct nl_msg *netlink_put(struct nl_msg *message, int attribute, const void *data, size_t size);

/* The unspecified address, unless length is that of an IPv4 or an IPv6 one. */
struct ibat_ip ip_from_bytes(const void *bytes, size_t length);

static inline uint8_t ip_family(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) ? AF_INET : AF_INET6;
}

/*
 * Sends and frees the request, and hands each reply to receive, which must make no request itself.
 * Without receive it waits for an acknowledgement. -EINTR: a dump was overtaken by a change.
 */
int netns_request(struct netns *netns, struct nl_msg *request, nl_recvmsg_msg_cb_t receive,
		  void *context);

void netns_tell(struct netns *netns, uint32_t ifindex, enum netns_change change);

/* Replaces the table of interfaces and addresses, or on failure keeps it. Nobody is told. */
int interfaces_load(struct netns *netns);
void interfaces_clear(struct netns *netns);
void interfaces_receive(struct netns *netns, struct nl_msg *message);

/* With a NULL message: changes were missed. */
void neighbours_receive(struct netns *netns, struct nl_msg *message);

#endif
