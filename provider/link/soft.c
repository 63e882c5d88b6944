// SPDX-License-Identifier: MIT
/*
 * A QPN is unique in its fabric, so it alone picks the ring. The receiver then judges the LID, the
 * keys and the group by what it is bound to now, which is why LIDs may change at any time.
 */
#include "provider/link/soft.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "provider/base/counters.h"
#include "provider/base/event_clock.h"
#include "provider/base/hash.h"
#include "provider/link/soft_fabric.h"

/* What we assume of a peer until its hello comes: the least that RqDepth allows. */
#define BUFFERS_BEFORE_HELLO 128
#define GROUP_BUFFERS 8

#define SOFT_COUNTERS(X)                                                                      \
	X(soft_tx_waits, "times a peer had no receive buffer, and we waited for one")         \
	X(soft_tx_no_buffer, "times a send was refused because a peer had no receive buffer") \
	X(soft_tx_no_peer, "times a send was refused because no queue pair has that number")  \
	X(soft_tx_too_long, "datagrams dropped for exceeding our MTU")                        \
	X(soft_tx_wakeups, "times we woke a peer")                                            \
	X(soft_rx_wrong_lid, "datagrams dropped for naming a LID or GID that is not ours")    \
	X(soft_rx_wrong_pkey, "datagrams dropped for their P_Key")                            \
	X(soft_rx_wrong_qkey, "datagrams dropped for their Q_Key")                            \
	X(soft_rx_too_long, "datagrams dropped for exceeding the receive buffer")             \
	X(soft_rx_other_group, "multicast datagrams for groups that we are not attached to")  \
	X(soft_rx_corrupt, "times a peer's ring held nonsense")

struct soft_counters {
	SOFT_COUNTERS(ATOMIC_COUNTER_FIELD)
};

struct soft_ah {
	struct link_address address;
	uint32_t peer_hint; /* where in the fabric's peers it was last found */
};

struct group_key {
	struct ibat_gid mgid;
	uint16_t mlid;
};

struct attachment {
	struct group_key key;
	UT_hash_handle hh;
};

struct soft_link {
	struct link link;
	struct soft_fabric fabric;
	struct link_binding binding;
	struct soft_counters counters;

	pthread_mutex_t attachments_lock;
	struct attachment *attachments;

	struct soft_peer *offered; /* whose buffers the last reserve gave out */
	struct soft_peer *awaited; /* or for whose it answered -EAGAIN */
	uint32_t first_reader;
	uint8_t group_buffers[GROUP_BUFFERS][LINK_MTU_MAX];
};

static struct soft_link *soft_of(struct link *link)
{
	return container_of(link, struct soft_link, link);
}

static struct soft_ah *ah_of(struct link_ah *ah)
{
	return (struct soft_ah *)ah;
}

static struct soft_peer *readable_peer(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	return peer && peer->has_hello ? peer : NULL;
}

static struct soft_peer *writable_peer(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	return peer && !peer->duplicate && !peer->gone ? peer : NULL;
}

/* What a peer sent before it went is still delivered. */
static void forget_if_gone(struct soft_link *soft, uint32_t index)
{
	struct soft_peer *peer = soft->fabric.peers[index];

	if (!peer || !peer->gone || peer == soft->offered)
		return;
	if (peer->has_hello && !soft_reader_is_empty(&peer->reader))
		return;
	if (peer == soft->awaited)
		soft->awaited = NULL;
	soft_fabric_forget(&soft->fabric, index);
}

/* A queue pair that is not bound receives nothing. */
static void discard_backlog(struct soft_link *soft)
{
	soft->offered = NULL;
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer)
			soft_reader_discard(&peer->reader);
		forget_if_gone(soft, i);
	}
}

static int soft_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	struct soft_link *soft = soft_of(link);

	if (binding->mtu > LINK_MTU_MAX)
		return fail(why, -EINVAL, "the soft link's MTU is at most %d, not %u", LINK_MTU_MAX,
			    binding->mtu);
	soft->binding = *binding;
	discard_backlog(soft);
	return 0;
}

static void soft_unbind(struct link *link)
{
	discard_backlog(soft_of(link));
}

static int soft_create_ah(struct link *link, const struct link_address *address,
			  struct link_ah **ah)
{
	struct soft_ah *new = malloc(sizeof(*new));

	if (!new)
		return -ENOMEM;
	*new = (struct soft_ah){ .address = *address };
	*ah = (struct link_ah *)new;
	return 0;
}

static void soft_destroy_ah(struct link *link, struct link_ah *ah)
{
	free(ah);
}

static struct attachment *find_attachment(struct soft_link *soft, const struct ibat_gid *mgid,
					  uint16_t mlid)
{
	struct group_key key = { *mgid, mlid };
	struct attachment *attachment;

	HASH_FIND(hh, soft->attachments, &key, sizeof(key), attachment);
	return attachment;
}

/* As with verbs, attaching twice is the same as attaching once. */
static int soft_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment;

	if (find_attachment(soft, mgid, mlid))
		return 0;
	attachment = calloc(1, sizeof(*attachment));
	if (!attachment)
		return -ENOMEM;
	attachment->key = (struct group_key){ *mgid, mlid };

	pthread_mutex_lock(&soft->attachments_lock);
	HASH_ADD(hh, soft->attachments, key, sizeof(attachment->key), attachment);
	pthread_mutex_unlock(&soft->attachments_lock);
	if (HASH_ADDED(attachment->hh))
		return 0;
	free(attachment);
	return -ENOMEM;
}

static void soft_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment = find_attachment(soft, mgid, mlid);

	if (!attachment)
		return;
	pthread_mutex_lock(&soft->attachments_lock);
	HASH_DEL(soft->attachments, attachment);
	pthread_mutex_unlock(&soft->attachments_lock);
	free(attachment);
}

static bool is_attached(struct soft_link *soft, const struct ibat_gid *mgid, uint16_t mlid)
{
	bool attached;

	pthread_mutex_lock(&soft->attachments_lock);
	attached = find_attachment(soft, mgid, mlid);
	pthread_mutex_unlock(&soft->attachments_lock);
	return attached;
}

static void soft_counters(struct link *link, struct counter_sink *sink)
{
	const struct soft_counters *counters = &soft_of(link)->counters;

	SOFT_COUNTERS(COUNTER_PUT)
}

static void soft_close(struct link *link)
{
	struct soft_link *soft = soft_of(link);
	struct attachment *attachment = soft->attachments, *next;

	HASH_CLEAR(hh, soft->attachments);
	for (; attachment; attachment = next) {
		next = attachment->hh.next;
		free(attachment);
	}
	soft_fabric_close(&soft->fabric);
	free(soft);
}

static struct soft_peer *find_peer(struct soft_link *soft, struct soft_ah *ah)
{
	struct soft_peer *peer = writable_peer(soft, ah->peer_hint);

	if (peer && peer->qpn == ah->address.qpn)
		return peer;
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		peer = writable_peer(soft, i);
		if (peer && peer->qpn == ah->address.qpn) {
			ah->peer_hint = i;
			return peer;
		}
	}
	return NULL;
}

static uint32_t free_buffers(struct soft_peer *peer)
{
	uint32_t buffers = peer->has_hello ? peer->hello.buffers : BUFFERS_BEFORE_HELLO;
	uint32_t backlog = soft_writer_backlog(&peer->writer);

	return buffers > backlog ? buffers - backlog : 0;
}

static uint32_t low_mark(const struct soft_peer *peer)
{
	return peer->has_hello ? peer->hello.low_mark : 1;
}

/*
 * A peer that runs out of buffers gets one wait, in which to climb back to its low mark. If it
 * fails to, nobody waits for it again until it has.
 */
static bool should_wait(struct soft_link *soft, struct soft_peer *peer, uint32_t room)
{
	if (room >= low_mark(peer))
		peer->full_since = 0;
	if (!room && !peer->full_since) {
		peer->full_since = monotonic_now();
		counter_add(&soft->counters.soft_tx_waits, 1);
	}
	return peer->full_since && monotonic_now() - peer->full_since < SOFT_WAIT_MSEC;
}

static int reserve_unicast(struct soft_link *soft, struct soft_ah *ah, struct link_buffer *buffers,
			   unsigned int count)
{
	struct soft_peer *peer = find_peer(soft, ah);
	uint32_t room;

	if (!peer) {
		counter_add(&soft->counters.soft_tx_no_peer, 1);
		return -ENOBUFS;
	}
	room = free_buffers(peer);
	if (should_wait(soft, peer, room)) {
		soft->awaited = peer;
		return -EAGAIN;
	}
	if (!room) {
		counter_add(&soft->counters.soft_tx_no_buffer, 1);
		return -ENOBUFS;
	}
	count = MIN(count, room);
	soft_writer_offer(&peer->writer, buffers, count);
	soft->offered = peer;
	return (int)count;
}

static int soft_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
			unsigned int count)
{
	struct soft_link *soft = soft_of(link);
	int offered = (int)MIN(count, GROUP_BUFFERS);

	soft->offered = NULL;
	soft->awaited = NULL;
	if (ah_of(ah)->address.qpn != QPN_MULTICAST)
		offered = reserve_unicast(soft, ah_of(ah), buffers, count);
	else
		for (int i = 0; i < offered; i++)
			buffers[i].data = soft->group_buffers[i];

	for (int i = 0; i < offered; i++)
		buffers[i].length = soft->binding.mtu;
	return offered;
}

/* Every peer gets a copy, and judges whether it is attached. Nobody is waited for. */
static void send_to_all(struct soft_link *soft, const struct soft_envelope *envelope,
			const struct link_buffer *buffer)
{
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = writable_peer(soft, i);
		struct link_buffer copy = { .length = buffer->length };

		if (!peer)
			continue;
		if (!free_buffers(peer)) {
			counter_add(&soft->counters.soft_tx_no_buffer, 1);
			continue;
		}
		soft_writer_offer(&peer->writer, &copy, 1);
		memcpy(copy.data, buffer->data, copy.length);
		soft_writer_commit(&peer->writer, envelope, &copy, 1);
		peer->unflushed = true;
	}
}

static void soft_send(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
		      unsigned int count)
{
	const struct link_address *to = &ah_of(ah)->address;
	struct soft_link *soft = soft_of(link);
	struct soft_peer *peer = soft->offered;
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

	if (envelope.multicast) {
		for (unsigned int i = 0; i < fitting; i++)
			send_to_all(soft, &envelope, &buffers[i]);
	} else if (peer) {
		soft_writer_commit(&peer->writer, &envelope, buffers, fitting);
		peer->unflushed = true;
	}
	soft->offered = NULL;
}

static void soft_flush(struct link *link)
{
	struct soft_link *soft = soft_of(link);

	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = soft->fabric.peers[i];

		if (!peer || !peer->unflushed)
			continue;
		peer->unflushed = false;
		/* The control thread wakes a peer when its hello comes. */
		atomic_thread_fence(memory_order_seq_cst);
		if (peer->has_hello && soft_writer_must_wake(&peer->writer)) {
			eventfd_write(peer->wake_fd, 1);
			counter_add(&soft->counters.soft_tx_wakeups, 1);
		}
	}
}

/* The counter of the rule that the datagram breaks, or NULL. */
static _Atomic uint64_t *broken_rule(struct soft_link *soft, const struct soft_envelope *envelope)
{
	const struct link_binding *self = &soft->binding;

	if (envelope->multicast) {
		if (!is_attached(soft, &envelope->dgid, envelope->dlid))
			return &soft->counters.soft_rx_other_group;
	} else if (envelope->dlid != self->lid ||
		   (envelope->global && !gid_equal(&envelope->dgid, &self->gid))) {
		return &soft->counters.soft_rx_wrong_lid;
	}
	/* Two limited members may not talk to each other. */
	if (!pkey_same_partition(envelope->pkey, self->pkey) ||
	    !((envelope->pkey | self->pkey) & PKEY_FULL_MEMBER))
		return &soft->counters.soft_rx_wrong_pkey;
	if (envelope->qkey != self->qkey)
		return &soft->counters.soft_rx_wrong_qkey;
	return envelope->length > self->mtu ? &soft->counters.soft_rx_too_long : NULL;
}

static struct link_origin origin_of(const struct soft_peer *peer,
				    const struct soft_envelope *envelope)
{
	struct link_origin origin = { .qpn = peer->qpn, .lid = envelope->slid, .sl = envelope->sl };

	if (envelope->global) {
		origin.global = true;
		origin.sgid = envelope->sgid;
		origin.dgid = envelope->dgid;
	}
	return origin;
}

/* Looks at no more than count, so that a peer that sends only rubbish cannot keep us here. */
static unsigned int receive_from(struct soft_link *soft, struct soft_peer *peer,
				 struct link_datagram *datagrams, unsigned int count)
{
	unsigned int received = 0;

	while (count--) {
		struct soft_envelope envelope;
		_Atomic uint64_t *dropped;
		const uint8_t *data;
		int err = soft_reader_next(&peer->reader, &envelope, &data);

		if (err == -EAGAIN)
			break;
		dropped = err ? &soft->counters.soft_rx_corrupt : broken_rule(soft, &envelope);
		if (dropped)
			counter_add(dropped, 1);
		else
			datagrams[received++] = (struct link_datagram){
				.data = data,
				.length = envelope.length,
				.origin = origin_of(peer, &envelope),
			};
	}
	return received;
}

static unsigned int soft_receive(struct link *link, struct link_datagram *datagrams,
				 unsigned int count)
{
	struct soft_link *soft = soft_of(link);
	uint32_t limit = soft->fabric.peer_limit;
	unsigned int received = 0;

	soft->first_reader++;
	for (uint32_t i = 0; i < limit && received < count; i++) {
		struct soft_peer *peer = readable_peer(soft, (soft->first_reader + i) % limit);

		if (peer)
			received +=
				receive_from(soft, peer, datagrams + received, count - received);
	}
	return received;
}

static void soft_release(struct link *link)
{
	struct soft_link *soft = soft_of(link);

	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer && soft_reader_release(&peer->reader))
			eventfd_write(peer->wake_fd, 1);
		forget_if_gone(soft, i);
	}
}

static void soft_disarm(struct link *link, bool readable)
{
	struct soft_link *soft = soft_of(link);
	eventfd_t wakeups;

	if (readable)
		eventfd_read(link->fd, &wakeups);
	for (uint32_t i = 0; i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		if (peer)
			soft_reader_wake(&peer->reader);
	}
}

static bool soft_arm(struct link *link)
{
	struct soft_link *soft = soft_of(link);
	struct soft_peer *awaited;
	bool idle = true;

	/* Datagrams that were all dropped have left the caller nothing to release. */
	soft->offered = NULL;
	soft_release(link);

	awaited = soft->awaited;
	soft->awaited = NULL;
	if (awaited && awaited->has_hello)
		idle = soft_writer_sleep(&awaited->writer,
					 awaited->hello.buffers - awaited->hello.low_mark);
	for (uint32_t i = 0; idle && i < soft->fabric.peer_limit; i++) {
		struct soft_peer *peer = readable_peer(soft, i);

		idle = !peer || soft_reader_sleep(&peer->reader);
	}
	if (!idle)
		soft_disarm(link, false);
	return idle;
}

static const struct link_ops soft_ops = {
	.bind = soft_bind,
	.unbind = soft_unbind,
	.create_ah = soft_create_ah,
	.destroy_ah = soft_destroy_ah,
	.attach = soft_attach,
	.detach = soft_detach,
	.counters = soft_counters,
	.close = soft_close,
	.reserve = soft_reserve,
	.send = soft_send,
	.flush = soft_flush,
	.receive = soft_receive,
	.release = soft_release,
	.arm = soft_arm,
	.disarm = soft_disarm,
};

int soft_link_open(const struct runtime *runtime, const char *fabric,
		   const struct link_config *config, struct link **link, struct why *why)
{
	uint32_t depth = MAX(config->receive_depth, BUFFERS_BEFORE_HELLO);
	uint32_t buffers = MIN(depth * MAX(config->receive_ratio, 1), SOFT_BUFFERS_MAX);
	uint32_t low = depth / MAX(config->receive_low_watermark, 1);
	struct soft_link *soft = calloc(1, sizeof(*soft));
	int err;

	if (!soft)
		return fail(why, -ENOMEM, "no memory for the soft link");
	err = soft_fabric_open(&soft->fabric, runtime, fabric, buffers, low, why);
	if (err) {
		free(soft);
		return err;
	}
	soft->attachments_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	soft->link = (struct link){
		.ops = &soft_ops,
		.qpn = soft->fabric.self.qpn,
		.fd = soft->fabric.wake_fd,
	};
	*link = &soft->link;
	return 0;
}
