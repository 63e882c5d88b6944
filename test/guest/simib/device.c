// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, its two devices and their ports. */
#include "simib.h"

struct simib_device *simib_devices[SIMIB_DEVICES];
DEFINE_SPINLOCK(simib_lock);
static struct device *parent;

static int query_device(struct ib_device *ib, struct ib_device_attr *a, struct ib_udata *u)
{
	*a = (struct ib_device_attr){
		.sys_image_guid = ib->node_guid,
		.max_mr_size = ~0ull,
		.page_size_cap = PAGE_SIZE,
		.max_qp = 1024,
		.max_qp_wr = MAX_WR,
		.max_send_sge = MAX_SGE,
		.max_recv_sge = MAX_SGE,
		.max_cq = 1024,
		.max_cqe = MAX_CQE,
		.max_mr = 1024,
		.max_pd = 1024,
		.max_ah = 65536,
		.max_mcast_grp = 1024,
		.max_mcast_qp_attach = 64,
		.max_total_mcast_qp_attach = 65536,
		.max_pkeys = SIMIB_PKEYS,
	};
	return 0;
}

static int query_port(struct ib_device *ib, u32 port, struct ib_port_attr *a)
{
	struct simib_device *d = TO(simib_device, ib);

	a->state = d->state;
	a->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	a->max_mtu = IB_MTU_4096;
	a->active_mtu = d->port_info.neighbormtu_mastersmsl >> 4;
	a->gid_tbl_len = 1;
	a->pkey_tbl_len = SIMIB_PKEYS;
	a->port_cap_flags = d->caps;
	a->max_msg_sz = MTU;
	a->lid = lid_of(d);
	a->sm_lid = be16_to_cpu(d->port_info.sm_lid);
	a->sm_sl = d->port_info.neighbormtu_mastersmsl & 15;
	a->subnet_timeout = d->port_info.clientrereg_resv_subnetto & 31;
	a->subnet_prefix = be64_to_cpu(d->port_info.gid_prefix);
	a->max_vl_num = 1;
	a->active_width = IB_WIDTH_4X;
	a->active_speed = IB_SPEED_QDR;
	return 0;
}

static int port_immutable(struct ib_device *ib, u32 port, struct ib_port_immutable *i)
{
	*i = (struct ib_port_immutable){ .pkey_tbl_len = SIMIB_PKEYS,
					 .gid_tbl_len = 1,
					 .core_cap_flags = RDMA_CORE_PORT_IBA_IB,
					 .max_mad_size = IB_MGMT_MAD_SIZE };
	return 0;
}

/* Makes a device like a virtual function. Not before the subnet is up: it answers no more SMPs. */
static int require_grh(const char *text, const struct kernel_param *parameter)
{
	unsigned int i;

	if (kstrtouint(text, 10, &i) || i >= SIMIB_DEVICES || !simib_devices[i])
		return -EINVAL;
	simib_devices[i]->ib.port_data[1].immutable.core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	return 0;
}

module_param_call(require_grh, require_grh, NULL, NULL, 0200);

static int modify_port(struct ib_device *ib, u32 port, int mask, struct ib_port_modify *m)
{
	struct simib_device *d = TO(simib_device, ib);

	d->caps = (d->caps | m->set_port_cap_mask) & ~m->clr_port_cap_mask;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 port, int index, union ib_gid *gid)
{
	port_gid(TO(simib_device, ib), gid);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	if (index >= SIMIB_PKEYS)
		return -EINVAL;
	*pkey = TO(simib_device, ib)->pkey[index];
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_QIB,
	.uverbs_abi_ver = 1,
	.query_device = query_device,
	.query_port = query_port,
	.get_port_immutable = port_immutable,
	.modify_port = modify_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
};

static void simib_exit(void)
{
	int i;

	for (i = 0; i < SIMIB_DEVICES; i++) {
		struct simib_device *d = simib_devices[i];

		if (!d)
			continue;
		ib_unregister_device(&d->ib);
		spin_lock_irq(&simib_lock);
		simib_devices[i] = NULL;
		spin_unlock_irq(&simib_lock);
		ib_dealloc_device(&d->ib);
	}
	root_device_unregister(parent);
}

static int __init simib_init(void)
{
	int i, err = 0;

	parent = root_device_register("simib");
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	for (i = 0; i < SIMIB_DEVICES && !err; i++) {
		struct simib_device *d = ib_alloc_device(simib_device, ib);

		if (!d) {
			err = -ENOMEM;
			break;
		}
		INIT_LIST_HEAD(&d->qps);
		d->state = IB_PORT_INIT;
		d->caps = IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP | IB_PORT_CLIENT_REG_SUP;
		d->next_qpn = 0x48 + 0x100 * i;
		d->pkey[0] = 0xffff;
		d->port_info.gid_prefix = cpu_to_be64(0xfe80ull << 48);
		d->port_info.neighbormtu_mastersmsl = IB_MTU_4096 << 4;
		d->port_info.operationalvl_pei_peo_fpi_fpo = 1 << 4;
		d->ib.node_type = RDMA_NODE_IB_CA;
		d->ib.node_guid = cpu_to_be64(0x0200000000000010ull + 0x10 * i);
		d->ib.phys_port_cnt = d->ib.num_comp_vectors = 1;
		d->ib.dev.parent = parent;
		d->ib.uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
					 BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
					 BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) |
					 BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
		snprintf(d->ib.node_desc, sizeof(d->ib.node_desc), "simib%d", i);
		ib_set_device_ops(&d->ib, &device_ops);
		ib_set_device_ops(&d->ib, &simib_agent_ops);
		ib_set_device_ops(&d->ib, &simib_memory_ops);
		ib_set_device_ops(&d->ib, &simib_queue_ops);
		ib_set_device_ops(&d->ib, &simib_cable_ops);
		err = ib_register_device(&d->ib, "simib%d", NULL);
		if (err)
			ib_dealloc_device(&d->ib);
		else
			simib_devices[i] = d;
	}
	if (err)
		simib_exit();
	return err;
}

module_init(simib_init);
module_exit(simib_exit);
MODULE_DESCRIPTION("Two back-to-back software InfiniBand adapters, for tests");
MODULE_LICENSE("Dual MIT/GPL");
