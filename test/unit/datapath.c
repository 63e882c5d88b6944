// SPDX-License-Identifier: MIT
/* Two datapaths on a soft link. The test plays both hosts, over socket pairs, and both NICs. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "provider/datapath/datapath.h"
#include "test/support/cable.h"
#include "test/support/packets.h"
#include "test/support/tcp_frame.h"

#define HOST_MTU 2044
#define MLID 0xc000
#define TO_B_FROM_A "020000000002 020000000001"
#define ARP "0806 0000 0020 0800 14 04 0001"

struct node {
	struct frame_port port;
	int host_end;
	struct link *link;
	struct datapath *datapath;
	struct datapath_identity identity;
	unsigned int frames, datagrams, routes_used;
	struct tx_key last_key;
	struct bytes last;
	struct ibat_ip seen, wanted;
	struct ibat_mac seen_at;
};

static struct cable cable;
static struct node a, b;
static struct tcp_frame sent, received;

/* ctest's timeout bounds these. The second leaves the control thread's queues alone. */
#define SETTLE_UNTIL(condition) \
	while (!(condition))    \
	cable_settle(&cable), usleep(200)
#define WAIT_UNTIL(condition) \
	while (!(condition))  \
	usleep(200)

static ssize_t port_read(struct frame_port *port, void *buffer, size_t size)
{
	ssize_t length = recv(port->fd, buffer, size, MSG_DONTWAIT);

	return length < 0 ? -errno : length;
}

static ssize_t port_write(struct frame_port *port, const struct iovec *parts, int count)
{
	return writev(port->fd, parts, count);
}

static void remember(struct node *node, const uint8_t *data, size_t length)
{
	memcpy(node->last.data, data, length);
	node->last.length = length;
}

static void on_frame(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	struct node *node = context;

	node->frames++;
	node->last_key = *key;
	remember(node, frame, length);
}

static void on_datagram(void *context, const struct link_datagram *datagram)
{
	struct node *node = context;

	node->datagrams++;
	remember(node, datagram->data, datagram->length);
}

static void on_tx_entry_used(void *context, const struct tx_key *key)
{
	struct node *node = context;

	node->routes_used++;
}

static void on_address_seen(void *context, const struct ibat_ip *ip, const struct ibat_mac *mac)
{
	struct node *node = context;

	node->seen = *ip;
	node->seen_at = *mac;
}

static void on_address_wanted(void *context, const struct ibat_ip *ip)
{
	((struct node *)context)->wanted = *ip;
}

static void open_node(struct node *node, uint8_t number)
{
	static const struct datapath_events events = { .frame = on_frame,
						       .datagram = on_datagram,
						       .tx_entry_used = on_tx_entry_used,
						       .address_seen = on_address_seen,
						       .address_wanted = on_address_wanted };
	static const struct datapath_config config = { CHECKSUM_OFFLOADED, CHECKSUM_OFFLOADED,
						       128 };
	struct link_binding binding = cable_binding(number);
	struct why why;
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	binding.mtu = HOST_MTU + 4;
	*node = (struct node){
		.port = { .read = port_read, .write = port_write, .fd = ends[0] },
		.host_end = ends[1],
		.link = cable_plug(&cable, binding),
		.identity = { { { 2, 0, 0, 0, 0, number } },
			      mgid_broadcast(PKEY_DEFAULT),
			      HOST_MTU,
			      false },
	};
	REQUIRE(!datapath_open(&cable.runtime, node->link, &node->port, &config, &events, node,
			       &node->datapath, &why));
	REQUIRE(!datapath_start(node->datapath, &node->identity));
}

static struct tx_key route_to_b(msec_t report_at)
{
	struct link_address address = { .lid = 2, .qpn = b.link->qpn };
	struct tx_key key = tx_key_for_mac(&b.identity.mac);

	REQUIRE(!datapath_set_tx_entry(a.datapath, &key, &address, report_at));
	return key;
}

static struct ipoib_address address_of_a(void)
{
	struct link_binding binding = cable_binding(1);

	return ipoib_address_make(a.link->qpn, &binding.gid);
}

static void open_both(void)
{
	struct ipoib_address address;

	cable_open(&cable);
	open_node(&a, 1);
	open_node(&b, 2);
	address = address_of_a();
	REQUIRE(!datapath_set_sender(b.datapath, 1, &address, &a.identity.mac));
}

static void close_both(void)
{
	struct node *nodes[] = { &a, &b };

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		datapath_close(nodes[i]->datapath);
		nodes[i]->link->ops->close(nodes[i]->link);
		close(nodes[i]->port.fd);
		close(nodes[i]->host_end);
	}
	cable_close(&cable);
}

static int64_t counter(const struct node *node, const char *name)
{
	struct counter_probe probe = counter_probe(name);

	datapath_counters(node->datapath, &probe.sink);
	REQUIRE(probe.value >= 0);
	return probe.value;
}

static void a_sends(struct bytes frame)
{
	frame = joined(hex("00 00 0000 0000 0000 0000"), frame);
	REQUIRE(write(a.host_end, frame.data, frame.length) > 0);
}

static void a_sends_tcp(bool ipv6, size_t payload, uint64_t seed)
{
	struct tcp_shape shape = { ipv6, 12, payload, 1972, TH_ACK | TH_PUSH, 1, 1 };

	tcp_frame_build(&sent, &shape, &seed);
	REQUIRE(write(a.host_end, &sent, sizeof(sent.header) + sent.length) > 0);
}

static void b_reads(void)
{
	ssize_t length = read(b.host_end, &received, offsetof(struct tcp_frame, length));

	REQUIRE(length > (ssize_t)sizeof(received.header));
	received.length = (size_t)length - sizeof(received.header);
}

static void b_expects(struct bytes frame)
{
	b_reads();
	CHECK_BYTES((uint8_t *)&received + sizeof(received.header.offload),
		    ETH_HLEN + received.length, frame);
}

static struct bytes udp_frame(const char *macs, const char *destination)
{
	return joined(joined(hex(macs), hex("0800")),
		      udp4_packet("192.0.2.1", destination, 7, 7, hex("c0ffee")));
}

static void large_frames_cross_in_pieces_and_arrive_whole(void)
{
	open_both();
	route_to_b(MSEC_NEVER);
	for (uint64_t round = 0; round < 50; round++) {
		a_sends_tcp(round % 2, 65000, round);
		b_reads();
		REQUIRE(received.length == sent.length);
		REQUIRE(!memcmp(&received, &sent, sizeof(sent.header) + sent.length));
	}
	WAIT_UNTIL(counter(&b, "rx_datagrams") == 50 * 33);
	CHECK_EQUAL(counter(&b, "rx_coalesced"), 50 * 32);
	close_both();
}

static void frames_of_changing_shapes_arrive_whole(void)
{
	struct tcp_shape shape = { .mss = 1900, .flags = TH_ACK };
	uint64_t seed = 6;

	open_both();
	route_to_b(MSEC_NEVER);
	for (int round = 0; round < 300; round++) {
		uint32_t change = unit_random(&seed) % 8;

		shape.ipv6 ^= change == 0;
		shape.options ^= change == 1 ? 20 : 0;
		shape.mss ^= change == 2 ? 4 : 0;
		shape.payload = 1 + unit_random(&seed) % (change == 3 ? 1900 : 65400);
		tcp_frame_build(&sent, &shape, &seed);
		sent.header.destination.raw[5] ^= change == 4;
		REQUIRE(write(a.host_end, &sent, sizeof(sent.header) + sent.length) > 0);
		if (change == 4) {
			SETTLE_UNTIL(a.frames == (shape.payload + shape.mss - 1) / shape.mss);
			REQUIRE(a.last.data[a.last.length - 1] == sent.packet[sent.length - 1]);
			a.frames = 0;
			continue;
		}
		b_reads();
		REQUIRE(received.length == sent.length);
		REQUIRE(!memcmp(&received, &sent, sizeof(sent.header) + sent.length));
	}
	CU_ASSERT(counter(&a, "tx_large_frames") > 200);
	CHECK_EQUAL(counter(&a, "tx_direct_frames"), 0);
	close_both();
}

static void a_frame_with_no_route_goes_to_control_as_segments(void)
{
	struct tx_key key = tx_key_for_mac(&(struct ibat_mac){ { 2, 0, 0, 0, 0, 2 } });

	open_both();
	a_sends_tcp(false, 5000, 1);
	SETTLE_UNTIL(a.frames == 3);
	CU_ASSERT(!memcmp(&a.last_key, &key, sizeof(key)));
	CU_ASSERT(tcp_packet_is_sound(a.last.data + ETH_HLEN, a.last.length - ETH_HLEN));
	close_both();
}

static void join(const char *mgid_text)
{
	struct link_address group = { test_gid(mgid_text), QPN_MULTICAST, .lid = MLID };
	struct tx_key key = tx_key_for_mgid(&group.gid);

	REQUIRE(!datapath_set_tx_entry(a.datapath, &key, &group, MSEC_NEVER));
	REQUIRE(!b.link->ops->attach(b.link, &group.gid, MLID));
}

static void groups_are_found_by_the_ip_header(void)
{
	const struct bytes frames[] = {
		udp_frame("01005e010203 020000000001", "239.129.2.3"),
		udp_frame("ffffffffffff 020000000001", "192.0.2.255"),
		joined(hex("333300030004 020000000001 86dd"),
		       icmp6_packet("fe80::1", "ff05::1:2:3:4", hex("80000000 00010001"))),
	};

	open_both();
	join("ff12:401b:ffff::f81:203");
	join("ff12:401b:ffff::ffff:ffff");
	join("ff12:601b:ffff:0:1:2:3:4");
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		a_sends(frames[i]);
		b_expects(frames[i]);
	}
	close_both();
}

static void each_drop_has_its_counter(void)
{
	const char *reasons[] = { "tx_foreign_source", "tx_vlan_tagged", "tx_malformed",
				  "tx_too_long" };
	uint64_t seed = 1;

	open_both();
	route_to_b(MSEC_NEVER);
	a_sends(udp_frame("020000000002 020000000009", "192.0.2.2"));
	a_sends(hex(TO_B_FROM_A "8100 0005 0800 45"));
	a_sends(hex(TO_B_FROM_A "0003 424203"));
	a_sends(joined(hex(TO_B_FROM_A "88b5"), random_bytes(&seed, HOST_MTU + 1)));
	a_sends(hex(TO_B_FROM_A "88b5 01"));
	b_expects(hex(TO_B_FROM_A "88b5 01"));
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		CHECK_EQUAL(counter(&a, reasons[i]), 1);
	close_both();
}

static void open_with_guests(void)
{
	struct node *nodes[] = { &a, &b };

	open_both();
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		datapath_stop(nodes[i]->datapath);
		nodes[i]->identity.guests = true;
		REQUIRE(!datapath_start(nodes[i]->datapath, &nodes[i]->identity));
	}
	route_to_b(MSEC_NEVER);
}

static void check_receiver(const char *destination, const char *ends)
{
	a_sends(udp_frame("020000000002 02aa00000001", destination));
	b_expects(udp_frame(ends, destination));
}

static void a_guest_is_found_by_the_destination_address(void)
{
	const struct ibat_ip ip = test_ip("192.0.2.50"), absent = test_ip("192.0.2.51");
	const struct ibat_mac mac = test_mac("02bb00000001"), sender = test_mac("02aa00000001");
	struct guest_routes routes;

	open_with_guests();
	REQUIRE(!guest_routes_parse("10.0.0.0/8 via 192.0.2.50, 10.9.0.0/16 via 192.0.2.51",
				    &routes));
	REQUIRE(!datapath_set_receiver(b.datapath, &ip, &mac));
	REQUIRE(!datapath_set_guest_routes(b.datapath, &routes));
	check_receiver("192.0.2.50", "02bb00000001 020000000001");
	check_receiver("192.0.2.2", TO_B_FROM_A);
	check_receiver("10.1.1.1", "02bb00000001 020000000001");
	check_receiver("10.9.1.1", TO_B_FROM_A);
	SETTLE_UNTIL(ip_equal(&b.wanted, &absent) && mac_equal(&a.seen_at, &sender));

	REQUIRE(!datapath_set_receiver(a.datapath, &a.seen, &sender));
	CU_ASSERT(!datapath_receiver_has_sent(a.datapath, &a.seen));
	datapath_remove_receiver(b.datapath, &ip);
	check_receiver("192.0.2.50", TO_B_FROM_A);
	CU_ASSERT(datapath_receiver_has_sent(a.datapath, &a.seen));
	close_both();
}

static void a_guest_gets_no_neighbour_discovery_past_the_checks(void)
{
	const struct bytes ends = hex("020000000002 02aa00000001 86dd");
	struct bytes routed = icmp6_packet("fe80::1", "fe80::2", hex("3a000000 00000000 88000000"));
	/* The checksum is to go where the type is. */
	struct bytes retyped = joined(joined(hex("01 00 0000 0000 3600 0000"), ends),
				      icmp6_packet("fe80::1", "fe80::2", hex("80000000 00000000")));

	open_with_guests();
	routed.data[IP6_NEXT_HEADER] = IPPROTO_ROUTING;
	a_sends(joined(ends, routed));
	REQUIRE(write(a.host_end, retyped.data, retyped.length) > 0);
	a_sends(hex("020000000002 02aa00000001 88b5 01"));
	check_receiver("192.0.2.2", TO_B_FROM_A);
	CHECK_EQUAL(counter(&a, "tx_guest_not_ip"), 3);
	close_both();
}

static void an_unknown_sender_gets_the_fixed_mac(void)
{
	struct bytes frame = udp_frame(TO_B_FROM_A, "192.0.2.2");
	struct ipoib_address address;

	open_both();
	route_to_b(MSEC_NEVER);
	address = address_of_a();
	datapath_remove_sender(b.datapath, 1, &address, &b.identity.mac);
	a_sends(frame);
	b_expects(frame);
	datapath_remove_sender(b.datapath, 1, &address, &a.identity.mac);
	a_sends(frame);
	b_expects(udp_frame("020000000002 024942415400", "192.0.2.2"));
	close_both();
}

static void a_route_reports_its_use_once_and_survives_a_restart(void)
{
	struct bytes frame = udp_frame(TO_B_FROM_A, "192.0.2.2");

	open_both();
	route_to_b(monotonic_now());
	for (int i = 0; i < 3; i++) {
		a_sends(frame);
		b_expects(frame);
		datapath_stop(a.datapath);
		REQUIRE(!datapath_start(a.datapath, &a.identity));
	}
	cable_settle(&cable);
	CHECK_EQUAL(a.routes_used, 1);
	close_both();
}

static void a_queued_datagram_outlives_its_route(void)
{
	struct bytes arp = hex(ARP);
	struct tx_key key;

	open_both();
	key = route_to_b(MSEC_NEVER);
	CHECK_EQUAL(datapath_send(a.datapath, &key, arp.data, HOST_MTU + 5), -EMSGSIZE);
	CHECK_EQUAL(datapath_send(a.datapath, &key, arp.data, arp.length), 0);
	datapath_remove_tx_entry(a.datapath, &key);
	CHECK_EQUAL(datapath_send(a.datapath, &key, arp.data, arp.length), -EHOSTUNREACH);
	SETTLE_UNTIL(b.datagrams);
	CHECK_BYTES(b.last.data, b.last.length, arp);
	close_both();
}

static void an_arp_flood_starves_nothing_else(void)
{
	struct bytes arp = hex(ARP), frame = udp_frame(TO_B_FROM_A, "192.0.2.2");
	struct bytes nd = joined(hex("86dd 0000"),
				 icmp6_packet("fe80::1", "fe80::2", hex("85000000 00000000")));
	struct tx_key key;
	int64_t flood = 0;

	open_both();
	key = route_to_b(MSEC_NEVER);
	while (!counter(&b, "rx_arp_overflow")) {
		/* Two of these fit the queue and the ring: the last may not be released yet. */
		for (int i = 0; i < 60; i++, flood++)
			REQUIRE(!datapath_send(a.datapath, &key, arp.data, arp.length));
		WAIT_UNTIL(counter(&b, "rx_datagrams") == flood);
	}
	REQUIRE(!datapath_send(a.datapath, &key, nd.data, nd.length));
	a_sends(frame);
	b_expects(frame);
	SETTLE_UNTIL(b.datagrams + counter(&b, "rx_arp_overflow") == flood + 1);
	CHECK_EQUAL(counter(&b, "rx_nd_overflow"), 0);
	close_both();
}

static void a_stopped_peer_holds_nothing_else_up(void)
{
	open_both();
	route_to_b(MSEC_NEVER);
	datapath_stop(b.datapath);
	for (uint64_t i = 0; i < 10; i++)
		a_sends_tcp(false, 65000, i);
	a_sends(hex("ffffffffffff 020000000001 0806 0001"));
	SETTLE_UNTIL(a.frames);
	CHECK_EQUAL(counter(&a, "tx_datagrams"), 128);
	CHECK_EQUAL(counter(&a, "tx_undeliverable"), 330 - 128);
	close_both();
}

UNIT_MAIN(TEST(large_frames_cross_in_pieces_and_arrive_whole),
	  TEST(frames_of_changing_shapes_arrive_whole),
	  TEST(a_frame_with_no_route_goes_to_control_as_segments),
	  TEST(groups_are_found_by_the_ip_header), TEST(each_drop_has_its_counter),
	  TEST(a_guest_is_found_by_the_destination_address),
	  TEST(a_guest_gets_no_neighbour_discovery_past_the_checks),
	  TEST(an_unknown_sender_gets_the_fixed_mac),
	  TEST(a_route_reports_its_use_once_and_survives_a_restart),
	  TEST(a_queued_datagram_outlives_its_route), TEST(an_arp_flood_starves_nothing_else),
	  TEST(a_stopped_peer_holds_nothing_else_up))
