// SPDX-License-Identifier: MIT
#include <errno.h>

#include "provider/datapath/coalesce.h"
#include "provider/datapath/segment.h"
#include "test/support/packets.h"
#include "test/support/tcp_frame.h"

#define MTU 4092
#define FLOWS (COALESCE_FLOWS + 1)

struct pieces {
	struct frame_header header;
	size_t count;
	struct bytes packets[COALESCE_SEGMENTS];
};

static const struct tcp_shape four_segments = {
	.options = 12,
	.payload = 4000,
	.mss = 1000,
	.flags = TH_ACK,
};

static struct tcp_frame original, written[2 * FLOWS];
static size_t written_count;
static struct pieces pieces[FLOWS];
static struct coalescer coalescer;
static uint64_t seed = 4391;

static ssize_t keep_frame(struct frame_port *port, const struct iovec *parts, int count)
{
	struct tcp_frame *frame = &written[written_count];
	size_t length = 0;

	REQUIRE(written_count++ < ARRAY_SIZE(written));
	for (int i = 0; i < count; i++) {
		REQUIRE(length + parts[i].iov_len <= sizeof(frame->header) + sizeof(frame->packet));
		memcpy((uint8_t *)frame + length, parts[i].iov_base, parts[i].iov_len);
		length += parts[i].iov_len;
	}
	frame->length = length - sizeof(frame->header);
	return (ssize_t)length;
}

static void start_receiving(enum checksum_mode mode)
{
	static struct frame_port host = { .write = keep_frame };

	coalescer = (struct coalescer){ .host = &host, .engine = checksum_engine(0), .mode = mode };
	written_count = 0;
}

static int cut(struct pieces *into, size_t mtu, bool with_checksum)
{
	static struct tcp_frame frame;
	struct segmenter segmenter = { .engine = checksum_engine(0), .mtu = mtu };
	int err;

	frame = original;
	err = segmenter_start(&segmenter, &frame.header, frame.packet, frame.length);
	into->header = frame.header;
	into->header.offload = (struct virtio_net_hdr){ 0 };
	for (into->count = 0; segmenter.remaining; into->count++) {
		struct bytes *packet = &into->packets[into->count];

		REQUIRE(into->count < ARRAY_SIZE(into->packets));
		packet->length = segmenter_next(&segmenter, packet->data, with_checksum);
		REQUIRE(packet->length <= mtu);
	}
	return err;
}

static void build_and_cut(struct pieces *into, struct tcp_shape shape)
{
	tcp_frame_build(&original, &shape, &seed);
	REQUIRE(!cut(into, MTU, true));
}

static void receive(const struct pieces *from, size_t index)
{
	const struct bytes *packet = &from->packets[index];
	struct ip_packet ip;
	int err =
		ip_packet_read(be16toh(from->header.ethertype), packet->data, packet->length, &ip);

	coalescer_add(&coalescer, &from->header, packet->data, packet->length, err ? NULL : &ip);
}

static size_t frames_after_receiving(const struct pieces *from, enum checksum_mode mode)
{
	start_receiving(mode);
	for (size_t i = 0; i < from->count; i++)
		receive(from, i);
	coalescer_flush(&coalescer);
	return written_count;
}

static bool is_original(const struct tcp_frame *frame)
{
	return frame->length == original.length &&
	       !memcmp(&frame->header, &original.header, sizeof(frame->header)) &&
	       !memcmp(frame->packet, original.packet, frame->length);
}

static struct tcp_shape random_shape(void)
{
	struct tcp_shape shape = { .ipv6 = unit_random(&seed) % 2 };
	size_t headers, most;

	shape.options = (size_t)(unit_random(&seed) % 11) * 4;
	headers = (shape.ipv6 ? 60 : 40) + shape.options;
	shape.mss = 1 + unit_random(&seed) % (MTU - headers);
	most = shape.mss * COALESCE_SEGMENTS;
	if (most > IP_MAXPACKET - headers)
		most = IP_MAXPACKET - headers;
	shape.payload = unit_random(&seed) % 4 ? 1 + unit_random(&seed) % most : most;
	shape.flags = TH_ACK | (unit_random(&seed) & (TH_PUSH | TH_ECE));
	shape.sequence = UINT32_MAX - unit_random(&seed) % 100000;
	return shape;
}

static void coalescing_undoes_segmentation(void)
{
	for (int round = 0; round < 400; round++) {
		struct tcp_shape shape = random_shape();

		build_and_cut(pieces, shape);
		CHECK_EQUAL(pieces->count, (shape.payload + shape.mss - 1) / shape.mss);
		for (size_t i = 0; i < pieces->count; i++)
			REQUIRE(tcp_packet_is_sound(pieces->packets[i].data,
						    pieces->packets[i].length));
		CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_OFFLOADED), 1);
		REQUIRE(is_original(written));
	}
}

static void flags_and_identifiers_go_to_the_right_segments(void)
{
	const uint8_t flags[] = { TH_ACK | TH_CWR, TH_ACK, TH_ACK, TH_ACK | TH_PUSH | TH_FIN };
	struct tcp_shape shape = four_segments;

	shape.flags = TH_ACK | TH_PUSH | TH_FIN | TH_CWR;
	build_and_cut(pieces, shape);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		CHECK_EQUAL(pieces->packets[i].data[33], flags[i]);
		CHECK_EQUAL(load_be16(pieces->packets[i].data + 4), 0xfff8 + i);
		CHECK_EQUAL(load_be32(pieces->packets[i].data + 24), 1000 * i);
	}
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_OFFLOADED), 3);
	CHECK_EQUAL(written[2].packet[33], flags[3]);
}

static void a_smaller_mtu_cuts_smaller(void)
{
	tcp_frame_build(&original, &four_segments, &seed);
	CHECK_EQUAL(cut(pieces, 552, true), 0);
	CHECK_EQUAL(pieces->count, 8);
	CHECK_EQUAL(cut(pieces, 52, true), -EMSGSIZE);
	original.header.offload.gso_type = VIRTIO_NET_HDR_GSO_NONE;
	CHECK_EQUAL(cut(pieces, 4051, true), -EMSGSIZE);
	CHECK_EQUAL(cut(pieces, 4052, true), 0);
}

static void wrong_offload_requests_are_refused(void)
{
	const struct virtio_net_hdr wrong[] = {
		{ 1, 1, 0, htole16(1000), htole16(13), htole16(16) },
		{ 1, 1, 0, htole16(1000), htole16(20), htole16(16) },
		{ 1, 1, 0, htole16(1000), htole16(34), htole16(6) },
		{ 1, 1, 0, 0, htole16(34), htole16(16) },
		{ 0, 1, 0, htole16(1000), htole16(34), htole16(16) },
		{ 1, 3, 0, htole16(1000), htole16(34), htole16(16) },
		{ 1, 4, 0, htole16(1000), htole16(54), htole16(16) },
		{ 1, 0, 0, 0, htole16(4060), htole16(5) },
	};

	tcp_frame_build(&original, &four_segments, &seed);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		original.header.offload = wrong[i];
		CHECK_EQUAL(cut(pieces, MTU, true), -EBADMSG);
	}
}

static void a_damaged_segment_is_never_vouched_for(void)
{
	for (int round = 0; round < 2000; round++) {
		struct tcp_shape shape = four_segments;
		struct bytes *victim = &pieces->packets[1];
		size_t at = unit_random(&seed) % 120;

		shape.ipv6 = round % 2;
		build_and_cut(pieces, shape);
		victim->data[at] ^= (uint8_t)(1 << unit_random(&seed) % 8);
		REQUIRE(frames_after_receiving(pieces, CHECKSUM_OFFLOADED) == 3);
		/* No checksum covers the first eight bytes of an IPv6 header. */
		if (shape.ipv6 && at < 8)
			continue;
		at = !written[0].header.offload.flags ? 0 : 1;
		CHECK_EQUAL(written[at].header.offload.flags, 0);
		CHECK_BYTES(written[at].packet, written[at].length, *victim);
	}
}

static void a_gap_or_a_repeat_ends_the_run(void)
{
	const size_t order[] = { 0, 2, 3, 3, 1 };

	build_and_cut(pieces, four_segments);
	start_receiving(CHECKSUM_OFFLOADED);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		receive(pieces, order[i]);
	coalescer_flush(&coalescer);
	CHECK_EQUAL(written_count, 4);
	CHECK_EQUAL(written[1].length, 52 + 2000);
	CHECK_EQUAL(load_be32(written[3].packet + 24), 1000);
}

static size_t frames_from_interleaved(uint16_t flows)
{
	struct tcp_shape shape = four_segments;
	size_t payload = 0;

	shape.payload = 2 * shape.mss;
	start_receiving(CHECKSUM_OFFLOADED);
	for (shape.port = 0; shape.port < flows; shape.port++) {
		build_and_cut(&pieces[shape.port], shape);
		receive(&pieces[shape.port], 0);
	}
	for (size_t i = 0; i < flows; i++)
		receive(&pieces[i], 1);
	coalescer_flush(&coalescer);
	for (size_t i = 0; i < written_count; i++)
		payload += written[i].length - 52;
	CHECK_EQUAL(payload, flows * shape.payload);
	return written_count;
}

static void interleaved_flows_are_kept_apart(void)
{
	CHECK_EQUAL(frames_from_interleaved(COALESCE_FLOWS), COALESCE_FLOWS);
	CU_ASSERT(frames_from_interleaved(FLOWS) > FLOWS);
}

static void the_checksum_settings_do_their_jobs(void)
{
	build_and_cut(pieces, four_segments);
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_BY_HOST), 4);
	CHECK_EQUAL(written[0].header.offload.flags, 0);

	REQUIRE(!cut(pieces, MTU, false));
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_OFFLOADED), 4);
	CHECK_EQUAL(coalescer.counters.rx_bad_checksum, 4);
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_BYPASSED), 1);
	CU_ASSERT(is_original(written));

	tcp_frame_build(&original, &(struct tcp_shape){ .flags = TH_SYN }, &seed);
	REQUIRE(!cut(pieces, MTU, false));
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_BYPASSED), 1);
	CU_ASSERT(is_original(written));
}

static void a_checksum_that_is_left_out_can_be_finished_as_a_card_would(void)
{
	for (int round = 0; round < 100; round++) {
		struct tcp_shape shape = random_shape();
		size_t tcp_at = shape.ipv6 ? 40 : 20;

		tcp_frame_build(&original, &shape, &seed);
		REQUIRE(!cut(pieces, MTU, false));
		for (struct bytes *packet = pieces->packets; pieces->count--; packet++) {
			uint8_t *tcp = packet->data + tcp_at;

			store_be16(tcp + TCP_CHECKSUM,
				   (uint16_t)~plain_sum(0, tcp, packet->length - tcp_at));
			REQUIRE(tcp_packet_is_sound(packet->data, packet->length));
		}
	}
}

static void a_checksum_that_a_receiver_would_not_find_is_never_left_out(void)
{
	const struct {
		bool ipv6;
		uint8_t at, value;
	} changes[] = {
		{ false, 9, IPPROTO_UDP },    { false, 9, IPPROTO_GRE },
		{ false, 0, 0x46 },	      { false, 6, IP_MF >> 8 },
		{ true, 6, IPPROTO_DSTOPTS }, { true, 6, IPPROTO_ROUTING },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(changes); i++) {
		struct tcp_shape shape = four_segments;

		shape.ipv6 = changes[i / 2].ipv6;
		shape.payload = i % 2 ? 4000 : 100;
		tcp_frame_build(&original, &shape, &seed);
		original.packet[changes[i / 2].at] = changes[i / 2].value;
		REQUIRE(!cut(&pieces[0], MTU, true) && !cut(&pieces[1], MTU, false));
		CHECK_BYTES(pieces[1].packets->data, pieces[1].packets->length,
			    pieces[0].packets[0]);
	}
}

static void what_the_adapter_has_verified_is_not_summed_again(void)
{
	tcp_frame_build(&original, &four_segments, &seed);
	REQUIRE(!cut(pieces, MTU, false));
	pieces->header.offload.flags = VIRTIO_NET_HDR_F_DATA_VALID;
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_OFFLOADED), 1);
	CU_ASSERT(is_original(written));
	CHECK_EQUAL(frames_after_receiving(pieces, CHECKSUM_BY_HOST), 4);
	CHECK_EQUAL(written[0].header.offload.flags, 0);
}

UNIT_MAIN(TEST(coalescing_undoes_segmentation),
	  TEST(flags_and_identifiers_go_to_the_right_segments), TEST(a_smaller_mtu_cuts_smaller),
	  TEST(wrong_offload_requests_are_refused), TEST(a_damaged_segment_is_never_vouched_for),
	  TEST(a_gap_or_a_repeat_ends_the_run), TEST(interleaved_flows_are_kept_apart),
	  TEST(the_checksum_settings_do_their_jobs),
	  TEST(a_checksum_that_is_left_out_can_be_finished_as_a_card_would),
	  TEST(a_checksum_that_a_receiver_would_not_find_is_never_left_out),
	  TEST(what_the_adapter_has_verified_is_not_summed_again))
