/* SPDX-License-Identifier: MIT */
/* The client's side of common/protocol_registry.h. Errors are as for channel_call(). */
#ifndef IBAT_CLIENT_REGISTRY_H
#define IBAT_CLIENT_REGISTRY_H

#include "common/protocol_registry.h"
#include "ibat/client/channel.h"

/* What an operation does not use may be left zero. */
struct registry_arguments {
	const char *scope;
	const char *name;
	const void *data;
	size_t data_length;
	uint32_t type;
	uint32_t index;
	const char *encoding;
};

/* A subkey or a value. The caller frees reply.body, which the rest points into. */
struct registry_found {
	struct registry_item item;
	const char *name;
	const char *data;
	struct reply reply;
};

int registry_call(struct channel *channel, enum registry_operation operation,
		  const struct registry_arguments *arguments, struct reply *reply);

/* For the operations that reply with an item. */
int registry_fetch(struct channel *channel, enum registry_operation operation,
		   const struct registry_arguments *arguments, struct registry_found *found);

int registry_query_key(struct channel *channel, const char *path, struct registry_key_info *info);

#endif
