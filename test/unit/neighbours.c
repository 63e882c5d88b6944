// SPDX-License-Identifier: MIT
/* The copy of the kernel's neighbours: it agrees with the kernel, and reading it asks nothing. */
#include "provider/host/neighbours.h"

#include <errno.h>
#include <netlink/msg.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/support/own_netns.h"
#include "test/support/unit.h"

#define CROWD 10000

static struct own_netns own;
static uint32_t near;
static unsigned int requests, dumps;
static unsigned int events, failures, losses;

/* Takes the place of libnl's, to count. */
int nl_send_auto(struct nl_sock *sock, struct nl_msg *message)
{
	requests++;
	dumps += (nlmsg_hdr(message)->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP;
	nl_complete_msg(sock, message);
	return nl_send(sock, message);
}

static void hear(struct neighbour_listener *listener, const struct neighbour *neighbour)
{
	losses += !neighbour;
	events += !!neighbour;
	failures += neighbour && neighbour->state == NEIGHBOUR_FAILED;
}

static void enter(void)
{
	static struct neighbour_listener listener;

	own_netns_enter(&own);
	near = ifindex_of("near");
	run_ip("address add 192.0.2.1/24 dev near");
	listener = (struct neighbour_listener){ .ifindex = near, .changed = hear };
	REQUIRE(!netns_listen_neighbours(own.netns, &listener));
	requests = dumps = events = failures = losses = 0;
}

static struct address_text address_at(const char *mac_in_text, const char *like_in_text)
{
	struct ibat_ip like = test_ip(like_in_text ? like_in_text : "::"), ip;
	struct ibat_mac mac = test_mac(mac_in_text);

	if (netns_neighbour_like(own.netns, near, &mac, like_in_text ? &like : NULL, &ip))
		return (struct address_text){ "none" };
	return ip_text(&ip);
}

static struct neighbour entry_of(const char *text)
{
	struct ibat_ip ip = test_ip(text);

	return netns_neighbour(own.netns, near, &ip);
}

/* The loop does not run until the end, so each reading overtakes its event. */
static void a_mac_leads_to_its_best_address(void)
{
	static const char mac[] = "02:00:00:00:00:07";

	enter();
	run_ip("neighbour add fe80::7 lladdr %s dev near", mac);
	CHECK_TEXT(address_at(mac, NULL).chars, "fe80::7");
	run_ip("neighbour add 2001:db8::7 lladdr %s dev near", mac);
	CHECK_TEXT(address_at(mac, NULL).chars, "2001:db8::7");
	CHECK_TEXT(address_at(mac, "192.0.2.1").chars, "none");
	run_ip("neighbour add 192.0.2.8 lladdr %s dev near", mac);
	CHECK_TEXT(address_at(mac, NULL).chars, "192.0.2.8");
	run_ip("neighbour add 192.0.2.7 lladdr %s dev near\n"
	       "neighbour add 192.0.2.9 lladdr %s dev near\n"
	       "neighbour add 192.0.2.3 lladdr %s dev far",
	       mac, mac, mac);
	CHECK_TEXT(address_at(mac, NULL).chars, "192.0.2.7");
	CHECK_TEXT(address_at(mac, "2001:db8::1").chars, "2001:db8::7");
	run_ip("neighbour replace 192.0.2.7 lladdr 02:00:00:00:00:08 dev near");
	CHECK_TEXT(address_at(mac, NULL).chars, "192.0.2.8");
	CHECK_TEXT(address_at("02:00:00:00:00:08", NULL).chars, "192.0.2.7");
	run_ip("neighbour del 192.0.2.8 dev near");
	CHECK_TEXT(address_at(mac, NULL).chars, "192.0.2.9");
	run_ip("link set near down");
	CHECK_TEXT(address_at(mac, NULL).chars, "none");
	CHECK_EQUAL(requests, 0);

	CHECK_EQUAL(events, 0);
	own_netns_settle(&own);
	CHECK_EQUAL(failures, 1);
	own_netns_leave(&own);
}

static void unannounced_states_are_seen(void)
{
	struct neighbour neighbour;

	enter();
	write_sysctl("ipv4/neigh/near/retrans_time_ms", "100000");
	neighbour = entry_of("192.0.2.9");
	REQUIRE(!netns_solicit(own.netns, &neighbour));
	CHECK_EQUAL(entry_of("192.0.2.9").state, NEIGHBOUR_INCOMPLETE);
	run_ip("neighbour change 192.0.2.9 dev near nud failed");
	CHECK_EQUAL(entry_of("192.0.2.9").state, NEIGHBOUR_FAILED);
	REQUIRE(!netns_solicit(own.netns, &neighbour));
	CHECK_EQUAL(entry_of("192.0.2.9").state, NEIGHBOUR_INCOMPLETE);

	run_ip("link set near arp off");
	neighbour = entry_of("192.0.2.10");
	REQUIRE(!netns_solicit(own.netns, &neighbour));
	CHECK_EQUAL(entry_of("192.0.2.10").state, NEIGHBOUR_STATIC);
	own_netns_leave(&own);
}

static struct ibat_ip crowd_ip(unsigned int i)
{
	return ip_from_v4(htobe32(0xc6120001 + i));
}

static struct ibat_mac crowd_mac(unsigned int i)
{
	return (struct ibat_mac){ { 2, 0xaa, 0, 0, (uint8_t)(i >> 8), (uint8_t)i } };
}

static void add_crowd(void)
{
	char *commands;
	size_t size;
	FILE *text = open_memstream(&commands, &size);

	REQUIRE(text);
	for (unsigned int i = 0; i < CROWD; i++) {
		struct ibat_mac mac = crowd_mac(i);
		struct ibat_ip ip = crowd_ip(i);

		fprintf(text, "neighbour add %s lladdr %s dev near\n", ip_text(&ip).chars,
			mac_text(&mac).chars);
	}
	REQUIRE(!fclose(text));
	run_ip("%s", commands);
	free(commands);
}

static void a_crowd_costs_one_dump(void)
{
	unsigned int right = 0;

	enter();
	run_ip("neighbour add 192.0.2.7 lladdr 02:00:00:00:00:07 dev near");
	CHECK_EQUAL(entry_of("192.0.2.7").state, NEIGHBOUR_STATIC);
	add_crowd();
	run_ip("neighbour del 192.0.2.7 dev near");
	CHECK_EQUAL(entry_of("192.0.2.7").state, NEIGHBOUR_ABSENT);
	CHECK_EQUAL(dumps, 0);

	requests = 0;
	for (unsigned int i = 0; i < 2 * CROWD; i++) {
		struct ibat_ip ip = crowd_ip(i), found = { { 0 } };
		struct ibat_mac mac = crowd_mac(i);
		int err = netns_neighbour_at(own.netns, near, &mac, &found);
		struct neighbour neighbour = netns_neighbour(own.netns, near, &ip);

		if (i < CROWD)
			right += ip_equal(&found, &ip) && mac_equal(&neighbour.address.mac, &mac);
		else
			right += err == -ENOENT && neighbour.state == NEIGHBOUR_ABSENT;
	}
	CHECK_EQUAL(right, 2 * CROWD);
	CHECK_TEXT(address_at("02:00:00:00:00:07", NULL).chars, "none");
	CHECK_EQUAL(requests, 1);
	RUN_UNTIL(&own, losses);
	CHECK_EQUAL(dumps, 1);
	own_netns_leave(&own);
}

UNIT_MAIN(TEST(a_mac_leads_to_its_best_address), TEST(unannounced_states_are_seen),
	  TEST(a_crowd_costs_one_dump))
