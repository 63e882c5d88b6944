// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What can happen to a MAD between an adapter's QP1 and the subnet administrator. */
#include "simib.h"

/* Offsets in a PathRecord. */
#define PATH_DGUID 16
#define PATH_SGUID 32
#define PATH_HOP_LIMIT 47
#define PATH_SIZE 64

struct delayed_request {
	struct list_head node;
	unsigned long due;
	struct simib_port *port;
	struct simib_packet packet;
};

u32 simib_sa_delay_ms;
bool simib_sa_sets_hop_limit = true;

static void send_due_requests(struct timer_list *timer);
static DEFINE_TIMER(delay_timer, send_due_requests);
static LIST_HEAD(delayed_requests);

static void send_due_requests(struct timer_list *timer)
{
	struct delayed_request *request, *next;
	unsigned long flags;

	spin_lock_irqsave(&simib_lock, flags);
	list_for_each_entry_safe(request, next, &delayed_requests, node) {
		if (time_before(jiffies, request->due)) {
			timer_reduce(timer, request->due);
			continue;
		}
		simib_port_send(request->port, &request->packet);
		list_del(&request->node);
		kfree(request);
	}
	spin_unlock_irqrestore(&simib_lock, flags);
}

static void delay_request(struct simib_port *port, const struct simib_packet *packet)
{
	struct delayed_request *request = kmalloc(sizeof(*request) + packet->length, GFP_ATOMIC);

	if (!request)
		return;
	request->due = jiffies + msecs_to_jiffies(simib_sa_delay_ms);
	request->port = port;
	request->packet = *packet;
	memcpy(request->packet.payload, packet->payload, packet->length);
	list_add_tail(&request->node, &delayed_requests);
	timer_reduce(&delay_timer, request->due);
}

void simib_sa_exit(void)
{
	struct delayed_request *request, *next;

	del_timer_sync(&delay_timer);
	list_for_each_entry_safe(request, next, &delayed_requests, node)
		kfree(request);
}

static bool is_virtual_function(const u8 *guid)
{
	for (unsigned int number = 1; number <= SIMIB_MAX_PORTS; number++) {
		const struct simib_port *port = simib_switch_peer(number);

		for (int i = 1; port && i < SIMIB_GUIDS; i++)
			if (port->guids[i] && !memcmp(&port->guids[i], guid, sizeof(__be64)))
				return true;
	}
	return false;
}

/*
 * A subnet manager for virtual functions asks for a GRH on their paths. OpenSM does not, and
 * Linux's IPoIB cannot work there without. Of a table, only the first segment is changed.
 */
static void set_hop_limits(struct ib_sa_mad *mad)
{
	if (mad->mad_hdr.attr_id != cpu_to_be16(IB_SA_ATTR_PATH_REC) ||
	    be32_to_cpu(mad->rmpp_hdr.seg_num) > 1)
		return;
	for (u8 *path = mad->data; path + PATH_SIZE <= mad->data + sizeof(mad->data);
	     path += PATH_SIZE)
		if (is_virtual_function(path + PATH_DGUID) ||
		    is_virtual_function(path + PATH_SGUID))
			path[PATH_HOP_LIMIT] = 2;
}

/* See mlx4_ib_mcg_multiplex_handler() in Linux. */
static bool mcast_proxy_drops(const struct ib_mad_hdr *header)
{
	return header->attr_id == cpu_to_be16(IB_SA_ATTR_MC_MEMBER_REC) &&
	       header->method != IB_MGMT_METHOD_SET && header->method != IB_SA_METHOD_DELETE &&
	       header->method != IB_SA_METHOD_GET_TABLE;
}

static bool is_rmpp_control(const struct ib_rmpp_hdr *header)
{
	return header->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE &&
	       header->rmpp_type != IB_MGMT_RMPP_TYPE_DATA;
}

/* Sends any packet of a QP1. */
void simib_sa_send(struct simib_device *device, struct simib_packet *packet)
{
	struct ib_sa_mad *mad = (void *)packet->payload;

	if (packet->length < IB_MGMT_SA_HDR || mad->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_ADM ||
	    is_rmpp_control(&mad->rmpp_hdr) || mad->mad_hdr.method == IB_MGMT_METHOD_REPORT)
		return simib_port_send(device->port, packet);

	if (mad->mad_hdr.method & IB_MGMT_METHOD_RESP) {
		if (simib_sa_sets_hop_limit)
			set_hop_limits(mad);
		return simib_port_send(device->port, packet);
	}

	device->sa_requests++;
	if (device->mcast_proxy && mcast_proxy_drops(&mad->mad_hdr))
		return;
	if (simib_sa_delay_ms)
		delay_request(device->port, packet);
	else
		simib_port_send(device->port, packet);
}
