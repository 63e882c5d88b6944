/* SPDX-License-Identifier: MIT */
/* What every interface asks of the provider. Errors are as in channel.h. */
#ifndef IBAT_CLIENT_LOOKUP_H
#define IBAT_CLIENT_LOOKUP_H

#include "ibat/client/channel.h"

/* The provider keeps a query's timeout. A client steps in this much later, in case it is stopped.
 */
#define TIMEOUT_GRACE_MS 1000

/* The query goes by value, so that on the warm path it can stay in registers. */
int lookup_over_socket(struct channel *channel, struct ibat_query query, void *answer, size_t size);

static ALWAYS_INLINE int lookup_answer(struct channel *channel, const struct ibat_query *query,
				       void *answer, size_t size)
{
	if (answer_reader_find(&channel->answers, query, answer, size))
		return 0;
	return lookup_over_socket(channel, *query, answer, size);
}

/* Every lookup that waits, through whichever interface, passes through one of these two. */
static ALWAYS_INLINE int lookup_path(struct channel *channel, const struct ibat_query *query,
				     struct ibat_path *path)
{
	return lookup_answer(channel, query, path, sizeof(*path));
}

/* Only the 64 bytes of the record, which need not be aligned. */
static ALWAYS_INLINE int lookup_record(struct channel *channel, const struct ibat_query *query,
				       void *record)
{
	return lookup_answer(channel, query, record, sizeof(struct ibat_path_record));
}

/*
 * OP_ADAPTERS or OP_ADDRESSES. Returns the number of items and an array of them, item_size bytes
 * each, which the caller frees.
 */
int lookup_list(struct channel *channel, uint16_t operation, size_t item_size, void **items);

static inline int lookup_adapters(struct channel *channel, struct ibat_adapter **adapters)
{
	return lookup_list(channel, OP_ADAPTERS, sizeof(**adapters), (void **)adapters);
}

static inline int lookup_addresses(struct channel *channel, struct ibat_address **addresses)
{
	return lookup_list(channel, OP_ADDRESSES, sizeof(**addresses), (void **)addresses);
}

#endif
