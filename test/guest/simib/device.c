// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The module, its parameters and its devices. */
#include "simib.h"

#define MAX_DEVICES (SIMIB_MAX_PORTS + SIMIB_MAX_VFS)
#define DEFAULT_SEND_DELAY_US 50

static unsigned int ports = 2;
module_param(ports, uint, 0400);
MODULE_PARM_DESC(ports, "How many adapters are on the switch, from 2 to 8");

static unsigned int virtual_functions[SIMIB_MAX_VFS], virtual_function_count;
module_param_array(virtual_functions, uint, &virtual_function_count, 0400);
MODULE_PARM_DESC(virtual_functions, "For each virtual function, the number of its adapter");

static unsigned int switch_mtu = SIMIB_MAX_MTU;
module_param(switch_mtu, uint, 0400);
MODULE_PARM_DESC(switch_mtu, "The switch's MTU in bytes, and so every port's active MTU");

DEFINE_SPINLOCK(simib_lock);
static struct simib_port adapter_ports[SIMIB_MAX_PORTS];
static struct simib_device *devices[MAX_DEVICES];
static unsigned int device_count;
static struct device *parent;

/*
 * Makes the kernel refuse a device's address handles that have no GRH. Not before the subnet is up:
 * the device answers no more SMPs. Unlike a virtual function, it still receives without a GRH.
 */
static int require_grh(const char *text, const struct kernel_param *parameter)
{
	unsigned int i;

	if (kstrtouint(text, 10, &i) || i >= device_count)
		return -EINVAL;
	devices[i]->ib.port_data[1].immutable.core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
	return 0;
}
module_param_call(require_grh, require_grh, NULL, NULL, 0200);

static int query_device(struct ib_device *ib, struct ib_device_attr *attr, struct ib_udata *udata)
{
	*attr = (struct ib_device_attr){
		.sys_image_guid = ib->node_guid,
		.max_mr_size = ~0ull,
		.page_size_cap = PAGE_SIZE,
		.max_qp = 1024,
		.max_qp_wr = SIMIB_MAX_WR,
		.max_send_sge = SIMIB_MAX_SGE,
		.max_recv_sge = SIMIB_MAX_SGE,
		.max_cq = 1024,
		.max_cqe = SIMIB_MAX_CQE,
		.max_mr = 1024,
		.max_pd = 1024,
		.max_ah = 65536,
		.max_mcast_grp = 1024,
		.max_mcast_qp_attach = 64,
		.max_total_mcast_qp_attach = 65536,
		.max_pkeys = SIMIB_PKEYS,
	};
	simib_model_describe(TO(simib_device, ib), attr);
	return 0;
}

static int query_port(struct ib_device *ib, u32 number, struct ib_port_attr *attr)
{
	const struct simib_device *device = TO(simib_device, ib);
	const struct simib_port *port = device->port;

	attr->state = device_state(device);
	attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	attr->max_mtu = port->mtu_cap;
	attr->active_mtu = port_active_mtu(port);
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = SIMIB_PKEYS;
	attr->port_cap_flags = port->capabilities;
	attr->max_msg_sz = SIMIB_MAX_MTU;
	attr->lid = port_lid(port);
	attr->lmc = port_lmc(port);
	attr->sm_lid = be16_to_cpu(port->info.sm_lid);
	attr->sm_sl = port->info.neighbormtu_mastersmsl & 15;
	attr->subnet_timeout = port->info.clientrereg_resv_subnetto & 31;
	attr->subnet_prefix = be64_to_cpu(port->info.gid_prefix);
	attr->max_vl_num = 1;
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_QDR;
	return 0;
}

static int port_immutable(struct ib_device *ib, u32 number, struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.pkey_tbl_len = SIMIB_PKEYS,
		.gid_tbl_len = 1,
		.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	if (TO(simib_device, ib)->guid_index) {
		immutable->core_cap_flags |= RDMA_CORE_CAP_IB_GRH_REQUIRED;
		immutable->core_cap_flags &= ~RDMA_CORE_CAP_IB_SMI;
	}
	return 0;
}

static int modify_port(struct ib_device *ib, u32 number, int mask, struct ib_port_modify *change)
{
	struct simib_device *device = TO(simib_device, ib);

	if (device->guid_index)
		return 0;
	device->port->capabilities |= change->set_port_cap_mask;
	device->port->capabilities &= ~change->clr_port_cap_mask;
	return 0;
}

static int query_gid(struct ib_device *ib, u32 number, int index, union ib_gid *gid)
{
	device_gid(TO(simib_device, ib), gid);
	return 0;
}

static int query_pkey(struct ib_device *ib, u32 number, u16 index, u16 *pkey)
{
	if (index >= SIMIB_PKEYS)
		return -EINVAL;
	*pkey = TO(simib_device, ib)->port->pkeys[index];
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

static void describe_device(struct ib_device *ib, u64 node_guid)
{
	ib->node_type = RDMA_NODE_IB_CA;
	ib->node_guid = cpu_to_be64(node_guid);
	ib->phys_port_cnt = ib->num_comp_vectors = 1;
	ib->dev.parent = parent;
	ib->uverbs_cmd_mask |=
		BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) | BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
		BIT_ULL(IB_USER_VERBS_CMD_POLL_CQ) | BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	snprintf(ib->node_desc, sizeof(ib->node_desc), "simib%u", device_count);
	ib_set_device_ops(ib, &device_ops);
	ib_set_device_ops(ib, &simib_agent_ops);
	ib_set_device_ops(ib, &simib_memory_ops);
	ib_set_device_ops(ib, &simib_cq_ops);
	ib_set_device_ops(ib, &simib_qp_ops);
	ib_set_device_ops(ib, &simib_send_ops);
}

/* A port's first function is its physical one. The GUIDs of the others count on from its own. */
static int add_function(struct simib_port *port)
{
	struct simib_device *device = ib_alloc_device(simib_device, ib);
	u64 guid;
	int err;

	if (!device)
		return -ENOMEM;
	while (port->functions[device->guid_index])
		device->guid_index++;
	guid = be64_to_cpu(port->guids[0]) + device->guid_index;
	device->port = port;
	device->guid = cpu_to_be64(guid);
	device->next_qpn = 0x48 + 0x100 * device_count;
	device->send_delay_us = DEFAULT_SEND_DELAY_US;
	INIT_LIST_HEAD(&device->qps);
	INIT_LIST_HEAD(&device->ahs);
	describe_device(&device->ib, device->guid_index ? guid : guid - 1);

	err = ib_register_device(&device->ib, "simib%d", NULL);
	if (err) {
		ib_dealloc_device(&device->ib);
		return err;
	}
	port->functions[device->guid_index] = devices[device_count++] = device;
	simib_control_add(device);
	return 0;
}

static void simib_exit(void)
{
	simib_control_exit();
	spin_lock_irq(&simib_lock);
	for (unsigned int i = 0; i < ports; i++)
		adapter_ports[i].state = IB_PORT_DOWN;
	spin_unlock_irq(&simib_lock);
	for (unsigned int i = 0; i < ports; i++)
		simib_alias_guids_stop(&adapter_ports[i]);

	while (device_count) {
		struct simib_device *device = devices[--device_count];

		spin_lock_irq(&simib_lock);
		device->port->functions[device->guid_index] = NULL;
		spin_unlock_irq(&simib_lock);
		ib_unregister_device(&device->ib);
		ib_dealloc_device(&device->ib);
	}
	simib_sa_exit();
	root_device_unregister(parent);
}

static bool parameters_are_valid(void)
{
	for (unsigned int i = 0; i < virtual_function_count; i++)
		if (virtual_functions[i] >= ports)
			return false;
	return ports >= 2 && ports <= SIMIB_MAX_PORTS &&
	       ib_mtu_enum_to_int(ib_mtu_int_to_enum(switch_mtu)) == switch_mtu;
}

static int __init simib_init(void)
{
	int err = 0;

	if (!parameters_are_valid())
		return -EINVAL;
	parent = root_device_register("simib");
	if (IS_ERR(parent))
		return PTR_ERR(parent);
	simib_control_init();
	for (unsigned int i = 0; i < ports; i++) {
		struct simib_port *port = &adapter_ports[i];

		simib_port_init(port, 1, cpu_to_be64(SIMIB_GUID_BASE + 0x10 * (i + 1) + 1),
				IB_MTU_4096);
		port->capabilities |= IB_PORT_CLIENT_REG_SUP;
		simib_alias_guids_init(port);
	}
	simib_switch_connect(adapter_ports, ports, ib_mtu_int_to_enum(switch_mtu));

	for (unsigned int i = 0; i < ports && !err; i++)
		err = add_function(&adapter_ports[i]);
	for (unsigned int i = 0; i < virtual_function_count && !err; i++)
		err = add_function(&adapter_ports[virtual_functions[i]]);
	if (err)
		simib_exit();
	return err;
}

module_init(simib_init);
module_exit(simib_exit);
MODULE_DESCRIPTION("Software InfiniBand adapters on a switch, for tests");
MODULE_LICENSE("Dual MIT/GPL");
