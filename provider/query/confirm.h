/* SPDX-License-Identifier: MIT */
/*
 * IBAT_QUERY_CONFIRM on one of Linux's own interfaces, whose lookups would accept any entry that
 * the kernel has. The kernel is made to ask the next hop before the lookup starts.
 */
#ifndef PROVIDER_QUERY_CONFIRM_H
#define PROVIDER_QUERY_CONFIRM_H

#include "provider/adapter/adapter.h"
#include "provider/host/neighbours.h"

/* Starts zeroed. It points to nothing, so the adapter may go between two steps. */
struct confirmation {
	enum {
		CONFIRM_START,
		CONFIRM_BY_UNICAST,
		CONFIRM_BY_BROADCAST,
		CONFIRM_DONE,
	} stage;
	msec_t waited;
};

/* Whether the lookup's answer rests on an entry of the kernel's. If so, reads it afresh. */
bool kernel_next_hop(const struct adapter *adapter, const struct lookup *lookup,
		     struct neighbour *neighbour);

/* Returns 0 if the lookup may start, -EHOSTDOWN, or the milliseconds until the next step. */
int confirmation_step(struct confirmation *confirmation, const struct adapter *adapter,
		      const struct lookup *lookup);

#endif
