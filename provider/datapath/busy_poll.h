/* SPDX-License-Identifier: MIT */
/*
 * When to poll instead of sleeping. A lone packet is often a question, and being awake for the
 * answer saves a wake-up. Streams gain nothing by it, and each busy poll in vain makes the next
 * rarer.
 */
#ifndef PROVIDER_DATAPATH_BUSY_POLL_H
#define PROVIDER_DATAPATH_BUSY_POLL_H

#include <stdbool.h>
#include <stdint.h>

#define BUSY_POLL_USEC 100

/* Starts out zeroed. */
struct busy_poll {
	uint64_t until;	      /* 0 if none is under way */
	unsigned int skip;    /* lone packets to send before the next */
	unsigned int penalty; /* what skip becomes after a failure */
};

/* Whether to stay awake after a turn that moved so many datagrams. now: in microseconds. */
bool busy_poll_continue(struct busy_poll *busy_poll, uint64_t now, uint64_t sent,
			uint64_t received);

#endif
