// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An adapter's port: which packets leave it, and which function and QP take those that arrive. */
#include "simib.h"

static bool port_has_lid(const struct simib_port *port, u16 lid)
{
	return port_lid(port) && (lid & ~port_path_mask(port)) == port_lid(port);
}

/* Until a link is up it carries only subnet management. */
static bool port_passes(const struct simib_port *port, const struct simib_packet *packet)
{
	return !packet->destination_qpn || port->state >= IB_PORT_ARMED;
}

/* The functions share a LID, so whatever does not name one by its GID is the physical one's. */
static bool function_accepts(const struct simib_device *device, const struct simib_packet *packet)
{
	__be64 guid = packet->grh.dgid.global.interface_id;

	if (lid_is_multicast(packet->dlid))
		return packet->global && packet->destination_qpn == IB_MULTICAST_QPN;
	if (!packet->global || guid == cpu_to_be64(IB_SA_WELL_KNOWN_GUID))
		return !device->guid_index;
	return guid == device->guid;
}

static void port_receive(struct simib_port *port, const struct simib_packet *packet)
{
	if (!port_passes(port, packet) ||
	    (packet->dlid < LID_MULTICAST_BASE && !port_has_lid(port, packet->dlid)))
		return;
	for (int i = 0; i < SIMIB_GUIDS; i++) {
		struct simib_device *device = port->functions[i];
		struct simib_qp *qp;

		if (!device || !function_accepts(device, packet))
			continue;
		list_for_each_entry(qp, &device->qps, node)
			simib_qp_receive(qp, packet);
	}
}

void simib_port_send(struct simib_port *port, struct simib_packet *packet)
{
	unsigned long out, number;

	if (port_has_lid(port, packet->dlid))
		return port_receive(port, packet);

	/* The adapter loops multicast back by itself, whatever the switch does with it. */
	if (lid_is_multicast(packet->dlid))
		port_receive(port, packet);
	if (!port_passes(port->peer, packet))
		return;
	out = simib_switch_forward(port->peer, packet);
	for_each_set_bit(number, &out, SIMIB_MAX_PORTS + 1)
		port_receive(simib_switch_peer(number), packet);
}
