// SPDX-License-Identifier: MIT
#include "provider/datapath/guests.h"

#include <netinet/icmp6.h>

#include "provider/base/event_clock.h"
#include "provider/wire/nd.h"

/*
 * False if the address has been reported in this second. Two that share a bit do so only for that
 * second, since the next has another hash.
 */
static bool should_report(struct reported_addresses *reported, const struct ibat_ip *ip)
{
	uint32_t second = (uint32_t)(monotonic_now() / MSEC_PER_SEC);
	struct live_key key = live_key_for_ip(ip);
	size_t bit = live_key_hash(&key, second, REPORTED_ADDRESS_BITS);
	uint64_t *word = &reported->bits[bit / 64], mask = 1ULL << bit % 64;

	if (reported->second != second)
		*reported = (struct reported_addresses){ .second = second };
	if (*word & mask)
		return false;
	*word |= mask;
	return true;
}

struct ibat_mac guest_destination(struct datapath *datapath, const struct ibat_ip *ip)
{
	const struct ibat_ip *hop = ip;
	const struct receiver *receiver = forwarding_next_hop(&datapath->forwarding, &hop);

	if (receiver)
		return receiver->mac;
	if ((hop != ip || datapath->seeking_guests) && should_report(&datapath->wanted, hop))
		upcall_address_wanted(&datapath->upcalls, hop);
	return datapath->identity.mac;
}

static void note_source(struct datapath *datapath, const struct ibat_mac *mac,
			const struct ibat_ip *ip)
{
	const struct ibat_ip *hop = ip;
	struct receiver *receiver = forwarding_next_hop(&datapath->forwarding, &hop);

	if (receiver && mac_equal(&receiver->mac, mac))
		atomic_store_explicit(&receiver->has_sent, true, memory_order_relaxed);
	else if (should_report(&datapath->seen, ip))
		upcall_address_seen(&datapath->upcalls, ip, mac);
}

/*
 * ND is checked on the control thread. It could get past that behind a routing header, in a frame
 * that poses as large TCP, or by having an offloaded checksum written over its type or a header.
 */
static bool may_hide_nd(const struct segmenter *segmenter, const struct ip_packet *ip)
{
	size_t type_end = ip->header_length + offsetof(struct icmp6_hdr, icmp6_cksum);

	if (segmenter->needs_checksum && segmenter->checksum_at < type_end)
		return true;
	return ip->hop_limit == ND_HOP_LIMIT &&
	       (ip->protocol == IPPROTO_ROUTING || (segmenter->mss && ip->protocol != IPPROTO_TCP));
}

bool guest_frame_admit(struct datapath *datapath)
{
	const struct outgoing_frame *frame = &datapath->outgoing;
	const struct ibat_mac *source = &frame->header.source;
	struct ip_packet ip;

	if (mac_is_multicast(source) || mac_is_zero(source))
		return false;
	if (frame->class == PACKET_ARP)
		return true;
	if (ip_packet_read(be16toh(frame->header.ethertype), frame->packet, frame->segmenter.length,
			   &ip) ||
	    may_hide_nd(&frame->segmenter, &ip))
		return false;
	if (frame->class == PACKET_PLAIN)
		note_source(datapath, source, &ip.source);
	return true;
}
