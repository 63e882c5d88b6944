/* SPDX-License-Identifier: MIT */
/* The netlink messages between the kernel and its local service (RDMA_NL_LS). */
#ifndef PROVIDER_ACM_LS_MESSAGE_H
#define PROVIDER_ACM_LS_MESSAGE_H

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stddef.h>

#include <ibat/types.h>

#define LS_RESOLVE RDMA_NL_GET_TYPE(RDMA_NL_LS, RDMA_NL_LS_OP_RESOLVE)

struct ls_request {
	uint16_t type;
	uint32_t sequence;
	char device[LS_DEVICE_NAME_MAX + 1];
	uint8_t port;
	uint16_t pkey;
	struct ibat_gid sgid;
	struct ibat_query query; /* by GID, with the service ID and the classes that were given */
};

/* header.nlmsg_len says how much of it to send. */
struct ls_reply {
	struct nlmsghdr header;
	struct nlattr attribute;
	uint32_t flags, reserved;
	uint8_t record[sizeof(struct ibat_path_record)];
};

/*
 * -ENOMSG if it is no request, and so gets no reply. After any other failure, the request has what
 * it takes to decline. The message must be aligned as a netlink header is.
 */
int ls_read_request(const void *message, size_t length, struct ls_request *request);

/* The kernel then asks the SA itself. */
struct ls_reply ls_reply_declining(const struct ls_request *request);
struct ls_reply ls_reply_with_path(const struct ls_request *request,
				   const struct ibat_path_record *path);

#endif
