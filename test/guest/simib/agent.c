// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The subnet management agent: what a subnet manager reads and sets. */
#include "simib.h"

static void event(struct simib_device *d, enum ib_event_type type)
{
	struct ib_event e = { .device = &d->ib, .element.port_num = 1, .event = type };

	ib_dispatch_event(&e);
}

static void set_port_info(struct simib_device *d, const struct ib_port_info *n)
{
	struct ib_port_info old = d->port_info;
	u8 was = d->state, state = n->linkspeed_portstate & 15;

	d->port_info = *n;
	if (state) /* a port told to go down retrains at once */
		d->state = state == IB_PORT_DOWN ? IB_PORT_INIT : state;
	if (old.gid_prefix != n->gid_prefix)
		event(d, IB_EVENT_GID_CHANGE);
	if (old.lid != n->lid)
		event(d, IB_EVENT_LID_CHANGE);
	if (old.sm_lid != n->sm_lid)
		event(d, IB_EVENT_SM_CHANGE);
	if (was != d->state)
		event(d, d->state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	if (n->clientrereg_resv_subnetto & 0x80)
		event(d, IB_EVENT_CLIENT_REREGISTER);
}

static void get_port_info(struct simib_device *d, struct ib_port_info *p)
{
	*p = d->port_info;
	p->cap_mask = cpu_to_be32(d->caps);
	p->local_port_num = 1;
	p->link_width_enabled = p->link_width_supported = 3; /* 1X or 4X */
	p->link_width_active = 2;
	p->linkspeed_portstate = 7 << 4 | d->state;
	p->portphysstate_linkdown = IB_PORT_PHYS_STATE_LINK_UP << 4 | 2;
	p->linkspeedactive_enabled = 4 << 4 | 7; /* QDR */
	p->vlcap_inittype = 1 << 4;
	p->inittypereply_mtucap = IB_MTU_4096;
	p->guid_cap = 1;
	p->clientrereg_resv_subnetto &= 31;
	p->resv_resptimevalue = 18;
}

static int process_mad(struct ib_device *ib, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	const struct ib_smp *req = (const void *)in;
	struct ib_smp *smp = (void *)out;
	struct simib_device *d = TO(simib_device, ib);
	bool set = req->method == IB_MGMT_METHOD_SET;
	bool directed = req->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
	int i;

	if ((!directed && req->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
	    (!set && req->method != IB_MGMT_METHOD_GET) ||
	    (req->attr_id == IB_SMP_ATTR_SM_INFO && d->caps & IB_PORT_SM))
		return IB_MAD_RESULT_SUCCESS; /* not ours: on to whoever registered for it */

	*smp = *req;
	memset(smp->data, 0, sizeof(smp->data));
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = directed ? IB_SMP_DIRECTION : 0;
	switch (req->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(smp->data, ib->node_desc, sizeof(smp->data));
		break;
	case IB_SMP_ATTR_NODE_INFO:
		*(struct ib_node_info *)smp->data =
			(struct ib_node_info){ .base_version = 1,
					       .class_version = 1,
					       .node_type = RDMA_NODE_IB_CA,
					       .num_ports = 1,
					       .sys_guid = ib->node_guid,
					       .node_guid = ib->node_guid,
					       .port_guid = port_guid(d),
					       .partition_cap = cpu_to_be16(SIMIB_PKEYS),
					       .local_port_num = 1 };
		break;
	case IB_SMP_ATTR_GUID_INFO:
		*(__be64 *)smp->data = req->attr_mod ? 0 : port_guid(d);
		break;
	case IB_SMP_ATTR_PORT_INFO:
		if (set)
			set_port_info(d, (const void *)req->data);
		get_port_info(d, (void *)smp->data);
		break;
	case IB_SMP_ATTR_PKEY_TABLE:
		if (be32_to_cpu(req->attr_mod) & 0xffff) {
			smp->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
			break;
		}
		for (i = 0; i < SIMIB_PKEYS; i++) {
			if (set)
				d->pkey[i] = be16_to_cpu(((const __be16 *)req->data)[i]);
			((__be16 *)smp->data)[i] = cpu_to_be16(d->pkey[i]);
		}
		if (set)
			event(d, IB_EVENT_PKEY_CHANGE);
		break;
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		if (set)
			memcpy(d->sl2vl, req->data, sizeof(d->sl2vl));
		memcpy(smp->data, d->sl2vl, sizeof(d->sl2vl));
		break;
	default:
		smp->status |= cpu_to_be16(IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops simib_agent_ops = {
	.process_mad = process_mad,
};
