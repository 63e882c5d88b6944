// SPDX-License-Identifier: MIT
#include "provider/link/verbs_ah.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/base/hash.h"
#include "provider/link/ah_worker.h"

#define LINK_MTU_MIN 256
#define RETRY_INTERVAL MSEC_PER_SEC
#define ROCE_HOP_LIMIT 64

/* A RoCE handle has the next hop's MAC built in, so an old one is not given to new users. */
#define ROCE_SHARING_TIME (30 * MSEC_PER_SEC)

/* There is one for each address, so replacing a transmit entry by its equal costs nothing. */
struct link_ah {
	struct link_address address;

	/* The control thread's. */
	unsigned int users;
	msec_t created;
	bool cached;
	UT_hash_handle hh;
	struct link_ah *prev, *next;

	struct ibv_ah *_Atomic handle; /* NULL until it is made */

	/* The sending thread's, until it is closed and has no backlog. */
	struct backlog *_Atomic backlog;
	uint64_t sends_end; /* the queue's number for the send after its last */
	msec_t next_attempt;
};

/* Every backlog can hold this much, however many neighbours are silent. The rest is borrowed. */
#define HELD_BYTES_OWN LINK_MTU_MAX
#define POOL_BYTES (BACKLOGS_MAX * HELD_BYTES_OWN + HELD_BYTES_SHARED)

/* Stands for room in the pool for one datagram of the binding's MTU. */
struct held_slot {
	struct held_slot *prev, *next;
	uint32_t length;
};

/* Datagrams that wait for their address handle. */
struct backlog {
	struct link_ah *ah;
	struct ah_request request;
	struct held_slot *slots;
	unsigned int held;
	struct backlog *prev, *next;
};

/* Mapped once. Only pages in use take memory. */
struct backlog_pool {
	uint8_t data[POOL_BYTES];
	struct held_slot slots[POOL_BYTES / LINK_MTU_MIN], *spare_slots;
	unsigned int slots_used, borrowed;

	struct backlog backlogs[BACKLOGS_MAX];
	unsigned int ever_used;
	struct backlog *spare;
};

/*
 * Only a path that is slower than the port does, and mlx4's provider does not check that the
 * adapter knows a rate. Ethernet has flow control, and its group's rate is only a setting.
 */
static bool needs_pacing(const struct verbs_ah_table *ahs, const struct link_address *address)
{
	return !ahs->queue->roce &&
	       (!ahs->port_rate_mbps || rate_mbps(address->rate) < ahs->port_rate_mbps);
}

static struct ibv_ah_attr handle_attr(const struct verbs_ah_table *ahs,
				      const struct link_address *address)
{
	bool group = address->qpn == QPN_MULTICAST, roce = ahs->queue->roce;
	struct ibv_ah_attr attr = {
		.dlid = address->lid,
		.sl = address->sl,
		.static_rate = needs_pacing(ahs, address) ? address->rate : IBV_RATE_MAX,
		.is_global = address->global || group || roce || ahs->grh_required,
		.port_num = ahs->queue->port_number,
	};

	if (!attr.is_global)
		return attr;
	memcpy(attr.grh.dgid.raw, &address->gid, sizeof(address->gid));
	attr.grh.sgid_index = group ? ahs->group_gid_index : ahs->unicast_gid_index;
	attr.grh.flow_label = address->flow_label;
	attr.grh.traffic_class = address->traffic_class;
	/* 0 means "this subnet" to InfiniBand, but RoCE v2 would send it as the TTL. */
	attr.grh.hop_limit = roce && !address->hop_limit ? ROCE_HOP_LIMIT : address->hop_limit;
	return attr;
}

static void note_no_handle(struct verbs_ah_table *ahs, const struct link_ah *ah, int err)
{
	struct why what;

	ahs->queue->counters.link_address_failures++;
	why_set(&what, "cannot make an address handle for %s", gid_text(&ah->address.gid).chars);
	verbs_queue_warn(ahs->queue, what.text, strerror(-err));
}

/* The sending thread */

static struct backlog *take_backlog(struct backlog_pool *pool)
{
	struct backlog *backlog = pool->spare;

	if (!backlog)
		return pool->ever_used < BACKLOGS_MAX ? &pool->backlogs[pool->ever_used++] : NULL;
	LL_DELETE(pool->spare, backlog);
	return backlog;
}

static unsigned int slot_size(const struct verbs_ah_table *ahs)
{
	return MAX(ahs->queue->binding.mtu, LINK_MTU_MIN);
}

static unsigned int own_slots(const struct verbs_ah_table *ahs)
{
	return HELD_BYTES_OWN / slot_size(ahs);
}

static uint8_t *held_data(const struct verbs_ah_table *ahs, const struct held_slot *slot)
{
	return ahs->pool->data + (size_t)(slot - ahs->pool->slots) * slot_size(ahs);
}

/* The datagram is in the first spare slot, where reserve_held() said to put it. */
static void hold(struct verbs_ah_table *ahs, struct backlog *backlog, uint32_t length)
{
	struct held_slot *slot = ahs->pool->spare_slots;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no more are sent than reserved */
	DL_DELETE(ahs->pool->spare_slots, slot);
	DL_APPEND(backlog->slots, slot);
	slot->length = length;
	if (++backlog->held > own_slots(ahs))
		ahs->pool->borrowed++;
}

static void free_oldest(struct verbs_ah_table *ahs, struct backlog *backlog)
{
	struct held_slot *slot = backlog->slots;

	DL_DELETE(backlog->slots, slot);
	DL_PREPEND(ahs->pool->spare_slots, slot);
	if (backlog->held-- > own_slots(ahs))
		ahs->pool->borrowed--;
}

/* This gives the memory back, and lets the next binding have slots of another size. */
static void empty_pool(struct backlog_pool *pool)
{
	madvise(pool->data, sizeof(pool->data), MADV_DONTNEED);
	pool->spare_slots = NULL;
	pool->slots_used = 0;
}

/* From here on, the control thread may free the address handle if it is closed. */
static void end_backlog(struct verbs_ah_table *ahs, struct backlog *backlog)
{
	ahs->queue->counters.link_held_dropped += backlog->held;
	while (backlog->slots)
		free_oldest(ahs, backlog);
	DL_DELETE(ahs->backlogs, backlog);
	LL_PREPEND(ahs->pool->spare, backlog);
	if (!ahs->backlogs)
		empty_pool(ahs->pool);
	backlog->ah->backlog = NULL;
}

static void request_handle(struct verbs_ah_table *ahs, struct link_ah *ah)
{
	struct ibv_ah_attr attr = handle_attr(ahs, &ah->address);
	msec_t now = monotonic_now();
	struct backlog *backlog;

	if (ahs->queue->health == QUEUE_STOPPED || now < ah->next_attempt)
		return;
	ah->next_attempt = now + RETRY_INTERVAL;
	backlog = take_backlog(ahs->pool);
	if (!backlog) {
		note_no_handle(ahs, ah, -ENOBUFS);
		return;
	}
	backlog->ah = ah;
	DL_APPEND(ahs->backlogs, backlog);
	ah->backlog = backlog;
	ah_request_submit(ahs->worker, &backlog->request, &attr);
}

static void queue_send(struct verbs_ah_table *ahs, struct link_ah *ah,
		       const struct link_buffer *buffer)
{
	verbs_queue_send(ahs->queue, ah->handle, ah->address.qpn, buffer);
	ah->sends_end = ahs->queue->queued;
}

/* -EAGAIN if the send queue fills first. */
static int send_backlog(struct verbs_ah_table *ahs, struct backlog *backlog)
{
	while (backlog->slots) {
		const struct held_slot *slot = backlog->slots;
		struct link_buffer buffer;
		int reserved = verbs_queue_reserve(ahs->queue, &buffer, 1);

		if (reserved <= 0)
			return reserved;
		memcpy(buffer.data, held_data(ahs, slot), slot->length);
		buffer.length = slot->length;
		queue_send(ahs, backlog->ah, &buffer);
		free_oldest(ahs, backlog);
	}
	verbs_queue_flush(ahs->queue);
	return 0;
}

/* -EINPROGRESS, -EAGAIN for want of room, or 0 when the backlog is gone. */
static int advance_backlog(struct verbs_ah_table *ahs, struct backlog *backlog)
{
	if (!backlog->request.done)
		return -EINPROGRESS;
	backlog->ah->handle = backlog->request.handle;
	if (backlog->request.err)
		note_no_handle(ahs, backlog->ah, backlog->request.err);
	else if (send_backlog(ahs, backlog) == -EAGAIN)
		return -EAGAIN;
	end_backlog(ahs, backlog);
	return 0;
}

bool verbs_ah_table_advance(struct verbs_ah_table *ahs)
{
	struct backlog *backlog, *next;

	DL_FOREACH_SAFE(ahs->backlogs, backlog, next)
		if (advance_backlog(ahs, backlog) == -EAGAIN)
			return false;
	return true;
}

static unsigned int room_in(const struct verbs_ah_table *ahs, const struct backlog *backlog)
{
	unsigned int own = own_slots(ahs) - MIN(backlog->held, own_slots(ahs));
	unsigned int shared = HELD_BYTES_SHARED / slot_size(ahs) - ahs->pool->borrowed;

	return MIN(own + shared, HELD_BYTES_MAX / slot_size(ahs) - backlog->held);
}

/* A full backlog drops, since -EAGAIN would make every other destination wait too. */
static int reserve_held(struct verbs_ah_table *ahs, const struct backlog *backlog,
			struct link_buffer *buffers, unsigned int count)
{
	struct backlog_pool *pool = ahs->pool;
	struct held_slot *slot = pool->spare_slots;
	unsigned int room = room_in(ahs, backlog);

	count = MIN(count, room);
	for (unsigned int i = 0; i < count; i++, slot = slot->next) {
		if (!slot) {
			slot = &pool->slots[pool->slots_used++];
			DL_APPEND(pool->spare_slots, slot);
		}
		buffers[i] = (struct link_buffer){ .data = held_data(ahs, slot),
						   .length = ahs->queue->binding.mtu };
	}
	return room ? (int)count : -ENOBUFS;
}

int verbs_ah_reserve(struct verbs_ah_table *ahs, struct link_ah *ah, struct link_buffer *buffers,
		     unsigned int count)
{
	if (ah->backlog && advance_backlog(ahs, ah->backlog) == -EAGAIN)
		return -EAGAIN;
	if (ahs->worker && !ah->backlog && !ah->handle)
		request_handle(ahs, ah);
	if (ah->backlog)
		return reserve_held(ahs, ah->backlog, buffers, count);
	return ah->handle ? verbs_queue_reserve(ahs->queue, buffers, count) : -ENOBUFS;
}

void verbs_ah_send(struct verbs_ah_table *ahs, struct link_ah *ah,
		   const struct link_buffer *buffers, unsigned int count)
{
	struct backlog *backlog = ah->backlog;

	for (unsigned int i = 0; i < count; i++) {
		if (backlog)
			hold(ahs, backlog, buffers[i].length);
		else
			queue_send(ahs, ah, &buffers[i]);
	}
}

/* The control thread */

/* On InfiniBand a handle needs nothing from the network, so making one does not block. */
static void make_handle(struct verbs_ah_table *ahs, struct link_ah *ah)
{
	struct ibv_ah_attr attr;

	if (ahs->worker || !ahs->started || ah->handle)
		return;
	attr = handle_attr(ahs, &ah->address);
	errno = EINVAL;
	ah->handle = ibv_create_ah(ahs->queue->pd, &attr);
	if (ah->handle)
		return;
	note_no_handle(ahs, ah, -errno);
	if (!ahs->retry_due)
		timer_arm(ahs->clock, &ahs->retry_timer, RETRY_INTERVAL);
	ahs->retry_due = true;
}

void verbs_ah_table_start(struct verbs_ah_table *ahs)
{
	struct link_ah *ah;

	ahs->started = true;
	DL_FOREACH(ahs->open, ah)
		make_handle(ahs, ah);
}

static void on_retry_timer(struct timer *timer)
{
	struct verbs_ah_table *ahs = container_of(timer, struct verbs_ah_table, retry_timer);

	ahs->retry_due = false;
	verbs_ah_table_start(ahs);
}

static void drop_handle(struct link_ah *ah)
{
	if (ah->handle)
		ibv_destroy_ah(ah->handle);
	ah->handle = NULL;
	ah->next_attempt = 0;
}

static void uncache(struct verbs_ah_table *ahs, struct link_ah *ah)
{
	if (ah->cached && ahs->cache)
		HASH_DEL(ahs->cache, ah);
	ah->cached = false;
}

/* Those that must stay are bounded by the send queue's depth and the number of backlogs. */
static void free_closed(struct verbs_ah_table *ahs)
{
	struct link_ah *closed = ahs->closed, *ah, *next;

	ahs->closed = NULL;
	DL_FOREACH_SAFE(closed, ah, next) {
		if (ah->backlog || ah->sends_end > ahs->queue->completed) {
			DL_APPEND(ahs->closed, ah);
			continue;
		}
		uncache(ahs, ah);
		drop_handle(ah);
		free(ah);
	}
}

/* Up to its last field: the padding after that is not the caller's to define. */
#define KEY_SIZE (offsetof(struct link_address, global) + sizeof(bool))

static struct link_ah *find_shared(struct verbs_ah_table *ahs, const struct link_address *address)
{
	struct link_ah *ah;

	HASH_FIND(hh, ahs->cache, address, KEY_SIZE, ah);
	if (ah && ahs->queue->roce && !ah->backlog &&
	    clock_now(ahs->clock) - ah->created > ROCE_SHARING_TIME) {
		uncache(ahs, ah);
		return NULL;
	}
	return ah;
}

int verbs_create_ah(struct verbs_ah_table *ahs, const struct link_address *address,
		    struct link_ah **opened)
{
	struct link_ah *ah = find_shared(ahs, address);

	if (!ah) {
		ah = calloc(1, sizeof(*ah));
		if (!ah)
			return -ENOMEM;
		ah->address = *address;
		ah->created = clock_now(ahs->clock);
		HASH_ADD(hh, ahs->cache, address, KEY_SIZE, ah);
		ah->cached = HASH_ADDED(ah->hh);
	} else if (!ah->users) {
		DL_DELETE(ahs->closed, ah);
	}
	if (!ah->users++)
		DL_APPEND(ahs->open, ah);
	free_closed(ahs);
	make_handle(ahs, ah);
	*opened = ah;
	return 0;
}

void verbs_destroy_ah(struct verbs_ah_table *ahs, struct link_ah *ah)
{
	if (!--ah->users) {
		DL_DELETE(ahs->open, ah);
		DL_APPEND(ahs->closed, ah);
	}
	free_closed(ahs);
}

int verbs_ah_table_init(struct verbs_ah_table *ahs, struct verbs_queue *queue, struct clock *clock,
			int wake_fd)
{
	struct backlog_pool *pool;

	ahs->queue = queue;
	ahs->retry_timer.fire = on_retry_timer;
	ahs->clock = clock;
	if (!queue->roce)
		return 0;
	pool = mmap(NULL, sizeof(*pool), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (pool == MAP_FAILED)
		return -errno;
	ahs->pool = pool;
	return ah_worker_create(queue->pd, wake_fd, &ahs->worker);
}

void verbs_ah_table_reset(struct verbs_ah_table *ahs)
{
	struct link_ah *ah;

	if (ahs->retry_due)
		timer_cancel(ahs->clock, &ahs->retry_timer);
	ahs->started = ahs->retry_due = false;
	while (ahs->backlogs) {
		if (!ahs->backlogs->ah->handle)
			ah_request_cancel(ahs->worker, &ahs->backlogs->request);
		end_backlog(ahs, ahs->backlogs);
	}
	DL_FOREACH(ahs->open, ah)
		drop_handle(ah);
	free_closed(ahs);
}

void verbs_ah_table_destroy(struct verbs_ah_table *ahs)
{
	DL_CONCAT(ahs->closed, ahs->open);
	ahs->open = NULL;
	verbs_ah_table_reset(ahs);
	ah_worker_destroy(ahs->worker);
	if (ahs->pool)
		munmap(ahs->pool, sizeof(*ahs->pool));
}
