// SPDX-License-Identifier: MIT
#include "provider/host/netlink.h"

#include <errno.h>
#include <linux/rtnetlink.h>

#define MESSAGE_SIZE_MAX 32768
#define EVENTS_BUFFER_SIZE (1 << 20)

int netlink_open(struct nl_sock **sock)
{
	*sock = nl_socket_alloc();
	if (!*sock)
		return -ENOMEM;
	if (nl_connect(*sock, NETLINK_ROUTE))
		return errno ? -errno : -EIO;
	nl_socket_disable_auto_ack(*sock);
	/* A buffer that any message fits saves libnl a system call to measure each. */
	nl_socket_disable_msg_peek(*sock);
	nl_socket_set_msg_buf_size(*sock, MESSAGE_SIZE_MAX);
	return 0;
}

int netlink_open_events(struct nl_sock **sock, nl_recvmsg_msg_cb_t receive, void *context)
{
	int err = netlink_open(sock);

	if (err)
		return err;
	nl_socket_set_nonblocking(*sock);
	nl_socket_set_buffer_size(*sock, EVENTS_BUFFER_SIZE, 0);
	nl_socket_modify_cb(*sock, NL_CB_VALID, NL_CB_CUSTOM, receive, context);
	return 0;
}

int netlink_read_events(struct nl_sock *sock, unsigned int limit)
{
	int result = 0;

	while (limit-- && result >= 0)
		result = nl_recvmsgs_default(sock);
	return result >= 0 || result == -NLE_AGAIN ? 0 : -ENOBUFS;
}

void netlink_discard_unread(struct nl_sock *sock)
{
	while (recv(nl_socket_get_fd(sock), NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
		;
}

struct nl_msg *netlink_message(int type, int flags, const void *header, size_t size)
{
	struct nl_msg *message = nlmsg_alloc_simple(type, flags);

	if (message && nlmsg_append(message, (void *)header, size, NLMSG_ALIGNTO)) {
		nlmsg_free(message);
		return NULL;
	}
	return message;
}

struct nl_msg *netlink_put(struct nl_msg *message, int attribute, const void *data, size_t size)
{
	if (message && nla_put(message, attribute, (int)size, data)) {
		nlmsg_free(message);
		return NULL;
	}
	return message;
}

struct nl_msg *netlink_put_ip(struct nl_msg *message, int attribute, const struct ibat_ip *ip)
{
	size_t size = ip_is_v4(ip) ? sizeof(ibat_be32) : sizeof(*ip);

	return netlink_put(message, attribute, ip->raw + sizeof(*ip) - size, size);
}

struct ibat_ip ip_from_bytes(const void *bytes, size_t length)
{
	struct ibat_ip ip = { { 0 } };

	if (length == sizeof(ibat_be32))
		ip = ip_from_v4(0);
	else if (length != sizeof(ip))
		return ip;
	memcpy(ip.raw + sizeof(ip) - length, bytes, length);
	return ip;
}

static int keep_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *context)
{
	*(int *)context = error->error;
	return NL_STOP;
}

int netlink_request(struct nl_sock *sock, struct nl_msg *request, nl_recvmsg_msg_cb_t receive,
		    void *context)
{
	int refusal = 0, result;

	if (!request)
		return -ENOMEM;
	if (!receive)
		nlmsg_hdr(request)->nlmsg_flags |= NLM_F_ACK;
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, receive, context);
	nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, keep_error, &refusal);

	/* The kernel answers before the send returns, so this never sleeps. */
	result = nl_send_auto(sock, request);
	nlmsg_free(request);
	if (result >= 0)
		result = nl_recvmsgs_default(sock);

	if (refusal || result >= 0)
		return refusal;
	/* A reply that was left unread would be taken for that of the next request, for ever. */
	netlink_discard_unread(sock);
	if (result == -NLE_DUMP_INTR)
		return -EINTR;
	return result == -NLE_NOMEM ? -ENOMEM : -EIO;
}

int netlink_dump(struct nl_sock *sock, int type, size_t header_size, nl_recvmsg_msg_cb_t receive,
		 void *context)
{
	static const struct ifinfomsg longest_header;

	return netlink_request(sock,
			       netlink_message(type, NLM_F_DUMP, &longest_header, header_size),
			       receive, context);
}
