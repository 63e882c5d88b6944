// SPDX-License-Identifier: MIT
#include "provider/acm/ls_socket.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define SOCKET_TABLE "/proc/thread-self/net/netlink"
/* For a few thousand requests. The kernel takes one that does not fit to the SA. */
#define RECEIVE_BUFFER_SIZE (2 << 20)

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) ? -errno : 0;
}

void ls_socket_send(int fd, const struct ls_reply *reply)
{
	send(fd, reply, reply->header.nlmsg_len, 0);
}

ssize_t ls_socket_receive(int fd, void *message, size_t size)
{
	struct sockaddr_nl sender = { 0 };
	socklen_t length = sizeof(sender);
	ssize_t received = recvfrom(fd, message, size, 0, (struct sockaddr *)&sender, &length);

	if (received < 0)
		return -errno;
	return sender.nl_pid ? -EPERM : received;
}

/* Joining succeeds where nothing will ever come, so first decline a request that was not made. */
static int check_replies_are_taken(int fd)
{
	struct ls_reply reply = ls_reply_declining(&(struct ls_request){ .type = LS_RESOLVE });
	struct {
		struct nlmsghdr header;
		struct nlmsgerr body;
	} acknowledgement = { .body.error = -EPROTO };
	ssize_t received;

	reply.header.nlmsg_flags |= NLM_F_ACK;
	ls_socket_send(fd, &reply);
	received = ls_socket_receive(fd, &acknowledgement, sizeof(acknowledgement));
	return received < 0 ? (int)received : acknowledgement.body.error;
}

int ls_socket_open(struct why *why)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_RDMA);
	int err;

	if (fd < 0 && errno == EPROTONOSUPPORT)
		return fail(why, -errno, "the module ib_core is not loaded");
	if (fd < 0)
		return fail(why, -errno, "cannot open an RDMA netlink socket: %m");
	set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER_SIZE);
	err = check_replies_are_taken(fd);
	if (!err)
		err = set_option(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, RDMA_NL_GROUP_LS);
	if (!err)
		return fd;
	close(fd);
	if (err == -EPERM)
		return fail(why, err, "that takes CAP_NET_ADMIN");
	if (err == -EINVAL)
		return fail(why, err, "the kernel asks only in the initial network namespace");
	return fail(why, err, "cannot listen on RDMA netlink: %s", strerror(-err));
}

void ls_socket_leave(int fd)
{
	set_option(fd, SOL_NETLINK, NETLINK_DROP_MEMBERSHIP, RDMA_NL_GROUP_LS);
}

/* A line has a kernel address, the protocol, the port ID and the first 32 groups. */
static bool lists_another_listener(char *line, uint32_t our_port_id)
{
	char *at = line + strcspn(line, " ");
	unsigned long protocol = strtoul(at, &at, 10);
	unsigned long port_id = strtoul(at, &at, 10);
	unsigned long groups = strtoul(at, &at, 16);

	return protocol == NETLINK_RDMA && port_id != our_port_id &&
	       groups & 1U << (RDMA_NL_GROUP_LS - 1);
}

int ls_socket_check_alone(int fd, struct why *why)
{
	struct sockaddr_nl ours = { 0 };
	socklen_t length = sizeof(ours);
	FILE *table = fopen(SOCKET_TABLE, "re");
	bool shared = false;
	char line[256];

	if (!table)
		return fail(why, -errno, "cannot tell whether ibacm listens: " SOCKET_TABLE ": %m");
	if (fd >= 0)
		getsockname(fd, (struct sockaddr *)&ours, &length);
	while (!shared && fgets(line, sizeof(line), table))
		shared = lists_another_listener(line, ours.nl_pid);
	fclose(table);
	if (!shared)
		return 0;
	return fail(why, -EADDRINUSE,
		    "ibacm or another service listens for them; stop it for good, with "
		    "\"systemctl mask --now ibacm.socket ibacm.service\"");
}
