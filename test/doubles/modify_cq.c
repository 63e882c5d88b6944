// SPDX-License-Identifier: MIT
/*
 * For LD_PRELOAD. The provider that drives simib has no ibv_modify_cq(), so this gives it the one
 * that mlx4 and mlx5 have: the kernel's command, and nothing more.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <string.h>
#include <unistd.h>

static int modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr)
{
	const struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr extension;
		struct ib_uverbs_ex_modify_cq body;
	} command = {
		.header = { .command = IB_USER_VERBS_CMD_FLAG_EXTENDED |
				       IB_USER_VERBS_EX_CMD_MODIFY_CQ,
			    .in_words = sizeof(command.body) / 8 },
		.body = { .cq_handle = cq->handle,
			  .attr_mask = attr->attr_mask,
			  .attr = { attr->moderate.cq_count, attr->moderate.cq_period } },
	};

	return write(cq->context->cmd_fd, &command, sizeof(command)) < 0 ? errno : 0;
}

__attribute__((visibility("default"))) struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	void *symbol = dlvsym(RTLD_NEXT, "ibv_open_device", "IBVERBS_1.1");
	__typeof__(ibv_open_device) *open_device;
	struct ibv_context *context;

	memcpy(&open_device, &symbol, sizeof(symbol));
	context = open_device(device);
	if (context)
		verbs_get_ctx(context)->modify_cq = modify_cq;
	return context;
}
