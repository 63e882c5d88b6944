// SPDX-License-Identifier: MIT
#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "provider/link/verbs.h"
#include "provider/link/verbs_routes.h"
#include "test/doubles/verbs.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

#define DEPTH 16
#define MTU 4096
#define PATIENCE_MS 60000
#define LOOPBACK 1 /* its interface index */

static struct fake_clock fake_clock;
static struct link *subject;
static struct link_binding binding;
static struct why why;
static uint32_t next_tag;

static int try_open(void)
{
	struct settings settings = { .send_depth = DEPTH, .receive_depth = DEPTH };

	return verbs_link_open(&fake_clock.runtime, "fake0", 1, &settings, &subject, &why);
}

static void prepare(uint8_t link_layer)
{
	fake_verbs_reset(link_layer);
	fake_clock_init(&fake_clock, 1);
	fake_clock.runtime.events = event_base_new();
	binding = (struct link_binding){
		.gid = test_gid("fe80::1"), .qkey = 0xb1b, .lid = 7, .pkey_index = 1, .mtu = MTU
	};
	next_tag = 0;
}

static int bind_link(void)
{
	return subject->ops->bind(subject, &binding, &why);
}

static void begin(uint8_t link_layer)
{
	prepare(link_layer);
	REQUIRE(!try_open());
	REQUIRE(!bind_link());
}

static void end(void)
{
	if (subject)
		subject->ops->close(subject);
	subject = NULL;
	CHECK_EQUAL(fake.objects, 0);
	event_base_free(fake_clock.runtime.events);
}

static struct link_route *route_by(const struct link_address *address)
{
	struct link_route *route = NULL;

	REQUIRE(!subject->ops->route_open(subject, address, &route));
	return route;
}

/* The peer's number is its LID, its QPN and the last byte of its GID. */
static struct link_route *route_to(uint8_t peer)
{
	struct link_address address = { .gid = test_gid("fe80::"), .qpn = peer, .lid = peer };

	address.gid.raw[15] = peer;
	return route_by(&address);
}

/* Tags datagrams in order. Returns how many were taken, or why the first was not. */
static int send_some(struct link_route *route, int count)
{
	int sent = 0, reserved = 1;

	while (sent < count && reserved > 0) {
		struct link_buffer buffers[5];

		reserved = subject->ops->reserve(subject, route, buffers,
						 (unsigned int)MIN(count - sent, 5));
		for (int i = 0; i < reserved; i++, next_tag++, sent++) {
			memset(buffers[i].data, 0xff, buffers[i].length);
			memcpy(buffers[i].data, &next_tag, sizeof(next_tag));
		}
		if (reserved > 0)
			subject->ops->send(subject, route, buffers, (unsigned int)reserved);
	}
	subject->ops->flush(subject);
	return sent ? sent : reserved;
}

static bool wakes_within(int timeout_ms)
{
	bool readable = poll(&(struct pollfd){ subject->fd, POLLIN, 0 }, 1, timeout_ms) > 0;

	subject->ops->disarm(subject, readable);
	return readable;
}

/* Does what a datapath does until it would sleep, and leaves the link armed. */
static void settle(void)
{
	struct link_datagram datagrams[DEPTH];

	for (int turns = 0;; turns++) {
		REQUIRE(turns < 100);
		subject->ops->receive(subject, datagrams, DEPTH);
		subject->ops->release(subject);
		if (subject->ops->arm(subject) && !wakes_within(0))
			return;
	}
}

static void await_sent(unsigned int count)
{
	for (settle(); fake.sent_count < count; settle()) {
		if (fake.outstanding)
			fake_complete(DEPTH);
		else
			REQUIRE(wakes_within(PATIENCE_MS));
	}
	CHECK_EQUAL(fake.sent_count, count);
}

static void check_in_order(unsigned int first, unsigned int count, uint32_t tag)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK_EQUAL(fake.sent[first + i].tag, tag + i);
}

struct counter_query {
	struct counter_sink sink;
	const char *name;
	int64_t value;
};

static void on_counter(struct counter_sink *sink, const char *name, const char *help,
		       uint64_t value)
{
	struct counter_query *query = container_of(sink, struct counter_query, sink);

	if (!strcmp(name, query->name))
		query->value = (int64_t)value;
}

static int64_t counter(const char *name)
{
	struct counter_query query = { { on_counter }, name, -1 };

	subject->ops->counters(subject, &query.sink);
	return query.value;
}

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
	begin(IBV_LINK_LAYER_INFINIBAND);
	CHECK_EQUAL(fake.qp.pkey_index, 1);
	CHECK_EQUAL(fake.qp.qkey, 0xb1b);
	CHECK_EQUAL(send_some(route_to(2), 12), 12);
	CHECK_EQUAL(fake.doorbells, 1);
	CHECK_EQUAL(fake.signalled, 3);
	await_sent(12);
	check_in_order(0, 12, 0);
	CHECK_EQUAL(fake.sent[0].qpn, 2);
	CHECK_EQUAL(fake.sent[0].qkey, 0xb1b);
	CHECK_EQUAL(fake.sent[0].length, MTU);
	CHECK_EQUAL(fake.sent[0].to.is_global, false);
	end();
}

static void the_settings_size_the_queues(void)
{
	struct settings settings = { .send_depth = 384, .receive_depth = 256, .receive_ratio = 3 };
	struct link_route *route;

	prepare(IBV_LINK_LAYER_INFINIBAND);
	REQUIRE(!verbs_link_open(&fake_clock.runtime, "fake0", 1, &settings, &subject, &why));
	REQUIRE(!bind_link());
	CHECK_EQUAL(fake.receives_posted, 768);
	route = route_to(1);
	CHECK_EQUAL(send_some(route, 1000), 384);
	CHECK_EQUAL(fake.outstanding, 384);
	subject->ops->route_close(subject, route);
	end();
}

static void a_full_send_queue_wakes_the_sender(void)
{
	struct link_route *route;

	begin(IBV_LINK_LAYER_INFINIBAND);
	route = route_to(2);
	settle();
	CHECK_EQUAL(send_some(route, DEPTH + 1), DEPTH);
	CHECK_EQUAL(send_some(route, 1), -EAGAIN);
	CHECK_EQUAL(counter("link_send_queue_full"), 1);
	REQUIRE(subject->ops->arm(subject));
	fake_complete(4);
	CU_ASSERT(wakes_within(0));
	CHECK_EQUAL(send_some(route, DEPTH), 4);

	/* Room that comes before the sender sleeps raises no event. */
	fake_complete(4);
	CU_ASSERT(!subject->ops->arm(subject));
	await_sent(DEPTH + 4);
	check_in_order(0, DEPTH + 4, 0);
	end();
}

static void random_traffic_arrives_whole_and_in_order(void)
{
	struct link_route *routes[4];
	uint64_t seed = 3;

	begin(IBV_LINK_LAYER_INFINIBAND);
	for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
		routes[i] = route_to(1);
	while (next_tag < FAKE_QUEUE_MAX - DEPTH) {
		struct link_route **route = &routes[unit_random(&seed) % ARRAY_SIZE(routes)];

		send_some(*route, (int)(unit_random(&seed) % DEPTH));
		subject->ops->route_close(subject, *route);
		*route = route_to((uint8_t)(1 + unit_random(&seed) % 40));
		fake_complete(unit_random(&seed) % DEPTH);
		REQUIRE(fake.handles <= DEPTH + (int)ARRAY_SIZE(routes));
	}
	await_sent(next_tag);
	check_in_order(0, next_tag, 0);
	end();
}

static void a_handle_outlives_its_sends(void)
{
	struct link_route *route;

	begin(IBV_LINK_LAYER_INFINIBAND);
	route = route_to(2);
	send_some(route, 1);
	subject->ops->route_close(subject, route);
	CHECK_EQUAL(fake.handles, 1);

	route = route_to(3);
	for (unsigned int round = 1; round <= 2; round++) {
		send_some(route, DEPTH - 1);
		await_sent(1 + round * (DEPTH - 1));
	}
	subject->ops->route_close(subject, route_to(4));
	CHECK_EQUAL(fake.handles, 1);
	CHECK_EQUAL(fake.handles_made, 2);
	end();
}

static void equal_routes_share_a_handle_until_it_is_old(void)
{
	begin(IBV_LINK_LAYER_ETHERNET);
	send_some(route_to(2), 1);
	send_some(route_to(2), 1);
	await_sent(2);
	CHECK_EQUAL(fake.handles_made, 1);
	fake_clock_advance(&fake_clock, 60 * MSEC_PER_SEC);
	send_some(route_to(2), 1);
	await_sent(3);
	CHECK_EQUAL(fake.handles_made, 2);
	end();
}

static void a_send_error_costs_no_receives(void)
{
	struct link_route *route;

	begin(IBV_LINK_LAYER_INFINIBAND);
	route = route_to(2);
	send_some(route, 3);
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
	CHECK_EQUAL(send_some(route, DEPTH), DEPTH);
	await_sent(DEPTH);
	check_in_order(0, DEPTH, 3);
	end();
}

static void the_error_state_is_left_once_buffers_are_back(void)
{
	struct link_datagram datagrams[DEPTH];
	struct link_route *route;

	begin(IBV_LINK_LAYER_INFINIBAND);
	route = route_to(2);
	send_some(route, 3);
	fake_deliver((struct ibv_wc){ .slid = 2 }, NULL, 0, 100);
	fake_fail(IBV_QPS_ERR);
	CHECK_EQUAL(subject->ops->receive(subject, datagrams, DEPTH), 1);
	CHECK_EQUAL(send_some(route, 1), -ENOBUFS);
	subject->ops->release(subject);
	settle();
	CHECK_EQUAL(fake.qp.qp_state, IBV_QPS_RTS);
	CHECK_EQUAL(fake.receives_posted, DEPTH);
	CHECK_EQUAL(counter("link_recoveries"), 1);
	CHECK_EQUAL(send_some(route, DEPTH), DEPTH);
	await_sent(DEPTH);
	end();
}

static void a_refused_post_leaks_no_slots(void)
{
	struct link_route *route;

	begin(IBV_LINK_LAYER_INFINIBAND);
	route = route_to(2);
	fake.post_error = ENOMEM;
	send_some(route, DEPTH);
	fake.post_error = 0;
	CHECK_EQUAL(send_some(route, DEPTH), DEPTH);
	await_sent(DEPTH);
	end();
}

static void a_queue_pair_beyond_repair_drops_and_sleeps(void)
{
	begin(IBV_LINK_LAYER_INFINIBAND);
	fake.modify_error = EIO;
	fake_fail(IBV_QPS_ERR);
	settle();
	CHECK_EQUAL(send_some(route_to(2), 1), -ENOBUFS);
	CHECK_CONTAINS(fake_clock.last_message, "cannot restart the queue pair");
	end();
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
		begin(layers[roce]);
		fake.port.flags = roce ? 0 : IBV_QPF_GRH_REQUIRED; /* a virtual function */
		fake_set_gid(3, "2001:db8::1", LOOPBACK);
		binding.gid_index = 3;
		REQUIRE(!bind_link());
		send_some(route_by(&address), 1);
		await_sent(1);
		CHECK_EQUAL(to->sl, 11);
		CHECK_EQUAL(to->is_global, true);
		CHECK_EQUAL(to->grh.sgid_index, 3);
		CHECK_EQUAL(to->grh.traffic_class, 106);
		CHECK_EQUAL(to->grh.flow_label, 0x12345);
		CHECK_EQUAL(to->grh.hop_limit, roce ? 64 : 0);
		CHECK_EQUAL(to->static_rate, roce ? IBV_RATE_MAX : IBV_RATE_10_GBPS);
		CU_ASSERT(!memcmp(&to->grh.dgid, &address.gid, sizeof(address.gid)));
		end();
	}
}

static void only_a_path_slower_than_the_port_is_paced(void)
{
	begin(IBV_LINK_LAYER_INFINIBAND);
	fake.port.active_width = 2; /* 4X FDR */
	fake.port.active_speed = 16;
	REQUIRE(!bind_link());
	send_some(route_by(&(struct link_address){ .rate = IBV_RATE_40_GBPS }), 1);
	send_some(route_by(&(struct link_address){ .rate = IBV_RATE_56_GBPS }), 1);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].to.static_rate, IBV_RATE_40_GBPS);
	CHECK_EQUAL(fake.sent[1].to.static_rate, IBV_RATE_MAX);
	end();
}

static void datagrams_wait_in_order_for_a_neighbour(void)
{
	struct link_route *route;

	begin(IBV_LINK_LAYER_ETHERNET);
	fake_neighbour_silent(2);
	route = route_to(2);
	CHECK_EQUAL(send_some(route, 3 * DEPTH), 3 * DEPTH);
	subject->ops->route_close(subject, route);
	route = route_to(2);
	CHECK_EQUAL(send_some(route, 1), 1);
	settle();
	fake_neighbour_answer(2, 0);
	REQUIRE(wakes_within(PATIENCE_MS));
	CHECK_EQUAL(send_some(route, 1), -EAGAIN);
	subject->ops->route_close(subject, route);
	await_sent(3 * DEPTH + 1);
	check_in_order(0, 3 * DEPTH + 1, 0);
	end();
}

static void dead_neighbours_stall_nobody(void)
{
	const int held = HELD_BYTES_MAX / MTU;

	begin(IBV_LINK_LAYER_ETHERNET);
	for (uint8_t peer = 10; peer < 30; peer++) {
		fake_neighbour_silent(peer);
		CHECK_EQUAL(send_some(route_to(peer), held + 1), held);
		CHECK_EQUAL(send_some(route_to(peer), 1), -ENOBUFS);
	}
	send_some(route_to(2), 2);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].qpn, 2);

	for (uint8_t peer = 10; peer < 30; peer++)
		fake_neighbour_answer(peer, ETIMEDOUT);
	for (settle(); counter("link_address_failures") < 20; settle())
		REQUIRE(wakes_within(PATIENCE_MS));
	CHECK_EQUAL(counter("link_held_dropped"), 20 * held);
	CHECK_CONTAINS(fake_clock.last_message, "cannot make an address handle for fe80::");

	/* One that comes back is tried again. */
	fake_neighbour_answer(10, 0);
	for (int tries = 0; send_some(route_to(10), 1) < 0; tries++)
		REQUIRE(!poll(NULL, 0, 10) && tries < PATIENCE_MS / 10);
	await_sent(3);
	end();
}

static void routes_and_attachments_outlive_a_binding(void)
{
	struct ibat_gid mgid = mgid_broadcast(0xffff);
	struct link_route *ready, *waiting;

	begin(IBV_LINK_LAYER_ETHERNET);
	CHECK_EQUAL(subject->ops->attach(subject, &mgid, 0xc000), 0);
	CHECK_EQUAL(subject->ops->attach(subject, &mgid, 0xc000), 0);
	ready = route_to(2);
	waiting = route_to(3);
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
	end();
}

static void multicast_from_an_ipv4_gid_leaves_by_an_ipv6_one(void)
{
	struct link_address group = { .gid = mgid_broadcast(0xffff), .qpn = QPN_MULTICAST };

	begin(IBV_LINK_LAYER_ETHERNET);
	fake_set_gid(0, "fe80::1", 1000);
	fake_set_gid(2, "::ffff:192.0.2.1", LOOPBACK);
	binding.gid_index = 2;
	CHECK_EQUAL(bind_link(), -EADDRNOTAVAIL);
	CHECK_CONTAINS(why.text, "enable IPv6");

	fake_set_gid(4, "fe80::1", LOOPBACK);
	REQUIRE(!bind_link());
	send_some(route_by(&group), 1);
	await_sent(1);
	send_some(route_to(2), 1);
	await_sent(2);
	CHECK_EQUAL(fake.sent[0].to.grh.sgid_index, 4);
	CHECK_EQUAL(fake.sent[1].to.grh.sgid_index, 2);
	end();
}

static void a_full_datagram_fits_behind_its_grh(void)
{
	struct ibv_grh own = grh_of("fe80::1", "ff12:401b:ffff::ffff:ffff");
	struct ibv_grh other = grh_of("fe80::2", "ff12:401b:ffff::ffff:ffff");
	struct link_datagram datagram;

	begin(IBV_LINK_LAYER_INFINIBAND);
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
	end();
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

	begin(IBV_LINK_LAYER_ETHERNET);
	check_roce_source(&ipv6, "fe80::4500:73");

	/* Hardware leaves what the buffer held before. */
	memcpy(area, &ipv6, sizeof(area));
	memcpy(area + 20, ipv4, sizeof(ipv4));
	check_roce_source(area, "::ffff:192.168.0.1");

	/* Soft-RoCE, within one device. */
	memset(area, 0, 20);
	area[30] = area[31] = 0;
	check_roce_source(area, "::ffff:192.168.0.1");
	end();
}

static void failures_name_their_remedy(void)
{
	struct rlimit limit;

	prepare(IBV_LINK_LAYER_INFINIBAND);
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
	end();
}

UNIT_MAIN(TEST(a_batch_is_one_post_with_few_signals), TEST(a_full_send_queue_wakes_the_sender),
	  TEST(random_traffic_arrives_whole_and_in_order), TEST(a_handle_outlives_its_sends),
	  TEST(equal_routes_share_a_handle_until_it_is_old), TEST(a_send_error_costs_no_receives),
	  TEST(the_error_state_is_left_once_buffers_are_back), TEST(a_refused_post_leaks_no_slots),
	  TEST(a_queue_pair_beyond_repair_drops_and_sleeps),
	  TEST(the_path_reaches_the_address_handle), TEST(datagrams_wait_in_order_for_a_neighbour),
	  TEST(only_a_path_slower_than_the_port_is_paced), TEST(dead_neighbours_stall_nobody),
	  TEST(routes_and_attachments_outlive_a_binding),
	  TEST(multicast_from_an_ipv4_gid_leaves_by_an_ipv6_one),
	  TEST(a_full_datagram_fits_behind_its_grh), TEST(ipv4_and_ipv6_headers_are_told_apart),
	  TEST(failures_name_their_remedy), TEST(the_settings_size_the_queues))
