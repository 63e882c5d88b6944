// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "ibat/client/lookup.h"

/* The kernel's ages come in hundredths of a second, from a clock that may tick as seldom. */
#define AGE_PRECISION_MS 20

int trace_lookup(struct channel *channel, const struct ibat_query *query, struct trace_reply *trace)
{
	struct reply reply;
	int err = channel_call_within(channel, lookup_timeout_ms(query), OP_TRACE, query,
				      sizeof(*query), &reply);

	if (err == -EOPNOTSUPP) {
		*trace = (struct trace_reply){ .address_age_ms = AGE_UNKNOWN,
					       .lid_age_ms = AGE_UNKNOWN,
					       .path_age_ms = AGE_UNKNOWN };
		return lookup_path(channel, query, &trace->path);
	}
	if (err)
		return err;
	copy_growable(trace, sizeof(*trace), reply.body, reply.length);
	free(reply.body);
	return 0;
}

bool trace_is_unknown(struct channel *channel)
{
	/* A later release refuses these flags as a contradiction, so neither looks anything up. */
	const struct ibat_query query = { .flags = IBAT_QUERY_CONFIRM | IBAT_QUERY_NO_WAIT };
	struct reply reply;
	int err = channel_call(channel, OP_TRACE, &query, sizeof(query), &reply);

	if (!err)
		free(reply.body);
	return err == -EOPNOTSUPP;
}

uint64_t trace_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

bool trace_was_cached(uint64_t age_ms, uint64_t began_ms)
{
	return age_ms != AGE_UNKNOWN && age_ms > trace_now_ms() - began_ms + AGE_PRECISION_MS;
}
