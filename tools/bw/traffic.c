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

static const uint8_t *payload_for(const struct traffic *traffic, const uint8_t *packet)
{
	uint32_t sequence = load_be32(packet + sizeof(struct iphdr) + TCP_SEQUENCE);

	return traffic->pattern + sequence % PATTERN_PERIOD;
}

static ssize_t give_frame(struct frame_port *port, void *buffer, size_t size)
{
	struct traffic *traffic = container_of(port, struct traffic, port);
	uint8_t *sequence = traffic->frame.packet + sizeof(struct iphdr) + TCP_SEQUENCE;
	size_t headers = sizeof(struct frame_header) + HEADERS_SIZE;
	size_t payload = traffic->frame_length - HEADERS_SIZE;

	if (!traffic->frame_due)
		return -EAGAIN;
	if (size < headers + payload)
		return -EMSGSIZE;
	traffic->frame_due = traffic->role == ROLE_SOURCE;
	if (traffic->role == ROLE_PING)
		traffic->sent_at = nanoseconds_now();

	memcpy(buffer, &traffic->frame, headers);
	memcpy((uint8_t *)buffer + headers, payload_for(traffic, traffic->frame.packet), payload);
	store_be32(sequence, load_be32(sequence) + (uint32_t)payload);
	return (ssize_t)(headers + payload);
}

static void verify_payload(struct traffic *traffic, size_t length)
{
	const uint8_t *packet = traffic->taken.packet;

	if (memcmp(packet + HEADERS_SIZE, payload_for(traffic, packet), length) != 0)
		counter_add(&traffic->corrupt_frames, 1);
	else
		counter_add(&traffic->verified_bytes, length);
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
	/* The datapath sets that flag only if it found the checksums good. */
	if (done < sizeof(struct frame_header) + HEADERS_SIZE ||
	    !(traffic->taken.header.offload.flags & VIRTIO_NET_HDR_F_NEEDS_CSUM)) {
		counter_add(&traffic->corrupt_frames, 1);
		return -EBADMSG;
	}

	if (traffic->role == ROLE_PING)
		traffic->round_trips[traffic->packets % ROUND_TRIPS_KEPT] =
			(uint32_t)MIN(nanoseconds_now() - traffic->sent_at, UINT32_MAX);
	traffic->frame_due = traffic->role != ROLE_SINK;
	payload = done - sizeof(struct frame_header) - HEADERS_SIZE;
	if (traffic->verify_all || traffic->frames_taken++ % VERIFY_INTERVAL == 0)
		verify_payload(traffic, payload);
	counter_add(&traffic->bytes, payload);
	counter_add(&traffic->packets, howmany(payload, traffic->mss));
	return (ssize_t)done;
}

static void build_headers(uint8_t *packet, size_t length)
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
}

static void build_pattern(uint8_t *pattern, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t place = i % PATTERN_PERIOD;

		pattern[i] = (uint8_t)(place + (place * place >> 8) + (place >> 8));
	}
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
	build_headers(traffic->frame.packet, traffic->frame_length);
	build_pattern(traffic->pattern, sizeof(traffic->pattern));
}
