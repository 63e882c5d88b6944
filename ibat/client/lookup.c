// SPDX-License-Identifier: MIT
#include "ibat/client/lookup.h"

#include <stdlib.h>

static int ask_provider(struct channel *channel, const struct ibat_query *query,
			struct ibat_path *path)
{
	struct reply reply;
	int err;

	err = channel_call_within(channel, lookup_timeout_ms(query), OP_RESOLVE, query,
				  sizeof(*query), &reply);
	if (err)
		return err;
	copy_growable(path, sizeof(*path), reply.body, reply.length);
	free(reply.body);
	answer_reader_attach(&channel->answers, channel_directory(channel));
	return 0;
}

int lookup_path(struct channel *channel, const struct ibat_query *query, struct ibat_path *path)
{
	if (lookup_warm(channel, answer_key_for(query), path, sizeof(*path)))
		return 0;
	return ask_provider(channel, query, path);
}

static int unpack_list(const struct reply *reply, size_t item_size, void **items)
{
	struct list_header list;
	char *array;

	copy_growable(&list, sizeof(list), reply->body, reply->length);
	if (list.count && (!list.item_size ||
			   sizeof(list) + (uint64_t)list.count * list.item_size > reply->length))
		return failure_set(IBAT_CAUSE_SYSTEM, "the provider sent a malformed list");

	array = calloc((size_t)list.count + 1, item_size);
	if (!array)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	for (size_t i = 0; i < list.count; i++)
		copy_growable(array + i * item_size, item_size,
			      reply->body + sizeof(list) + i * list.item_size, list.item_size);
	*items = array;
	return (int)list.count;
}

int lookup_list(struct channel *channel, uint16_t operation, size_t item_size, void **items)
{
	struct reply reply;
	int result = channel_call(channel, operation, NULL, 0, &reply);

	if (result)
		return result;
	result = unpack_list(&reply, item_size, items);
	free(reply.body);
	return result;
}
