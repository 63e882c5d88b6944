// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "provider/host/neighbours.h"
#include "provider/host/netns_run.h"
#include "test/support/own_netns.h"
#include "test/support/unit.h"

#define CHECK_IP(ip, text) CHECK_TEXT(ip_text(ip).chars, text)

static struct own_netns own;

static struct {
	struct netns_listener listener;
	unsigned int changes;
	unsigned int changes_to_any;
} heard;

static void hear(struct netns_listener *listener, uint32_t ifindex, enum netns_change change)
{
	heard.changes |= change;
	if (!ifindex)
		heard.changes_to_any |= change;
}

static uint32_t enter(void)
{
	own_netns_enter(&own);
	heard.changes = heard.changes_to_any = 0;
	heard.listener.changed = hear;
	netns_listen(own.netns, &heard.listener);
	return ifindex_of("near");
}

static void addresses_are_followed(void)
{
	uint32_t near = enter();
	struct netns_address list[3];

	write_sysctl("ipv6/conf/near/accept_dad", "1");
	write_sysctl("ipv6/conf/near/dad_transmits", "1000");
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 198.51.100.1 peer 198.51.100.2/32 dev near\n"
	       "address add 2001:db8::1/64 dev near");
	RUN_UNTIL(&own, netns_addresses(own.netns, near, list, 3) == 3);
	CU_ASSERT(heard.changes & NETNS_ADDRESS);
	CHECK_IP(&list[0].ip, "192.0.2.1");
	CHECK_EQUAL(list[0].prefix_length, 24);
	CU_ASSERT(!list[0].tentative);
	CHECK_IP(&list[1].ip, "198.51.100.1");
	CHECK_IP(&list[2].ip, "2001:db8::1");
	CU_ASSERT(list[2].tentative);

	run_ip("address del 192.0.2.1/24 dev near");
	own_netns_settle(&own);
	CHECK_EQUAL(netns_addresses(own.netns, near, list, 1), 2);
	CHECK_IP(&list[0].ip, "198.51.100.1");
	own_netns_leave(&own);
}

static struct address_text address_for(const char *text, enum address_filter filter)
{
	struct ibat_ip ip = test_ip(text);
	const struct netns_address *address =
		netns_address_in_subnet(own.netns, ifindex_of("near"), &ip, filter);

	return address ? ip_text(&address->ip) : (struct address_text){ "none" };
}

static void addresses_are_found_by_subnet(void)
{
	uint32_t near = enter();
	struct ibat_ip twice = test_ip("192.0.2.130");

	write_sysctl("ipv6/conf/near/accept_dad", "1");
	write_sysctl("ipv6/conf/near/dad_transmits", "1000");
	run_ip("address add 192.0.2.130/25 dev near\n"
	       "address add 192.0.2.1/24 dev near\n"
	       "address add 192.0.2.130/32 dev near\n"
	       "address add 198.51.100.1/24 dev far\n"
	       "address add 2001:db8::1/64 dev near");
	RUN_UNTIL(&own, netns_addresses(own.netns, near, NULL, 0) == 4);
	run_ip("address add 2001:db8::2/64 dev near nodad");
	RUN_UNTIL(&own, netns_addresses(own.netns, near, NULL, 0) == 5);
	CHECK_TEXT(address_for("192.0.2.200", ADDRESS_ANY).chars, "192.0.2.130");
	CHECK_TEXT(address_for("192.0.2.127", ADDRESS_ANY).chars, "192.0.2.1");
	CHECK_TEXT(address_for("198.51.100.2", ADDRESS_ANY).chars, "none");
	CHECK_TEXT(address_for("2001:db8::9", ADDRESS_ANY).chars, "2001:db8::1");
	CHECK_TEXT(address_for("2001:db8::9", ADDRESS_NOT_TENTATIVE).chars, "2001:db8::2");

	run_ip("address del 192.0.2.130/25 dev near");
	own_netns_settle(&own);
	CHECK_TEXT(address_for("192.0.2.200", ADDRESS_ANY).chars, "192.0.2.1");
	CHECK_EQUAL(netns_address_owner(own.netns, &twice), near);
	run_ip("link del near");
	own_netns_settle(&own);
	CHECK_EQUAL(netns_address_owner(own.netns, &twice), 0);
	own_netns_leave(&own);
}

static void interfaces_are_followed_and_changed(void)
{
	uint32_t near = enter();
	struct ibat_mac mac = test_mac("02:00:00:00:00:09");
	const struct interface *interface;

	run_ip("link set near down\nlink set near name renamed");
	CHECK_EQUAL(netns_set_mtu(own.netns, near, 4092), 0);
	CHECK_EQUAL(netns_set_mtu(own.netns, near, 1), -EINVAL);
	CHECK_EQUAL(netns_set_mac(own.netns, near, &mac), 0);
	CHECK_EQUAL(netns_set_up(own.netns, near), 0);
	own_netns_settle(&own);
	interface = netns_interface_named(own.netns, "renamed");
	REQUIRE(interface && interface->ifindex == near);
	CHECK_EQUAL(interface->mtu, 4092);
	CU_ASSERT(mac_equal(&interface->address.mac, &mac));
	CU_ASSERT(interface->flags & IFF_UP);

	run_ip("link del renamed");
	own_netns_settle(&own);
	CU_ASSERT(!netns_interface(own.netns, near));
	CHECK_EQUAL(netns_set_up(own.netns, near), -ENODEV);
	own_netns_leave(&own);
}

static struct netns_route route_to(const char *source, const char *destination, uint32_t ifindex,
				   int err)
{
	struct ibat_ip from = test_ip(source), to = test_ip(destination);
	struct netns_route route = { 0 };

	CHECK_EQUAL(netns_route(own.netns, &from, &to, ifindex, &route), err);
	return route;
}

static void routes_are_the_kernels(void)
{
	uint32_t near = enter();
	struct netns_route route;

	route_to("::", "192.0.2.2", 0, -ENETUNREACH);
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 192.0.2.7/24 dev near\n"
	       "address add 2001:db8::1/64 dev near nodad\n"
	       "route add 198.51.100.0/24 via 192.0.2.254\n"
	       "route add 203.0.113.0/25 via inet6 2001:db8::fe\n"
	       "route add blackhole 203.0.113.128/26");
	own_netns_settle(&own);
	CU_ASSERT(heard.changes & NETNS_ROUTE);

	route = route_to("::", "192.0.2.2", 0, 0);
	CHECK_EQUAL(route.ifindex, near);
	CHECK_IP(&route.source, "192.0.2.1");
	CHECK_IP(&route.gateway, "::");
	route = route_to("192.0.2.7", "198.51.100.1", 0, 0);
	CHECK_IP(&route.source, "192.0.2.7");
	CHECK_IP(&route.gateway, "192.0.2.254");
	route = route_to("0.0.0.0", "203.0.113.1", 0, 0);
	CHECK_IP(&route.gateway, "2001:db8::fe");
	route = route_to("::", "2001:db8::2", near, 0);
	CHECK_IP(&route.source, "2001:db8::1");
	route = route_to("::", "192.0.2.7", 0, 0);
	CU_ASSERT(route.local && route.ifindex == near);
	CU_ASSERT(route_to("::", "192.0.2.255", 0, 0).broadcast);

	route_to("::", "203.0.113.129", 0, -ENETUNREACH);
	route_to("::", "203.0.113.250", 0, -ENETUNREACH);
	route_to("192.0.2.1", "2001:db8::2", 0, -ENETUNREACH);
	own_netns_leave(&own);
}

static bool is_listed(const char *source, const char *destination, uint32_t ifindex)
{
	struct ibat_ip from = test_ip(source), to = test_ip(destination);

	CHECK_EQUAL(route_to(source, destination, ifindex, 0).ifindex, ifindex);
	return netns_route_is_listed(own.netns, &from, &to, ifindex);
}

static void an_assumed_route_is_not_listed(void)
{
	uint32_t near = enter();

	run_ip("address add 192.0.2.1/24 dev near\n"
	       "route add 198.51.100.1 dev far metric 1\n"
	       "route add 198.51.100.1 dev near metric 2\n"
	       "route add 198.51.100.2 dev far\n"
	       "route add 198.51.100.3 via 192.0.2.254\n"
	       "route add 2001:db8::2 dev near");
	own_netns_settle(&own);
	CU_ASSERT(is_listed("192.0.2.1", "198.51.100.1", near));
	CU_ASSERT(is_listed("::", "198.51.100.1", near));
	CU_ASSERT(is_listed("::", "198.51.100.3", near));
	CU_ASSERT(is_listed("::", "2001:db8::2", near));
	CU_ASSERT(!is_listed("192.0.2.1", "198.51.100.2", near));
	CU_ASSERT(!is_listed("::", "203.0.113.1", near));
	own_netns_leave(&own);
}

static bool listens_to(uint32_t ifindex, const char *text)
{
	struct ibat_ip groups[16], group = test_ip(text);
	size_t count = netns_groups(own.netns, ifindex, groups, ARRAY_SIZE(groups));

	REQUIRE(count <= ARRAY_SIZE(groups));
	while (count--)
		if (ip_equal(&groups[count], &group))
			return true;
	return false;
}

static void groups_are_read_afresh(void)
{
	uint32_t near = enter();

	CU_ASSERT(listens_to(near, "224.0.0.1") && listens_to(near, "ff02::1"));
	CU_ASSERT(!listens_to(near, "239.1.2.3") && !listens_to(near, "ff01::1"));
	run_ip("address add 239.1.2.3/32 dev near autojoin\n"
	       "address add ff05::1:3/128 dev near autojoin");
	own_netns_settle(&own);
	CU_ASSERT(listens_to(near, "239.1.2.3") && listens_to(near, "ff05::1:3"));
	CU_ASSERT(!listens_to(ifindex_of("far"), "239.1.2.3"));
	CHECK_EQUAL(netns_addresses(own.netns, near, NULL, 0), 0);
	own_netns_leave(&own);
}

static struct neighbour last_neighbour;

static void hear_neighbour(struct neighbour_listener *listener, const struct neighbour *neighbour)
{
	if (neighbour)
		last_neighbour = *neighbour;
}

static void hold_capabilities(bool held)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	REQUIRE(!syscall(SYS_capget, &header, sets));
	sets[0].effective = held ? sets[0].permitted : 0;
	REQUIRE(!syscall(SYS_capset, &header, sets));
}

static void neighbours_are_solicited_and_found(void)
{
	struct neighbour_listener listener = { .ifindex = enter(), .changed = hear_neighbour };
	struct ibat_ip peer = test_ip("192.0.2.2"), fixed = test_ip("192.0.2.3"), found;
	struct ibat_mac mac = test_mac("02:00:00:00:00:02");
	uint32_t near = listener.ifindex;
	struct neighbour neighbour;

	write_sysctl("ipv4/conf/all/accept_local", "1");
	write_sysctl("ipv4/conf/all/rp_filter", "0");
	write_sysctl("ipv4/conf/far/rp_filter", "0");
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 192.0.2.2/32 dev far\n"
	       "neighbour add 192.0.2.3 lladdr 02:00:00:00:00:03 dev near");
	REQUIRE(!netns_listen_neighbours(own.netns, &listener));
	CHECK_EQUAL(netns_neighbour_at(own.netns, near, &mac, &found), -ENOENT);

	neighbour = netns_neighbour(own.netns, near, &peer);
	CHECK_EQUAL(neighbour.state, NEIGHBOUR_ABSENT);
	REQUIRE(!netns_solicit(own.netns, &neighbour));
	RUN_UNTIL(&own, last_neighbour.state == NEIGHBOUR_REACHABLE);
	CU_ASSERT(mac_equal(&last_neighbour.address.mac, &mac));
	CHECK_EQUAL(netns_neighbour_at(own.netns, near, &mac, &found), 0);
	CHECK_IP(&found, "192.0.2.2");

	run_ip("neighbour del 192.0.2.2 dev near");
	neighbour = netns_neighbour(own.netns, near, &peer);
	CHECK_EQUAL(neighbour.state, NEIGHBOUR_ABSENT);
	hold_capabilities(false);
	CHECK_EQUAL(netns_solicit(own.netns, &neighbour), 0);
	hold_capabilities(true);
	RUN_UNTIL(&own, netns_neighbour(own.netns, near, &peer).state == NEIGHBOUR_REACHABLE);

	neighbour = netns_neighbour(own.netns, near, &fixed);
	CHECK_EQUAL(netns_solicit(own.netns, &neighbour), 0);
	CHECK_EQUAL(netns_neighbour(own.netns, near, &fixed).state, NEIGHBOUR_STATIC);
	own_netns_leave(&own);
}

static void an_overrun_is_made_good(void)
{
	uint32_t near = enter();

	run_ip("address add 192.0.2.1/24 dev near");
	for (uint32_t i = 0; i < 4000; i++)
		REQUIRE(!netns_set_mtu(own.netns, near, 2000 + i));
	run_ip("address del 192.0.2.1/24 dev near\naddress add 192.0.2.9/24 dev far");
	own_netns_settle(&own);

	CU_ASSERT(heard.changes_to_any & NETNS_LINK && heard.changes_to_any & NETNS_ADDRESS);
	CHECK_EQUAL(netns_interface(own.netns, near)->mtu, 5999);
	CHECK_EQUAL(netns_addresses(own.netns, near, NULL, 0), 0);
	CHECK_EQUAL(netns_addresses(own.netns, ifindex_of("far"), NULL, 0), 1);
	own_netns_leave(&own);
}

static int look_for_near(void *context)
{
	return (int)if_nametoindex("near");
}

static void another_namespace_is_entered(void)
{
	uint32_t near = enter();
	int fd = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
	struct netns *other;
	struct why why;
	char path[32];

	REQUIRE(fd >= 0 && !unshare(CLONE_NEWNET));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	REQUIRE(!netns_open(&own.runtime, path, &other, &why));
	CU_ASSERT(netns_interface_named(other, "near") != NULL);
	CU_ASSERT(netns_groups(other, near, NULL, 0) >= 2);
	CHECK_EQUAL(netns_run(other, look_for_near, NULL), near);
	CHECK_EQUAL(look_for_near(NULL), 0);
	netns_close(other);
	close(fd);

	CHECK_EQUAL(netns_open(&own.runtime, "no-such-namespace", &other, &why), -ENOENT);
	CHECK_CONTAINS(why.text, "/var/run/netns/no-such-namespace");
	CHECK_EQUAL(netns_open(&own.runtime, "/dev/null", &other, &why), -EINVAL);
	CHECK_TEXT(why.text, "/dev/null is not a network namespace");
	own_netns_leave(&own);
}

UNIT_MAIN(TEST(addresses_are_followed), TEST(addresses_are_found_by_subnet),
	  TEST(interfaces_are_followed_and_changed), TEST(routes_are_the_kernels),
	  TEST(an_assumed_route_is_not_listed), TEST(groups_are_read_afresh),
	  TEST(neighbours_are_solicited_and_found), TEST(an_overrun_is_made_good),
	  TEST(another_namespace_is_entered))
