/* SPDX-License-Identifier: MIT */
/* A process that speaks the provider's protocol, for the faults that ibatd cannot be made to show.
 */
#ifndef TEST_SUPPORT_FAKE_PROVIDER_H
#define TEST_SUPPORT_FAKE_PROVIDER_H

#include <stddef.h>
#include <sys/types.h>

#include "common/protocol.h"

struct fake_request {
	int fd;
	struct message_header header;
	struct ibat_query query;
};

/*
 * Starts it in a directory of its own, which IBAT_RUNTIME_DIR then names. serve runs in the new
 * process and sees OP_ADAPTERS, OP_ADDRESSES, OP_RESOLVE and OP_FORGET. It may answer later.
 */
pid_t fake_provider_start(void (*serve)(const struct fake_request *request));
void fake_provider_kill(pid_t pid);

void fake_reply(const struct fake_request *request, enum ibat_cause cause, const void *body,
		size_t length);
void fake_reply_list(const struct fake_request *request, const void *items, uint32_t count,
		     uint32_t item_size);

#endif
