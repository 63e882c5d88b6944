// SPDX-License-Identifier: MIT
#include "tools/bw/traffic.h"

#include <errno.h>
#include <sys/param.h>
#include <time.h>

#include "common/util.h"
#include "provider/base/counters.h"

/* With the timestamp option, as Linux sends them. */
#define TCP_HEADER_SIZE 32
#define HEADERS_SIZE (sizeof(struct iphdr) + TCP_HEADER_SIZE)

uint64_t nanoseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static ssize_t give_frame(struct frame_port *port, void *buffer, size_t size)
{
	struct traffic *traffic = container_of(port, struct traffic, port);
	uint8_t *sequence = traffic->frame.packet + sizeof(struct iphdr) + TCP_SEQUENCE;
	size_t length = MIN(size, sizeof(struct frame_header) + traffic->frame_length);

	if (!traffic->frame_due)
		return -EAGAIN;
	traffic->frame_due = traffic->role == ROLE_SOURCE;
	if (traffic->role == ROLE_PING)
		traffic->sent_at = nanoseconds_now();

	memcpy(buffer, &traffic->frame, length);
	store_be32(sequence,
		   load_be32(sequence) + (uint32_t)(traffic->frame_length - HEADERS_SIZE));
	return (ssize_t)length;
}

static ssize_t take_frame(struct frame_port *port, const struct iovec *parts, int count)
{
	struct traffic *traffic = container_of(port, struct traffic, port);
	size_t done = 0, payload;

	for (int i = 0; i < count; i++) {
		if (parts[i].iov_len > sizeof(traffic->taken) - done)
			return -EMSGSIZE;
		memcpy((uint8_t *)&traffic->taken + done, parts[i].iov_base, parts[i].iov_len);
		done += parts[i].iov_len;
	}
	/* Only a frame whose checksums were found good counts. */
	if (!(traffic->taken.header.offload.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM))
		return -EBADMSG;

	if (traffic->role == ROLE_PING)
		traffic->round_trips[traffic->packets % ROUND_TRIPS_KEPT] =
			(uint32_t)MIN(nanoseconds_now() - traffic->sent_at, UINT32_MAX);
	traffic->frame_due = traffic->role != ROLE_SINK;
	payload = done - sizeof(struct frame_header) - HEADERS_SIZE;
	counter_add(&traffic->bytes, payload);
	counter_add(&traffic->packets, howmany(payload, traffic->mss));
	return (ssize_t)done;
}

static void build_packet(uint8_t *packet, size_t length)
{
	struct iphdr ip = {
		.version = 4,
		.ihl = sizeof(ip) / 4,
		.tot_len = htobe16((uint16_t)length),
		.frag_off = htobe16(IP_DF),
		.ttl = IPDEFTTL,
		.protocol = IPPROTO_TCP,
		.saddr = htobe32(0xc0000201),
		.daddr = htobe32(0xc0000202),
	};
	struct tcphdr tcp = {
		.source = htobe16(IPPORT_DISCARD),
		.dest = htobe16(IPPORT_DISCARD),
		.doff = TCP_HEADER_SIZE / 4,
		.ack = 1,
	};

	ip.check = checksum_finish(checksum_add(0, &ip, sizeof(ip)));
	tcp.check = checksum_fold(checksum_pseudo_v4((uint8_t *)&ip + IP4_ADDRESSES, IPPROTO_TCP,
						     length - sizeof(ip)));
	memcpy(packet, &ip, sizeof(ip));
	memcpy(packet + sizeof(ip), &tcp, sizeof(tcp));
	for (size_t i = HEADERS_SIZE; i < length; i++)
		packet[i] = (uint8_t)(i * i >> 3);
}

void traffic_init(struct traffic *traffic, enum role role, size_t size, bool large_frames,
		  const struct ibat_mac *own, const struct ibat_mac *peer)
{
	size_t mss = size - HEADERS_SIZE;
	size_t segments = large_frames ? (IP_MAXPACKET - HEADERS_SIZE) / mss : 1;

	/* A frame is only ever due at the start or after a write, so nothing needs polling. */
	traffic->port = (struct frame_port){ .read = give_frame, .write = take_frame, .fd = -1 };
	traffic->role = role;
	traffic->mss = mss;
	traffic->frame_length = HEADERS_SIZE + segments * mss;
	traffic->frame_due = role == ROLE_SOURCE || role == ROLE_PING;
	traffic->frame.header = (struct frame_header){
		.offload = {
			.flags = VIRTIO_NET_HDR_F_NEEDS_CSUM,
			.gso_type = large_frames ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_NONE,
			.gso_size = htole16((uint16_t)mss),
			.csum_start = htole16(ETH_HLEN + sizeof(struct iphdr)),
			.csum_offset = htole16(TCP_CHECKSUM),
		},
		.destination = *peer,
		.source = *own,
		.ethertype = htobe16(ETHERTYPE_IP),
	};
	build_packet(traffic->frame.packet, traffic->frame_length);
}
