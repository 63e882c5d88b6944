/* SPDX-License-Identifier: MIT */
/*
 * When to poll instead of sleeping. A lone packet is often a question, and being awake for the
 * answer saves a wake-up. Streams gain nothing by it, and each vigil in vain makes the next rarer.
 */
#ifndef PROVIDER_DATAPATH_VIGIL_H
#define PROVIDER_DATAPATH_VIGIL_H

#include <stdbool.h>
#include <stdint.h>

#define VIGIL_USEC 100

/* Starts out zeroed. */
struct vigil {
	uint64_t until;	      /* 0 if none is being kept */
	unsigned int abstain; /* lone packets to send before the next */
	unsigned int penalty; /* what abstain becomes after a failure */
};

/* Whether to stay awake after a turn that moved so many datagrams. now: in microseconds. */
bool vigil_keep(struct vigil *vigil, uint64_t now, uint64_t sent, uint64_t received);

#endif
