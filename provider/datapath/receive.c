// SPDX-License-Identifier: MIT
/* From the link to the host, or to the control thread. */
#include "provider/datapath/guests.h"

/* Datagrams come in bursts of one flow, so most need no lookup. Good for one turn. */
struct last_lookups {
	const struct link_origin *origin;
	const struct ibat_mac *sender;
	struct ibat_ip destination;
	struct ibat_mac receiver;
};

static void hand_to_control(struct datapath *datapath, enum packet_class class,
			    const struct link_datagram *datagram)
{
	struct datapath_counters *counters = &datapath->counters;

	if (!upcall_datagram(&datapath->upcalls, class, datagram))
		return;
	if (class == PACKET_ARP)
		counter_add(&counters->rx_arp_overflow, 1);
	else
		counter_add(class == PACKET_ND ? &counters->rx_nd_overflow
					       : &counters->rx_dhcp_overflow,
			    1);
}

static bool same_sender(const struct link_origin *a, const struct link_origin *b)
{
	return a->qpn == b->qpn && a->lid == b->lid && (a->lid || gid_equal(&a->sgid, &b->sgid));
}

static struct ibat_mac source_of(struct datapath *datapath, struct last_lookups *last,
				 const struct link_origin *origin)
{
	if (!last->origin || !same_sender(last->origin, origin)) {
		last->origin = origin;
		last->sender = forwarding_sender(&datapath->forwarding, origin);
	}
	if (last->sender)
		return *last->sender;
	counter_add(&datapath->counters.rx_unknown_sender, 1);
	return MAC_UNKNOWN_SENDER;
}

static struct ibat_mac destination_of(struct datapath *datapath, struct last_lookups *last,
				      const struct link_origin *origin, const struct ip_packet *ip)
{
	if (ip && ip_is_multicast(&ip->destination)) {
		struct ibat_gid mgid =
			mgid_for_ip(&datapath->identity.broadcast_mgid, &ip->destination);

		return mac_for_mgid(&mgid);
	}
	if (origin->global && gid_is_multicast(&origin->dgid))
		return MAC_BROADCAST;
	if (!ip || !datapath->identity.guests)
		return datapath->identity.mac;
	if (!ip_equal(&last->destination, &ip->destination)) {
		last->destination = ip->destination;
		last->receiver = guest_destination(datapath, &ip->destination);
	}
	return last->receiver;
}

static void receive_packet(struct datapath *datapath, struct last_lookups *last,
			   const struct link_datagram *datagram, uint16_t ethertype)
{
	const uint8_t *packet = datagram->data + sizeof(struct ipoib_header);
	size_t length = datagram->length - sizeof(struct ipoib_header);
	struct frame_header frame = { .ethertype = htobe16(ethertype) };
	struct ip_packet parsed;
	const struct ip_packet *ip =
		ip_packet_read(ethertype, packet, length, &parsed) ? NULL : &parsed;

	if (!ip || ip->protocol != IPPROTO_TCP) {
		enum packet_class class = wire_classify(ethertype, packet, length);

		if (class != PACKET_PLAIN && class != PACKET_MEMBERSHIP) {
			hand_to_control(datapath, class, datagram);
			return;
		}
	}
	frame.offload.flags = datagram->checksums_good ? VIRTIO_NET_HDR_F_DATA_VALID : 0;
	frame.source = source_of(datapath, last, &datagram->origin);
	frame.destination = destination_of(datapath, last, &datagram->origin, ip);
	coalescer_add(&datapath->coalescer, &frame, packet, length, ip);
}

enum progress datapath_receive(struct datapath *datapath)
{
	struct link_datagram datagrams[RECEIVE_TURN_DATAGRAMS];
	struct link *link = datapath->link;
	unsigned int count = link->ops->receive(link, datagrams, RECEIVE_TURN_DATAGRAMS);
	struct last_lookups last = { .receiver = datapath->identity.mac };
	uint64_t bytes = 0;

	for (const struct link_datagram *next = datagrams; next < datagrams + count; next++) {
		uint16_t ethertype =
			next->length > sizeof(struct ipoib_header) ? load_be16(next->data) : 0;

		bytes += next->length;
		if (ethertype < ETH_P_802_3_MIN)
			counter_add(&datapath->counters.rx_malformed, 1);
		else
			receive_packet(datapath, &last, next, ethertype);
	}
	coalescer_flush(&datapath->coalescer);
	counter_add(&datapath->counters.rx_datagrams, count);
	counter_add(&datapath->counters.rx_bytes, bytes);
	return count == RECEIVE_TURN_DATAGRAMS ? PROGRESS_MORE : PROGRESS_DRAINED;
}
