// SPDX-License-Identifier: MIT
#include "provider/link/soft_pacer.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "provider/base/hash.h"

/* The LRH, BTH and DETH, and the two CRCs. */
#define HEADER_BYTES (8 + 12 + 8 + 4 + 2)
#define GRH_BYTES 40

static size_t pool_bytes(const struct soft_pacer *pacer)
{
	return (size_t)SOFT_FULL_FLOWS * pacer->depth * sizeof(*pacer->pool);
}

int soft_pacer_open(struct soft_pacer *pacer, uint32_t depth)
{
	void *pool;

	pacer->depth = depth;
	pool = mmap(NULL, pool_bytes(pacer), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (pool == MAP_FAILED)
		return -errno;
	pacer->pool = pool;
	return 0;
}

void soft_pacer_close(struct soft_pacer *pacer)
{
	if (pacer->pool)
		munmap(pacer->pool, pool_bytes(pacer));
}

void soft_pacer_reset(struct soft_pacer *pacer)
{
	if (pacer->pool_used)
		madvise(pacer->pool, pool_bytes(pacer), MADV_DONTNEED);
	pacer->spare = NULL;
	pacer->pool_used = pacer->held_count = pacer->flow_count = 0;
}

int soft_pacer_flow(struct soft_pacer *pacer, const struct link_address *to, uint32_t rate_mbps,
		    uint64_t now, struct soft_flow **flow)
{
	struct soft_flow *found = pacer->flows, *end = found + pacer->flow_count;

	*flow = NULL;
	while (found < end && (found->qpn != to->qpn || found->lid != to->lid))
		found++;
	if (!rate_mbps && (found == end || !found->held))
		return 0;
	if (found == end) {
		if (pacer->flow_count == SOFT_FLOWS_MAX)
			return -ENOBUFS;
		*found = (struct soft_flow){ .qpn = to->qpn, .lid = to->lid };
		pacer->flow_count++;
	}
	found->rate_mbps = rate_mbps;
	found->next_due = MAX(found->next_due, now);
	*flow = found;
	return 0;
}

static uint64_t time_on_wire(const struct soft_flow *flow, uint32_t length)
{
	return flow->rate_mbps ? howmany((length + HEADER_BYTES) * 8000ULL, flow->rate_mbps) : 0;
}

uint32_t soft_flow_allowance(const struct soft_flow *flow, uint32_t length, uint64_t now)
{
	if (flow->held || flow->next_due > now + SOFT_BURST_NSEC)
		return 0;
	return 1 + (uint32_t)((now + SOFT_BURST_NSEC - flow->next_due) /
			      MAX(time_on_wire(flow, length), 1));
}

uint64_t soft_flow_charge(struct soft_flow *flow, const struct soft_envelope *envelope,
			  uint32_t length)
{
	uint64_t due = flow->next_due;

	flow->next_due += time_on_wire(flow, length + (envelope->global ? GRH_BYTES : 0));
	return due;
}

uint32_t soft_pacer_offer(struct soft_pacer *pacer, const struct soft_flow *flow,
			  struct link_buffer *buffers, uint32_t count)
{
	struct soft_held *held = pacer->spare;

	count = MIN(count, pacer->depth - flow->held_count);
	count = MIN(count, SOFT_FULL_FLOWS * pacer->depth - pacer->held_count);
	for (uint32_t i = 0; i < count; i++, held = held->next) {
		if (!held) {
			held = &pacer->pool[pacer->pool_used++];
			DL_APPEND(pacer->spare, held);
		}
		buffers[i].data = held->data;
	}
	return count;
}

void soft_pacer_hold(struct soft_pacer *pacer, struct soft_flow *flow,
		     const struct soft_envelope *envelope, uint32_t length)
{
	struct soft_held *held = pacer->spare;

	DL_DELETE(pacer->spare, held);
	DL_APPEND(flow->held, held);
	held->due = soft_flow_charge(flow, envelope, length);
	held->envelope = *envelope;
	held->envelope.length = length;
	flow->held_count++;
	pacer->held_count++;
}

uint64_t soft_pacer_release(struct soft_pacer *pacer, uint64_t now,
			    void (*send)(void *context, uint32_t qpn, const struct soft_held *held),
			    void *context)
{
	uint64_t next = NSEC_NEVER;

	for (uint32_t i = pacer->flow_count; i--;) {
		struct soft_flow *flow = &pacer->flows[i];
		struct soft_held *held;

		while ((held = flow->held) && held->due <= now + SOFT_BURST_NSEC) {
			send(context, flow->qpn, held);
			DL_DELETE(flow->held, held);
			DL_PREPEND(pacer->spare, held);
			flow->held_count--;
			pacer->held_count--;
		}
		if (held)
			next = MIN(next, held->due);
		else if (flow->next_due <= now)
			*flow = pacer->flows[--pacer->flow_count];
	}
	return next;
}
