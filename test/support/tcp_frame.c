// SPDX-License-Identifier: MIT
#include "test/support/tcp_frame.h"

#include "test/support/packets.h"

uint16_t plain_sum(uint32_t sum, const uint8_t *data, size_t length)
{
	for (size_t i = 0; i < length; i++)
		sum += i % 2 ? data[i] : (uint32_t)data[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)sum;
}

static uint16_t pseudo_header(const uint8_t *packet, size_t length)
{
	if (packet[0] >> 4 == 6)
		return plain_sum(IPPROTO_TCP + (uint32_t)length - 40, packet + 8, 32);
	return plain_sum(IPPROTO_TCP + (uint32_t)length - 20, packet + 12, 8);
}

bool tcp_packet_is_sound(const uint8_t *packet, size_t length)
{
	size_t tcp_at = packet[0] >> 4 == 6 ? 40 : 20;

	if (tcp_at == 40 ? load_be16(packet + 4) != length - 40
			 : load_be16(packet + 2) != length || plain_sum(0, packet, 20) != 0xffff)
		return false;
	return plain_sum(pseudo_header(packet, length), packet + tcp_at, length - tcp_at) == 0xffff;
}

static void describe_offloads(struct virtio_net_hdr *offload, const struct tcp_shape *shape,
			      size_t tcp_at)
{
	*offload = (struct virtio_net_hdr){
		.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
		.csum_start = htole16((uint16_t)(14 + tcp_at)),
		.csum_offset = htole16(16),
	};
	if (shape->payload <= shape->mss)
		return;
	offload->gso_type = shape->ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4;
	offload->gso_size = htole16((uint16_t)shape->mss);
	offload->hdr_len = htole16((uint16_t)(14 + tcp_at + 20 + shape->options));
}

void tcp_frame_build(struct tcp_frame *frame, const struct tcp_shape *shape, uint64_t *seed)
{
	struct bytes ip = hex(shape->ipv6 ? "60012345 0000 06 40 20010db8000000000000000000000001"
					    "20010db8000000000000000000000002"
					  : "4500 0000 fff8 4000 40 06 0000 c0000201 c0000202");
	struct bytes fixed = hex("0000 1451 00000000 89abcdef 0000 7fff 0000 0000");
	uint8_t *packet = frame->packet, *tcp = packet + ip.length;

	frame->header.destination = test_mac("02:00:00:00:00:02");
	frame->header.source = test_mac("02:00:00:00:00:01");
	frame->header.ethertype = htobe16(shape->ipv6 ? 0x86dd : 0x0800);
	describe_offloads(&frame->header.offload, shape, ip.length);
	frame->length = ip.length + fixed.length + shape->options + shape->payload;

	memcpy(packet, ip.data, ip.length);
	if (shape->ipv6) {
		store_be16(packet + 4, (uint16_t)(frame->length - 40));
	} else {
		store_be16(packet + 2, (uint16_t)frame->length);
		store_be16(packet + 10, (uint16_t)~plain_sum(0, packet, 20));
	}
	memcpy(tcp, fixed.data, fixed.length);
	store_be16(tcp, shape->port);
	store_be32(tcp + 4, shape->sequence);
	tcp[12] = (uint8_t)((fixed.length + shape->options) << 2);
	tcp[13] = shape->flags;
	store_be16(tcp + 16, pseudo_header(packet, frame->length));
	for (size_t i = ip.length + fixed.length; i < frame->length; i++)
		packet[i] = (uint8_t)unit_random(seed);
}
