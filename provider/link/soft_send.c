// SPDX-License-Identifier: MIT
/*
 * The soft link's sending half. A datagram is built in its receiver's ring, unless it is multicast
 * or ahead of its path's rate. If the receiver has no buffer when it leaves, it is lost.
 */
#include "provider/link/soft_send.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <time.h>

#include "common/path_record.h"

#define NSEC_IN_MSEC 1000000ULL
#define NSEC_IN_SEC (1000 * NSEC_IN_MSEC)
#define TRIM_AFTER NSEC_IN_SEC
/* How long a lossless link's reserve goes on answering -EAGAIN for a peer with no buffer free. */
#define SOFT_WAIT_MSEC 20

static uint64_t nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NSEC_IN_SEC + (uint64_t)now.tv_nsec;
}

static struct soft_ah *ah_of(struct link_ah *ah)
{
	return (struct soft_ah *)ah;
}

static struct soft_peer *writable_peer(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	return peer && !peer->duplicate && !peer->gone ? peer : NULL;
}

/* hint is where to look first, and where it was found. */
static struct soft_peer *find_peer(struct soft_link *soft, uint32_t qpn, uint32_t *hint)
{
	struct soft_peer *peer = writable_peer(soft, *hint);

	if (peer && peer->qpn == qpn)
		return peer;
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		peer = writable_peer(soft, i);
		if (peer && peer->qpn == qpn) {
			*hint = i;
			return peer;
		}
	}
	counter_add(&soft->counters.soft_tx_no_peer, 1);
	return NULL;
}

static uint32_t buffers_of(const struct soft_peer *peer)
{
	uint32_t now = atomic_load_explicit(&peer->writer.ring->buffers, memory_order_relaxed);

	if (!peer->has_hello)
		return BUFFERS_BEFORE_HELLO;
	return MAX(peer->hello.buffers, MIN(now, SOFT_BUFFERS_MAX));
}

static uint32_t free_buffers(struct soft_peer *peer)
{
	uint32_t buffers = buffers_of(peer), backlog = soft_writer_backlog(&peer->writer);

	return buffers > backlog ? buffers - backlog : 0;
}

/*
 * A peer that runs out of buffers gets one wait, in which to climb back to its low mark. If it
 * fails to, nobody waits for it again until it has.
 */
static bool should_wait(struct soft_link *soft, struct soft_peer *peer, uint32_t room)
{
	if (room >= (peer->has_hello ? peer->hello.low_mark : 1))
		peer->wait_until = 0;
	if (!room && !peer->wait_until) {
		peer->wait_until = nanoseconds() + SOFT_WAIT_MSEC * NSEC_IN_MSEC;
		counter_add(&soft->counters.soft_tx_waits, 1);
	}
	return peer->wait_until && nanoseconds() < peer->wait_until;
}

static int offer_ring(struct soft_link *soft, struct soft_ah *ah, struct link_buffer *buffers,
		      unsigned int count)
{
	struct soft_peer *peer = find_peer(soft, ah->address.qpn, &ah->peer_hint);
	uint32_t room;

	if (!peer)
		return -ENOBUFS;
	room = free_buffers(peer);
	if (soft->config.lossless && should_wait(soft, peer, room)) {
		soft->awaited = peer;
		soft->retry_at = peer->wait_until;
		return -EAGAIN;
	}
	if (!room) {
		counter_add(&soft->counters.soft_tx_no_buffer, 1);
		return -ENOBUFS;
	}
	count = MIN(count, room);
	soft_writer_offer(&peer->writer, buffers, count);
	soft->offer.peer = peer;
	return (int)count;
}

static int offer_now(struct soft_link *soft, struct soft_ah *ah, struct link_buffer *buffers,
		     unsigned int count)
{
	if (ah->address.qpn != QPN_MULTICAST)
		return offer_ring(soft, ah, buffers, count);
	count = MIN(count, GROUP_BUFFERS);
	for (unsigned int i = 0; i < count; i++)
		buffers[i].data = soft->group_buffers[i];
	return (int)count;
}

/* A full queue drops, since -EAGAIN would make every other destination wait too. */
static int offer_paced(struct soft_link *soft, struct soft_ah *ah, uint32_t rate,
		       struct link_buffer *buffers, unsigned int count)
{
	uint64_t now = nanoseconds();
	struct soft_flow *flow;
	uint32_t allowed;

	if (!soft_pacer_flow(&soft->pacer, &ah->address, rate, now, &flow)) {
		soft->offer.flow = flow;
		allowed = flow ? soft_flow_allowance(flow, soft->binding.mtu, now) : count;
		if (!flow || allowed)
			return offer_now(soft, ah, buffers, MIN(count, allowed));
		if (soft->config.lossless) {
			soft->retry_at = flow->next_due - SOFT_BURST_NSEC / 2;
			return -EAGAIN;
		}
		allowed = soft_pacer_offer(&soft->pacer, flow, buffers, count);
		soft->offer.to_hold = allowed;
		if (allowed)
			return (int)allowed;
	}
	counter_add(&soft->counters.soft_tx_over_rate, 1);
	return -ENOBUFS;
}

/* 0 unless the path is slower than the port. */
static uint32_t static_rate(const struct soft_link *soft, const struct link_address *address)
{
	uint32_t rate = rate_mbps(address->rate);

	return soft->config.paced && rate < soft->binding.rate_mbps ? rate : 0;
}

int soft_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
		 unsigned int count)
{
	struct soft_link *soft = soft_of(link);
	uint32_t rate = static_rate(soft, &ah_of(ah)->address);
	int offered;

	soft->offer = (struct soft_offer){ 0 };
	soft->awaited = NULL;
	soft->retry_at = NSEC_NEVER;
	offered = rate || soft->pacer.held_count
			  ? offer_paced(soft, ah_of(ah), rate, buffers, count)
			  : offer_now(soft, ah_of(ah), buffers, count);
	for (int i = 0; i < offered; i++)
		buffers[i] = (struct link_buffer){ .data = buffers[i].data,
						   .length = soft->binding.mtu };
	return offered;
}

static void send_copy(struct soft_link *soft, struct soft_peer *peer,
		      const struct soft_envelope *envelope, const uint8_t *data, uint32_t length)
{
	struct link_buffer copy = { .length = length };

	if (!free_buffers(peer)) {
		counter_add(&soft->counters.soft_tx_no_buffer, 1);
		return;
	}
	soft_writer_offer(&peer->writer, &copy, 1);
	memcpy(copy.data, data, length);
	soft_writer_commit(&peer->writer, envelope, &copy, 1);
	peer->unflushed = true;
}

/* Every peer gets a copy, and judges whether it is attached. Nobody is waited for. */
static void send_to_all(struct soft_link *soft, const struct soft_envelope *envelope,
			const uint8_t *data, uint32_t length)
{
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = writable_peer(soft, i);

		if (peer)
			send_copy(soft, peer, envelope, data, length);
	}
}

static void send_held(void *context, uint32_t qpn, const struct soft_held *held)
{
	const struct soft_envelope *envelope = &held->envelope;
	struct soft_link *soft = context;
	struct soft_peer *peer;

	if (envelope->multicast) {
		send_to_all(soft, envelope, held->data, envelope->length);
		return;
	}
	peer = find_peer(soft, qpn, &(uint32_t){ 0 });
	if (peer)
		send_copy(soft, peer, envelope, held->data, envelope->length);
}

void soft_send(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
	       unsigned int count)
{
	const struct link_address *to = &ah_of(ah)->address;
	struct soft_link *soft = soft_of(link);
	const struct soft_offer offer = soft->offer;
	const struct soft_envelope envelope = {
		.sgid = soft->binding.gid,
		.dgid = to->gid,
		.qkey = soft->binding.qkey,
		.slid = soft->binding.lid,
		.dlid = to->lid,
		.pkey = soft->binding.pkey,
		.sl = to->sl,
		.global = to->global || to->qpn == QPN_MULTICAST,
		.multicast = to->qpn == QPN_MULTICAST,
	};
	unsigned int fitting = 0;

	/* As on an adapter, a length error takes the rest of the chain with it. */
	while (fitting < count && buffers[fitting].length <= soft->binding.mtu)
		fitting++;
	counter_add(&soft->counters.soft_tx_too_long, count - fitting);

	soft->offer = (struct soft_offer){ 0 };
	if (offer.to_hold) {
		for (unsigned int i = 0; i < fitting; i++)
			soft_pacer_hold(&soft->pacer, offer.flow, &envelope, buffers[i].length);
		counter_add(&soft->counters.soft_tx_paced, fitting);
		return;
	}
	for (unsigned int i = 0; offer.flow && i < fitting; i++)
		soft_flow_charge(offer.flow, &envelope, buffers[i].length);
	if (envelope.multicast) {
		for (unsigned int i = 0; i < fitting; i++)
			send_to_all(soft, &envelope, buffers[i].data, buffers[i].length);
	} else if (offer.peer) {
		soft_writer_commit(&offer.peer->writer, &envelope, buffers, fitting);
		offer.peer->unflushed = true;
	}
}

void soft_flush(struct link *link)
{
	struct soft_link *soft = soft_of(link);
	bool busy = soft->pacer.held_count, large = false;

	soft->offer = (struct soft_offer){ 0 };
	if (soft->pacer.flow_count)
		soft->release_at = soft_pacer_release(&soft->pacer, nanoseconds(), send_held, soft);
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = soft->fabric.peers[i];

		if (!peer || !peer->unflushed)
			continue;
		peer->unflushed = false;
		large |= soft_writer_is_large(&peer->writer);
		busy |= soft_writer_is_busy(&peer->writer);
		/* The control thread wakes a peer when its hello comes. */
		atomic_thread_fence(memory_order_seq_cst);
		if (peer->has_hello && soft_writer_must_wake(&peer->writer)) {
			eventfd_write(peer->wake_fd, 1);
			counter_add(&soft->counters.soft_tx_wakeups, 1);
		}
	}
	/* Light traffic does not put it off, or a ping would keep a burst's memory for ever. */
	if (busy || (large && soft->trim_at == NSEC_NEVER))
		soft->trim_at = nanoseconds() + TRIM_AFTER;
}

static void trim_if_idle(struct soft_link *soft)
{
	bool done = true;

	if (soft->trim_at == NSEC_NEVER || nanoseconds() < soft->trim_at || soft->pacer.held_count)
		return;
	soft_pacer_reset(&soft->pacer);
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = writable_peer(soft, i);

		done &= !peer || soft_writer_trim(&peer->writer);
	}
	soft->trim_at = done ? NSEC_NEVER : nanoseconds() + TRIM_AFTER;
}

/* An alarm that is set too early is left alone: it costs one wake-up, not a call at each sleep. */
static void set_alarm(struct soft_link *soft, uint64_t at)
{
	const struct itimerspec alarm = { .it_value = { (time_t)(at / NSEC_IN_SEC),
							(long)(at % NSEC_IN_SEC) } };

	if (at < soft->alarm_at && !timerfd_settime(soft->alarm, TFD_TIMER_ABSTIME, &alarm, NULL))
		soft->alarm_at = at;
}

bool soft_send_arm(struct soft_link *soft)
{
	struct soft_peer *awaited = soft->awaited;

	if (soft->pacer.held_count)
		soft_flush(&soft->link);
	trim_if_idle(soft);
	set_alarm(soft, MIN(soft->retry_at, MIN(soft->release_at, soft->trim_at)));
	soft->awaited = NULL;
	soft->retry_at = NSEC_NEVER;
	return !awaited || !awaited->has_hello ||
	       soft_writer_sleep(&awaited->writer, buffers_of(awaited) - awaited->hello.low_mark);
}

void soft_send_reset(struct soft_link *soft)
{
	soft->offer = (struct soft_offer){ 0 };
	soft->retry_at = soft->release_at = NSEC_NEVER;
	soft_pacer_reset(&soft->pacer);
}
