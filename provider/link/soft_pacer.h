/* SPDX-License-Identifier: MIT */
/*
 * An adapter's static rate control, for the soft link. Each destination has a clock of its own, and
 * datagrams that are ahead of it are held. Times are in nanoseconds, and only one thread calls.
 */
#ifndef PROVIDER_LINK_SOFT_PACER_H
#define PROVIDER_LINK_SOFT_PACER_H

#include "provider/link/soft_ring.h"

/* A datagram may leave this much early, so that one wake-up serves many. */
#define SOFT_BURST_NSEC 100000
#define SOFT_FLOWS_MAX 256
/* So many destinations can have a full queue at once. */
#define SOFT_FULL_FLOWS 4
#define NSEC_NEVER UINT64_MAX

struct soft_held {
	struct soft_held *prev, *next;
	uint64_t due;
	struct soft_envelope envelope;
	uint8_t data[LINK_MTU_MAX];
};

/* A destination that has been sent to just now, or has datagrams held. */
struct soft_flow {
	uint32_t qpn;
	uint16_t lid;
	uint32_t rate_mbps; /* 0 if it is no longer paced */
	uint64_t next_due;
	struct soft_held *held;
	uint32_t held_count;
};

struct soft_pacer {
	uint32_t depth; /* of each destination's queue */
	struct soft_held *pool, *spare;
	uint32_t pool_used, held_count;
	uint32_t flow_count;
	struct soft_flow flows[SOFT_FLOWS_MAX];
};

/* pacer starts out zeroed, and may be closed even after a failure. */
int soft_pacer_open(struct soft_pacer *pacer, uint32_t depth);
void soft_pacer_close(struct soft_pacer *pacer);
/* Drops what is held, and gives its memory back. */
void soft_pacer_reset(struct soft_pacer *pacer);

/*
 * Finds or makes the destination's flow, good until the next release. With a rate of 0 it is NULL
 * unless earlier datagrams must leave first. -ENOBUFS if there are too many.
 */
int soft_pacer_flow(struct soft_pacer *pacer, const struct link_address *to, uint32_t rate_mbps,
		    uint64_t now, struct soft_flow **flow);
/* How many datagrams of that length may leave at once. */
uint32_t soft_flow_allowance(const struct soft_flow *flow, uint32_t length, uint64_t now);
/* Accounts for a datagram, and returns when it is due. */
uint64_t soft_flow_charge(struct soft_flow *flow, const struct soft_envelope *envelope,
			  uint32_t length);

/* Returns how many buffers the flow's queue has room for. */
uint32_t soft_pacer_offer(struct soft_pacer *pacer, const struct soft_flow *flow,
			  struct link_buffer *buffers, uint32_t count);
/* Holds the datagram in the first buffer that is still on offer. */
void soft_pacer_hold(struct soft_pacer *pacer, struct soft_flow *flow,
		     const struct soft_envelope *envelope, uint32_t length);

/* Hands over each held datagram that may leave. Returns when the next is due, or NSEC_NEVER. */
uint64_t soft_pacer_release(struct soft_pacer *pacer, uint64_t now,
			    void (*send)(void *context, uint32_t qpn, const struct soft_held *held),
			    void *context);

#endif
