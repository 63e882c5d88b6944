// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The switch. It forwards by the tables that the subnet manager has written, and by nothing else.
 */
#include "simib.h"

#define SWITCH_GUID cpu_to_be64(SIMIB_GUID_BASE + 0xf0)
#define MULTICAST_LIDS 1024
#define NO_PORT 0xff
#define PORT_STATE_CHANGE 0x04

struct switch_info {
	__be16 linear_fdb_cap, random_fdb_cap, multicast_fdb_cap, linear_fdb_top;
	u8 default_port, default_multicast_primary_port, default_multicast_not_primary_port;
	u8 life_time_state_change;
} __packed;

static struct {
	struct simib_port ports[1 + SIMIB_MAX_PORTS]; /* port 0 is the switch itself */
	unsigned int port_count;
	struct switch_info info;
	u8 linear_fdb[LID_MULTICAST_BASE];
	__be16 multicast_fdb[MULTICAST_LIDS];
} the_switch;

void simib_switch_connect(struct simib_port *adapters, unsigned int count, enum ib_mtu mtu)
{
	the_switch.port_count = count;
	memset(the_switch.linear_fdb, NO_PORT, sizeof(the_switch.linear_fdb));
	for (unsigned int i = 0; i <= count; i++)
		simib_port_init(&the_switch.ports[i], i, SWITCH_GUID, mtu);
	the_switch.ports[0].state = IB_PORT_ACTIVE;
	for (unsigned int i = 0; i < count; i++) {
		adapters[i].peer = &the_switch.ports[i + 1];
		adapters[i].peer->peer = &adapters[i];
		adapters[i].info.neighbormtu_mastersmsl = mtu << 4;
	}
}

struct simib_port *simib_switch_peer(unsigned int number)
{
	return the_switch.ports[number].peer;
}

/* Management */

static void switch_info_attribute(bool set, struct switch_info *info)
{
	if (set)
		the_switch.info = *info;
	memset(info, 0, IB_SMP_DATA_SIZE);
	*info = the_switch.info;
	info->linear_fdb_cap = cpu_to_be16(LID_MULTICAST_BASE);
	info->random_fdb_cap = 0;
	info->multicast_fdb_cap = cpu_to_be16(MULTICAST_LIDS);

	/* This makes the next light sweep a heavy one, which brings a retrained link up. */
	info->life_time_state_change &= ~PORT_STATE_CHANGE;
	for (unsigned int i = 1; i <= the_switch.port_count; i++)
		if (the_switch.ports[i].state == IB_PORT_INIT && the_switch.info.linear_fdb_top)
			info->life_time_state_change |= PORT_STATE_CHANGE;
}

static void fdb_block(void *table, size_t size, bool set, struct ib_smp *smp)
{
	u32 block = be32_to_cpu(smp->attr_mod);

	if (block >= size / sizeof(smp->data))
		return simib_smp_fail(smp, IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
	table += block * sizeof(smp->data);
	if (set)
		memcpy(table, smp->data, sizeof(smp->data));
	memcpy(smp->data, table, sizeof(smp->data));
}

static void switch_attribute(u8 local_port, bool set, struct ib_smp *smp)
{
	u8 number = 0;

	switch (smp->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		strscpy_pad(smp->data, "simib switch", sizeof(smp->data));
		return;
	case IB_SMP_ATTR_NODE_INFO:
		*(struct ib_node_info *)smp->data = (struct ib_node_info){
			.base_version = 1,
			.class_version = 1,
			.node_type = RDMA_NODE_IB_SWITCH,
			.num_ports = the_switch.port_count,
			.sys_guid = SWITCH_GUID,
			.node_guid = SWITCH_GUID,
			.port_guid = SWITCH_GUID,
			.partition_cap = cpu_to_be16(SIMIB_PKEYS),
			.local_port_num = local_port,
		};
		return;
	case IB_SMP_ATTR_SWITCH_INFO:
		return switch_info_attribute(set, (void *)smp->data);
	case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
		return fdb_block(the_switch.linear_fdb, sizeof(the_switch.linear_fdb), set, smp);
	case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
		return fdb_block(the_switch.multicast_fdb, sizeof(the_switch.multicast_fdb), set,
				 smp);
	case IB_SMP_ATTR_PORT_INFO:
	case IB_SMP_ATTR_SL_TO_VL_TABLE:
		number = be32_to_cpu(smp->attr_mod) & 0xff;
		break;
	}
	if (number > the_switch.port_count)
		return simib_smp_fail(smp, IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
	simib_port_attribute(&the_switch.ports[number], local_port, set, smp);
}

/* Turns the packet into its response, if it has one. */
static bool switch_respond(const struct simib_port *in, struct simib_packet *packet)
{
	struct ib_smp *smp = (void *)packet->payload;
	bool set = smp->method == IB_MGMT_METHOD_SET;

	if (packet->destination_qpn || packet->length != sizeof(*smp) ||
	    (!set && smp->method != IB_MGMT_METHOD_GET))
		return false;
	simib_smp_begin_response(smp);
	switch_attribute(in->number, set, smp);
	swap(packet->slid, packet->dlid);
	return true;
}

/* Forwarding */

static unsigned long port_bit(unsigned int number)
{
	return number && number <= the_switch.port_count ? BIT(number) : 0;
}

/* IBA 14.2.2. Every adapter is one hop from here, so a longer route leads nowhere. */
static unsigned long forward_directed(const struct simib_port *in, struct simib_packet *packet)
{
	struct ib_smp *smp = (void *)packet->payload;

	if (packet->destination_qpn || packet->length != sizeof(*smp) ||
	    smp->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return 0;
	if (ib_get_smp_direction(smp))
		return smp->hop_ptr == 2 ? port_bit(smp->return_path[--smp->hop_ptr]) : 0;
	if (smp->hop_ptr != 1)
		return 0;
	smp->return_path[1] = in->number;
	if (smp->hop_cnt > 1)
		return port_bit(smp->initial_path[++smp->hop_ptr]);
	return switch_respond(in, packet) ? port_bit(in->number) : 0;
}

static u8 linear_route(u16 lid)
{
	if (lid >= LID_MULTICAST_BASE || lid > be16_to_cpu(the_switch.info.linear_fdb_top))
		return NO_PORT;
	return the_switch.linear_fdb[lid];
}

static unsigned long multicast_route(u16 lid)
{
	if (lid - LID_MULTICAST_BASE >= MULTICAST_LIDS)
		return 0;
	return be16_to_cpu(the_switch.multicast_fdb[lid - LID_MULTICAST_BASE]) &
	       GENMASK(the_switch.port_count, 1);
}

/* Returns a mask of the ports by which the packet leaves. It may have become a response. */
unsigned long simib_switch_forward(struct simib_port *in, struct simib_packet *packet)
{
	if (packet->dlid == LID_PERMISSIVE)
		return forward_directed(in, packet);
	if (lid_is_multicast(packet->dlid))
		return multicast_route(packet->dlid) & ~BIT(in->number);
	if (linear_route(packet->dlid) == 0 && !switch_respond(in, packet))
		return 0;
	return port_bit(linear_route(packet->dlid));
}
