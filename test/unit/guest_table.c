// SPDX-License-Identifier: MIT
/* How the table of guests shares out its room. */
#include "provider/ipoib/guest_table.h"

#include "test/support/unit.h"

static struct guest_table table;
static unsigned int addresses_removed;

/* A MAC's second byte is its port. */
static struct ibat_mac mac_on(uint8_t port, unsigned int number)
{
	return (struct ibat_mac){ { 2, port, 0, 0, (uint8_t)(number >> 8), (uint8_t)number } };
}

static int port_of(struct guest_table *unused, const struct ibat_mac *mac)
{
	return mac->raw[1];
}

static void on_address_removed(struct guest_table *unused, const struct ibat_ip *ip)
{
	addresses_removed++;
}

static void on_groups_changed(struct guest_table *unused)
{
}

static void start(void)
{
	table = (struct guest_table){ .port_of = port_of,
				      .address_removed = on_address_removed,
				      .groups_changed = on_groups_changed };
	addresses_removed = 0;
}

static void finish(void)
{
	guest_table_clear(&table);
	CU_ASSERT(!table.guests && !table.shares && !table.groups);
}

static struct ibat_ip ip_of(enum claim_kind kind, unsigned int number)
{
	return ip_from_v4(htobe32((kind == CLAIM_GROUP ? 0xef000000 : 0x0a000000) + number));
}

static bool claim(enum claim_kind kind, struct ibat_mac mac, unsigned int number)
{
	struct ibat_ip ip = ip_of(kind, number);

	return guest_claim(&table, kind, &mac, &ip);
}

static bool is_held(unsigned int number)
{
	struct ibat_ip ip = ip_of(CLAIM_ADDRESS, number);

	return guest_find_address(&table, &ip);
}

static size_t groups(void)
{
	static struct ibat_ip ips[GUEST_GROUPS_MAX + 1];

	return guest_table_groups(&table, ips, ARRAY_SIZE(ips));
}

static void one_guest_may_have_the_whole_table(void)
{
	start();
	for (unsigned int i = 0; i < 8192; i++)
		REQUIRE(claim(CLAIM_ADDRESS, mac_on(1, 0), i));
	CU_ASSERT(!claim(CLAIM_ADDRESS, mac_on(1, 0), 8192));
	CU_ASSERT(!claim(CLAIM_ADDRESS, mac_on(1, 1), 8192));
	CU_ASSERT(claim(CLAIM_ADDRESS, mac_on(1, 0), 0));
	CHECK_EQUAL(HASH_COUNT(table.guests), 1);
	CHECK_EQUAL(table.over_limit[CLAIM_ADDRESS], 2);
	finish();
}

static void a_port_that_makes_up_macs_gives_up_its_newest_until_even(void)
{
	unsigned int taken = 0;

	start();
	for (unsigned int i = 0; i < GUEST_ADDRESSES_MAX; i++)
		REQUIRE(claim(CLAIM_ADDRESS, mac_on(1, i), i));
	while (claim(CLAIM_ADDRESS, mac_on(2, 0), 10000 + taken))
		taken++;
	CHECK_EQUAL(taken, 4096);
	CHECK_EQUAL(addresses_removed, 4096);
	CU_ASSERT(is_held(4095) && !is_held(4096));
	CU_ASSERT(!claim(CLAIM_ADDRESS, mac_on(1, 9000), 9000));
	finish();
}

static void a_modest_guest_never_gives_way(void)
{
	start();
	for (unsigned int i = 0; i < GUEST_GROUPS_MAX; i++)
		REQUIRE(claim(CLAIM_GROUP, mac_on(0, i / GUEST_SHARE_KEPT), i));
	CU_ASSERT(!claim(CLAIM_GROUP, mac_on(0, 999), 999));
	/* A group that is joined already takes no room. */
	CU_ASSERT(claim(CLAIM_GROUP, mac_on(0, 999), 5));
	CHECK_EQUAL(groups(), 768);
	finish();
}

static void groups_that_are_held_twice_give_way_too(void)
{
	start();
	for (unsigned int i = 0; i < 2 * GUEST_GROUPS_MAX; i++)
		REQUIRE(claim(CLAIM_GROUP, mac_on(1, i % 2), i / 2));
	CU_ASSERT(claim(CLAIM_GROUP, mac_on(2, 0), 999));
	CHECK_EQUAL(table.over_limit[CLAIM_GROUP], 2);
	CHECK_EQUAL(groups(), 768);
	finish();
}

static void memberships_have_a_limit_of_their_own(void)
{
	start();
	for (unsigned int i = 0; i < GUEST_MEMBERSHIPS_MAX; i++)
		REQUIRE(claim(CLAIM_GROUP, mac_on(1, i), 0));
	CU_ASSERT(!claim(CLAIM_GROUP, mac_on(1, 0), 1));
	CU_ASSERT(claim(CLAIM_GROUP, mac_on(2, 0), 1));
	finish();
}

static void an_address_changes_hands_without_a_gap(void)
{
	struct ibat_mac first = mac_on(1, 0);

	start();
	claim(CLAIM_ADDRESS, first, 1);
	claim(CLAIM_ADDRESS, mac_on(2, 0), 1);
	CU_ASSERT(is_held(1) && !guest_find(&table, &first));
	CHECK_EQUAL(addresses_removed, 0);
	finish();
}

UNIT_MAIN(TEST(one_guest_may_have_the_whole_table),
	  TEST(a_port_that_makes_up_macs_gives_up_its_newest_until_even),
	  TEST(a_modest_guest_never_gives_way), TEST(groups_that_are_held_twice_give_way_too),
	  TEST(memberships_have_a_limit_of_their_own), TEST(an_address_changes_hands_without_a_gap))
