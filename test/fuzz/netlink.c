// SPDX-License-Identifier: MIT
/* A message on RDMA netlink. What is accepted must read the same once it is written out again. */
#include <errno.h>
#include <stdlib.h>

#include "common/address.h"
#include "test/fuzz/support/fuzz.h"
#include "test/support/ls_requests.h"
#include "test/support/unit.h"

void fuzz_one(const uint8_t *data, size_t size)
{
	uint8_t *message = exact_copy(data, size);
	struct ls_request request, again;
	int err = ls_read_request(message, size, &request);
	struct ls_reply reply;
	union ls_bytes bytes;

	free(message);
	if (err == -ENOMSG)
		return;
	reply = err ? ls_reply_declining(&request)
		    : ls_reply_with_path(&request, &(struct ibat_path_record){ 0 });
	INSIST(!memcmp(&reply.header.nlmsg_seq, data + offsetof(struct nlmsghdr, nlmsg_seq),
		       sizeof(reply.header.nlmsg_seq)));
	INSIST(ls_read_request(&reply, reply.header.nlmsg_len, &again) == -ENOMSG);
	if (err)
		return;
	INSIST(strnlen(request.device, sizeof(request.device)) < sizeof(request.device));
	INSIST(!gid_is_zero(&request.query.gid) && !gid_is_multicast(&request.query.gid));

	bytes = ls_request_bytes(&request);
	INSIST(!ls_read_request(&bytes, bytes.header.nlmsg_len, &again));
	INSIST(!memcmp(&again.query, &request.query, sizeof(again.query)));
	INSIST(gid_equal(&again.sgid, &request.sgid) && again.pkey == request.pkey);
}

void fuzz_start(void)
{
	static const uint32_t askers[] = { IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS,
					   IBAT_QUERY_SERVICE_ID | IBAT_QUERY_TRAFFIC_CLASS,
					   IBAT_QUERY_TRAFFIC_CLASS };
	struct ls_request request = {
		.type = LS_RESOLVE,
		.device = "mlx5_0",
		.port = 1,
		.pkey = 0xffff,
		.sgid = test_gid("fe80::1"),
		.query = { .gid = test_gid("fe80::2"), .service_id = 0x1061d2f, .qos_class = 32 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(askers); i++) {
		union ls_bytes bytes;

		request.query.flags = askers[i];
		bytes = ls_request_bytes(&request);
		fuzz_seed(&bytes, bytes.header.nlmsg_len);
	}
}
