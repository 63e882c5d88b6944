// SPDX-License-Identifier: MIT
/* NETNS_ROUTE comes whenever the kernel's answer changes, and not for an unrelated interface. */
#include <net/if.h>

#include "provider/host/prefix.h"
#include "test/support/own_netns.h"
#include "test/support/unit.h"

static struct own_netns own;
static bool told;

static void hear(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	told |= change == NETNS_ROUTE;
}

/* "other" has a carrier while "peer" is up. */
static void enter(void)
{
	static struct netns_listener listener;

	own_netns_enter(&own);
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 2001:db8::1/64 dev near nodad\n"
	       "address add fe80::1/64 dev near nodad");
	/*
	 * Even with nodad, a work queue announces an IPv6 address and then adds its local route. It
	 * holds the RTNL for both, so the commands below come after them.
	 */
	RUN_UNTIL(&own, netns_addresses(own.netns, ifindex_of("near"), NULL, 0) == 3);
	run_ip("link add name other up type veth peer name peer\n"
	       "link set peer up\n"
	       "address add 198.51.100.1/24 dev other");
	RUN_UNTIL(&own, netns_interface_named(own.netns, "other") &&
				netns_interface_named(own.netns, "other")->flags & IFF_RUNNING);
	listener = (struct netns_listener){ .changed = hear };
	netns_listen(own.netns, &listener);
}

static struct netns_route route_to(const char *destination, uint32_t ifindex)
{
	struct ibat_ip ip = test_ip(destination);
	struct netns_route route = { 0 };

	netns_route(own.netns, NULL, &ip, ifindex, &route);
	return route;
}

/* Some events come from a work queue, so this waits; ctest's timeout bounds it. */
static void check_told(const char *destination, const char *commands)
{
	struct netns_route before, after;

	own_netns_settle(&own);
	before = route_to(destination, 0);
	told = false;
	run_ip("%s", commands);
	RUN_UNTIL(&own, told);
	after = route_to(destination, 0);
	if (before.ifindex == after.ifindex && ip_equal(&before.source, &after.source))
		CHECK_TEXT(commands, "a change of the route");
}

static void a_container_goes_unnoticed(void)
{
	enter();
	own_netns_settle(&own);
	for (uint32_t i = 2; i < 250; i++) {
		struct ibat_ip ip = ip_from_v4(htobe32(0xc0000200 + i));

		route_to(ip_text(&ip).chars, 0);
	}
	route_to("203.0.113.9", 0);
	route_to("2001:db8::2", 0);
	route_to("fe80::2", ifindex_of("near"));
	told = false;
	run_ip("link add name pod up type veth peer name inside\n"
	       "link set inside up\n"
	       "address add 198.18.0.1/24 dev pod\n"
	       "address add fe80::7/64 dev pod nodad\n"
	       "address add 2001:db8:7::1/64 dev pod nodad\n"
	       "route add 198.19.0.0/16 via 198.18.0.2\n"
	       "route add blackhole 198.18.7.0/24\n"
	       "rule add to 198.18.0.2 lookup 7\n"
	       "nexthop add id 7 dev pod\n"
	       "route add 198.18.9.0/24 nhid 7");
	own_netns_settle(&own);
	run_ip("address flush dev pod\nlink set pod down\nlink del pod");
	own_netns_settle(&own);
	CU_ASSERT(!told);

	run_ip("route add fe80::2 via fe80::3 dev near");
	own_netns_settle(&own);
	CU_ASSERT(told);
	own_netns_leave(&own);
}

static void announced_changes_are_told(void)
{
	enter();
	check_told("192.0.2.2", "route add 192.0.2.0/30 dev other");
	check_told("192.0.2.2", "route del 192.0.2.0/30 dev other");
	check_told("192.0.2.2", "address add 192.0.2.2/32 dev other");
	check_told("192.0.2.3", "route add blackhole 192.0.2.3");
	check_told("2001:db8::2", "route add 2001:db8::/126 dev other");
	check_told("2001:db8::9", "address add 2001:db8::9/128 dev other nodad");
	check_told("203.0.113.9", "route add default dev other table 7\n"
				  "rule add to 203.0.113.0/24 lookup 7");
	check_told("192.0.2.4", "rule add not to 198.18.0.0/24 lookup 7 priority 9");
	check_told("192.0.2.4", "rule del priority 9");
	check_told("192.0.2.4", "rule add lookup 7");
	own_netns_leave(&own);
}

static void routes_that_vanish_silently_are_told(void)
{
	enter();
	run_ip("route add 192.0.2.2 via 198.51.100.2");
	check_told("192.0.2.2", "link set other down");
	run_ip("link set other up\nroute add 192.0.2.2 via 198.51.100.2");
	check_told("192.0.2.2", "address del 198.51.100.1/24 dev other");
	run_ip("address add 198.51.100.1/24 dev other\n"
	       "route add 192.0.2.2 dev near src 198.51.100.1");
	check_told("192.0.2.2", "address del 198.51.100.1/24 dev other");
	own_netns_leave(&own);
}

static void a_route_that_revives_silently_is_told(void)
{
	enter();
	write_sysctl("ipv4/conf/other/ignore_routes_with_linkdown", "1");
	run_ip("route add 192.0.2.2 dev other\nlink set peer down");
	RUN_UNTIL(&own, !(netns_interface_named(own.netns, "other")->flags & IFF_RUNNING));
	check_told("192.0.2.2", "link set peer up");
	own_netns_leave(&own);
}

static void nexthop_objects_are_followed(void)
{
	enter();
	write_sysctl("ipv4/nexthop_compat_mode", "0");
	run_ip("nexthop add id 1 dev near\nroute add 203.0.113.0/24 nhid 1");
	check_told("203.0.113.9", "nexthop replace id 1 dev other");
	check_told("203.0.113.9", "nexthop del id 1");
	own_netns_leave(&own);
}

static struct prefix random_prefix(uint64_t *seed)
{
	struct ibat_ip ip = ip_from_v4(unit_random(seed));

	if (unit_random(seed) % 2)
		ip.raw[0] = (uint8_t)(1 + unit_random(seed) % 255);
	return prefix_make(&ip, 8 + unit_random(seed) % 121);
}

static void a_full_prefix_set_loses_nothing(void)
{
	struct prefix_set set = { 0 };
	struct prefix added[200];
	unsigned int missed = 0;
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(added); i++) {
		added[i] = random_prefix(&seed);
		prefix_set_add(&set, &added[i]);
		for (size_t j = 0; j <= i; j++) {
			struct prefix first = prefix_make(&added[j].ip, IP_BITS);

			missed += !prefix_set_overlaps(&set, &first);
		}
	}
	CHECK_EQUAL(missed, 0);
}

UNIT_MAIN(TEST(a_full_prefix_set_loses_nothing), TEST(a_container_goes_unnoticed),
	  TEST(announced_changes_are_told), TEST(routes_that_vanish_silently_are_told),
	  TEST(a_route_that_revives_silently_is_told), TEST(nexthop_objects_are_followed))
