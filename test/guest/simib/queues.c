// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Completion queues and queue pairs. */
#include "simib.h"

static void cq_notify(struct tasklet_struct *t)
{
	struct simib_cq *c = from_tasklet(c, t, notify);

	if (c->ib.comp_handler)
		c->ib.comp_handler(&c->ib, c->ib.cq_context);
}

static int create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *a, struct ib_udata *u)
{
	struct simib_cq *c = TO(simib_cq, cq);

	if (a->flags)
		return -EOPNOTSUPP;
	if (!a->cqe || a->cqe > MAX_CQE)
		return -EINVAL;
	cq->cqe = c->size = a->cqe;
	c->wc = kvcalloc(c->size, sizeof(*c->wc), GFP_KERNEL);
	tasklet_setup(&c->notify, cq_notify);
	return c->wc ? 0 : -ENOMEM;
}

static int destroy_cq(struct ib_cq *cq, struct ib_udata *u)
{
	tasklet_kill(&TO(simib_cq, cq)->notify);
	kvfree(TO(simib_cq, cq)->wc);
	return 0;
}

void simib_complete(struct ib_cq *cq, const struct ib_wc *wc)
{
	struct simib_cq *c = TO(simib_cq, cq);

	if (c->count == c->size) {
		pr_err_ratelimited("simib: completion queue overrun\n");
		return;
	}
	c->wc[(c->head + c->count++) % c->size] = *wc;
	if (c->armed)
		tasklet_schedule(&c->notify);
	c->armed = false;
}

static int poll_cq(struct ib_cq *cq, int max, struct ib_wc *wc)
{
	struct simib_cq *c = TO(simib_cq, cq);
	unsigned long f;
	int n;

	spin_lock_irqsave(&simib_lock, f);
	for (n = 0; n < max && c->count; n++, c->count--, c->head = (c->head + 1) % c->size)
		wc[n] = c->wc[c->head];
	spin_unlock_irqrestore(&simib_lock, f);
	return n;
}

static int req_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	unsigned long f;
	int missed;

	spin_lock_irqsave(&simib_lock, f);
	TO(simib_cq, cq)->armed = true;
	missed = flags & IB_CQ_REPORT_MISSED_EVENTS && TO(simib_cq, cq)->count;
	spin_unlock_irqrestore(&simib_lock, f);
	return missed;
}

static int create_qp(struct ib_qp *qp, struct ib_qp_init_attr *a, struct ib_udata *u)
{
	struct simib_device *d = TO(simib_device, qp->device);
	struct simib_qp *q = TO(simib_qp, qp);

	if (a->create_flags || a->srq ||
	    (a->qp_type != IB_QPT_UD && a->qp_type != IB_QPT_SMI && a->qp_type != IB_QPT_GSI))
		return -EOPNOTSUPP;
	if (a->cap.max_recv_wr > MAX_WR || a->cap.max_send_wr > MAX_WR || a->cap.max_inline_data ||
	    a->cap.max_recv_sge > MAX_SGE || a->cap.max_send_sge > MAX_SGE)
		return -EINVAL;
	q->rq = kvcalloc(a->cap.max_recv_wr, sizeof(*q->rq), GFP_KERNEL);
	if (!q->rq)
		return -ENOMEM;
	q->cap = a->cap;
	q->user = u;
	q->signal_all = a->sq_sig_type == IB_SIGNAL_ALL_WR;
	INIT_LIST_HEAD(&q->groups);
	spin_lock_irq(&simib_lock);
	qp->qp_num = a->qp_type == IB_QPT_UD ? d->next_qpn++ : a->qp_type == IB_QPT_GSI;
	list_add(&q->node, &d->qps);
	spin_unlock_irq(&simib_lock);
	return 0;
}

static int destroy_qp(struct ib_qp *qp, struct ib_udata *u)
{
	struct simib_qp *q = TO(simib_qp, qp);
	struct simib_group *g, *next;
	struct simib_cq *cqs[] = { TO(simib_cq, qp->send_cq), TO(simib_cq, qp->recv_cq) };
	u32 i, n, kept;

	spin_lock_irq(&simib_lock);
	list_del(&q->node);
	for (n = 0; n < 2; n++) { /* completions must not outlive the QP they point to */
		struct simib_cq *c = cqs[n];

		for (i = kept = 0; i < c->count; i++)
			if (c->wc[(c->head + i) % c->size].qp != qp)
				c->wc[(c->head + kept++) % c->size] =
					c->wc[(c->head + i) % c->size];
		c->count = kept;
	}
	spin_unlock_irq(&simib_lock);
	list_for_each_entry_safe(g, next, &q->groups, node) kfree(g);
	kvfree(q->rq);
	return 0;
}

struct simib_receive *simib_take_receive(struct simib_qp *q)
{
	struct simib_receive *r = &q->rq[q->head];

	q->head = (q->head + 1) % q->cap.max_recv_wr;
	q->count--;
	return r;
}

void simib_flush(struct simib_qp *q)
{
	q->state = IB_QPS_ERR;
	while (q->count)
		simib_complete(q->ib.recv_cq,
			       &(struct ib_wc){ .wr_id = simib_take_receive(q)->wr_id,
						.qp = &q->ib,
						.status = IB_WC_WR_FLUSH_ERR,
						.opcode = IB_WC_RECV });
}

static int modify_qp(struct ib_qp *qp, struct ib_qp_attr *a, int mask, struct ib_udata *u)
{
	struct simib_qp *q = TO(simib_qp, qp);
	enum ib_qp_state to;
	int err = -EINVAL;

	spin_lock_irq(&simib_lock);
	to = mask & IB_QP_STATE ? a->qp_state : q->state;
	if (ib_modify_qp_is_ok(q->state, to, qp->qp_type, mask) &&
	    !(mask & IB_QP_PKEY_INDEX && a->pkey_index >= SIMIB_PKEYS)) {
		if (mask & IB_QP_QKEY)
			q->qkey = a->qkey;
		if (mask & IB_QP_PKEY_INDEX)
			q->pkey_index = a->pkey_index;
		q->state = to;
		if (to == IB_QPS_ERR)
			simib_flush(q);
		if (to == IB_QPS_RESET)
			q->count = 0;
		err = 0;
	}
	spin_unlock_irq(&simib_lock);
	return err;
}

static int query_qp(struct ib_qp *qp, struct ib_qp_attr *a, int mask, struct ib_qp_init_attr *init)
{
	struct simib_qp *q = TO(simib_qp, qp);

	*a = (struct ib_qp_attr){ .qp_state = q->state,
				  .cur_qp_state = q->state,
				  .qkey = q->qkey,
				  .pkey_index = q->pkey_index,
				  .port_num = 1,
				  .cap = q->cap };
	*init = (struct ib_qp_init_attr){ .qp_type = qp->qp_type, .cap = q->cap };
	return 0;
}

struct simib_group *simib_find_group(struct simib_qp *q, const union ib_gid *mgid, u16 mlid)
{
	struct simib_group *g;

	list_for_each_entry(g, &q->groups,
			    node) if (g->mlid == mlid &&
				      !memcmp(&g->mgid, mgid, sizeof(*mgid))) return g;
	return NULL;
}

static int attach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct simib_group *g = kmalloc(sizeof(*g), GFP_KERNEL);

	if (!g)
		return -ENOMEM;
	g->mgid = *mgid;
	g->mlid = mlid;
	spin_lock_irq(&simib_lock);
	if (simib_find_group(TO(simib_qp, qp), mgid, mlid))
		kfree(g);
	else
		list_add(&g->node, &TO(simib_qp, qp)->groups);
	spin_unlock_irq(&simib_lock);
	return 0;
}

static int detach_mcast(struct ib_qp *qp, union ib_gid *mgid, u16 mlid)
{
	struct simib_group *g;

	spin_lock_irq(&simib_lock);
	g = simib_find_group(TO(simib_qp, qp), mgid, mlid);
	if (g)
		list_del(&g->node);
	spin_unlock_irq(&simib_lock);
	kfree(g);
	return g ? 0 : -EINVAL;
}

static int post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad)
{
	struct simib_qp *q = TO(simib_qp, qp);
	unsigned long f;
	int err = 0;

	spin_lock_irqsave(&simib_lock, f);
	for (; wr; wr = wr->next) {
		struct simib_receive *r;

		err = q->state == IB_QPS_RESET || wr->num_sge > q->cap.max_recv_sge ? -EINVAL
		      : q->count == q->cap.max_recv_wr				    ? -ENOMEM
										    : 0;
		if (err) {
			*bad = wr;
			break;
		}
		r = &q->rq[(q->head + q->count++) % q->cap.max_recv_wr];
		r->wr_id = wr->wr_id;
		r->num_sge = wr->num_sge;
		memcpy(r->sge, wr->sg_list, wr->num_sge * sizeof(*r->sge));
	}
	if (q->state == IB_QPS_ERR)
		simib_flush(q);
	spin_unlock_irqrestore(&simib_lock, f);
	return err;
}

const struct ib_device_ops simib_queue_ops = {
	.create_cq = create_cq,
	.destroy_cq = destroy_cq,
	.poll_cq = poll_cq,
	.req_notify_cq = req_notify_cq,
	.create_qp = create_qp,
	.modify_qp = modify_qp,
	.query_qp = query_qp,
	.destroy_qp = destroy_qp,
	.post_recv = post_recv,
	.attach_mcast = attach_mcast,
	.detach_mcast = detach_mcast,
	INIT_RDMA_OBJ_SIZE(ib_cq, simib_cq, ib),
	INIT_RDMA_OBJ_SIZE(ib_qp, simib_qp, ib),
};
