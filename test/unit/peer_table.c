// SPDX-License-Identifier: MIT
#include <errno.h>

#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

static struct fake_subnet *started(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	REQUIRE(!answer_writer_open(&subnet->answers, &(struct why){ "" }));
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static struct address_text hear(struct fake_subnet *subnet, const char *ip, const char *gid,
				uint32_t qpn, uint16_t lid)
{
	struct ibat_gid its_gid = test_gid(gid);
	struct ipoib_address address = ipoib_address_make(qpn, &its_gid);
	struct ibat_ip its_ip = test_ip(ip);
	struct peer peer;

	if (resolver_learn(subnet->resolver, &its_ip, &address, (struct peer_origin){ .lid = lid },
			   &peer))
		return (struct address_text){ "refused" };
	CHECK_EQUAL(ipoib_address_qpn(&peer.address), qpn);
	return mac_text(&peer.mac);
}

#define GID "fe80::2:c902:11:2233"
#define MAC "00:02:c9:11:22:33"

static bool differs(struct address_text mac, const char *other)
{
	return strcmp(mac.chars, other) != 0 && (test_mac(mac.chars).raw[0] & 3) == 2;
}

static void a_restarted_peer_keeps_its_mac(void)
{
	struct fake_subnet *subnet = started();

	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x405, 5).chars, MAC);
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x999, 9).chars, MAC);
	/* Also when it first speaks under an address that is new to us. */
	CU_ASSERT(differs(hear(subnet, "fe80::7", GID, 0x777, 9), MAC));
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x777, 9).chars, MAC);
	fake_subnet_destroy(subnet);
}

static void an_address_moves_between_live_interfaces_of_one_gid(void)
{
	struct fake_subnet *subnet = started();
	struct address_text second;

	hear(subnet, "192.0.2.7", GID, 0x405, 5);
	hear(subnet, "192.0.2.9", GID, 0x405, 5);
	second = hear(subnet, "192.0.2.8", GID, 0x406, 5);
	CU_ASSERT(differs(second, MAC));
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x405, 5).chars, MAC);
	CHECK_TEXT(hear(subnet, "192.0.2.9", GID, 0x406, 5).chars, second.chars);
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x405, 5).chars, MAC);
	fake_subnet_destroy(subnet);
}

static struct ibat_path path_by(struct fake_subnet *subnet, struct ibat_query query)
{
	struct ibat_path path;

	CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
	return path;
}

static void count(void *context, const struct neighbour_view *neighbour)
{
	++*(size_t *)context;
}

static size_t rows_of(struct fake_subnet *subnet)
{
	size_t rows = 0;

	resolver_visit(subnet->resolver, count, &rows);
	return rows;
}

static void a_peer_that_restarts_with_a_new_address_gets_its_mac_back(void)
{
	struct fake_subnet *subnet = started();
	struct ibat_query by_gid = { .by = IBAT_BY_GID, .gid = test_gid(GID) };
	struct ibat_query by_mac = { .by = IBAT_BY_MAC };

	hear(subnet, "198.51.100.7", GID, 0x405, 5);
	by_mac.mac = test_mac(hear(subnet, "198.51.100.8", GID, 0x999, 5).chars);
	fake_subnet_run(subnet, 10000);
	CHECK_EQUAL(subnet->solicitations, 0);
	CHECK_EQUAL(path_by(subnet, by_gid).qpn, 0x999);
	fake_subnet_run(subnet, 3000);
	CHECK_EQUAL(rows_of(subnet), 1);
	CHECK_TEXT(hear(subnet, "198.51.100.8", GID, 0x999, 5).chars, MAC);
	/* Whoever was told the other MAC meanwhile can go on using it. */
	CHECK_EQUAL(path_by(subnet, by_mac).qpn, 0x999);
	fake_subnet_destroy(subnet);
}

static void a_peer_keeps_its_mac_under_a_new_subnet_prefix(void)
{
	struct fake_subnet *subnet = started();
	struct ibat_query query = { .by = IBAT_BY_MAC, .mac = test_mac(MAC) };
	struct ibat_gid gid = test_gid("fec0::2:c902:11:2233"), former = test_gid(GID);
	struct ipoib_address old_entry = ipoib_address_make(0x405, &former);
	struct ibat_ip ip = test_ip("192.0.2.7");
	struct ibat_path path;

	hear(subnet, "192.0.2.7", GID, 0x405, 5);
	path_by(subnet, query);
	CHECK_TEXT(hear(subnet, "192.0.2.7", "fec0::2:c902:11:2233", 0x405, 5).chars, MAC);
	CU_ASSERT(!fake_is_published(subnet, query));
	subnet->hosts[1].address.gid.raw[1] = 0xc0;
	fake_subnet_event(subnet, false);
	resolver_hint(subnet->resolver, &ip, &old_entry);
	query.flags = IBAT_QUERY_ADDRESS_ONLY;
	path = path_by(subnet, query);
	CU_ASSERT(gid_equal(&path.record.dgid, &gid));
	CHECK_EQUAL(rows_of(subnet), 1);
	fake_subnet_destroy(subnet);
}

static void a_peer_keeps_its_mac_when_it_returns_to_its_first_qpn(void)
{
	struct fake_subnet *subnet = started();
	struct ibat_ip second = test_ip("198.51.100.8");

	hear(subnet, "198.51.100.7", GID, 0x405, 5);
	fake_subnet_run(subnet, 2000);
	hear(subnet, "198.51.100.8", GID, 0x999, 5);
	resolver_lose(subnet->resolver, &second);
	hear(subnet, "198.51.100.7", "fe80::2:c902:11:4455", 0x405, 6);
	hear(subnet, "198.51.100.9", "fe80::2:c902:11:4455", 0x405, 6);
	CHECK_TEXT(hear(subnet, "198.51.100.8", GID, 0x405, 5).chars, MAC);
	CHECK_EQUAL(rows_of(subnet), 3);
	fake_subnet_destroy(subnet);
}

static void a_peer_is_found_by_mac_when_the_sa_no_longer_knows_its_prefix(void)
{
	struct fake_subnet *subnet = started();
	struct ibat_query query = { .by = IBAT_BY_MAC,
				    .flags = IBAT_QUERY_FROM_SA,
				    .mac = fake_subnet_hear(subnet, 2) };
	struct ibat_path path;

	path_by(subnet, query);
	subnet->hosts[1].address.gid.raw[1] = subnet->hosts[2].address.gid.raw[1] = 0xc0;
	fake_subnet_event(subnet, false);
	path = path_by(subnet, query);
	CU_ASSERT(gid_equal(&path.record.dgid, &subnet->hosts[2].address.gid));
	fake_subnet_destroy(subnet);
}

static void a_path_to_no_port_is_neither_used_nor_asked_for_again(void)
{
	static const uint16_t lids[] = { 0, 0xc000 };

	for (size_t i = 0; i < ARRAY_SIZE(lids); i++) {
		struct fake_subnet *subnet = started();
		struct ibat_mac mac = fake_subnet_hear(subnet, 2);

		subnet->settings.path_source = PATHS_AUTO;
		subnet->hosts[2].lid = lids[i];
		CHECK_EQUAL(resolver_need_path(subnet->resolver, &mac), 0);
		fake_subnet_run(subnet, 1000);
		CHECK_EQUAL(subnet->path_queries, 1);
		CHECK_EQUAL(be16toh(subnet->hosts[2].path.dlid), 2);
		fake_subnet_destroy(subnet);
	}
}

/* As Link=kernel does, from a neighbour entry that is older than the peer's restart. */
static void answer_with_former_qpn(struct neighbour_backend *backend, const struct ibat_ip *target)
{
	struct fake_subnet *subnet = container_of(backend, struct fake_subnet, backend);
	struct ipoib_address address = ipoib_address_make(0x405, &subnet->hosts[2].address.gid);

	resolver_learn(subnet->resolver, target, &address, (struct peer_origin){ 0 }, NULL);
}

static void an_old_neighbour_entry_does_not_revive_a_former_qpn(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct address_text gid = gid_text(&subnet->hosts[2].address.gid), mac;
	struct ibat_query by_gid = { .by = IBAT_BY_GID, .gid = subnet->hosts[2].address.gid };
	struct ibat_path path;

	subnet->backend.solicit = answer_with_former_qpn;
	fake_subnet_start(subnet, MEMBER_OBSERVER);
	mac = hear(subnet, "192.0.2.2", gid.chars, 0x405, 2);
	hear(subnet, "fe80::7", gid.chars, 0x405, 2);
	hear(subnet, "192.0.2.2", gid.chars, 0x999, 2);
	CHECK_EQUAL(path_by(subnet, query_for_host(subnet, 2)).qpn, 0x999);
	path = path_by(subnet, by_gid);
	CHECK_EQUAL(path.qpn, 0x999);
	CHECK_TEXT(mac_text(&path.mac).chars, mac.chars);
	fake_subnet_destroy(subnet);
}

static void a_prober_does_not_take_its_ports_mac(void)
{
	struct fake_subnet *subnet = started();

	hear(subnet, "0.0.0.0", GID, 0x500, 5);
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 0x405, 5).chars, MAC);
	CU_ASSERT(differs(hear(subnet, "0.0.0.0", GID, 0x500, 5), MAC));
	fake_subnet_destroy(subnet);
}

static void colliding_guids_get_distinct_and_repeatable_macs(void)
{
	struct address_text seen[2];

	for (size_t run = 0; run < 2; run++) {
		struct fake_subnet *subnet = started();

		CHECK_TEXT(hear(subnet, "192.0.2.7", "fe80::17:8ff:ffd1:2345", 9, 5).chars,
			   "00:17:08:d1:23:45");
		seen[run] = hear(subnet, "192.0.2.8", "fe80::17:800:d1:2345", 9, 6);
		CU_ASSERT(differs(seen[run], "00:17:08:d1:23:45"));
		/* Another interface on our own port. */
		CU_ASSERT(differs(hear(subnet, "192.0.2.9", "fe80::2:0:0:1", 9, 1),
				  "00:02:00:00:00:01"));
		fake_subnet_destroy(subnet);
	}
	CHECK_TEXT(seen[0].chars, seen[1].chars);
}

static void impossible_senders_are_refused(void)
{
	struct fake_subnet *subnet = started();

	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 1, 5).chars, "refused");
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, QPN_MULTICAST, 5).chars, "refused");
	CHECK_TEXT(hear(subnet, "192.0.2.7", GID, 9, 0xc000).chars, "refused");
	CHECK_TEXT(hear(subnet, "192.0.2.7", "::", 9, 5).chars, "refused");
	CHECK_TEXT(hear(subnet, "192.0.2.7", "ff12::1", 9, 5).chars, "refused");
	CU_ASSERT(mac_is_zero((struct ibat_mac[]){ fake_subnet_hear(subnet, 1) }));
	fake_subnet_destroy(subnet);
}

/* Forged senders: each with a GID of its own, all on one GID, or all on one interface. */
static size_t rows_after_flood(bool vary_gid, bool vary_qpn, uint32_t packets)
{
	struct fake_subnet *subnet = started();
	struct fake_lookup lookup;
	struct ibat_path path;
	size_t rows;

	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 2), &path), 0);
	for (uint32_t i = 0; i < packets; i++) {
		struct ibat_gid gid =
			gid_make(htobe64(0xfe80ULL << 48), htobe64(0x1000 + vary_gid * i));
		struct ipoib_address address = ipoib_address_make(9 + vary_qpn * i, &gid);
		struct ibat_ip ip = ip_from_v4(htobe32(0x0a000000 + i));

		resolver_learn(subnet->resolver, &ip, &address, (struct peer_origin){ .lid = 77 },
			       NULL);
	}
	rows = rows_of(subnet);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_PEERS));

	fake_lookup_start(subnet, &lookup, query_for_host(subnet, 2));
	CU_ASSERT(lookup.done && !lookup.err);
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 3), &path), 0);
	fake_subnet_destroy(subnet);
	return rows;
}

static void a_flood_is_bounded_and_evicts_no_peer_in_use(void)
{
	unit_cap_memory(RLIMIT_AS);
	CHECK_EQUAL(rows_after_flood(true, false, RESOLVER_PEERS_MAX + 100), RESOLVER_PEERS_MAX);
	CHECK_EQUAL(rows_after_flood(false, true, 1000), 64 + 1);
	CHECK_EQUAL(rows_after_flood(false, false, RESOLVER_ADDRESSES_MAX + 100),
		    RESOLVER_ADDRESSES_MAX);
}

static void a_forgotten_peer_is_unknown(void)
{
	struct fake_subnet *subnet = started();
	struct ibat_query query = { .by = IBAT_BY_MAC, .mac = fake_subnet_hear(subnet, 2) };
	struct ibat_path path;

	CHECK_EQUAL(resolver_forget(subnet->resolver, &query.mac), 0);
	CHECK_EQUAL(resolver_forget(subnet->resolver, &query.mac), -ENXIO);
	CHECK_EQUAL(fake_resolve(subnet, query, &path), -ENXIO);
	CHECK_EQUAL(subnet->solicitations, 0);
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(a_restarted_peer_keeps_its_mac),
	  TEST(an_address_moves_between_live_interfaces_of_one_gid),
	  TEST(a_peer_that_restarts_with_a_new_address_gets_its_mac_back),
	  TEST(a_peer_keeps_its_mac_under_a_new_subnet_prefix),
	  TEST(a_peer_keeps_its_mac_when_it_returns_to_its_first_qpn),
	  TEST(a_peer_is_found_by_mac_when_the_sa_no_longer_knows_its_prefix),
	  TEST(a_path_to_no_port_is_neither_used_nor_asked_for_again),
	  TEST(an_old_neighbour_entry_does_not_revive_a_former_qpn),
	  TEST(a_prober_does_not_take_its_ports_mac),
	  TEST(colliding_guids_get_distinct_and_repeatable_macs),
	  TEST(impossible_senders_are_refused), TEST(a_flood_is_bounded_and_evicts_no_peer_in_use),
	  TEST(a_forgotten_peer_is_unknown))
