// SPDX-License-Identifier: MIT
/* The doctor's search for duplicate addresses on Linux's own interfaces. */
#include <fcntl.h>
#include <net/if_arp.h>
#include <netpacket/packet.h>
#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/address.h"
#include "ibat/ibatctl/address_census.h"
#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/doctor_duplicates.h"
#include "test/support/own_netns.h"
#include "test/support/packets.h"

#define OURS "80000048 fe80000000000000 0002c90300000001"
#define OUR_OTHER_QPN "00000049 fe80000000000000 0002c90300000001"
#define RIVAL "00000050 fe80000000000000 0002c90300000002"
#define ARP "0020 0800 14 04"

static int here;

/* A new namespace, whose eth0 has the MAC 02:00:00:00:01:NUMBER and is on near's link. */
static int add_node(unsigned int number, const char *commands)
{
	int node;

	REQUIRE(!unshare(CLONE_NEWNET));
	node = open("/proc/thread-self/ns/net", O_RDONLY);
	REQUIRE(node >= 0);
	write_sysctl("ipv6/conf/default/accept_dad", "0");
	REQUIRE(!setns(here, CLONE_NEWNET));
	run_ip("link add link far name eth0 address 02:00:00:00:01:%02u netns /proc/self/fd/%d "
	       "type macvlan mode bridge",
	       number, node);
	REQUIRE(!setns(node, CLONE_NEWNET));
	run_ip("link set eth0 up\n%s", commands);
	REQUIRE(!setns(here, CLONE_NEWNET));
	return node;
}

static json_t *search(const char *first_address, const char *const *named, size_t count)
{
	json_t *ports = json_pack("[{ss ss ss s[s]}]", "interface", "near", "link", "kernel",
				  "state", "up", "addresses", first_address);
	struct host hosts[8] = { 0 };
	json_t *duplicates = json_array();

	for (size_t i = 0; i < count; i++)
		REQUIRE(!ip_parse(named[i], &hosts[i].query.destination));
	CHECK_EQUAL(find_duplicates(ports, &(struct host_set){ .hosts = hosts, .count = count },
				    duplicates),
		    0);
	json_decref(ports);
	return duplicates;
}

static void check_found(const json_t *duplicates, size_t index, const char *ip, const char *port)
{
	const json_t *duplicate = json_array_get(duplicates, index);

	CU_ASSERT_STRING_EQUAL(text_of(duplicate, "ip"), ip);
	CU_ASSERT_STRING_EQUAL(text_of(duplicate, "interface"), "near");
	CU_ASSERT(strstr(text_of(duplicate, "cause"), port) != NULL);
}

static void only_addresses_with_two_holders_are_found(void)
{
	static const char *const named[] = { "192.0.2.2",   "192.0.2.3", "2001:db8::2",
					     "2001:db8::3", "192.0.2.1", "203.0.113.1",
					     "192.0.2.99" };
	struct own_netns own;
	json_t *found = NULL;
	int nodes[2];

	own_netns_enter(&own);
	here = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
	/* far is a second port of this node, and answers the probes for near's IPv4 addresses. */
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 192.0.2.4/24 dev near label near:1\n"
	       "address add fe80::1/64 dev near nodad\n"
	       "address add 2001:db8::4/64 dev near nodad");
	nodes[0] = add_node(1, "address add 192.0.2.2/24 dev eth0\n"
			       "address add 192.0.2.3/24 dev eth0\n"
			       "address add 203.0.113.1/24 dev eth0\n"
			       "address add 2001:db8::2/64 dev eth0 nodad\n"
			       "address add 2001:db8::3/64 dev eth0 nodad");
	nodes[1] = add_node(2, "address add 192.0.2.3/24 dev eth0\n"
			       "address add 192.0.2.4/24 dev eth0\n"
			       "address add 203.0.113.1/24 dev eth0\n"
			       "address add 2001:db8::3/64 dev eth0 nodad\n"
			       "address add 2001:db8::4/64 dev eth0 nodad");

	/* A new interface takes a moment to join its groups. */
	for (int tries = 0; tries < 60 && json_array_size(found) < 4; tries++) {
		json_decref(found);
		found = search("192.0.2.1/24", named, ARRAY_SIZE(named));
	}
	CHECK_EQUAL(json_array_size(found), 4);
	check_found(found, 0, "192.0.2.4", "the port 02:00:00:00:01:02 also has");
	check_found(found, 1, "2001:db8::4", "the port 02:00:00:00:01:02 also has");
	check_found(found, 2, "192.0.2.3", "02:00:00:00:01:01");
	check_found(found, 2, "192.0.2.3", "02:00:00:00:01:02");
	check_found(found, 3, "2001:db8::3", "both answered");
	json_decref(found);

	/* That is a namesake of near in another namespace. */
	found = search("198.51.100.1/24", named, ARRAY_SIZE(named));
	CHECK_EQUAL(json_array_size(found), 0);
	json_decref(found);

	close(nodes[0]);
	close(nodes[1]);
	close(here);
	own_netns_leave(&own);
}

static void check_sent(int fd, const char *digits)
{
	uint8_t sent[256];
	ssize_t length = recv(fd, sent, sizeof(sent), MSG_DONTWAIT);

	REQUIRE(length > 0);
	CHECK_BYTES(sent, length, hex(digits));
}

static void answer(int fd, const char *digits)
{
	struct bytes reply = hex(digits);

	REQUIRE(send(fd, reply.data, reply.length, 0) > 0);
}

/* A pair of sockets, which ignores destinations, stands in for the link. */
static void on_ipoib_the_packets_are_as_in_rfc_4391(void)
{
	union {
		struct sockaddr_ll link;
		struct sockaddr_storage room;
	} hardware = { .link = { AF_PACKET, .sll_hatype = ARPHRD_INFINIBAND, .sll_halen = 20 } };
	struct ifaddrs ib0 = { .ifa_name = "ib0",
			       .ifa_addr = (void *)&hardware,
			       .ifa_broadaddr = (void *)&hardware };
	struct census_question questions[] = { { .ours = true, .link = &ib0 },
					       { .ours = true, .link = &ib0 } };
	struct census census = { .questions = questions, .count = 1, .interfaces = &ib0 };
	int link[2];

	memcpy((char *)&hardware + offsetof(struct sockaddr_ll, sll_addr), hex(OURS).data, 20);
	REQUIRE(!ip_parse("192.0.2.1", &questions[0].ip));
	REQUIRE(!ip_parse("2001:db8::1", &questions[1].ip));
	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, link));
	census.timer_fd = timerfd_create(CLOCK_MONOTONIC, 0);
	census.arp_fd = link[0];
	census.nd_fd = -1;
	answer(link[1], ARP "0002" OUR_OTHER_QPN "c0000201" OURS "00000000");
	answer(link[1], ARP "0002" RIVAL "c0000201" OURS "00000000");
	while (!questions[0].holder_count)
		census_take(&census, 1);
	CU_ASSERT_STRING_EQUAL(questions[0].holders[0].chars, "fe80::2:c903:0:2");
	check_sent(link[1], ARP "0001" OURS "00000000"
				"00000000 0000000000000000 0000000000000000 c0000201");

	close(link[0]);
	close(link[1]);
	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, link));
	census.questions = &questions[1];
	census.arp_fd = -1;
	census.nd_fd = link[0];
	census_take(&census, 1);
	check_sent(link[1], "87000000 00000000 20010db800000000 0000000000000001 0103 0000" OURS);
	close(link[0]);
	close(link[1]);
	close(census.timer_fd);
}

UNIT_MAIN(TEST(only_addresses_with_two_holders_are_found),
	  TEST(on_ipoib_the_packets_are_as_in_rfc_4391))
