// SPDX-License-Identifier: MIT
#include "test/support/ls_requests.h"

#include <string.h>

#define APPEND(type, field) \
	ls_bytes_append(&bytes, RDMA_NLA_F_MANDATORY | (type), &(field), sizeof(field))

void ls_bytes_append(union ls_bytes *bytes, uint16_t type, const void *value, size_t size)
{
	struct nlattr attribute = { (uint16_t)(sizeof(attribute) + size), type };
	uint8_t *end = bytes->raw + bytes->header.nlmsg_len;

	memcpy(end, &attribute, sizeof(attribute));
	memcpy(end + sizeof(attribute), value, size);
	bytes->header.nlmsg_len += NLMSG_ALIGN(attribute.nla_len);
}

union ls_bytes ls_request_bytes(const struct ls_request *request)
{
	struct rdma_ls_resolve_header resolve = { .port_num = request->port };
	const struct ibat_query *query = &request->query;
	union ls_bytes bytes = { .raw = { 0 } };

	bytes.header = (struct nlmsghdr){ .nlmsg_len = NLMSG_SPACE(sizeof(resolve)),
					  .nlmsg_type = request->type,
					  .nlmsg_flags = NLM_F_REQUEST,
					  .nlmsg_seq = request->sequence };
	memcpy(resolve.device_name, request->device, sizeof(resolve.device_name));
	memcpy(bytes.raw + NLMSG_HDRLEN, &resolve, sizeof(resolve));
	if (query->flags & IBAT_QUERY_SERVICE_ID)
		APPEND(LS_NLA_TYPE_SERVICE_ID, query->service_id);
	APPEND(LS_NLA_TYPE_DGID, query->gid);
	APPEND(LS_NLA_TYPE_SGID, request->sgid);
	if (query->flags & IBAT_QUERY_TRAFFIC_CLASS)
		APPEND(LS_NLA_TYPE_TCLASS, query->traffic_class);
	APPEND(LS_NLA_TYPE_PKEY, request->pkey);
	if (query->flags & IBAT_QUERY_QOS_CLASS)
		APPEND(LS_NLA_TYPE_QOS_CLASS, query->qos_class);
	return bytes;
}
