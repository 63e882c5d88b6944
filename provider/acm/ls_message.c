// SPDX-License-Identifier: MIT
#include "provider/acm/ls_message.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <infiniband/sa.h>
#include <netlink/attr.h>

#include "common/address.h"

#define QOS_CLASS_MAX 0xfff
#define ATTRIBUTES_AT (NLMSG_HDRLEN + NLMSG_ALIGN(sizeof(struct rdma_ls_resolve_header)))

static_assert(sizeof(struct ls_reply) == 92, "no padding");

static int read_value(const struct nlattr *attribute, void *value, size_t size)
{
	if ((size_t)nla_len(attribute) != size)
		return -EBADMSG;
	memcpy(value, nla_data(attribute), size);
	return 0;
}

static int read_attribute(const struct nlattr *attribute, struct ls_request *request)
{
	struct ibat_query *query = &request->query;

	switch (attribute->nla_type & RDMA_NLA_TYPE_MASK) {
	case LS_NLA_TYPE_DGID:
		return read_value(attribute, &query->gid, sizeof(query->gid));
	case LS_NLA_TYPE_SGID:
		return read_value(attribute, &request->sgid, sizeof(request->sgid));
	case LS_NLA_TYPE_PKEY:
		return read_value(attribute, &request->pkey, sizeof(request->pkey));
	case LS_NLA_TYPE_SERVICE_ID:
		query->flags |= IBAT_QUERY_SERVICE_ID;
		return read_value(attribute, &query->service_id, sizeof(query->service_id));
	case LS_NLA_TYPE_QOS_CLASS:
		query->flags |= IBAT_QUERY_QOS_CLASS;
		return read_value(attribute, &query->qos_class, sizeof(query->qos_class));
	case LS_NLA_TYPE_TCLASS:
		query->flags |= IBAT_QUERY_TRAFFIC_CLASS;
		return read_value(attribute, &query->traffic_class, sizeof(query->traffic_class));
	default:
		return attribute->nla_type & RDMA_NLA_F_MANDATORY ? -EOPNOTSUPP : 0;
	}
}

static int read_resolve(const struct nlmsghdr *header, struct ls_request *request)
{
	const struct rdma_ls_resolve_header *resolve = NLMSG_DATA(header);
	const struct nlattr *attribute = (const void *)((const uint8_t *)header + ATTRIBUTES_AT);
	int left = (int)(header->nlmsg_len - ATTRIBUTES_AT);
	const struct ibat_query *query = &request->query;

	memcpy(request->device, resolve->device_name, sizeof(resolve->device_name));
	request->port = resolve->port_num;
	for (; nla_ok(attribute, left); attribute = nla_next(attribute, &left)) {
		int err = read_attribute(attribute, request);

		if (err)
			return err;
	}
	if (left > 0 || query->qos_class > QOS_CLASS_MAX)
		return -EBADMSG;
	if (resolve->path_use >= LS_RESOLVE_PATH_USE_MAX || !request->pkey ||
	    gid_is_zero(&request->sgid) || gid_is_zero(&query->gid) ||
	    gid_is_multicast(&query->gid))
		return -EOPNOTSUPP;
	return 0;
}

int ls_read_request(const void *message, size_t length, struct ls_request *request)
{
	const struct nlmsghdr *header = message;

	if (length < sizeof(*header) || !(header->nlmsg_flags & NLM_F_REQUEST) ||
	    RDMA_NL_GET_CLIENT(header->nlmsg_type) != RDMA_NL_LS)
		return -ENOMSG;
	*request = (struct ls_request){ .type = header->nlmsg_type,
					.sequence = header->nlmsg_seq,
					.query.by = IBAT_BY_GID };
	if (header->nlmsg_type != LS_RESOLVE)
		return -EOPNOTSUPP;
	if (header->nlmsg_len > length || header->nlmsg_len < ATTRIBUTES_AT)
		return -EBADMSG;
	return read_resolve(header, request);
}

struct ls_reply ls_reply_declining(const struct ls_request *request)
{
	return (struct ls_reply){ .header = { .nlmsg_len = NLMSG_HDRLEN,
					      .nlmsg_type = request->type,
					      .nlmsg_flags = RDMA_NL_LS_F_ERR,
					      .nlmsg_seq = request->sequence } };
}

struct ls_reply ls_reply_with_path(const struct ls_request *request,
				   const struct ibat_path_record *path)
{
	/* Whatever use was asked for: given a record that is not for GMPs, rdma_cm has no path. */
	struct ls_reply reply = {
		.header = { .nlmsg_len = sizeof(reply),
			    .nlmsg_type = request->type,
			    .nlmsg_seq = request->sequence },
		.attribute = { sizeof(reply) - NLMSG_HDRLEN, LS_NLA_TYPE_PATH_RECORD },
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
	};
	struct ibat_path_record record = *path;

	/* As the SA would have: ours may be for no service, and has the port's membership bit. */
	record.service_id = htobe64(request->query.service_id);
	record.pkey = htobe16(request->pkey);
	memcpy(reply.record, &record, sizeof(record));
	return reply;
}
