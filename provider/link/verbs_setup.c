// SPDX-License-Identifier: MIT
/* Making a verbs queue: its buffers, its completion queues and its queue pair. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "provider/base/mailbox.h"
#include "provider/link/verbs_queue.h"

#define CACHE_LINE 64

/*
 * A slot's IP header starts a cache line, behind the IPoIB header and the room for a GRH. It holds
 * the largest datagram whatever the group's MTU, since one that does not fit stops the queue pair.
 */
#define SLOT_SIZE (LINK_MTU_MAX + CACHE_LINE)
#define DATAGRAM_OFFSET (CACHE_LINE - sizeof(struct ipoib_header))

#define SIGNAL_INTERVAL_MAX 64
/* Enough for ARP, neighbour discovery, a ping and TCP's acknowledgements. */
#define INLINE_MAX 128
/* An event waits for this many datagrams, or this long. */
#define MODERATION_COUNT 16
#define MODERATION_USEC 8
#define RAISE_MEMLOCK "ulimit -l unlimited, or LimitMEMLOCK=infinity in the systemd unit"

static void log_warning(void *context, const void *message)
{
	const struct verbs_queue *queue = context;
	const struct why *warning = message;

	log_at(queue->log, LOG_WARNING, "%s port %u: %s", queue->context->device->name,
	       queue->port_number, warning->text);
}

/* Adapters pin their queues as well as our buffers, so any step may meet the limit. */
static int creation_failed(const struct verbs_queue *queue, const char *step, struct why *why)
{
	size_t size = ((size_t)queue->send_depth + queue->receive_depth) * SLOT_SIZE;
	const char *device = queue->context->device->name;
	int err = errno ? errno : EIO;
	struct rlimit limit;

	if ((err == ENOMEM || err == EPERM) && !getrlimit(RLIMIT_MEMLOCK, &limit) &&
	    limit.rlim_cur != RLIM_INFINITY)
		return fail(why, -err,
			    "cannot %s on %s: the locked-memory limit is %ju KiB, and each adapter "
			    "needs over %zu KiB; raise it (" RAISE_MEMLOCK
			    ") or lower RqDepth and SqDepth",
			    step, device, (uintmax_t)limit.rlim_cur / 1024, size / 1024);
	return fail(why, -err, "cannot %s on %s: %s", step, device, strerror(err));
}

static void free_memory(struct verbs_memory *memory)
{
	if (memory->region)
		ibv_dereg_mr(memory->region);
	if (memory->bytes)
		munmap(memory->bytes, memory->size);
	*memory = (struct verbs_memory){ 0 };
}

/* False, with errno, if it fails. Free it even then. */
static bool register_slots(struct verbs_memory *memory, struct ibv_pd *pd, size_t slots)
{
	size_t size = slots * SLOT_SIZE;
	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	/* Before Linux 5.12, a fork by the embedding program could part us from pinned pages. */
	madvise(bytes, size, MADV_DONTFORK);
	*memory = (struct verbs_memory){ bytes, size,
					 ibv_reg_mr(pd, bytes, size, IBV_ACCESS_LOCAL_WRITE) };
	return memory->region;
}

static uintptr_t datagram_at(const struct verbs_memory *memory, size_t slot)
{
	return (uintptr_t)(memory->bytes + slot * SLOT_SIZE + DATAGRAM_OFFSET);
}

static void describe_send(struct verbs_queue *queue, uint32_t number)
{
	struct send_slot *slot = &queue->sends[number];

	slot->part.addr = datagram_at(&queue->memory, number);
	slot->part.lkey = queue->memory.region->lkey;
	slot->request.sg_list = &slot->part;
	slot->request.num_sge = 1;
	slot->request.opcode = IBV_WR_SEND;
}

static void describe_receive(struct verbs_queue *queue, uint32_t number,
			     const struct verbs_memory *memory, uint32_t place)
{
	struct receive_slot *slot = &queue->receives[number];

	slot->part.addr = datagram_at(memory, place) - GRH_SIZE;
	slot->part.length = GRH_SIZE + LINK_MTU_MAX;
	slot->part.lkey = memory->region->lkey;
	slot->request.wr_id = number;
	slot->request.sg_list = &slot->part;
	slot->request.num_sge = 1;
}

static int create_buffers(struct verbs_queue *queue, struct why *why)
{
	queue->sends = calloc(queue->send_depth, sizeof(*queue->sends));
	queue->receives = calloc(queue->receive_capacity, sizeof(*queue->receives));
	if (!queue->sends || !queue->receives)
		return fail(why, -ENOMEM, "out of memory");
	if (!register_slots(&queue->memory, queue->pd,
			    (size_t)queue->send_depth + queue->receive_depth))
		return creation_failed(queue, "register buffers", why);
	for (uint32_t i = 0; i < queue->send_depth; i++)
		describe_send(queue, i);
	for (uint32_t i = 0; i < queue->receive_depth; i++)
		describe_receive(queue, i, &queue->memory, queue->send_depth + i);
	return 0;
}

/*
 * Takes at most half of the memory that may still be locked, so that another adapter or the program
 * can have some. A second region over the same pages counts against the limit again.
 */
static bool register_added(struct verbs_queue *queue, size_t slots)
{
	struct verbs_memory *added = &queue->added;
	struct ibv_mr *again = NULL;

	if (register_slots(added, queue->pd, slots))
		again = ibv_reg_mr(queue->pd, added->bytes, added->size, IBV_ACCESS_LOCAL_WRITE);
	if (!again) {
		free_memory(added);
		return false;
	}
	ibv_dereg_mr(again);
	return true;
}

void verbs_queue_grow(struct verbs_queue *queue, uint32_t wanted)
{
	uint32_t base = queue->receive_depth - queue->added_count;
	uint32_t possible = MAX(base, MIN(wanted, queue->receive_capacity));
	uint32_t count = possible - base;

	if (wanted == queue->buffers_wanted)
		return;
	queue->buffers_wanted = wanted;
	free_memory(&queue->added);
	while (count && !register_added(queue, count))
		count /= 2;
	for (uint32_t i = 0; i < count; i++)
		describe_receive(queue, base + i, &queue->added, i);
	queue->added_count = count;
	queue->receive_depth = base + count;

	if (queue->receive_depth < wanted)
		log_at(queue->log, LOG_WARNING,
		       "%s port %u has %u receive buffers, not the %u that its rate calls for, so "
		       "bursts may be dropped: %s",
		       queue->context->device->name, queue->port_number, queue->receive_depth,
		       wanted,
		       queue->receive_depth < possible
			       ? "locked memory is short; raise the limit (" RAISE_MEMLOCK ")"
			       : "no deeper queue could be made when the adapter started");
}

static void destroy_receive_side(struct verbs_queue *queue)
{
	if (queue->qp)
		ibv_destroy_qp(queue->qp);
	if (queue->receive_cq)
		ibv_destroy_cq(queue->receive_cq);
	queue->qp = NULL;
	queue->receive_cq = NULL;
}

/* No call tells how much a device can send inline, and one that cannot may refuse to be asked. */
static int create_queue_pair(struct verbs_queue *queue, uint32_t inline_max, struct why *why)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_UD,
		.send_cq = queue->send_cq,
		.cap = { .max_send_wr = queue->send_depth,
			 .max_recv_wr = queue->receive_capacity,
			 .max_send_sge = 1,
			 .max_recv_sge = 1,
			 .max_inline_data = inline_max },
	};

	destroy_receive_side(queue);
	attr.recv_cq = queue->receive_cq = ibv_create_cq(
		queue->context, (int)queue->receive_capacity, NULL, queue->channel, 0);
	if (!queue->receive_cq)
		return creation_failed(queue, "create a completion queue", why);
	queue->qp = ibv_create_qp(queue->pd, &attr);
	if (!queue->qp)
		return creation_failed(queue, "create a UD queue pair", why);
	queue->inline_max = MIN(attr.cap.max_inline_data, inline_max);
	return 0;
}

static int create_queues(struct verbs_queue *queue, struct why *why)
{
	struct ibv_modify_cq_attr moderation = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { MODERATION_COUNT, MODERATION_USEC },
	};
	int err;

	queue->channel = ibv_create_comp_channel(queue->context);
	if (!queue->channel)
		return creation_failed(queue, "create a completion channel", why);
	fcntl(queue->channel->fd, F_SETFL, O_NONBLOCK);

	/* After a failure every send completes, signalled or not. */
	queue->send_cq =
		ibv_create_cq(queue->context, (int)queue->send_depth, NULL, queue->channel, 0);
	if (!queue->send_cq)
		return creation_failed(queue, "create a completion queue", why);

	err = create_queue_pair(queue, INLINE_MAX, why);
	if (err)
		err = create_queue_pair(queue, 0, why);
	if (err && queue->receive_capacity > queue->receive_depth) {
		queue->receive_capacity = queue->receive_depth;
		err = create_queue_pair(queue, 0, why);
	}
	/* A device that refuses this raises an event for each request, and works as well. */
	if (!err && queue->moderated)
		ibv_modify_cq(queue->receive_cq, &moderation);
	return err;
}

int verbs_queue_open(struct verbs_queue *queue, struct why *why)
{
	int err = mailbox_open(queue->events, sizeof(struct why), 1, log_warning, queue,
			       &queue->warnings);

	if (err)
		return fail(why, err, "cannot set up a link on %s: %s",
			    queue->context->device->name, strerror(-err));
	queue->signal_interval = MIN(howmany(queue->send_depth, 4), SIGNAL_INTERVAL_MAX);
	queue->pd = ibv_alloc_pd(queue->context);
	if (!queue->pd)
		return creation_failed(queue, "allocate a protection domain", why);
	err = create_buffers(queue, why);
	return err ? err : create_queues(queue, why);
}

void verbs_queue_close(struct verbs_queue *queue)
{
	destroy_receive_side(queue);
	if (queue->send_cq)
		ibv_destroy_cq(queue->send_cq);
	if (queue->channel)
		ibv_destroy_comp_channel(queue->channel);
	free_memory(&queue->added);
	free_memory(&queue->memory);
	if (queue->pd)
		ibv_dealloc_pd(queue->pd);
	free(queue->receives);
	free(queue->sends);
	if (queue->warnings)
		mailbox_deliver(queue->warnings);
	mailbox_close(queue->warnings);
}
