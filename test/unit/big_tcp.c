// SPDX-License-Identifier: MIT
/* Joining TCP segments beyond 64 KiB, and what happens when the host cannot take that. */
#include <errno.h>

#include "common/util.h"
#include "provider/datapath/coalesce.h"
#include "provider/datapath/segment.h"
#include "provider/host/tap.h"
#include "test/support/tcp_frame.h"
#include "test/support/unit.h"

#define MTU 4092
#define MSS 4000
#define FRAME_SEGMENTS 16
#define FRAMES 6
#define FIRST_SEQUENCE (UINT32_MAX - 100000)

/* A host that checks each frame, and appends its payload to what it has received. */
struct stream {
	struct frame_port port;
	size_t longest_taken;
	uint8_t payload[FRAMES * FRAME_SEGMENTS * MSS];
	size_t length;
};

static struct stream host;
static struct coalescer coalescer;
static uint8_t sent[sizeof(host.payload)];

static void check_ip_header(const uint8_t *packet, size_t length)
{
	bool big = length > IP_MAXPACKET;

	if (packet[0] >> 4 == 6) {
		CHECK_EQUAL(load_be16(packet + 4), big ? 0 : length - 40);
		return;
	}
	CHECK_EQUAL(load_be16(packet + 2), big ? 0 : length);
	CHECK_EQUAL(load_be16(packet + 4), (uint16_t)(0xfff8 + host.length / MSS));
	CHECK_EQUAL(plain_sum(0, packet, 20), 0xffff);
}

static ssize_t take_frame(struct frame_port *port, const struct iovec *parts, int count)
{
	const uint8_t *packet = (uint8_t *)parts->iov_base + sizeof(struct frame_header);
	size_t headers = parts->iov_len - sizeof(struct frame_header), length = headers;
	size_t tcp_at = headers - sizeof(struct tcphdr), addresses = tcp_at == 20 ? 8 : 32;

	for (int i = 1; i < count; i++)
		length += parts[i].iov_len;
	if (length > host.longest_taken)
		return -ENOBUFS;
	check_ip_header(packet, length);
	CHECK_EQUAL(load_be32(packet + tcp_at + 4), (uint32_t)(FIRST_SEQUENCE + host.length));
	CHECK_EQUAL(load_be16(packet + tcp_at + 16),
		    plain_sum(IPPROTO_TCP + (uint32_t)(length - tcp_at),
			      packet + tcp_at - addresses, addresses));
	for (int i = 1; i < count; i++) {
		REQUIRE(parts[i].iov_len <= sizeof(host.payload) - host.length);
		memcpy(host.payload + host.length, parts[i].iov_base, parts[i].iov_len);
		host.length += parts[i].iov_len;
	}
	return (ssize_t)(sizeof(struct frame_header) + length);
}

static void receive_frame(size_t number, bool ipv6)
{
	static uint8_t packets[FRAMES][FRAME_SEGMENTS][MTU];
	static struct tcp_frame frame;
	const size_t payload = (size_t)FRAME_SEGMENTS * MSS;
	const struct tcp_shape shape = { .ipv6 = ipv6,
					 .payload = payload,
					 .mss = MSS,
					 .flags = TH_ACK | TH_PUSH,
					 .sequence =
						 (uint32_t)(FIRST_SEQUENCE + number * payload) };
	struct segmenter segmenter = { .engine = checksum_engine(0), .mtu = MTU };
	uint64_t seed = 1 + number;

	tcp_frame_build(&frame, &shape, &seed);
	memcpy(sent + number * payload, frame.packet + frame.length - payload, payload);
	if (!ipv6)
		store_be16(frame.packet + 4, (uint16_t)(0xfff8 + number * FRAME_SEGMENTS));
	REQUIRE(!segmenter_start(&segmenter, &frame.header, frame.packet, frame.length));
	frame.header.offload = (struct virtio_net_hdr){ 0 };
	for (size_t i = 0; i < FRAME_SEGMENTS; i++) {
		uint8_t *packet = packets[number][i];
		size_t length = segmenter_next(&segmenter, packet, true);
		struct ip_packet ip;

		REQUIRE(!ip_packet_read(be16toh(frame.header.ethertype), packet, length, &ip));
		coalescer_add(&coalescer, &frame.header, packet, length, &ip);
	}
}

static void receive_stream(bool ipv6, bool big_ipv4, bool big_ipv6, size_t longest_taken)
{
	host.port = (struct frame_port){ .write = take_frame,
					 .big_tcp_ipv4 = big_ipv4,
					 .big_tcp_ipv6 = big_ipv6 };
	host.longest_taken = longest_taken;
	host.length = 0;
	coalescer = (struct coalescer){ .host = &host.port,
					.engine = checksum_engine(0),
					.mode = CHECKSUM_OFFLOADED,
					.host_mac = test_mac("02:00:00:00:00:02") };
	for (size_t i = 0; i < FRAMES; i++)
		receive_frame(i, ipv6);
	coalescer_flush(&coalescer);
}

static bool all_arrived(void)
{
	return host.length == sizeof(sent) && !memcmp(host.payload, sent, sizeof(sent)) &&
	       !coalescer.counters.rx_host_refused;
}

static void pushed_frames_are_joined_up_to_the_limit(void)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		receive_stream(ipv6, !ipv6, ipv6, COALESCE_BIG_MAX);
		CU_ASSERT(all_arrived());
		CHECK_EQUAL(coalescer.counters.rx_frames, 2);
		CHECK_EQUAL(coalescer.counters.rx_big_frames, 2);
	}
}

static void a_family_without_big_frames_gets_none(void)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		receive_stream(ipv6, ipv6, !ipv6, COALESCE_BIG_MAX);
		CU_ASSERT(all_arrived());
		CHECK_EQUAL(coalescer.counters.rx_frames, FRAMES);
	}
}

static void a_refused_big_frame_arrives_in_pieces(void)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		receive_stream(ipv6, true, true, IP_MAXPACKET);
		CU_ASSERT(all_arrived());
		/* 65 segments make 4 pieces and a lone segment, and the other 31 make 2. */
		CHECK_EQUAL(coalescer.counters.rx_frames, 7);
		CHECK_EQUAL(coalescer.counters.rx_big_frames, 0);
	}
}

static void pieces_that_are_refused_too_are_counted(void)
{
	receive_stream(false, true, true, 0);
	CHECK_EQUAL(coalescer.counters.rx_host_refused, 7);
	CHECK_EQUAL(coalescer.counters.rx_frames, 0);
}

static void only_kernels_that_cope_get_big_frames(void)
{
	static const struct {
		const char *release;
		bool ipv4, ipv6;
	} kernels[] = {
		{ "5.14.0-503.el9.x86_64", false, false },
		{ "6.1.0-28-amd64", false, false },
		{ "6.6.8-200.fc39.x86_64", false, false },
		{ "6.6.9", true, false },
		{ "6.6.87.2-microsoft-standard-WSL2", true, false },
		{ "6.12.48+deb13-amd64", true, false },
		{ "7.0.0-14-generic", true, true },
		{ "10.1.0", true, true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
		struct frame_port port;

		tap_offer_big_tcp(&port, kernels[i].release);
		CHECK_EQUAL(port.big_tcp_ipv4, kernels[i].ipv4);
		CHECK_EQUAL(port.big_tcp_ipv6, kernels[i].ipv6);
	}
}

UNIT_MAIN(TEST(pushed_frames_are_joined_up_to_the_limit),
	  TEST(a_family_without_big_frames_gets_none), TEST(a_refused_big_frame_arrives_in_pieces),
	  TEST(pieces_that_are_refused_too_are_counted),
	  TEST(only_kernels_that_cope_get_big_frames))
