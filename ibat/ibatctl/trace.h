/* SPDX-License-Identifier: MIT */
/* A lookup that also tells how old each part of its answer is. */
#ifndef IBAT_IBATCTL_TRACE_H
#define IBAT_IBATCTL_TRACE_H

#include "common/protocol.h"
#include "ibat/ibatctl/command.h"

/* An ibatd that is too old to know the ages gives AGE_UNKNOWN for each. */
int trace_lookup(struct channel *channel, const struct ibat_query *query,
		 struct trace_reply *trace);

/* Whether the running ibatd is release 1.0.0, which knows neither ages nor IBAT_QUERY_CONFIRM. */
bool trace_is_unknown(struct channel *channel);

uint64_t trace_now_ms(void);

/* Whether something of that age was known before began_ms, a result of trace_now_ms(). */
bool trace_was_cached(uint64_t age_ms, uint64_t began_ms);

#endif
