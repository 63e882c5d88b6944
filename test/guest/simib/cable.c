// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The cable: a send is checked and delivered at once. */
#include "simib.h"

static u8 wire[GRH + MTU];

static bool pkey_match(u16 a, u16 b)
{
	return a & 0x7fff && !((a ^ b) & 0x7fff) && (a | b) & 0x8000;
}

/* Offers the datagram in wire[] to one QP. */
static void receive(struct simib_qp *q, struct ib_wc wc, u16 pkey, u32 qkey)
{
	struct simib_device *d = TO(simib_device, q->ib.device);
	u32 skip = wc.wc_flags & IB_WC_GRH ? 0 : GRH, at = 0, n;
	struct simib_receive *r;
	int i;

	if (q->state < IB_QPS_RTR || q->state == IB_QPS_ERR || !q->count)
		return;
	if (q->ib.qp_type != IB_QPT_SMI) {
		wc.pkey_index = q->pkey_index;
		if (q->ib.qp_type == IB_QPT_GSI)
			for (wc.pkey_index = 0; wc.pkey_index < SIMIB_PKEYS - 1 &&
						!pkey_match(pkey, d->pkey[wc.pkey_index]);)
				wc.pkey_index++;
		if (d->state < IB_PORT_ARMED || qkey != q->qkey ||
		    !pkey_match(pkey, d->pkey[wc.pkey_index]))
			return;
	}
	r = simib_take_receive(q);
	wc.wr_id = r->wr_id;
	wc.qp = &q->ib;
	for (i = 0; i < r->num_sge && at < wc.byte_len; i++, at += n) {
		u8 *p = simib_sge_bytes(q, &r->sge[i], IB_ACCESS_LOCAL_WRITE);
		u32 from = max(at, skip);

		n = min(r->sge[i].length, wc.byte_len - at);
		if (!p)
			wc.status = IB_WC_LOC_PROT_ERR;
		else if (from < at + n)
			memcpy(p + from - at, wire + from, at + n - from);
	}
	if (at < wc.byte_len)
		wc.status = IB_WC_LOC_LEN_ERR;
	simib_complete(q->ib.recv_cq, &wc);
	if (wc.status)
		simib_flush(q);
}

static enum ib_wc_status transmit(struct simib_qp *q, const struct ib_ud_wr *wr)
{
	struct simib_device *d = TO(simib_device, q->ib.device);
	const struct rdma_ah_attr *ah = &TO(simib_ah, wr->ah)->attr;
	bool smi = q->ib.qp_type == IB_QPT_SMI, global = ah->ah_flags & IB_AH_GRH;
	u16 dlid = ah->ib.dlid,
	    pkey = d->pkey[(q->ib.qp_type == IB_QPT_GSI ? wr->pkey_index : q->pkey_index) %
			   SIMIB_PKEYS];
	bool permissive = dlid == 0xffff, multicast = dlid >= 0xc000 && !permissive;
	u32 qkey = wr->remote_qkey & 0x80000000 ? q->qkey : wr->remote_qkey, len = 0;
	struct ib_wc wc = { .opcode = IB_WC_RECV,
			    .src_qp = q->ib.qp_num,
			    .sl = ah->sl,
			    .port_num = 1,
			    .slid = permissive ? 0xffff : lid_of(d),
			    .wc_flags = global ? IB_WC_GRH : 0 };
	struct simib_qp *to;
	int i;

	for (i = 0; i < wr->wr.num_sge; len += wr->wr.sg_list[i++].length) {
		void *p = simib_sge_bytes(q, &wr->wr.sg_list[i], 0);

		if (!p)
			return IB_WC_LOC_PROT_ERR;
		if (wr->wr.sg_list[i].length > MTU - len)
			return IB_WC_LOC_LEN_ERR;
		memcpy(wire + GRH + len, p, wr->wr.sg_list[i].length);
	}
	wc.byte_len = GRH + len;
	if (global) {
		struct ib_grh *g = (void *)wire;

		g->version_tclass_flow = cpu_to_be32(6 << 28 | ah->grh.traffic_class << 20 |
						     (ah->grh.flow_label & 0xfffff));
		g->paylen = cpu_to_be16(12 + 8 + ALIGN(len, 4) + 4); /* BTH, DETH, payload, ICRC */
		g->next_hdr = 0x1b;
		g->hop_limit = ah->grh.hop_limit;
		port_gid(d, &g->sgid);
		g->dgid = ah->grh.dgid;
	}
	if (!smi && d->state != IB_PORT_ACTIVE)
		return IB_WC_SUCCESS;
	for (i = 0; i < SIMIB_DEVICES; i++) {
		if (!simib_devices[i] ||
		    (permissive ? !smi || simib_devices[i] == d
				: !multicast && dlid != lid_of(simib_devices[i])))
			continue;
		if (global && !multicast &&
		    be64_to_cpu(ah->grh.dgid.global.interface_id) != IB_SA_WELL_KNOWN_GUID &&
		    ah->grh.dgid.global.interface_id != port_guid(simib_devices[i]))
			continue;
		list_for_each_entry(
			to, &simib_devices[i]->qps,
			node) if (multicast ? global && wr->remote_qpn == IB_MULTICAST_QPN &&
						      simib_find_group(to, &ah->grh.dgid, dlid)
					    : to->ib.qp_num == wr->remote_qpn &&
						      smi == (to->ib.qp_type == IB_QPT_SMI))
			receive(to, wc, pkey, qkey);
	}
	return IB_WC_SUCCESS;
}

static int post_send(struct ib_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad)
{
	struct simib_qp *q = TO(simib_qp, qp);
	unsigned long f;
	int err = 0;

	spin_lock_irqsave(&simib_lock, f);
	for (; wr; wr = wr->next) {
		struct ib_wc wc = { .wr_id = wr->wr_id, .qp = qp, .opcode = IB_WC_SEND };

		if (q->state < IB_QPS_RTS || wr->opcode != IB_WR_SEND ||
		    wr->num_sge > q->cap.max_send_sge) {
			*bad = wr;
			err = -EINVAL;
			break;
		}
		wc.status = q->state == IB_QPS_RTS ? transmit(q, ud_wr(wr)) : IB_WC_WR_FLUSH_ERR;
		if (wc.status && q->state == IB_QPS_RTS)
			q->state = IB_QPS_SQE;
		if (wc.status || q->signal_all || wr->send_flags & IB_SEND_SIGNALED)
			simib_complete(qp->send_cq, &wc);
	}
	spin_unlock_irqrestore(&simib_lock, f);
	return err;
}

const struct ib_device_ops simib_cable_ops = {
	.post_send = post_send,
};
