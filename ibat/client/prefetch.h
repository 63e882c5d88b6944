/* SPDX-License-Identifier: MIT */
/* What is behind ibat_prefetch(). Errors are as in channel.h. */
#ifndef IBAT_CLIENT_PREFETCH_H
#define IBAT_CLIENT_PREFETCH_H

#include "ibat/client/channel.h"

/* Both are optional, and are called for each adapter. */
struct prefetch_observer {
	void (*starting)(void *context, const struct ibat_adapter *adapter);
	/* With a NULL reply, failure_sentence() says why there is none. */
	void (*ended)(void *context, const struct ibat_adapter *adapter,
		      const struct prefetch_reply *reply);
	void *context;
};

/* For the adapter that the query names, or else for each one. Returns the number of paths. */
int prefetch_paths(struct channel *channel, const struct ibat_query *query, uint32_t peers,
		   const struct prefetch_observer *observer);

#endif
