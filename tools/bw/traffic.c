// SPDX-License-Identifier: MIT
#include "tools/bw/traffic.h"

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>

struct __attribute__((packed)) headers {
	struct ether_header ethernet;
	struct iphdr ip;
	struct tcphdr tcp;
	uint8_t tcp_options[12];
};

_Static_assert(sizeof(struct headers) == FRAME_HEADERS_SIZE, "padding");

#define TCP_AT offsetof(struct headers, tcp)
#define PACKET_HEADERS_SIZE (sizeof(struct headers) - ETH_HLEN)

/* The Internet checksum's sum, folded, in host order. */
static uint16_t sum_of(uint64_t sum, const void *data, size_t length)
{
	const uint8_t *bytes = data;
	uint32_t word;

	for (; length >= sizeof(word); bytes += sizeof(word), length -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += be32toh(word);
	}
	word = 0;
	memcpy(&word, bytes, length);
	sum += be32toh(word);
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)sum;
}

static uint16_t pseudo_header_sum(const struct headers *headers, size_t frame_length)
{
	const uint32_t addresses[] = { headers->ip.saddr, headers->ip.daddr };

	return sum_of(IPPROTO_TCP + frame_length - TCP_AT, addresses, sizeof(addresses));
}

void traffic_init(struct traffic *traffic)
{
	size_t mss = traffic->size - PACKET_HEADERS_SIZE;

	traffic->mss = mss;
	traffic->payload_length =
		traffic->large_frames ? (IP_MAXPACKET - PACKET_HEADERS_SIZE) / mss * mss : mss;
	for (size_t i = 0; i < sizeof(traffic->pattern); i++) {
		size_t place = i % PATTERN_PERIOD;

		traffic->pattern[i] = (uint8_t)(place + (place * place >> 8) + (place >> 8));
	}
}

struct ibat_frame traffic_make(const struct traffic *traffic, uint16_t number,
			       struct frame_buffer *buffer)
{
	size_t length = sizeof(struct headers) + traffic->payload_length;
	uint32_t sequence = number * (uint32_t)traffic->payload_length;
	struct headers headers = {
		.ethernet.ether_type = htobe16(ETHERTYPE_IP),
		.ip = { .version = 4,
			.ihl = sizeof(struct iphdr) / 4,
			.tot_len = htobe16((uint16_t)(length - ETH_HLEN)),
			.id = htobe16(number),
			.frag_off = htobe16(IP_DF),
			.ttl = IPDEFTTL,
			.protocol = IPPROTO_TCP,
			.saddr = htobe32(0xc0000201),
			.daddr = htobe32(0xc0000202) },
		.tcp = { .source = htobe16(IPPORT_DISCARD),
			 .dest = htobe16(IPPORT_DISCARD),
			 .seq = htobe32(sequence),
			 .doff = (sizeof(headers) - TCP_AT) / 4,
			 .ack = 1 },
	};

	memcpy(headers.ethernet.ether_dhost, &traffic->peer, ETH_ALEN);
	memcpy(headers.ethernet.ether_shost, &traffic->own, ETH_ALEN);
	headers.ip.check =
		htobe16((uint16_t)~sum_of(0, (uint8_t *)&headers + ETH_HLEN, sizeof(headers.ip)));
	headers.tcp.check = htobe16(pseudo_header_sum(&headers, length));
	memcpy(buffer->data, &headers, sizeof(headers));
	memcpy(buffer->data + sizeof(headers), traffic->pattern + sequence % PATTERN_PERIOD,
	       traffic->payload_length);
	buffer->part = (struct iovec){ buffer->data, length };
	return (struct ibat_frame){
		.parts = &buffer->part,
		.part_count = 1,
		.offload = { .flags = IBAT_OFFLOAD_NEEDS_CSUM,
			     .gso_type = traffic->large_frames ? IBAT_GSO_TCPV4 : IBAT_GSO_NONE,
			     .gso_size = htole16((uint16_t)traffic->mss),
			     .csum_start = htole16(TCP_AT),
			     .csum_offset = htole16(offsetof(struct tcphdr, check)) },
		.length = (uint32_t)length,
	};
}

/* The adapter vouches for the checksums that it has found good. The others are for us to check. */
static bool checksums_hold(const struct ibat_frame *frame, const struct headers *headers)
{
	uint8_t whole[IBAT_FRAME_MAX];

	if (frame->offload.flags & IBAT_OFFLOAD_NEEDS_CSUM)
		return true;
	ibat_frame_copy(frame, whole, sizeof(whole));
	return sum_of(0, whole + ETH_HLEN, sizeof(headers->ip)) == UINT16_MAX &&
	       sum_of(pseudo_header_sum(headers, frame->length), whole + TCP_AT,
		      frame->length - TCP_AT) == UINT16_MAX;
}

static bool payload_is(const struct ibat_frame *frame, const uint8_t *expected)
{
	size_t skip = sizeof(struct headers);

	for (unsigned int i = 0; i < frame->part_count; i++, skip = 0) {
		size_t length = frame->parts[i].iov_len - skip;

		if (memcmp((uint8_t *)frame->parts[i].iov_base + skip, expected, length) != 0)
			return false;
		expected += length;
	}
	return true;
}

/* With one writer there is no need for a locked instruction. */
static void add(_Atomic uint64_t *count, uint64_t amount)
{
	atomic_store_explicit(count, *count + amount, memory_order_release);
}

bool traffic_take(struct traffic *traffic, const struct ibat_frame *frame, uint16_t *number)
{
	size_t payload = frame->length - sizeof(struct headers);
	struct headers headers;
	bool verify;

	if (frame->parts->iov_len < sizeof(headers))
		return false;
	memcpy(&headers, frame->parts->iov_base, sizeof(headers));
	if (headers.ethernet.ether_type != htobe16(ETHERTYPE_IP) ||
	    headers.ip.protocol != IPPROTO_TCP || headers.tcp.dest != htobe16(IPPORT_DISCARD))
		return false;

	verify = traffic->verify_all || traffic->frames_taken++ % VERIFY_INTERVAL == 0;
	if (!checksums_hold(frame, &headers) ||
	    (verify &&
	     !payload_is(frame, traffic->pattern + be32toh(headers.tcp.seq) % PATTERN_PERIOD))) {
		add(&traffic->corrupt_frames, 1);
		return false;
	}
	add(&traffic->verified_bytes, verify ? payload : 0);
	add(&traffic->bytes, payload);
	add(&traffic->packets, howmany(payload, traffic->mss));
	*number = be16toh(headers.ip.id);
	return true;
}
