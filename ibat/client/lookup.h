/* SPDX-License-Identifier: MIT */
/* What every interface asks of the provider. Errors are as in channel.h. */
#ifndef IBAT_CLIENT_LOOKUP_H
#define IBAT_CLIENT_LOOKUP_H

#include "ibat/client/channel.h"

/* The provider keeps a query's timeout. A client steps in this much later, in case it is stopped.
 */
#define TIMEOUT_GRACE_MS 1000

/* For channel_call_within(). */
static inline uint64_t lookup_timeout_ms(const struct ibat_query *query)
{
	return query->timeout_ms ? (uint64_t)query->timeout_ms + TIMEOUT_GRACE_MS : 0;
}

/* Answers from the shared table if it can, and otherwise asks and waits. */
int lookup_path(struct channel *channel, const struct ibat_query *query, struct ibat_path *path);

/*
 * Its first half, which the busiest callers try before they make a query. answer is as for
 * answer_table_find().
 */
static ALWAYS_INLINE bool lookup_warm(struct channel *channel, struct answer_key key, void *answer,
				      size_t size)
{
	return answer_reader_find(&channel->answers, key, answer, size);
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
