// SPDX-License-Identifier: MIT
#include "ibat/client/registry.h"

#include <stdlib.h>
#include <string.h>

static size_t length_of(const char *text)
{
	return text ? strlen(text) : 0;
}

static char *append(char *at, const void *bytes, size_t length)
{
	return length ? (char *)memcpy(at, bytes, length) + length : at;
}

/* The provider hangs up on a long request from a user who may not send one, so ask first. */
static int send_body(struct channel *channel, enum registry_operation operation, const char *body,
		     size_t length, struct reply *reply)
{
	const struct registry_request empty = { 0 };
	int err = 0;

	if (length > REQUEST_BODY_MAX)
		err = channel_call(channel, OP_MAY_CHANGE, &empty, sizeof(empty), NULL);
	return err ? err : channel_call(channel, (uint16_t)operation, body, length, reply);
}

int registry_call(struct channel *channel, enum registry_operation operation,
		  const struct registry_arguments *arguments, struct reply *reply)
{
	size_t scope_length = length_of(arguments->scope), name_length = length_of(arguments->name);
	struct registry_request header = {
		.scope_length = (uint32_t)scope_length,
		.name_length = (uint32_t)name_length,
		.data_length = (uint32_t)arguments->data_length,
		.type = arguments->type,
		.index = arguments->index,
	};
	char *body, *at;
	int err;

	if (arguments->data_length > REGISTRY_FILE_MAX)
		return failure_set(IBAT_CAUSE_LIMIT, "%s: larger than the limit of %u MiB",
				   arguments->name, REGISTRY_FILE_MAX >> 20);
	if (length_of(arguments->encoding) >= sizeof(header.encoding))
		return failure_set(IBAT_CAUSE_INVALID, "there is no encoding \"%s\"",
				   arguments->encoding);
	append(header.encoding, arguments->encoding, length_of(arguments->encoding));

	body = malloc(sizeof(header) + scope_length + name_length + arguments->data_length);
	if (!body)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	at = append(body, &header, sizeof(header));
	at = append(at, arguments->scope, scope_length);
	at = append(at, arguments->name, name_length);
	at = append(at, arguments->data, arguments->data_length);
	err = send_body(channel, operation, body, (size_t)(at - body), reply);
	free(body);
	return err;
}

int registry_fetch(struct channel *channel, enum registry_operation operation,
		   const struct registry_arguments *arguments, struct registry_found *found)
{
	struct registry_item *item = &found->item;
	int err;

	*found = (struct registry_found){ 0 };
	err = registry_call(channel, operation, arguments, &found->reply);
	if (err)
		return err;
	copy_growable(item, sizeof(*item), found->reply.body, found->reply.length);
	if ((uint64_t)item->name_length + item->data_length + sizeof(*item) > found->reply.length)
		return failure_set(IBAT_CAUSE_SYSTEM, "the provider's reply is malformed");
	found->name = found->reply.body + sizeof(*item);
	found->data = found->name + item->name_length;
	return 0;
}

int registry_query_key(struct channel *channel, const char *path, struct registry_key_info *info)
{
	struct reply reply = { 0 };
	int err = registry_call(channel, OP_KEY_QUERY,
				&(struct registry_arguments){ .scope = path }, &reply);

	if (!err)
		copy_growable(info, sizeof(*info), reply.body, reply.length);
	free(reply.body);
	return err;
}
