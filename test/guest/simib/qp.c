// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Queue pairs: their states, their multicast groups and their receive queues. */
#include "simib.h"

/* The receive queue */

static struct simib_receive *take_receive(struct simib_qp *qp)
{
	struct simib_receive *receive = &qp->receives[qp->receive_head];

	qp->receive_head = (qp->receive_head + 1) % qp->cap.max_recv_wr;
	qp->receive_count--;
	return receive;
}

static void enter_error_state(struct simib_qp *qp)
{
	struct simib_cqe entry = {
		.wc = { .qp = &qp->ib, .status = IB_WC_WR_FLUSH_ERR, .opcode = IB_WC_RECV },
	};

	qp->state = IB_QPS_ERR;
	while (qp->receive_count) {
		entry.wc.wr_id = take_receive(qp)->wr_id;
		simib_cq_add(qp->ib.recv_cq, &entry);
	}
	simib_sends_schedule(qp);
}

/* A failure that no completion can report. */
void simib_qp_fail(struct simib_qp *qp)
{
	struct ib_event event = {
		.device = qp->ib.device,
		.element.qp = &qp->ib,
		.event = IB_EVENT_QP_FATAL,
	};

	enter_error_state(qp);
	if (qp->ib.event_handler)
		qp->ib.event_handler(&event, qp->ib.qp_context);
}

static struct simib_group *find_group(struct simib_qp *qp, const union ib_gid *mgid, u16 mlid)
{
	struct simib_group *group;

	list_for_each_entry(group, &qp->groups, node)
		if (group->mlid == mlid && !memcmp(&group->mgid, mgid, sizeof(*mgid)))
			return group;
	return NULL;
}

static bool pkeys_match(u16 a, u16 b)
{
	return a & 0x7fff && !((a ^ b) & 0x7fff) && (a | b) & 0x8000;
}

/* The index of the P_Key by which the QP accepts the packet, or -1. */
static int accepting_pkey_index(struct simib_qp *qp, const struct simib_packet *packet)
{
	const u16 *pkeys = TO(simib_device, qp->ib.device)->port->pkeys;

	if (lid_is_multicast(packet->dlid) ? !find_group(qp, &packet->grh.dgid, packet->dlid)
					   : packet->destination_qpn != qp->ib.qp_num)
		return -1;
	if (qp->ib.qp_type == IB_QPT_SMI)
		return 0;
	if (packet->qkey != qp->qkey)
		return -1;
	for (int i = 0; i < SIMIB_PKEYS; i++)
		if ((qp->ib.qp_type == IB_QPT_GSI || i == qp->pkey_index) &&
		    pkeys_match(packet->pkey, pkeys[i]))
			return i;
	return -1;
}

/* The first 40 bytes are for the GRH, and keep what they held if the packet has none. */
static enum ib_wc_status scatter(struct simib_qp *qp, const struct simib_receive *receive,
				 const struct simib_packet *packet)
{
	const u8 *source = packet->payload - sizeof(packet->grh);
	u32 start = packet->global ? 0 : sizeof(packet->grh);
	u32 total = sizeof(packet->grh) + packet->length;
	u32 offset = 0;

	static_assert(offsetof(struct simib_packet, payload) ==
		      offsetofend(struct simib_packet, grh));
	for (int i = 0; i < receive->num_sge && offset < total; i++) {
		u8 *bytes = simib_sge_bytes(qp, &receive->sge[i], IB_ACCESS_LOCAL_WRITE);
		u32 end = offset + min(receive->sge[i].length, total - offset);
		u32 from = max(offset, start);

		if (!bytes)
			return IB_WC_LOC_PROT_ERR;
		if (from < end)
			memcpy(bytes + from - offset, source + from, end - from);
		offset = end;
	}
	return offset < total ? IB_WC_LOC_LEN_ERR : IB_WC_SUCCESS;
}

/* Offers a packet to the QP, which ignores one that is not for it. */
void simib_qp_receive(struct simib_qp *qp, const struct simib_packet *packet)
{
	const struct simib_port *port = TO(simib_device, qp->ib.device)->port;
	int pkey_index = accepting_pkey_index(qp, packet);
	const struct simib_receive *receive;
	struct simib_cqe entry = {};

	if (pkey_index < 0 || qp->state < IB_QPS_RTR || !qp->receive_count)
		return;
	receive = take_receive(qp);
	entry.wc = (struct ib_wc){
		.wr_id = receive->wr_id,
		.status = scatter(qp, receive, packet),
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(packet->grh) + packet->length,
		.qp = &qp->ib,
		.src_qp = packet->source_qpn,
		.slid = packet->slid,
		.wc_flags = (packet->global ? IB_WC_GRH : 0) |
			    (packet->has_immediate ? IB_WC_WITH_IMM : 0),
		.ex.imm_data = packet->immediate,
		.pkey_index = pkey_index,
		.sl = packet->sl,
		.port_num = 1,
	};
	if (qp->user && simib_checksums_good(TO(simib_device, qp->ib.device), packet))
		entry.wc.wc_flags |= IB_WC_IP_CSUM_OK;
	if (packet->dlid < LID_MULTICAST_BASE)
		entry.wc.dlid_path_bits = packet->dlid & port_path_mask(port);
	if (!simib_cq_add(qp->ib.recv_cq, &entry))
		simib_qp_fail(qp);
	else if (entry.wc.status)
		enter_error_state(qp);
}

static int queue_receive(struct simib_qp *qp, const struct ib_recv_wr *wr)
{
	struct simib_receive *receive;

	if (qp->state == IB_QPS_RESET || wr->num_sge > qp->cap.max_recv_sge)
		return -EINVAL;
	if (qp->receive_count == qp->cap.max_recv_wr)
		return -ENOMEM;
	receive = &qp->receives[(qp->receive_head + qp->receive_count++) % qp->cap.max_recv_wr];
	receive->wr_id = wr->wr_id;
	receive->num_sge = wr->num_sge;
	memcpy(receive->sge, wr->sg_list, wr->num_sge * sizeof(*receive->sge));
	return 0;
}

static int post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct simib_qp *qp = TO(simib_qp, ib);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&simib_lock, flags);
	while (wr && !(err = queue_receive(qp, wr)))
		wr = wr->next;
	if (qp->state == IB_QPS_ERR)
		enter_error_state(qp);
	spin_unlock_irqrestore(&simib_lock, flags);
	if (err)
		*bad = wr;
	return err;
}

/* Life and states */

static void free_queues(struct simib_qp *qp)
{
	kvfree(qp->receives);
	kvfree(qp->sends);
}

static int create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct simib_device *device = TO(simib_device, ib->device);
	const struct ib_qp_cap *cap = &attr->cap;
	struct simib_qp *qp = TO(simib_qp, ib);
	enum ib_qp_type type = attr->qp_type;

	if (attr->create_flags || attr->srq ||
	    (type != IB_QPT_UD && type != IB_QPT_SMI && type != IB_QPT_GSI))
		return -EOPNOTSUPP;
	if (cap->max_recv_wr > SIMIB_MAX_WR || cap->max_send_wr > SIMIB_MAX_WR ||
	    cap->max_recv_sge > SIMIB_MAX_SGE || cap->max_send_sge > SIMIB_MAX_SGE ||
	    cap->max_inline_data > (device->model == MODEL_PLAIN ? 0 : SIMIB_MAX_INLINE))
		return -EINVAL;
	qp->receives = kvcalloc(cap->max_recv_wr, sizeof(*qp->receives), GFP_KERNEL);
	qp->sends = kvcalloc(cap->max_send_wr, sizeof(*qp->sends), GFP_KERNEL);
	if (!qp->receives || !qp->sends) {
		free_queues(qp);
		return -ENOMEM;
	}
	qp->cap = *cap;
	qp->user = udata;
	qp->signal_all = attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&qp->groups);
	simib_sends_init(qp);

	spin_lock_irq(&simib_lock);
	ib->qp_num = type == IB_QPT_UD ? device->next_qpn++ : type == IB_QPT_GSI;
	list_add(&qp->node, &device->qps);
	spin_unlock_irq(&simib_lock);
	return 0;
}

/* Completions that are already queued stay, as with hfi1 and qib. */
static void reset_queues(struct simib_qp *qp)
{
	qp->receive_count = 0;
	qp->sends_executed = qp->sends_retired = qp->sends_posted;
}

static int destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct simib_qp *qp = TO(simib_qp, ib);
	struct simib_group *group, *next;

	spin_lock_irq(&simib_lock);
	list_del(&qp->node);
	reset_queues(qp);
	simib_cq_purge(ib->send_cq, ib);
	simib_cq_purge(ib->recv_cq, ib);
	spin_unlock_irq(&simib_lock);

	hrtimer_cancel(&qp->send_timer);
	list_for_each_entry_safe(group, next, &qp->groups, node)
		kfree(group);
	free_queues(qp);
	return 0;
}

static void change_state(struct simib_qp *qp, enum ib_qp_state state)
{
	if (qp->state == IB_QPS_SQE && state == IB_QPS_RTS)
		simib_sends_flush(qp);
	qp->state = state;
	if (state == IB_QPS_RESET)
		reset_queues(qp);
	else if (state == IB_QPS_ERR)
		enter_error_state(qp);
	else
		simib_sends_schedule(qp);
}

static int modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct simib_qp *qp = TO(simib_qp, ib);
	enum ib_qp_state state;
	int err = -EINVAL;

	spin_lock_irq(&simib_lock);
	state = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	if (ib_modify_qp_is_ok(qp->state, state, ib->qp_type, mask) &&
	    !(mask & IB_QP_PKEY_INDEX && attr->pkey_index >= SIMIB_PKEYS)) {
		if (mask & IB_QP_QKEY)
			qp->qkey = attr->qkey;
		if (mask & IB_QP_PKEY_INDEX)
			qp->pkey_index = attr->pkey_index;
		change_state(qp, state);
		err = 0;
	}
	spin_unlock_irq(&simib_lock);
	return err;
}

static int query_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct simib_qp *qp = TO(simib_qp, ib);

	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.qkey = qp->qkey,
		.pkey_index = qp->pkey_index,
		.port_num = 1,
		.cap = qp->cap,
	};
	*init = (struct ib_qp_init_attr){ .qp_type = ib->qp_type, .cap = qp->cap };
	return 0;
}

/* Multicast */

static int attach_mcast(struct ib_qp *ib, union ib_gid *mgid, u16 mlid)
{
	struct simib_qp *qp = TO(simib_qp, ib);
	struct simib_group *group;

	/* See rvt_attach_mcast() in Linux. */
	if (qp->state == IB_QPS_RESET)
		return -EINVAL;
	group = kmalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return -ENOMEM;
	group->mgid = *mgid;
	group->mlid = mlid;

	spin_lock_irq(&simib_lock);
	if (find_group(qp, mgid, mlid))
		kfree(group);
	else
		list_add(&group->node, &qp->groups);
	spin_unlock_irq(&simib_lock);
	return 0;
}

static int detach_mcast(struct ib_qp *ib, union ib_gid *mgid, u16 mlid)
{
	struct simib_group *group;

	spin_lock_irq(&simib_lock);
	group = find_group(TO(simib_qp, ib), mgid, mlid);
	if (group)
		list_del(&group->node);
	spin_unlock_irq(&simib_lock);
	kfree(group);
	return group ? 0 : -EINVAL;
}

const struct ib_device_ops simib_qp_ops = {
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_recv = post_recv,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_qp, simib_qp, ib),
};
