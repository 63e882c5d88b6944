// SPDX-License-Identifier: MIT
/* Requests over libnl that end in the kernel's own errno, which libnl's codes do not preserve. */
#include <errno.h>

#include "provider/host/netns_private.h"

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

int netns_request(struct netns *netns, struct nl_msg *request, nl_recvmsg_msg_cb_t receive,
		  void *context)
{
	int refusal = 0, result;

	if (!request)
		return -ENOMEM;
	if (!receive)
		nlmsg_hdr(request)->nlmsg_flags |= NLM_F_ACK;
	nl_socket_modify_cb(netns->requests, NL_CB_VALID, NL_CB_CUSTOM, receive, context);
	nl_socket_modify_err_cb(netns->requests, NL_CB_CUSTOM, keep_error, &refusal);

	/* The kernel answers before the send returns, so this never sleeps. */
	result = nl_send_auto(netns->requests, request);
	nlmsg_free(request);
	if (result >= 0)
		result = nl_recvmsgs_default(netns->requests);

	if (refusal || result >= 0)
		return refusal;
	if (result == -NLE_DUMP_INTR)
		return -EINTR;
	return result == -NLE_NOMEM ? -ENOMEM : -EIO;
}
