// SPDX-License-Identifier: MIT
/* The verbs link's address handles, and the datagrams that wait for one. */
#include <errno.h>
#include <poll.h>

#include "provider/link/verbs_ah.h"
#include "test/doubles/verbs_rig.h"

#define LOOPBACK 1 /* its interface index */

static void a_handle_outlives_its_sends(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	ah = ah_to(2);
	send_some(ah, 1);
	subject->ops->destroy_ah(subject, ah);
	CHECK_EQUAL(fake.handles, 1);

	ah = ah_to(3);
	for (unsigned int round = 1; round <= 2; round++) {
		send_some(ah, DEPTH - 1);
		await_sent(1 + round * (DEPTH - 1));
	}
	subject->ops->destroy_ah(subject, ah_to(4));
	CHECK_EQUAL(fake.handles, 1);
	CHECK_EQUAL(fake.handles_made, 3);
	rig_end();
}

static void a_handle_refused_on_infiniband_is_tried_again(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	fake_neighbour_answer(0, ENOMEM); /* without a GRH, the GID is zero */
	ah = ah_to(2);
	CHECK_EQUAL(send_some(ah, 1), -ENOBUFS);
	fake_clock_advance(&fake_clock, MSEC_PER_SEC);
	CHECK_EQUAL(counter("link_address_failures"), 2);
	settle();
	CHECK_CONTAINS(fake_clock.last_message, "cannot make an address handle for fe80::2");

	fake_neighbour_answer(0, 0);
	fake_clock_advance(&fake_clock, MSEC_PER_SEC);
	CHECK_EQUAL(send_some(ah, 1), 1);
	await_sent(1);
	rig_end();
}

static void equal_ahs_share_a_handle_until_it_is_old(void)
{
	rig_begin(IBV_LINK_LAYER_ETHERNET);
	send_some(ah_to(2), 1);
	send_some(ah_to(2), 1);
	await_sent(2);
	CHECK_EQUAL(fake.handles_made, 1);
	fake_clock_advance(&fake_clock, 60 * MSEC_PER_SEC);
	send_some(ah_to(2), 1);
	await_sent(3);
	CHECK_EQUAL(fake.handles_made, 2);
	rig_end();
}

static void the_path_reaches_the_address_handle(void)
{
	static const uint8_t layers[] = { IBV_LINK_LAYER_INFINIBAND, IBV_LINK_LAYER_ETHERNET };
	struct link_address address = { .gid = test_gid("2001:db8::2"),
					.flow_label = 0x12345,
					.sl = 11,
					.rate = IBV_RATE_10_GBPS,
					.traffic_class = 106 };
	const struct ibv_ah_attr *to = &fake.sent[0].to;

	for (size_t roce = 0; roce < ARRAY_SIZE(layers); roce++) {
		rig_begin(layers[roce]);
		fake.port.flags = roce ? 0 : IBV_QPF_GRH_REQUIRED; /* a virtual function */
		fake_set_gid(3, "2001:db8::1", LOOPBACK);
		binding.gid_index = 3;
		REQUIRE(!bind_link());
		send_some(ah_by(&address), 1);
		await_sent(1);
		CHECK_EQUAL(to->sl, 11);
		CHECK_EQUAL(to->is_global, true);
		CHECK_EQUAL(to->grh.sgid_index, 3);
		CHECK_EQUAL(to->grh.traffic_class, 106);
		CHECK_EQUAL(to->grh.flow_label, 0x12345);
		CHECK_EQUAL(to->grh.hop_limit, roce ? 64 : 0);
		CHECK_EQUAL(to->static_rate, roce ? IBV_RATE_MAX : IBV_RATE_10_GBPS);
		CU_ASSERT(!memcmp(&to->grh.dgid, &address.gid, sizeof(address.gid)));
		rig_end();
	}
}

static void only_a_path_slower_than_the_port_is_paced(void)
{
	rig_begin(IBV_LINK_LAYER_INFINIBAND);
	fake.port.active_width = 2; /* 4X FDR */
	fake.port.active_speed = 16;
	REQUIRE(!bind_link());
	send_some(ah_by(&(struct link_address){ .rate = IBV_RATE_40_GBPS }), 1);
	send_some(ah_by(&(struct link_address){ .rate = IBV_RATE_56_GBPS }), 1);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].to.static_rate, IBV_RATE_40_GBPS);
	CHECK_EQUAL(fake.sent[1].to.static_rate, IBV_RATE_MAX);
	rig_end();
}

static void datagrams_wait_in_order_for_a_neighbour(void)
{
	struct link_ah *ah;

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	fake_neighbour_silent(2);
	ah = ah_to(2);
	CHECK_EQUAL(send_some(ah, 3 * DEPTH), 3 * DEPTH);
	subject->ops->destroy_ah(subject, ah);
	ah = ah_to(2);
	CHECK_EQUAL(send_some(ah, 1), 1);
	settle();
	fake_neighbour_answer(2, 0);
	REQUIRE(wakes_within(TIMEOUT_MS));
	CHECK_EQUAL(send_some(ah, 1), -EAGAIN);
	subject->ops->destroy_ah(subject, ah);
	await_sent(3 * DEPTH + 1);
	check_in_order(0, 3 * DEPTH + 1, 0);
	rig_end();
}

static void dead_neighbours_stall_nobody(void)
{
	const int held = HELD_BYTES_MAX / MTU;

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	for (uint8_t peer = 10; peer < 30; peer++) {
		fake_neighbour_silent(peer);
		CHECK_EQUAL(send_some(ah_to(peer), held + 1), held);
		CHECK_EQUAL(send_some(ah_to(peer), 1), -ENOBUFS);
	}
	send_some(ah_to(2), 2);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].qpn, 2);

	for (uint8_t peer = 10; peer < 30; peer++)
		fake_neighbour_answer(peer, ETIMEDOUT);
	for (settle(); counter("link_address_failures") < 20; settle())
		REQUIRE(wakes_within(TIMEOUT_MS));
	CHECK_EQUAL(counter("link_held_dropped"), 20 * held);
	CHECK_CONTAINS(fake_clock.last_message, "cannot make an address handle for fe80::");

	/* One that comes back is tried again. */
	fake_neighbour_answer(10, 0);
	for (int tries = 0; send_some(ah_to(10), 1) < 0; tries++)
		REQUIRE(!poll(NULL, 0, 10) && tries < TIMEOUT_MS / 10);
	await_sent(3);
	rig_end();
}

static void silent_neighbours_share_a_pool_and_leave_room_for_others(void)
{
	const int silent = 40, held = HELD_BYTES_SHARED / MTU + silent;

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	/* In the second round, all that the first has borrowed must be back. */
	for (uint8_t round = 0; round < 2; round++) {
		uint8_t live = (uint8_t)(2 + round), late = (uint8_t)(200 + round);
		uint8_t first = (uint8_t)(10 + round * silent);
		uint32_t tag;
		int taken = 0;

		for (uint8_t peer = first; peer < first + silent; peer++) {
			fake_neighbour_silent(peer);
			taken += send_some(ah_to(peer), HELD_BYTES_MAX / MTU);
		}
		CHECK_EQUAL(taken, held);

		fake_neighbour_silent(live);
		tag = next_tag;
		CHECK_EQUAL(send_some(ah_to(live), 2), 1);
		fake_neighbour_answer(live, 0);
		await_sent(round + 1U);
		check_in_order(round, 1, tag);

		fake_neighbour_silent(late); /* so that the pool stays in use */
		send_some(ah_to(late), 1);
		for (uint8_t peer = first; peer < first + silent; peer++)
			fake_neighbour_answer(peer, ETIMEDOUT);
		for (settle(); counter("link_held_dropped") < (int64_t)(round + 1) * held; settle())
			REQUIRE(wakes_within(TIMEOUT_MS));
	}
	fake_neighbour_answer(200, 0);
	fake_neighbour_answer(201, 0);
	await_sent(4);
	rig_end();
}

static void held_datagrams_follow_the_mtu_of_each_binding(void)
{
	static const uint16_t mtus[] = { 1024, MTU };
	unsigned int sent = 0;

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	for (size_t i = 0; i < ARRAY_SIZE(mtus); i++) {
		unsigned int held = HELD_BYTES_MAX / mtus[i];
		uint8_t peer = (uint8_t)(2 + i);

		binding.mtu = mtus[i];
		REQUIRE(!bind_link());
		fake_neighbour_silent(peer);
		CHECK_EQUAL(send_some(ah_to(peer), (int)held + 1), held);
		fake_neighbour_answer(peer, 0);
		await_sent(sent + held);
		check_in_order(sent, held, sent);
		sent += held;
	}
	rig_end();
}

static void ahs_and_attachments_outlive_a_binding(void)
{
	struct ibat_gid mgid = mgid_broadcast(0xffff);
	struct link_ah *ready, *waiting;

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	CHECK_EQUAL(subject->ops->attach(subject, &mgid, 0xc000), 0);
	CHECK_EQUAL(subject->ops->attach(subject, &mgid, 0xc000), 0);
	ready = ah_to(2);
	waiting = ah_to(3);
	fake_neighbour_silent(3);
	send_some(ready, 1);
	send_some(waiting, 1);
	await_sent(1);

	/* A handle pins its source GID in the kernel's table. */
	subject->ops->unbind(subject);
	CHECK_EQUAL(fake.handles, 0);
	CHECK_EQUAL(send_some(ready, 1), -ENOBUFS);

	fake_set_gid(5, "2001:db8::1", LOOPBACK);
	binding.gid_index = 5;
	REQUIRE(!bind_link());
	fake_neighbour_answer(3, 0);
	send_some(ready, 1);
	send_some(waiting, 1);
	await_sent(3);
	CHECK_EQUAL(fake.sent[1].to.grh.sgid_index, 5);
	CHECK_EQUAL(fake.sent[2].to.grh.sgid_index, 5);
	CHECK_EQUAL(fake.attached, 1);
	rig_end();
}

static void multicast_from_an_ipv4_gid_leaves_by_an_ipv6_one(void)
{
	struct link_address group = { .gid = mgid_broadcast(0xffff), .qpn = QPN_MULTICAST };

	rig_begin(IBV_LINK_LAYER_ETHERNET);
	fake_set_gid(0, "fe80::1", 1000);
	fake_set_gid(2, "::ffff:192.0.2.1", LOOPBACK);
	binding.gid_index = 2;
	CHECK_EQUAL(bind_link(), -EADDRNOTAVAIL);
	CHECK_CONTAINS(why.text, "enable IPv6");

	fake_set_gid(4, "fe80::1", LOOPBACK);
	REQUIRE(!bind_link());
	send_some(ah_by(&group), 1);
	await_sent(1);
	send_some(ah_to(2), 1);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].to.grh.sgid_index, 4);
	CHECK_EQUAL(fake.sent[1].to.grh.sgid_index, 2);
	rig_end();
}

UNIT_MAIN(TEST(a_handle_outlives_its_sends), TEST(equal_ahs_share_a_handle_until_it_is_old),
	  TEST(a_handle_refused_on_infiniband_is_tried_again),
	  TEST(the_path_reaches_the_address_handle),
	  TEST(only_a_path_slower_than_the_port_is_paced),
	  TEST(datagrams_wait_in_order_for_a_neighbour), TEST(dead_neighbours_stall_nobody),
	  TEST(silent_neighbours_share_a_pool_and_leave_room_for_others),
	  TEST(held_datagrams_follow_the_mtu_of_each_binding),
	  TEST(ahs_and_attachments_outlive_a_binding),
	  TEST(multicast_from_an_ipv4_gid_leaves_by_an_ipv6_one))
