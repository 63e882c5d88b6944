// SPDX-License-Identifier: MIT
#include "provider/link/verbs_queue.h"

#include <errno.h>
#include <netinet/ip.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/base/mailbox.h"

#define REPAIR_INTERVAL MSEC_PER_SEC
#define WARNING_INTERVAL (10 * MSEC_PER_SEC)
#define QKEY_CONTROLLED 0x80000000

void verbs_queue_warn(struct verbs_queue *queue, const char *what, const char *cause)
{
	msec_t now = monotonic_now();
	struct why warning;

	if (now < queue->next_warning)
		return;
	queue->next_warning = now + WARNING_INTERVAL;
	why_set(&warning, "%s: %s", what, cause);
	mailbox_post(queue->warnings, &warning, sizeof(warning));
}

static uint8_t *bytes_of(const struct ibv_sge *part)
{
	return (uint8_t *)(uintptr_t)part->addr; // NOLINT(performance-no-int-to-ptr)
}

/* States */

static int move_to(struct verbs_queue *queue, enum ibv_qp_state state, int attributes)
{
	struct ibv_qp_attr attr = {
		.qp_state = state,
		.pkey_index = queue->binding.pkey_index,
		.port_num = queue->port_number,
		.qkey = queue->binding.qkey,
	};

	return -ibv_modify_qp(queue->qp, &attr, IBV_QP_STATE | attributes);
}

/* The number and the multicast attachments survive this. */
static void reset(struct verbs_queue *queue)
{
	move_to(queue, IBV_QPS_RESET, 0);

	/* Only some providers remove the completions of a queue pair that is reset. */
	while (ibv_poll_cq(queue->send_cq, VERBS_POLL_BATCH, queue->polled) > 0 ||
	       ibv_poll_cq(queue->receive_cq, VERBS_POLL_BATCH, queue->polled) > 0)
		;
	queue->polled_count = queue->polled_next = 0;
	queue->lent = NULL;
	queue->posted = queue->queued;
	queue->completed = queue->queued;
}

static int post_all_receives(struct verbs_queue *queue)
{
	struct ibv_recv_wr *chain = NULL, *refused;

	for (uint32_t i = queue->receive_depth; i--;) {
		queue->receives[i].request.next = chain;
		chain = &queue->receives[i].request;
	}
	return ibv_post_recv(queue->qp, chain, &refused) ? -EIO : 0;
}

static int restart(struct verbs_queue *queue)
{
	int err;

	reset(queue);
	err = move_to(queue, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	if (!err)
		err = post_all_receives(queue);
	if (!err)
		err = move_to(queue, IBV_QPS_RTR, 0);
	return err ? err : move_to(queue, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

int verbs_queue_start(struct verbs_queue *queue, const struct link_binding *binding,
		      const struct ibat_gid *group_source, struct why *why)
{
	int err;

	queue->binding = *binding;
	queue->group_source = *group_source;
	err = restart(queue);
	queue->health = err ? QUEUE_STOPPED : QUEUE_RUNNING;
	if (err == -EPERM && binding->qkey & QKEY_CONTROLLED)
		return fail(why, err,
			    "the group's Q_Key %#x is a controlled one, which needs CAP_NET_RAW",
			    binding->qkey);
	if (err)
		return fail(why, err, "cannot start a queue pair on %s port %u: %s",
			    queue->context->device->name, queue->port_number, strerror(-err));
	return 0;
}

void verbs_queue_stop(struct verbs_queue *queue)
{
	if (queue->qp)
		reset(queue);
	queue->health = QUEUE_STOPPED;
}

static void note_failure(struct verbs_queue *queue, const char *what, enum ibv_wc_status status)
{
	if (status != IBV_WC_WR_FLUSH_ERR)
		verbs_queue_warn(queue, what, ibv_wc_status_str(status));
	if (queue->health == QUEUE_RUNNING)
		queue->health = QUEUE_SUSPECT;
}

/* A failed send halts only the send queue of a UD queue pair, which can go on from there. */
static bool resume_sending(struct verbs_queue *queue)
{
	struct ibv_qp_init_attr created;
	struct ibv_qp_attr attr;

	if (ibv_query_qp(queue->qp, &attr, IBV_QP_STATE, &created))
		return false;
	if (attr.qp_state == IBV_QPS_RTS)
		return true;
	if (attr.qp_state != IBV_QPS_SQE || move_to(queue, IBV_QPS_RTS, 0))
		return false;
	queue->counters.link_recoveries++;
	return true;
}

static void repair(struct verbs_queue *queue)
{
	int err;

	if (queue->health == QUEUE_SUSPECT)
		queue->health = resume_sending(queue) ? QUEUE_RUNNING : QUEUE_BROKEN;

	/* A restart posts every receive buffer, so it must wait for those that are being read. */
	if (queue->health != QUEUE_BROKEN || queue->lent || monotonic_now() < queue->next_repair)
		return;
	err = restart(queue);
	if (err) {
		queue->next_repair = monotonic_now() + REPAIR_INTERVAL;
		verbs_queue_warn(queue, "cannot restart the queue pair", strerror(-err));
		return;
	}
	queue->counters.link_recoveries++;
	queue->health = QUEUE_RUNNING;
}

static bool is_running(struct verbs_queue *queue)
{
	if (queue->health != QUEUE_RUNNING)
		repair(queue);
	return queue->health == QUEUE_RUNNING;
}

/* Sending */

static struct send_slot *send_slot(struct verbs_queue *queue, uint64_t number)
{
	return &queue->sends[number % queue->send_depth];
}

static unsigned int send_room(const struct verbs_queue *queue)
{
	return queue->send_depth - (unsigned int)(queue->queued - queue->completed);
}

bool verbs_queue_is_full(const struct verbs_queue *queue)
{
	return queue->health == QUEUE_RUNNING && !send_room(queue);
}

/* Sends complete in order, so each completion stands for the unsignalled ones before it. */
static void reap_sends(struct verbs_queue *queue)
{
	struct ibv_wc done[VERBS_POLL_BATCH];
	int count;

	do {
		count = ibv_poll_cq(queue->send_cq, VERBS_POLL_BATCH, done);
		for (int i = 0; i < count; i++) {
			if (done[i].status == IBV_WC_SUCCESS)
				continue;
			queue->counters.link_send_errors++;
			note_failure(queue, "a send failed", done[i].status);
		}
		if (count > 0)
			queue->completed = done[count - 1].wr_id + 1;
	} while (count == VERBS_POLL_BATCH);
}

int verbs_queue_reserve(struct verbs_queue *queue, struct link_buffer *buffers, unsigned int count)
{
	if (send_room(queue) < count) {
		verbs_queue_flush(queue);
		reap_sends(queue);
	}
	if (!is_running(queue))
		return -ENOBUFS;
	if (!send_room(queue))
		return -EAGAIN;

	count = MIN(count, send_room(queue));
	for (unsigned int i = 0; i < count; i++)
		buffers[i] = (struct link_buffer){
			.data = bytes_of(&send_slot(queue, queue->queued + i)->part),
			.length = queue->binding.mtu
		};
	return (int)count;
}

void verbs_queue_send(struct verbs_queue *queue, struct ibv_ah *handle, uint32_t qpn,
		      const struct link_buffer *buffer)
{
	struct send_slot *slot = send_slot(queue, queue->queued);

	slot->part.length = buffer->length;
	slot->request.wr_id = queue->queued++;
	slot->request.next = &send_slot(queue, queue->queued)->request;
	slot->request.send_flags = queue->queued % queue->signal_interval ? 0 : IBV_SEND_SIGNALED;
	if (buffer->length <= queue->inline_max)
		slot->request.send_flags |= IBV_SEND_INLINE;
	if (buffer->needs_checksum)
		slot->request.send_flags |= IBV_SEND_IP_CSUM;
	slot->request.wr.ud.ah = handle;
	slot->request.wr.ud.remote_qpn = qpn;
	slot->request.wr.ud.remote_qkey = queue->binding.qkey;
}

void verbs_queue_flush(struct verbs_queue *queue)
{
	struct ibv_send_wr *refused;
	int err;

	if (queue->posted == queue->queued)
		return;
	send_slot(queue, queue->queued - 1)->request.next = NULL;
	err = ibv_post_send(queue->qp, &send_slot(queue, queue->posted)->request, &refused);
	queue->posted = queue->queued;
	if (err) {
		/* What was refused will never complete, and only a reset frees its slots. */
		queue->counters.link_send_errors++;
		queue->health = QUEUE_BROKEN;
		verbs_queue_warn(queue, "cannot post a send", strerror(abs(err)));
	}
}

/* Receiving */

static uint16_t sum_words(const uint8_t *bytes, size_t length)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < length; i += 2)
		sum += (uint32_t)(bytes[i] << 8 | bytes[i + 1]);
	return (uint16_t)(sum % 0xffff);
}

/*
 * RoCE v2 over IPv4 puts its header in the last 20 bytes and leaves the first 20 undefined, so they
 * may look like IPv6. The checksum decides then; Soft-RoCE may omit it, but zeroes those bytes.
 */
static bool holds_ipv4(const uint8_t *area, struct iphdr *header)
{
	const uint8_t *tail = area + GRH_SIZE - sizeof(*header);

	memcpy(header, tail, sizeof(*header));
	if (header->version != 4 || header->ihl != 5 || header->protocol != IPPROTO_UDP)
		return false;
	return area[0] >> 4 != 6 || !sum_words(tail, sizeof(*header));
}

static struct link_origin origin_of(const struct verbs_queue *queue, const struct ibv_wc *done)
{
	const uint8_t *area = bytes_of(&queue->receives[done->wr_id].part);
	struct link_origin origin = {
		.qpn = done->src_qp,
		.lid = queue->roce ? 0 : done->slid,
		.sl = done->sl,
		.global = done->wc_flags & IBV_WC_GRH,
	};
	struct iphdr header;

	if (!origin.global)
		return origin;
	if (queue->roce && holds_ipv4(area, &header)) {
		memcpy(&origin.sgid, ip_from_v4(header.saddr).raw, sizeof(origin.sgid));
		memcpy(&origin.dgid, ip_from_v4(header.daddr).raw, sizeof(origin.dgid));
	} else {
		memcpy(&origin.sgid, area + offsetof(struct ibv_grh, sgid), sizeof(origin.sgid));
		memcpy(&origin.dgid, area + offsetof(struct ibv_grh, dgid), sizeof(origin.dgid));
	}
	return origin;
}

static bool is_own_multicast(const struct verbs_queue *queue, const struct link_origin *origin)
{
	return gid_is_multicast(&origin->dgid) && origin->qpn == queue->qp->qp_num &&
	       gid_equal(&origin->sgid, &queue->group_source);
}

static bool take_datagram(struct verbs_queue *queue, const struct ibv_wc *done,
			  struct link_datagram *datagram)
{
	if (done->status != IBV_WC_SUCCESS) {
		queue->counters.link_receive_errors += done->status != IBV_WC_WR_FLUSH_ERR;
		note_failure(queue, "a receive failed", done->status);
		return false;
	}
	if (done->byte_len < GRH_SIZE)
		return false;
	datagram->data = bytes_of(&queue->receives[done->wr_id].part) + GRH_SIZE;
	datagram->length = done->byte_len - (uint32_t)GRH_SIZE;
	datagram->origin = origin_of(queue, done);
	datagram->checksums_good = queue->offloads_checksums && done->wc_flags & IBV_WC_IP_CSUM_OK;
	return !is_own_multicast(queue, &datagram->origin);
}

static bool poll_receives(struct verbs_queue *queue)
{
	int count;

	if (queue->polled_next < queue->polled_count)
		return true;
	count = ibv_poll_cq(queue->receive_cq, VERBS_POLL_BATCH, queue->polled);
	queue->polled_next = 0;
	queue->polled_count = count > 0 ? (unsigned int)count : 0;
	return count > 0;
}

static void post_receives(struct verbs_queue *queue, struct ibv_recv_wr *chain)
{
	struct ibv_recv_wr *refused;

	if (chain && ibv_post_recv(queue->qp, chain, &refused))
		queue->health = QUEUE_BROKEN;
}

unsigned int verbs_queue_receive(struct verbs_queue *queue, struct link_datagram *datagrams,
				 unsigned int count)
{
	struct ibv_recv_wr *unwanted = NULL;
	unsigned int taken = 0;

	if (!is_running(queue))
		return 0;
	while (taken < count && poll_receives(queue)) {
		const struct ibv_wc *done = &queue->polled[queue->polled_next++];
		struct ibv_recv_wr *request = &queue->receives[done->wr_id].request;
		bool wanted = take_datagram(queue, done, &datagrams[taken]);
		struct ibv_recv_wr **chain = wanted ? &queue->lent : &unwanted;

		request->next = *chain;
		*chain = request;
		taken += wanted;
		/* A short batch has emptied the queue, and some providers poll by a system call. */
		if (taken && queue->polled_next == queue->polled_count &&
		    queue->polled_count < VERBS_POLL_BATCH)
			break;
	}
	post_receives(queue, unwanted);
	return taken;
}

void verbs_queue_release(struct verbs_queue *queue)
{
	post_receives(queue, queue->lent);
	queue->lent = NULL;
}

/* Waiting */

/* A notice covers only later completions, so a poll follows each request for one. */
bool verbs_queue_arm(struct verbs_queue *queue, bool want_room)
{
	enum send_notice notice = want_room ? NOTICE_ANY : NOTICE_FAILURE;

	if (!is_running(queue))
		return !want_room;
	if (queue->send_notice < notice) {
		/* A failed completion counts as solicited. */
		ibv_req_notify_cq(queue->send_cq, notice == NOTICE_FAILURE);
		queue->send_notice = notice;
		reap_sends(queue);
	}
	if (queue->health != QUEUE_RUNNING || (want_room && send_room(queue)))
		return false;
	if (!queue->receive_notice) {
		ibv_req_notify_cq(queue->receive_cq, 0);
		queue->receive_notice = true;
	}
	return !poll_receives(queue);
}

int verbs_queue_event(struct verbs_queue *queue)
{
	struct ibv_cq *cq;
	void *unused;

	if (ibv_get_cq_event(queue->channel, &cq, &unused))
		return errno == EAGAIN ? -EAGAIN : -ENODEV;
	ibv_ack_cq_events(cq, 1);
	if (cq == queue->receive_cq) {
		queue->receive_notice = false;
	} else {
		queue->send_notice = NOTICE_NONE;
		reap_sends(queue);
	}
	return 0;
}
