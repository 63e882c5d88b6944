// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The subnet management agent: what a subnet manager reads and sets on a port. */
#include "simib.h"

#define CLIENT_REREGISTER 0x80

void simib_port_init(struct simib_port *port, u8 number, __be64 guid, enum ib_mtu mtu_cap)
{
	port->number = number;
	port->state = IB_PORT_INIT;
	port->mtu_cap = mtu_cap;
	port->capabilities = IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP;
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
	port->guids[0] = guid;
	port->info.gid_prefix = cpu_to_be64(0xfe80ull << 48);
	port->info.neighbormtu_mastersmsl = mtu_cap << 4;
	port->info.operationalvl_pei_peo_fpi_fpo = 1 << 4;
}

static void function_event(struct simib_device *device, enum ib_event_type type)
{
	struct ib_event event = { .element.port_num = 1, .event = type };

	if (!device)
		return;
	event.device = &device->ib;
	ib_dispatch_event(&event);
}

static void port_event(struct simib_port *port, enum ib_event_type type)
{
	for (int i = 0; i < SIMIB_GUIDS; i++)
		if (port->guids[i])
			function_event(port->functions[i], type);
}

static void set_port_state(struct simib_port *port, enum ib_port_state state)
{
	if (port->state == state)
		return;
	port->state = state;
	port_event(port, state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	simib_alias_guids_register(port);
}

static void set_port_info(struct simib_port *port, const struct ib_port_info *info)
{
	enum ib_port_state state = info->linkspeed_portstate & 15;
	struct ib_port_info old = port->info;

	port->info = *info;
	if (port_active_mtu(port) < IB_MTU_256 || port_active_mtu(port) > port->mtu_cap)
		port->info.neighbormtu_mastersmsl =
			(old.neighbormtu_mastersmsl & 0xf0) | (info->neighbormtu_mastersmsl & 15);
	if (old.gid_prefix != info->gid_prefix)
		port_event(port, IB_EVENT_GID_CHANGE);
	if (old.lid != info->lid || (old.mkeyprot_resv_lmc & 7) != port_lmc(port))
		port_event(port, IB_EVENT_LID_CHANGE);
	if (old.sm_lid != info->sm_lid)
		port_event(port, IB_EVENT_SM_CHANGE);

	/* A link that is told to go down retrains at once. The switch's port 0 has no link. */
	if (port->peer && state == IB_PORT_DOWN) {
		set_port_state(port, IB_PORT_INIT);
		set_port_state(port->peer, IB_PORT_INIT);
	} else if (port->peer && state != IB_PORT_NOP) {
		set_port_state(port, state);
	}

	/* The virtual functions are told when the subnet manager knows their GUIDs again. */
	if (info->clientrereg_resv_subnetto & CLIENT_REREGISTER) {
		function_event(port->functions[0], IB_EVENT_CLIENT_REREGISTER);
		simib_alias_guids_register(port);
	}
}

static void get_port_info(const struct simib_port *port, u8 local_port, struct ib_port_info *info)
{
	*info = port->info;
	info->cap_mask = cpu_to_be32(port->capabilities);
	info->local_port_num = local_port;
	info->link_width_enabled = info->link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_active = IB_WIDTH_4X;
	info->linkspeed_portstate = 7 << 4 | port->state;
	info->portphysstate_linkdown = IB_PORT_PHYS_STATE_LINK_UP << 4 | 2;
	info->linkspeedactive_enabled = IB_SPEED_QDR << 4 | 7;
	info->vlcap_inittype = 1 << 4;
	info->inittypereply_mtucap = port->mtu_cap;
	info->guid_cap = port->functions[1] ? SIMIB_GUIDS : 1;
	info->clientrereg_resv_subnetto &= 31;
	info->resv_resptimevalue = 18;
}

static void set_guids(struct simib_port *port, const __be64 *guids)
{
	for (int i = 1; i < SIMIB_GUIDS; i++) {
		bool known = port->guids[i];

		port->guids[i] = guids[i];
		if (guids[i] && port->state == IB_PORT_ACTIVE)
			function_event(port->functions[i],
				       known ? IB_EVENT_CLIENT_REREGISTER : IB_EVENT_PORT_ACTIVE);
	}
}

static void pkey_table(struct simib_port *port, bool set, __be16 *pkeys)
{
	for (int i = 0; i < SIMIB_PKEYS; i++) {
		if (set)
			port->pkeys[i] = be16_to_cpu(pkeys[i]);
		pkeys[i] = cpu_to_be16(port->pkeys[i]);
	}
	if (set)
		port_event(port, IB_EVENT_PKEY_CHANGE);
}

/* Turns a request into its response. Only a Set keeps its data, for the handler to read. */
void simib_smp_begin_response(struct ib_smp *smp)
{
	if (smp->method != IB_MGMT_METHOD_SET)
		memset(smp->data, 0, sizeof(smp->data));
	smp->method = IB_MGMT_METHOD_GET_RESP;
	smp->status = smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ? IB_SMP_DIRECTION : 0;
}

void simib_smp_fail(struct ib_smp *smp, u16 status)
{
	smp->status |= cpu_to_be16(status);
}

/* The attributes that adapters and the switch have in common. */
void simib_port_attribute(struct simib_port *port, u8 local_port, bool set, struct ib_smp *smp)
{
	bool first_block = !(be32_to_cpu(smp->attr_mod) & 0xffff);
	void *data = smp->data;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_PORT_INFO:
		if (set)
			set_port_info(port, data);
		return get_port_info(port, local_port, data);
	case IB_SMP_ATTR_GUID_INFO:
		if (!first_block)
			return simib_smp_fail(smp, IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
		if (set)
			set_guids(port, data);
		memcpy(data, port->guids, sizeof(port->guids));
		return;
	case IB_SMP_ATTR_PKEY_TABLE:
		if (!first_block)
			return simib_smp_fail(smp, IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
		return pkey_table(port, set, data);
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		if (set)
			memcpy(port->sl_to_vl, data, sizeof(port->sl_to_vl));
		memcpy(data, port->sl_to_vl, sizeof(port->sl_to_vl));
		return;
	default:
		simib_smp_fail(smp, IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	}
}

static void adapter_attribute(struct simib_device *device, bool set, struct ib_smp *smp)
{
	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(smp->data, device->ib.node_desc, sizeof(smp->data));
		break;
	case IB_SMP_ATTR_NODE_INFO:
		*(struct ib_node_info *)smp->data = (struct ib_node_info){
			.base_version = 1,
			.class_version = 1,
			.node_type = RDMA_NODE_IB_CA,
			.num_ports = 1,
			.sys_guid = device->ib.node_guid,
			.node_guid = device->ib.node_guid,
			.port_guid = device->guid,
			.partition_cap = cpu_to_be16(SIMIB_PKEYS),
			.local_port_num = 1,
		};
		break;
	default:
		simib_port_attribute(device->port, 1, set, smp);
	}
}

static int process_mad(struct ib_device *ib, int mad_flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *size, u16 *pkey_index)
{
	struct simib_device *device = TO(simib_device, ib);
	const struct ib_smp *request = (const void *)in;
	bool set = request->method == IB_MGMT_METHOD_SET;
	struct ib_smp *response = (void *)out;
	unsigned long flags;

	if ((request->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE &&
	     request->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
	    (!set && request->method != IB_MGMT_METHOD_GET) ||
	    (request->attr_id == IB_SMP_ATTR_SM_INFO && device->port->capabilities & IB_PORT_SM))
		return IB_MAD_RESULT_SUCCESS; /* not ours: on to whoever registered for it */

	*response = *request;
	simib_smp_begin_response(response);
	spin_lock_irqsave(&simib_lock, flags);
	adapter_attribute(device, set, response);
	spin_unlock_irqrestore(&simib_lock, flags);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops simib_agent_ops = {
	.process_mad = process_mad,
};
