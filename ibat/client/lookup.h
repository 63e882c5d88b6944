/* SPDX-License-Identifier: MIT */
/* What every interface asks of the provider. Errors are as in channel.h. */
#ifndef IBAT_CLIENT_LOOKUP_H
#define IBAT_CLIENT_LOOKUP_H

#include "ibat/client/channel.h"

/* Every lookup, through whichever interface, passes here. */
int lookup_path(struct channel *channel, const struct ibat_query *query, struct ibat_path *path);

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
