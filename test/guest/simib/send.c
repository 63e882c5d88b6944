// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The send queue. A request is executed, and its buffers are read, some time after it was posted.
 * Its slot is free only when its completion, or a later one, has been polled.
 */
#include "simib.h"

#define QKEY_CONTROLLED 0x80000000
#define GRH_NEXT_HEADER_IBA 0x1b
#define UD_OVERHEAD (12 + 8 + 4) /* BTH, DETH, ICRC */

static union {
	struct simib_packet packet;
	u8 room[sizeof(struct simib_packet) + SIMIB_MAX_MTU];
} outgoing;

static struct simib_send *send_slot(struct simib_qp *qp, u64 number)
{
	return &qp->sends[number % qp->cap.max_send_wr];
}

static enum ib_wc_status gather(struct simib_qp *qp, const struct simib_send *send,
				struct simib_packet *packet)
{
	u32 mtu = ib_mtu_enum_to_int(port_active_mtu(TO(simib_device, qp->ib.device)->port));

	packet->length = send->inline_length;
	if (send->is_inline) {
		memcpy(packet->payload, send->inline_data, packet->length);
		return IB_WC_SUCCESS;
	}
	for (int i = 0; i < send->num_sge; i++) {
		const struct ib_sge *sge = &send->sge[i];
		void *bytes = simib_sge_bytes(qp, sge, 0);

		if (!sge->length)
			continue;
		if (!bytes)
			return IB_WC_LOC_PROT_ERR;
		if (sge->length > mtu - packet->length)
			return IB_WC_LOC_LEN_ERR;
		memcpy(packet->payload + packet->length, bytes, sge->length);
		packet->length += sge->length;
	}
	return IB_WC_SUCCESS;
}

static void build_headers(struct simib_qp *qp, const struct simib_send *send,
			  struct simib_packet *packet)
{
	const struct simib_device *device = TO(simib_device, qp->ib.device);
	const struct rdma_ah_attr *address = &send->address;
	const struct ib_global_route *route = &address->grh;
	const struct simib_port *port = device->port;

	packet->dlid = address->ib.dlid;
	packet->slid = port_lid(port) | (address->ib.src_path_bits & port_path_mask(port));
	if (packet->dlid == LID_PERMISSIVE)
		packet->slid = LID_PERMISSIVE;
	packet->sl = address->sl;
	packet->pkey = port->pkeys[send->pkey_index % SIMIB_PKEYS];
	packet->source_qpn = qp->ib.qp_num;
	packet->destination_qpn = send->remote_qpn;
	packet->qkey = send->remote_qkey & QKEY_CONTROLLED ? qp->qkey : send->remote_qkey;
	packet->has_immediate = send->has_immediate;
	packet->immediate = send->immediate;
	packet->global = address->ah_flags & IB_AH_GRH;
	packet->grh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(6 << 28 | route->traffic_class << 20 |
						   (route->flow_label & IB_GRH_FLOWLABEL_MASK)),
		.paylen = cpu_to_be16(ALIGN(packet->length, 4) + UD_OVERHEAD),
		.next_hdr = GRH_NEXT_HEADER_IBA,
		.hop_limit = route->hop_limit,
		.dgid = route->dgid,
	};
	device_gid(device, &packet->grh.sgid);
}

static enum ib_wc_status execute(struct simib_qp *qp, const struct simib_send *send)
{
	struct simib_device *device = TO(simib_device, qp->ib.device);
	struct simib_packet *packet = &outgoing.packet;
	bool smi = qp->ib.qp_type == IB_QPT_SMI;
	enum ib_wc_status status;

	if (qp->user && device->sends_to_fail) {
		device->sends_to_fail--;
		return IB_WC_LOC_QP_OP_ERR;
	}
	status = gather(qp, send, packet);
	if (status)
		return status;
	build_headers(qp, send, packet);
	if (send->needs_checksum)
		simib_fill_checksums(device, packet);

	/* Nobody tells the sender of a datagram that it was lost. Only a QP0 reaches a QP0. */
	if (smi != !packet->destination_qpn || (!smi && device_state(device) != IB_PORT_ACTIVE))
		return IB_WC_SUCCESS;
	if (qp->ib.qp_type == IB_QPT_GSI)
		simib_sa_send(device, packet);
	else
		simib_port_send(device->port, packet);
	return IB_WC_SUCCESS;
}

static bool complete_send(struct simib_qp *qp, u64 number, enum ib_wc_status status)
{
	struct simib_cqe entry = {
		.wc = { .wr_id = send_slot(qp, number)->wr_id,
			.qp = &qp->ib,
			.opcode = IB_WC_SEND,
			.status = status },
		.sends_retired = number + 1,
	};

	return simib_cq_add(qp->ib.send_cq, &entry);
}

void simib_sends_flush(struct simib_qp *qp)
{
	while (qp->sends_executed < qp->sends_posted)
		complete_send(qp, qp->sends_executed++, IB_WC_WR_FLUSH_ERR);
}

static void run_send_queue(struct simib_qp *qp)
{
	bool stalled = qp->user && TO(simib_device, qp->ib.device)->sends_stalled;

	while (!stalled && qp->state == IB_QPS_RTS && qp->sends_executed < qp->sends_posted) {
		u64 number = qp->sends_executed++;
		const struct simib_send *send = send_slot(qp, number);
		enum ib_wc_status status = execute(qp, send);

		if (status)
			qp->state = IB_QPS_SQE;
		if ((status || send->signaled) && !complete_send(qp, number, status))
			simib_qp_fail(qp);
	}
	if (qp->state == IB_QPS_SQE || qp->state == IB_QPS_ERR)
		simib_sends_flush(qp);
}

static enum hrtimer_restart on_send_timer(struct hrtimer *timer)
{
	unsigned long flags;

	spin_lock_irqsave(&simib_lock, flags);
	run_send_queue(container_of(timer, struct simib_qp, send_timer));
	spin_unlock_irqrestore(&simib_lock, flags);
	return HRTIMER_NORESTART;
}

void simib_sends_init(struct simib_qp *qp)
{
	hrtimer_init(&qp->send_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	qp->send_timer.function = on_send_timer;
}

void simib_sends_schedule(struct simib_qp *qp)
{
	u32 delay_us = TO(simib_device, qp->ib.device)->send_delay_us;

	if (qp->sends_executed < qp->sends_posted && !hrtimer_is_queued(&qp->send_timer))
		hrtimer_start(&qp->send_timer, (u64)delay_us * NSEC_PER_USEC,
			      HRTIMER_MODE_REL_SOFT);
}

/* Inline data is read during the post. Unlike hardware, we can read only registered memory. */
static int copy_inline(struct simib_qp *qp, struct simib_send *send)
{
	for (int i = 0; i < send->num_sge; i++) {
		const struct ib_sge *sge = &send->sge[i];
		void *bytes = simib_sge_bytes(qp, sge, 0);

		if (!bytes || sge->length > qp->cap.max_inline_data - send->inline_length)
			return -ENOMEM;
		memcpy(send->inline_data + send->inline_length, bytes, sge->length);
		send->inline_length += sge->length;
	}
	TO(simib_device, qp->ib.device)->inline_sends++;
	return 0;
}

static int queue_send(struct simib_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ud_wr *ud = ud_wr(wr);
	bool has_immediate = wr->opcode == IB_WR_SEND_WITH_IMM;
	struct simib_send *send;

	if (qp->state < IB_QPS_RTS || (wr->opcode != IB_WR_SEND && !has_immediate) ||
	    wr->num_sge > qp->cap.max_send_sge)
		return -EINVAL;
	if (qp->sends_posted - qp->sends_retired == qp->cap.max_send_wr)
		return -ENOMEM;

	send = send_slot(qp, qp->sends_posted);
	*send = (struct simib_send){
		.wr_id = wr->wr_id,
		.num_sge = wr->num_sge,
		.address = TO(simib_ah, ud->ah)->attr,
		.remote_qpn = ud->remote_qpn,
		.remote_qkey = ud->remote_qkey,
		.pkey_index = qp->ib.qp_type == IB_QPT_GSI ? ud->pkey_index : qp->pkey_index,
		.signaled = qp->signal_all || wr->send_flags & IB_SEND_SIGNALED,
		.has_immediate = has_immediate,
		.needs_checksum = wr->send_flags & IB_SEND_IP_CSUM,
		.is_inline = wr->send_flags & IB_SEND_INLINE,
		.immediate = has_immediate ? wr->ex.imm_data : 0,
	};
	memcpy(send->sge, wr->sg_list, wr->num_sge * sizeof(*send->sge));
	if (send->is_inline && copy_inline(qp, send))
		return -ENOMEM;
	qp->sends_posted++;
	TO(simib_ah, ud->ah)->sends++;
	return 0;
}

static int post_send(struct ib_qp *ib, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct simib_qp *qp = TO(simib_qp, ib);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&simib_lock, flags);
	while (wr && !(err = queue_send(qp, wr)))
		wr = wr->next;
	simib_sends_schedule(qp);
	spin_unlock_irqrestore(&simib_lock, flags);
	if (err)
		*bad = wr;
	return err;
}

const struct ib_device_ops simib_send_ops = {
	.post_send = post_send,
};
