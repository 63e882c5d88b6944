// SPDX-License-Identifier: MIT
/* <ibat/frames.h> between two adapters on a soft fabric. Whatever is lost is sent again. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <ibat/frames.h>

#include "test/support/packets.h"
#include "test/support/tcp_frame.h"

#define TIMEOUT_SECONDS 120
#define RESEND_MSEC 20
#define MSS 1000
#define TCP_HEADERS (ETH_HLEN + sizeof(struct iphdr) + sizeof(struct tcphdr))
#define ETHERTYPE_TEST 0x88b5

struct host {
	struct ibat_frames *frames;
	struct ibat_frames_status status;
};

static struct host a, b;
static char fabric[32];
static time_t deadline;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char logged[512];

/* The latest frame that was taken. */
static struct {
	struct ibat_offload offload;
	size_t length;
	uint8_t data[IBAT_FRAME_MAX];
} got;

static void keep_message(void *context, int level, const char *message)
{
	pthread_mutex_lock(&log_lock);
	snprintf(logged, sizeof(logged), "%s", message);
	pthread_mutex_unlock(&log_lock);
}

static int open_with(const char *const *settings, struct ibat_frames **frames)
{
	struct ibat_frames_options options = { sizeof(options), settings, .log = keep_message };

	return ibat_frames_open(&options, frames);
}

static void sleep_on(struct host *host, int timeout)
{
	REQUIRE(time(NULL) < deadline);
	if (ibat_frames_arm(host->frames))
		poll(&(struct pollfd){ ibat_frames_fd(host->frames), POLLIN, 0 }, 1, timeout);
}

static void open_host(struct host *host, const char *lid, const char *setting)
{
	char place[64];

	snprintf(place, sizeof(place), "SoftFabric=%s", fabric);
	REQUIRE(!open_with((const char *[]){ "Link=soft", place, lid, setting, NULL },
			   &host->frames));
	for (;;) {
		ibat_frames_get_status(host->frames, &host->status, sizeof(host->status));
		if (host->status.flags & IBAT_ADAPTER_UP)
			return;
		sleep_on(host, -1);
	}
}

static void begin(const char *setting)
{
	snprintf(fabric, sizeof(fabric), "/tmp/ibat-frames-XXXXXX");
	REQUIRE(mkdtemp(fabric));
	deadline = time(NULL) + TIMEOUT_SECONDS;
	open_host(&a, "SoftLid=1", setting);
	open_host(&b, "SoftLid=2", setting);
}

static void end(void)
{
	ibat_frames_close(a.frames);
	ibat_frames_close(b.frames);
	CHECK_EQUAL(rmdir(fabric), 0);
}

static void discard(struct host *host)
{
	const struct ibat_frame *batch;

	ibat_frames_receive(host->frames, &batch);
	ibat_frames_release(host->frames);
}

static void take(const struct ibat_frame *frame)
{
	got.offload = frame->offload;
	got.length = ibat_frame_copy(frame, got.data, sizeof(got.data));
	CHECK_EQUAL(got.length, frame->length);
}

/* Sends the frame, if any, until one arrives that has the wanted bytes at that offset. */
static void deliver(struct host *from, const struct ibat_frame *frame, struct host *to, size_t at,
		    struct bytes wanted)
{
	for (;;) {
		const struct ibat_frame *batch;
		unsigned int count;

		if (frame)
			ibat_frames_send(from->frames, frame, 1);
		discard(from);
		sleep_on(to, RESEND_MSEC);
		count = ibat_frames_receive(to->frames, &batch);
		for (unsigned int i = 0; i < count; i++) {
			take(&batch[i]);
			if (got.length >= at + wanted.length &&
			    !memcmp(got.data + at, wanted.data, wanted.length))
				return;
		}
	}
}

static struct bytes bytes_of(const void *data, size_t length)
{
	struct bytes bytes = { .length = length };

	memcpy(bytes.data, data, length);
	return bytes;
}

/* In two parts, and valid until the next call. */
static const struct ibat_frame *frame_of(const struct host *from, struct ibat_mac to,
					 uint16_t ethertype, struct bytes packet)
{
	static struct ether_header header;
	static struct bytes body;
	static struct iovec parts[2];
	static const struct ibat_frame frame = { .parts = parts, .part_count = 2 };

	header.ether_type = htobe16(ethertype);
	memcpy(header.ether_dhost, &to, ETH_ALEN);
	memcpy(header.ether_shost, &from->status.mac, ETH_ALEN);
	body = packet;
	parts[0] = (struct iovec){ &header, sizeof(header) };
	parts[1] = (struct iovec){ body.data, body.length };
	return &frame;
}

static struct bytes mac_of(const struct host *host)
{
	return bytes_of(&host->status.mac, ETH_ALEN);
}

/* Until a's unicast reaches b. */
static void introduce(void)
{
	struct ibat_mac mac;

	REQUIRE(!ibat_frames_add_peer(b.frames, &a.status.self, &mac));
	REQUIRE(!ibat_frames_add_peer(a.frames, &b.status.self, &mac));
	CU_ASSERT(mac_equal(&mac, &b.status.mac));
	deliver(&a, frame_of(&a, mac, ETHERTYPE_TEST, hex("1234")), &b, 0,
		joined(joined(mac_of(&b), mac_of(&a)), hex("88b5 1234")));
}

static int give_address(struct host *host, const char *ip, uint32_t prefix_length)
{
	const struct ibat_frames_address address = { test_ip(ip), prefix_length };

	ibat_frames_release(host->frames);
	return ibat_frames_set_addresses(host->frames, &address, 1);
}

struct counter_query {
	const char *name;
	uint64_t value;
};

static void note_counter(void *context, const char *name, uint64_t value)
{
	struct counter_query *query = context;

	if (!strcmp(name, query->name))
		query->value = value;
}

static uint64_t counter(struct host *host, const char *name)
{
	struct counter_query query = { name, UINT64_MAX };

	ibat_frames_release(host->frames);
	REQUIRE(!ibat_frames_counters(host->frames, note_counter, &query));
	REQUIRE(query.value != UINT64_MAX);
	return query.value;
}

static void wrong_settings_are_named(void)
{
	static const char *const cases[][2] = {
		{ "Link", "NAME=VALUE" },
		{ "RqDeph=512", "but there is RqDepth" },
		{ "RqDepth=5", "RqDepth must be 128 to 1024" },
		{ "Link=kernel", "Link=kernel" },
	};
	struct ibat_frames *frames = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CHECK_EQUAL(open_with((const char *[]){ cases[i][0], NULL }, &frames), -EINVAL);
		CHECK_CONTAINS(logged, cases[i][1]);
	}
	CHECK_EQUAL(open_with((const char *[]){ "Link=soft", "SoftLid=1", "SoftFabric=/dev/null/x",
						NULL },
			      &frames),
		    -ENOTDIR);
	CHECK_CONTAINS(logged, "/dev/null/x");
	CHECK_EQUAL(ibat_frames_open(&(struct ibat_frames_options){ .log = keep_message }, &frames),
		    -EINVAL);
	CHECK_CONTAINS(logged, "size is 0");
	CU_ASSERT(!frames);
}

static void wrong_addresses_and_peers_are_refused(void)
{
	struct ibat_frames_peer peer;
	struct ibat_mac mac;

	begin(NULL);
	CHECK_EQUAL(give_address(&a, "192.0.2.1", 33), -EINVAL);
	CHECK_EQUAL(give_address(&a, "0.0.0.0", 8), -EINVAL);
	CHECK_EQUAL(ibat_frames_set_addresses(a.frames, NULL, IBAT_FRAMES_ADDRESSES_MAX + 1),
		    -E2BIG);
	CHECK_EQUAL(ibat_frames_set_addresses(a.frames, NULL, 0), 0);
	CHECK_EQUAL(ibat_frames_add_peer(a.frames, &a.status.self, &mac), -EINVAL);
	peer = b.status.self;
	peer.lid = 0;
	CHECK_EQUAL(ibat_frames_add_peer(a.frames, &peer, &mac), -EINVAL);
	end();
}

/* The control thread may not have finished with one call, or with the log, when the next comes. */
static void calls_may_follow_each_other_at_once(void)
{
	begin(NULL);
	for (int round = 0; round < 100; round++) {
		ibat_frames_close(b.frames);
		deadline = time(NULL) + TIMEOUT_SECONDS;
		open_host(&b, "SoftLid=2", NULL);
		REQUIRE(give_address(&b, "192.0.2.2", 33) == -EINVAL);
		REQUIRE(!ibat_frames_set_addresses(b.frames, NULL, 0));
		REQUIRE(!ibat_frames_set_addresses(b.frames, NULL, 0));
	}
	end();
}

static void arp_is_in_ethernets_form(void)
{
	struct bytes request, reply;

	begin(NULL);
	request = joined(joined(hex("0001 0800 06 04 0001"), mac_of(&a)),
			 hex("c0000201 000000000000 c0000202"));
	reply = joined(joined(joined(hex("0001 0800 06 04 0002"), mac_of(&b)), hex("c0000202")),
		       joined(mac_of(&a), hex("c0000201")));
	deliver(&a, frame_of(&a, MAC_BROADCAST, ETHERTYPE_ARP, request), &b, ETH_HLEN, request);
	deliver(&b, frame_of(&b, a.status.mac, ETHERTYPE_ARP, reply), &a, ETH_HLEN, reply);
	CHECK_BYTES(got.data, 2 * ETH_ALEN, joined(mac_of(&a), mac_of(&b)));

	CHECK_EQUAL(give_address(&a, "192.0.2.7", 24), 0);
	deliver(&a, NULL, &b, ETH_HLEN + 14, hex("c0000207 000000000000 c0000207"));
	end();
}

static void an_ipv6_address_is_solicited(void)
{
	struct bytes solicitation;

	begin(NULL);
	solicitation = icmp6_packet(
		"2001:db8::1", "ff02::1:ff00:2",
		joined(hex("87 00 0000 00000000 20010db8000000000000000000000002 0101"),
		       mac_of(&a)));
	CHECK_EQUAL(give_address(&b, "2001:db8::2", 64), 0);
	deliver(&a, frame_of(&a, test_mac("33:33:ff:00:00:02"), ETHERTYPE_IPV6, solicitation), &b,
		ETH_HLEN, solicitation);
	end();
}

static void a_group_is_heard_only_while_it_is_listed(void)
{
	struct bytes packet = udp4_packet("192.0.2.1", "239.1.2.3", 9, 9, hex("abcd"));
	const struct ibat_frame *frame;
	uint64_t before;

	begin(NULL);
	frame = frame_of(&a, test_mac("01:00:5e:01:02:03"), ETHERTYPE_IP, packet);
	CHECK_EQUAL(give_address(&b, "239.1.2.3", 0), 0);
	deliver(&a, frame, &b, ETH_HLEN, packet);

	before = counter(&b, "soft_rx_other_group");
	CHECK_EQUAL(ibat_frames_set_addresses(b.frames, NULL, 0), 0);
	while (counter(&b, "soft_rx_other_group") == before) {
		ibat_frames_send(a.frames, frame, 1);
		sleep_on(&b, RESEND_MSEC);
		discard(&b);
	}
	end();
}

/* Valid until the next call. */
static const struct ibat_frame *large_frame(struct tcp_frame *tcp, size_t payload)
{
	static struct iovec part;
	static struct ibat_frame frame = { .parts = &part, .part_count = 1 };
	uint64_t seed = 1;

	tcp_frame_build(tcp, &(struct tcp_shape){ .payload = payload, .mss = MSS, .flags = TH_ACK },
			&seed);
	tcp->header.source = a.status.mac;
	tcp->header.destination = b.status.mac;
	memcpy(&frame.offload, &tcp->header.offload, sizeof(frame.offload));
	part = (struct iovec){ &tcp->header.destination, ETH_HLEN + tcp->length };
	return &frame;
}

/* Returns the length of the payload, which must be the part of sent that its sequence names. */
static size_t check_payload(const struct tcp_frame *sent)
{
	size_t offset = load_be32(got.data + ETH_HLEN + sizeof(struct iphdr) + TCP_SEQUENCE);
	size_t length = got.length - TCP_HEADERS;

	CHECK_EQUAL(got.offload.flags, IBAT_OFFLOAD_NEEDS_CSUM);
	CU_ASSERT(!memcmp(got.data + TCP_HEADERS, sent->packet + TCP_HEADERS - ETH_HLEN + offset,
			  length));
	return length;
}

static void a_large_frame_is_sent_from_read_only_memory_and_arrives_joined(void)
{
	struct tcp_frame *tcp = mmap(NULL, sizeof(*tcp), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const struct ibat_frame *frame;

	REQUIRE(tcp != MAP_FAILED);
	begin(NULL);
	introduce();
	frame = large_frame(tcp, 60 * MSS);
	REQUIRE(!mprotect(tcp, sizeof(*tcp), PROT_READ));
	do
		deliver(&a, frame, &b, 2 * ETH_ALEN, hex("0800"));
	while (check_payload(tcp) != 60 * MSS);
	CHECK_EQUAL(got.offload.gso_type, IBAT_GSO_TCPV4);
	CHECK_EQUAL(le16toh(got.offload.gso_size), MSS);
	end();
	munmap(tcp, sizeof(*tcp));
}

/* The link takes a frame in part only if its sender waits, as one on a full verbs queue does. */
static void a_frame_that_waits_for_room_is_no_longer_the_programs(void)
{
	static struct tcp_frame tcp, original;
	const struct ibat_frame *frame, *batch;
	size_t arrived = 0;
	unsigned int count;

	begin("SoftLossless=1");
	introduce();
	ibat_frames_release(b.frames);
	large_frame(&original, 61 * MSS);
	frame = large_frame(&tcp, 61 * MSS);
	while (!counter(&a, "soft_tx_waits")) {
		REQUIRE(time(NULL) < deadline);
		ibat_frames_send(a.frames, frame, 1);
	}
	memset(&tcp, 0xee, sizeof(tcp));
	do {
		count = ibat_frames_receive(b.frames, &batch);
		for (unsigned int i = 0; i < count; i++) {
			take(&batch[i]);
			if (got.length > TCP_HEADERS)
				arrived += check_payload(&original);
		}
		ibat_frames_release(b.frames);
		discard(&a);
	} while (count);
	CU_ASSERT(arrived > 0);
	end();
}

static void held_frames_outlast_their_sender(void)
{
	uint64_t seed = 2;
	struct bytes packet = random_bytes(&seed, 2000);
	const struct ibat_frame *batch;
	struct ibat_mac mac;
	unsigned int count;

	begin(NULL);
	introduce();
	do {
		ibat_frames_send(a.frames, frame_of(&a, b.status.mac, ETHERTYPE_TEST, packet), 1);
		sleep_on(&b, RESEND_MSEC);
		count = ibat_frames_receive(b.frames, &batch);
	} while (!count || batch[count - 1].length != ETH_HLEN + packet.length);
	ibat_frames_close(a.frames);
	a.frames = NULL;
	CHECK_EQUAL(ibat_frames_set_addresses(b.frames, NULL, 0), -EBUSY);
	CHECK_EQUAL(ibat_frames_add_peer(b.frames, &a.status.self, &mac), -EBUSY);
	take(&batch[count - 1]);
	CHECK_BYTES(got.data + ETH_HLEN, got.length - ETH_HLEN, packet);
	end();
}

static void the_descriptor_is_readable_only_when_there_is_work(void)
{
	struct pollfd wake;

	begin(NULL);
	introduce();
	wake = (struct pollfd){ ibat_frames_fd(b.frames), POLLIN, 0 };
	do {
		REQUIRE(time(NULL) < deadline);
		discard(&b);
	} while (!ibat_frames_arm(b.frames) || poll(&wake, 1, 0));
	do {
		REQUIRE(time(NULL) < deadline);
		ibat_frames_send(a.frames, frame_of(&a, b.status.mac, ETHERTYPE_TEST, hex("56")),
				 1);
	} while (!poll(&wake, 1, RESEND_MSEC));
	deliver(&a, NULL, &b, ETH_HLEN, hex("56"));
	end();
}

static void wrong_frames_are_taken_and_counted(void)
{
	static uint8_t data[IBAT_FRAME_MAX + 1];
	const struct iovec runt = { data, ETH_HLEN - 1 }, small = { data, 100 },
			   giant[] = { { data, sizeof(data) }, { data, sizeof(data) } };
	const struct ibat_frame frames[] = {
		{ .part_count = 0 },
		{ .parts = &runt, .part_count = 1 },
		{ &small, 1, .offload = { IBAT_OFFLOAD_NEEDS_CSUM, .csum_start = htole16(99) } },
		{ .parts = giant, .part_count = 1 },
		{ .parts = giant, .part_count = 2 },
	};

	begin(NULL);
	ibat_frame_copy(frame_of(&a, b.status.mac, ETHERTYPE_TEST, hex("")), data, sizeof(data));
	CHECK_EQUAL(ibat_frames_send(a.frames, frames, ARRAY_SIZE(frames)), ARRAY_SIZE(frames));
	CHECK_EQUAL(counter(&a, "tx_malformed"), 3);
	CHECK_EQUAL(counter(&a, "tx_too_long"), 2);
	end();
}

UNIT_MAIN(TEST(wrong_settings_are_named), TEST(wrong_addresses_and_peers_are_refused),
	  TEST(calls_may_follow_each_other_at_once), TEST(arp_is_in_ethernets_form),
	  TEST(an_ipv6_address_is_solicited), TEST(a_group_is_heard_only_while_it_is_listed),
	  TEST(a_large_frame_is_sent_from_read_only_memory_and_arrives_joined),
	  TEST(a_frame_that_waits_for_room_is_no_longer_the_programs),
	  TEST(held_frames_outlast_their_sender),
	  TEST(the_descriptor_is_readable_only_when_there_is_work),
	  TEST(wrong_frames_are_taken_and_counted))
