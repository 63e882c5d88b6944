// SPDX-License-Identifier: MIT
#include "ioctl-shim/wine/tcp_owner.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

static int describe_socket(struct inet_diag_sockid id, struct inet_diag_msg *description)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		  .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_family = AF_INET, .sdiag_protocol = IPPROTO_TCP, .id = id },
	};
	struct {
		struct nlmsghdr header;
		union {
			struct inet_diag_msg description;
			struct nlmsgerr failure;
		} body;
	} reply = { 0 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	int err = 0;

	if (fd < 0)
		return -errno;
	if (send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &reply, sizeof(reply), 0) < 0)
		err = -errno;
	else if (reply.header.nlmsg_type == NLMSG_ERROR)
		err = reply.body.failure.error;
	else
		*description = reply.body.description;
	close(fd);
	return err;
}

int tcp_peer_owner(int fd, uid_t *owner)
{
	struct sockaddr_in ours = { 0 }, theirs = { 0 };
	socklen_t size = sizeof(ours);
	struct inet_diag_msg peer = { 0 };
	int err;

	if (getsockname(fd, (struct sockaddr *)&ours, &size) ||
	    getpeername(fd, (struct sockaddr *)&theirs, &size))
		return -errno;
	err = describe_socket(
		(struct inet_diag_sockid){
			.idiag_sport = theirs.sin_port,
			.idiag_dport = ours.sin_port,
			.idiag_src = { theirs.sin_addr.s_addr },
			.idiag_dst = { ours.sin_addr.s_addr },
			.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE },
		},
		&peer);
	if (err)
		return err;
	/* A socket that has been closed reads as root's, and one that is gone may match a listener.
	 */
	if (peer.idiag_state != TCP_ESTABLISHED || !peer.idiag_inode)
		return -ENOTCONN;
	*owner = peer.idiag_uid;
	return 0;
}
