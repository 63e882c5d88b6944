// SPDX-License-Identifier: MIT
/* The verbs link's queues: sending, receiving, and recovery from errors. */
#include <errno.h>
#include <sys/resource.h>

#include "test/doubles/verbs_rig.h"

static struct link_datagram receive_one(void)
{
	struct link_datagram datagram;

	REQUIRE(subject->ops->receive(subject, &datagram, 1) == 1);
	return datagram;
}

static struct ibv_grh grh_of(const char *source, const char *destination)
{
	struct ibv_grh grh = { .version_tclass_flow = htobe32(6U << 28) };

	memcpy(&grh.sgid, test_gid(source).raw, sizeof(grh.sgid));
	memcpy(&grh.dgid, test_gid(destination).raw, sizeof(grh.dgid));
	return grh;
}

static void a_batch_is_one_post_with_few_signals(void)
{
	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	CHECK_EQUAL(fake.qp.pkey_index, 1);
	CHECK_EQUAL(fake.qp.qkey, 0xb1b);
	CHECK_EQUAL(send_some(ah_to(2), 12), 12);
	CHECK_EQUAL(fake.doorbells, 1);
	CHECK_EQUAL(fake.signalled, 3);
	await_sent(12);
	check_in_order(0, 12, 0);
	CHECK_EQUAL(fake.sent[0].qpn, 2);
	CHECK_EQUAL(fake.sent[0].qkey, 0xb1b);
	CHECK_EQUAL(fake.sent[0].length, MTU);
	CHECK_EQUAL(fake.sent[0].to.is_global, false);
	rig_end();
}

static void the_settings_size_the_queues(void)
{
	struct link_config config = { .send_depth = 384, .receive_depth = 256, .receive_ratio = 3 };
	struct link_ah *ah;

	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	REQUIRE(!verbs_link_open(&fake_clock.runtime, "fake0", 1, &config, &subject, &why));
	REQUIRE(!bind_link());
	CHECK_EQUAL(fake.receives_posted, 768);
	ah = ah_to(1);
	CHECK_EQUAL(send_some(ah, 1000), 384);
	CHECK_EQUAL(fake.outstanding, 384);
	subject->ops->destroy_ah(subject, ah);
	rig_end();
}

static struct why logged;

static void remember(void *context, int level, const char *message)
{
	why_set(&logged, "%s", message);
}

/* Opens it on a port with no link, which then comes up at that rate. */
static unsigned int buffers_at(uint32_t rate_mbps, bool by_rate)
{
	struct link_config config = { .send_depth = DEPTH,
				      .receive_depth = 128,
				      .receive_by_rate = by_rate };

	logged.text[0] = 0;
	fake_clock.runtime.log->write = remember;
	fake.port.state = IBV_PORT_DOWN;
	if (!subject)
		REQUIRE(!verbs_link_open(&fake_clock.runtime, "fake0", 1, &config, &subject, &why));
	binding.rate_mbps = rate_mbps;
	REQUIRE(!bind_link());
	return fake.receives_posted;
}

static void the_receive_buffers_follow_the_ports_rate(void)
{
	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	CHECK_EQUAL(buffers_at(56000, true), 855);
	for (uint32_t tag = 0; tag < 1000; tag++) {
		fake_deliver((struct ibv_wc){ 0 }, NULL, tag, MTU);
		CU_ASSERT(!memcmp(receive_one().data, &tag, sizeof(tag)));
		subject->ops->release(subject);
	}
	CHECK_EQUAL(buffers_at(2500, true), 128);
	CHECK_TEXT(logged.text, "");
	CHECK_EQUAL(buffers_at(100000, true), FAKE_QUEUE_MAX);
	CHECK_CONTAINS(logged.text, "has 1024 receive buffers, not the 1526");
	rig_end();

	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	CHECK_EQUAL(buffers_at(56000, false), 128);
	rig_end();
}

static void an_adapter_makes_do_with_fewer_receive_buffers(void)
{
	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	fake.lockable = 2 << 20;
	CHECK_EQUAL(buffers_at(56000, true), 128 + (855 - 128) / 8);
	CU_ASSERT(fake.lockable >= (855 - 128) / 8 * LINK_MTU_MAX);
	CHECK_CONTAINS(logged.text, "locked memory is short; raise the limit (ulimit -l");
	buffers_at(56000, true);
	CHECK_TEXT(logged.text, "");
	rig_end();

	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	fake.receives_max = 128;
	CHECK_EQUAL(buffers_at(56000, true), 128);
	CHECK_CONTAINS(logged.text, "no deeper queue could be made");
	rig_end();
}

static unsigned int flags_of_send(uint32_t length, bool needs_checksum)
{
	struct link_ah *ah = ah_to(2);
	struct link_buffer buffer;

	REQUIRE(subject->ops->reserve(subject, ah, &buffer, 1) == 1 && !buffer.needs_checksum);
	buffer.length = length;
	buffer.needs_checksum = needs_checksum;
	subject->ops->send(subject, ah, &buffer, 1);
	subject->ops->flush(subject);
	await_sent(fake.sent_count + 1);
	return fake.sent[fake.sent_count - 1].flags & ~(unsigned int)IBV_SEND_SIGNALED;
}

static void small_datagrams_go_inline_where_they_can(void)
{
	for (uint32_t offered = 0; offered <= 256; offered += 256) {
		rig_prepare(IBV_LINK_LAYER_INFINIBAND);
		fake.inline_max = offered;
		REQUIRE(!try_open() && !bind_link());
		CHECK_EQUAL(flags_of_send(128, false), offered ? IBV_SEND_INLINE : 0);
		CHECK_EQUAL(flags_of_send(129, false), 0);
		rig_end();
	}
}

static void only_mlx4_on_infiniband_is_trusted_with_checksums(void)
{
	const struct {
		uint32_t vendor, part;
		bool capable, roce, trusted;
	} devices[] = {
		{ 0x02c9, 4099, true, false, true },   { 0x02c9, 26428, true, false, true },
		{ 0x02c9, 4099, false, false, false }, { 0x02c9, 4099, true, true, false },
		{ 0x02c9, 4113, true, false, false },  { 0x02c9, 4129, true, false, false },
		{ 0x02c9, 41686, true, false, false }, { 0x02c9, 25204, true, false, false },
		{ 0x1175, 4099, true, false, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
		rig_prepare(devices[i].roce ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND);
		fake.device.vendor_id = devices[i].vendor;
		fake.device.vendor_part_id = devices[i].part;
		fake.device.device_cap_flags = devices[i].capable ? IBV_DEVICE_UD_IP_CSUM : 0;
		REQUIRE(!try_open() && !bind_link());
		CHECK_EQUAL(subject->offloads_checksums, devices[i].trusted);
		fake_deliver((struct ibv_wc){ .wc_flags = IBV_WC_IP_CSUM_OK }, NULL, 0, 100);
		fake_deliver((struct ibv_wc){ 0 }, NULL, 0, 100);
		CHECK_EQUAL(receive_one().checksums_good, devices[i].trusted);
		CU_ASSERT(!receive_one().checksums_good);
		if (devices[i].trusted)
			CHECK_EQUAL(flags_of_send(1000, true), IBV_SEND_IP_CSUM);
		rig_end();
	}
}

static void a_full_send_queue_wakes_the_sender(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	ah = ah_to(2);
	settle();
	CHECK_EQUAL(send_some(ah, DEPTH + 1), DEPTH);
	CHECK_EQUAL(send_some(ah, 1), -EAGAIN);
	CHECK_EQUAL(counter("link_send_queue_full"), 1);
	REQUIRE(subject->ops->arm(subject));
	fake_complete(4);
	CU_ASSERT(wakes_within(0));
	CHECK_EQUAL(send_some(ah, DEPTH), 4);

	/* Room that comes before the sender sleeps raises no event. */
	fake_complete(4);
	CU_ASSERT(!subject->ops->arm(subject));
	await_sent(DEPTH + 4);
	check_in_order(0, DEPTH + 4, 0);
	rig_end();
}

static void random_traffic_arrives_whole_and_in_order(void)
{
	struct link_ah *ahs[4];
	uint64_t seed = 3;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	for (size_t i = 0; i < ARRAY_SIZE(ahs); i++)
		ahs[i] = ah_to(1);
	while (next_tag < FAKE_QUEUE_MAX - DEPTH) {
		struct link_ah **ah = &ahs[unit_random(&seed) % ARRAY_SIZE(ahs)];

		send_some(*ah, (int)(unit_random(&seed) % DEPTH));
		subject->ops->destroy_ah(subject, *ah);
		*ah = ah_to((uint8_t)(1 + unit_random(&seed) % 40));
		fake_complete(unit_random(&seed) % DEPTH);
		REQUIRE(fake.handles <= DEPTH + (int)ARRAY_SIZE(ahs));
	}
	await_sent(next_tag);
	check_in_order(0, next_tag, 0);
	rig_end();
}

static void a_send_error_costs_no_receives(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	ah = ah_to(2);
	send_some(ah, 3);
	settle();
	fake.resets = 0;
	fake_fail(IBV_QPS_SQE);
	CU_ASSERT(wakes_within(0));
	settle();
	CHECK_EQUAL(fake.qp.qp_state, IBV_QPS_RTS);
	CHECK_EQUAL(fake.resets, 0);
	CHECK_EQUAL(counter("link_send_errors"), 3);
	CHECK_EQUAL(counter("link_recoveries"), 1);
	CHECK_EQUAL(fake_clock.warnings, 1);
	CHECK_EQUAL(send_some(ah, DEPTH), DEPTH);
	await_sent(DEPTH);
	check_in_order(0, DEPTH, 3);
	rig_end();
}

static void the_error_state_is_left_once_buffers_are_back(void)
{
	struct link_datagram datagrams[DEPTH];
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	ah = ah_to(2);
	send_some(ah, 3);
	fake_deliver((struct ibv_wc){ .slid = 2 }, NULL, 0, 100);
	fake_fail(IBV_QPS_ERR);
	CHECK_EQUAL(subject->ops->receive(subject, datagrams, DEPTH), 1);
	CHECK_EQUAL(send_some(ah, 1), -ENOBUFS);
	subject->ops->release(subject);
	settle();
	CHECK_EQUAL(fake.qp.qp_state, IBV_QPS_RTS);
	CHECK_EQUAL(fake.receives_posted, DEPTH);
	CHECK_EQUAL(counter("link_recoveries"), 1);
	CHECK_EQUAL(send_some(ah, DEPTH), DEPTH);
	await_sent(DEPTH);
	rig_end();
}

static void a_refused_post_leaks_no_slots(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	ah = ah_to(2);
	fake.post_error = ENOMEM;
	send_some(ah, DEPTH);
	fake.post_error = 0;
	CHECK_EQUAL(send_some(ah, DEPTH), DEPTH);
	await_sent(DEPTH);
	rig_end();
}

static void a_queue_pair_beyond_repair_drops_and_sleeps(void)
{
	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	fake.modify_error = EIO;
	fake_fail(IBV_QPS_ERR);
	settle();
	CHECK_EQUAL(send_some(ah_to(2), 1), -ENOBUFS);
	CHECK_CONTAINS(fake_clock.last_message, "cannot restart the queue pair");

	/* It is tried again, though there is nothing to send. */
	fake.modify_error = 0;
	while (fake.qp.qp_state != IBV_QPS_RTS) {
		REQUIRE(wakes_within(TIMEOUT_MS));
		settle();
	}
	CHECK_EQUAL(fake.receives_posted, DEPTH);
	rig_end();
}

static void a_full_datagram_fits_behind_its_grh(void)
{
	struct ibv_grh own = grh_of("fe80::1", "ff12:401b:ffff::ffff:ffff");
	struct ibv_grh other = grh_of("fe80::2", "ff12:401b:ffff::ffff:ffff");
	struct link_datagram datagram;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	settle();
	fake_deliver((struct ibv_wc){ .slid = 7, .src_qp = FAKE_QPN }, &own, 1, MTU);
	fake_deliver((struct ibv_wc){ .slid = 2, .src_qp = FAKE_QPN, .sl = 3 }, &other, 2, MTU);
	fake_deliver((struct ibv_wc){ .slid = 9, .src_qp = 5 }, NULL, 3, 60);
	CU_ASSERT(wakes_within(0));

	datagram = receive_one();
	CHECK_EQUAL(datagram.length, MTU);
	CHECK_EQUAL(datagram.data[MTU - 1], 0xee);
	CHECK_EQUAL(datagram.origin.lid, 2);
	CHECK_EQUAL(datagram.origin.sl, 3);
	CHECK_TEXT(gid_text(&datagram.origin.sgid).chars, "fe80::2");
	CU_ASSERT(!subject->ops->arm(subject));

	datagram = receive_one();
	CHECK_EQUAL(datagram.origin.global, false);
	CHECK_EQUAL(datagram.origin.qpn, 5);
	CHECK_EQUAL(fake.receives_posted, DEPTH - 2);
	subject->ops->release(subject);
	CHECK_EQUAL(fake.receives_posted, DEPTH);
	rig_end();
}

static void check_roce_source(const void *area, const char *source)
{
	struct link_datagram datagram;

	fake_deliver((struct ibv_wc){ .slid = 100 }, area, 0, 60);
	datagram = receive_one();
	CHECK_EQUAL(datagram.origin.lid, 0);
	CHECK_TEXT(gid_text(&datagram.origin.sgid).chars, source);
}

static void ipv4_and_ipv6_headers_are_told_apart(void)
{
	static const uint8_t ipv4[] = { 0x45, 0,    0,	 0x73, 0, 0, 0x40, 0,	0x40, 0x11,
					0xb8, 0x61, 192, 168,  0, 1, 192,  168, 0,    199 };
	struct ibv_grh ipv6 = grh_of("fe80::4500:73", "0:4000:4011:1::2");
	uint8_t area[sizeof(ipv6)];

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	check_roce_source(&ipv6, "fe80::4500:73");

	/* Hardware leaves what the buffer held before. */
	memcpy(area, &ipv6, sizeof(area));
	memcpy(area + 20, ipv4, sizeof(ipv4));
	check_roce_source(area, "::ffff:192.168.0.1");

	/* Soft-RoCE, within one device. */
	memset(area, 0, 20);
	area[30] = area[31] = 0;
	check_roce_source(area, "::ffff:192.168.0.1");
	rig_end();
}

static void failures_name_their_remedy(void)
{
	struct rlimit limit;

	rig_prepare(IBV_LINK_LAYER_INFINIBAND);
	REQUIRE(!getrlimit(RLIMIT_MEMLOCK, &limit));
	limit.rlim_cur = 0;
	REQUIRE(!setrlimit(RLIMIT_MEMLOCK, &limit));
	fake.register_error = ENOMEM;
	CHECK_EQUAL(try_open(), -ENOMEM);
	CHECK_CONTAINS(why.text, "limit is 0 KiB, and each adapter needs over 130 KiB");
	CHECK_CONTAINS(why.text, "ulimit -l");

	fake.register_error = 0;
	fake.open_error = EACCES;
	CHECK_EQUAL(try_open(), -EACCES);
	CHECK_CONTAINS(why.text, "/dev/infiniband/uverbs7");

	fake.open_error = 0;
	REQUIRE(!try_open());
	fake.port.active_mtu = IBV_MTU_1024;
	CHECK_EQUAL(bind_link(), -EMSGSIZE);
	binding.mtu = 1024;
	binding.qkey = 0x80010000;
	fake.modify_error = EPERM;
	CHECK_EQUAL(bind_link(), -EPERM);
	CHECK_CONTAINS(why.text, "CAP_NET_RAW");
	rig_end();
}

UNIT_MAIN(TEST(a_batch_is_one_post_with_few_signals), TEST(the_settings_size_the_queues),
	  TEST(the_receive_buffers_follow_the_ports_rate),
	  TEST(an_adapter_makes_do_with_fewer_receive_buffers),
	  TEST(small_datagrams_go_inline_where_they_can),
	  TEST(only_mlx4_on_infiniband_is_trusted_with_checksums),
	  TEST(a_full_send_queue_wakes_the_sender), TEST(random_traffic_arrives_whole_and_in_order),
	  TEST(a_send_error_costs_no_receives), TEST(the_error_state_is_left_once_buffers_are_back),
	  TEST(a_refused_post_leaks_no_slots), TEST(a_queue_pair_beyond_repair_drops_and_sleeps),
	  TEST(a_full_datagram_fits_behind_its_grh), TEST(ipv4_and_ipv6_headers_are_told_apart),
	  TEST(failures_name_their_remedy))
