// SPDX-License-Identifier: MIT
#include <errno.h>

#include "common/path_record.h"
#include "provider/resolve/solicit_limiter.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

static struct fake_subnet *started(enum path_source_setting source)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->settings.path_source = source;
	REQUIRE(!answer_writer_open(&subnet->answers, &(struct why){ "" }));
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static struct ibat_path path_to(struct fake_subnet *subnet, unsigned int host)
{
	struct ibat_path path;

	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, host), &path), 0);
	return path;
}

static void send_to(struct fake_subnet *subnet, unsigned int host)
{
	struct ibat_mac mac = { { 0, 2, 0, 0, 0, (uint8_t)host } };

	CHECK_EQUAL(resolver_need_path(subnet->resolver, &mac), 0);
}

static void a_group_path_has_the_originals_bytes_and_is_reversible(void)
{
	static const uint8_t expected[] = { 0,	  7,	0,    3, 0, 0,	  0,	0,    0,
					    0x81, 0xff, 0xff, 0, 0, 0x84, 0x83, 0x92, 0 };
	struct fake_subnet *subnet = started(PATHS_FROM_BROADCAST);
	struct ibat_path path;

	subnet->attr.lid = 3;
	fake_subnet_event(subnet, false);
	path = path_to(subnet, 7);
	CU_ASSERT(!memcmp((uint8_t *)&path.record + 40, expected, sizeof(expected)));
	CHECK_EQUAL(path.source, IBAT_SOURCE_BROADCAST);

	subnet->groups[0].record.sl_flow_hop = htobe32(0x512345ff);
	subnet->attr.pkeys[0] = 0x7fff;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 10);
	path = path_to(subnet, 7);
	CHECK_EQUAL(path_sl(&path.record), 5);
	CHECK_EQUAL(be32toh(path.record.flow_hop), 0x012345ff);
	CHECK_EQUAL(be16toh(path.record.pkey), 0x7fff);
	CHECK_EQUAL(subnet->path_queries, 0);
	fake_subnet_destroy(subnet);
}

static void the_zero_mac_loops_back_and_broadcast_has_its_mlid(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_BROADCAST);
	struct ibat_query query = { .by = IBAT_BY_MAC };
	struct ibat_path path;

	CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
	CHECK_EQUAL(be16toh(path.record.dlid), 1);
	CHECK_EQUAL(path.record.packet_life, 0x80);
	CHECK_EQUAL(path.flags, IBAT_PATH_LOOPBACK);
	query.mac = MAC_BROADCAST;
	CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
	CHECK_EQUAL(be16toh(path.record.dlid), 0xc000);
	CHECK_TEXT(gid_text(&path.record.dgid).chars, "ff12:401b:ffff::ffff:ffff");
	fake_subnet_destroy(subnet);
}

static void a_large_job_costs_one_query_per_peer(void)
{
	static struct fake_lookup lookups[1500];

	for (unsigned int loss = 0; loss <= 34; loss += 34) {
		struct fake_subnet *subnet = started(PATHS_FROM_SA);

		subnet->loss_percent = loss;
		for (unsigned int i = 0; i < ARRAY_SIZE(lookups); i++)
			fake_lookup_start(subnet, &lookups[i], query_for_host(subnet, 2 + i % 8));
		fake_subnet_run(subnet, 13000);
		for (unsigned int i = 0; i < ARRAY_SIZE(lookups); i++)
			CHECK_EQUAL(be16toh(lookups[i].lookup.path.record.dlid), 2 + i % 8);
		CHECK_EQUAL(subnet->solicitations, 8);
		CU_ASSERT(loss ? subnet->path_queries < 24 : subnet->path_queries == 8);
		fake_subnet_destroy(subnet);
	}
}

static void a_dead_peer_delays_no_other(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	struct ibat_query without_waiting = query_for_host(subnet, 2);
	struct fake_lookup dead;
	struct ibat_path path;

	subnet->hosts[2].dead = true;
	fake_lookup_start(subnet, &dead, query_for_host(subnet, 2));
	path_to(subnet, 3);
	without_waiting.flags = IBAT_QUERY_NO_WAIT;
	CHECK_EQUAL(fake_resolve(subnet, without_waiting, &path), -EINPROGRESS);
	without_waiting.flags = IBAT_QUERY_KNOWN_ONLY;
	CHECK_EQUAL(fake_resolve(subnet, without_waiting, &path), -EINPROGRESS);
	CU_ASSERT_FALSE(dead.done);
	fake_subnet_run(subnet, 3000);
	CHECK_EQUAL(dead.err, -EHOSTDOWN);
	CHECK_EQUAL(fake_resolve(subnet, without_waiting, &path), -ENXIO);
	fake_subnet_destroy(subnet);
}

static void sweep(struct fake_subnet *subnet, struct fake_lookup *lookups, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		fake_lookup_start(
			subnet, &lookups[i],
			(struct ibat_query){ .destination = ip_from_v4(htobe32(0xc6120000 + i)) });
}

static void a_sweep_is_paced_and_holds_up_no_later_lookup(void)
{
	static struct fake_lookup lookups[2000];
	struct fake_subnet *subnet = started(PATHS_FROM_BROADCAST);
	struct fake_lookup live;

	sweep(subnet, lookups, ARRAY_SIZE(lookups));
	CHECK_EQUAL(subnet->solicitations, SOLICIT_BURST);
	fake_lookup_start(subnet, &live, query_for_host(subnet, 2));
	fake_subnet_run(subnet, SOLICIT_PERIOD + 1);
	CHECK_EQUAL(subnet->solicitations, 2ULL * SOLICIT_BURST);
	CU_ASSERT(live.done && !live.err);
	fake_subnet_run(subnet, 3200);
	CHECK_EQUAL(subnet->solicitations, 3 * ARRAY_SIZE(lookups) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(lookups); i++)
		CHECK_EQUAL(lookups[i].err, -EHOSTDOWN);
	fake_subnet_destroy(subnet);
}

static bool always(struct neighbour_backend *backend)
{
	return true;
}

static void a_congested_link_is_waited_for_but_not_for_ever(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_BROADCAST);
	struct fake_lookup lookup;

	subnet->backend.congested = always;
	fake_lookup_start(subnet, &lookup, query_for_host(subnet, 2));
	fake_subnet_run(subnet, SOLICIT_STALL_MAX / 2);
	CHECK_EQUAL(subnet->solicitations, 0);
	fake_subnet_run(subnet, SOLICIT_STALL_MAX);
	CU_ASSERT(lookup.done && !lookup.err);
	fake_subnet_destroy(subnet);
}

static void sa_mode_never_falls_back(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	struct ibat_query query = { .by = IBAT_BY_MAC, .mac = path_to(subnet, 2).mac };
	struct ibat_path path;

	fake_subnet_run(subnet, 300000);
	subnet->sa_dead = true;
	CHECK_EQUAL(fake_resolve(subnet, query, &path), -ETIMEDOUT);
	subnet->sa_dead = false;
	subnet->hosts[2].dead = true;
	CHECK_EQUAL(fake_resolve(subnet, query, &path), -EHOSTUNREACH);
	fake_subnet_destroy(subnet);
}

static void auto_answers_at_once_and_then_better(void)
{
	struct fake_subnet *subnet = started(PATHS_AUTO);

	fake_subnet_hear(subnet, 2);
	send_to(subnet, 2);
	CHECK_EQUAL(path_to(subnet, 2).source, IBAT_SOURCE_BROADCAST);
	CHECK_EQUAL(subnet->hosts[2].paths_set, 1);
	CU_ASSERT(fake_is_published(subnet, query_for_host(subnet, 2)));
	fake_subnet_run(subnet, 1);
	CU_ASSERT(!fake_is_published(subnet, query_for_host(subnet, 2)));
	CHECK_EQUAL(path_to(subnet, 2).source, IBAT_SOURCE_SA);
	CHECK_EQUAL(path_sl(&subnet->hosts[2].path), FAKE_PATH_SL);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_destroy(subnet);
}

static void only_use_causes_a_query(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);

	fake_subnet_hear(subnet, 3);
	fake_subnet_hear(subnet, 2);
	send_to(subnet, 2);
	fake_subnet_run(subnet, 1000000);
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 1000000);
	CHECK_EQUAL(subnet->path_queries, 1);
	CHECK_EQUAL(subnet->solicitations, 0);
	fake_subnet_destroy(subnet);
}

static void with_no_cache_every_lookup_asks_but_not_every_packet(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);

	subnet->settings.path_cache_timeout = 0;
	for (int i = 0; i < 3; i++)
		path_to(subnet, 2);
	CHECK_EQUAL(subnet->path_queries, 3);
	send_to(subnet, 2);
	CHECK_EQUAL(subnet->path_queries, 3);
	CU_ASSERT(subnet->hosts[2].recheck_at >= subnet->time.now + 1000);
	fake_subnet_destroy(subnet);
}

static void a_peer_heard_at_a_new_lid_is_reached_there(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);

		path_to(subnet, 5);
		send_to(subnet, 5);
		fake_subnet_run(subnet, 10);
		subnet->hosts[5].lid = 9;
		fake_subnet_hear(subnet, 5);
		CHECK_EQUAL(be16toh(subnet->hosts[5].path.dlid), 9);
		CHECK_EQUAL(be16toh(path_to(subnet, 5).record.dlid), 9);
		fake_subnet_destroy(subnet);
	}
}

static void a_silent_peer_is_asked_for_when_another_takes_its_lid(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);

		path_to(subnet, 5);
		send_to(subnet, 5);
		fake_subnet_run(subnet, 10);
		subnet->hosts[5].lid = 6;
		subnet->hosts[6].lid = 5;
		path_to(subnet, 5);
		CU_ASSERT(fake_is_published(subnet, query_for_host(subnet, 5)));
		fake_subnet_hear(subnet, 6);
		CU_ASSERT(!fake_is_published(subnet, query_for_host(subnet, 5)));
		CHECK_EQUAL(subnet->hosts[5].recheck_at, 0);
		CHECK_EQUAL(be16toh(path_to(subnet, 5).record.dlid), 6);
		CHECK_EQUAL(be16toh(subnet->hosts[5].path.dlid), 6);
		fake_subnet_destroy(subnet);
	}
}

static void a_dead_peers_packets_do_not_go_to_the_heir_of_its_lid(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);

		path_to(subnet, 5);
		send_to(subnet, 5);
		fake_subnet_run(subnet, 10);
		subnet->hosts[5].dead = true;
		subnet->hosts[6].lid = 5;
		fake_subnet_hear(subnet, 6);
		send_to(subnet, 5);
		fake_subnet_run(subnet, 3100);
		CHECK_EQUAL(subnet->hosts[5].paths_removed, 1);
		fake_subnet_destroy(subnet);
	}
}

static void peers_that_share_a_lid_settle(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_FROM_SA; source++) {
		struct fake_subnet *subnet = started(source);

		subnet->hosts[6].lid = 5;
		for (unsigned int i = 0; i < 10; i++)
			CHECK_EQUAL(be16toh(path_to(subnet, 5 + i % 2).record.dlid), 5);
		CHECK_EQUAL(subnet->solicitations + subnet->path_queries, source ? 5 : 3);
		fake_subnet_destroy(subnet);
	}
}

static uint8_t hop_limit_to(struct fake_subnet *subnet, unsigned int host)
{
	struct ibat_path path = path_to(subnet, host);

	return path_hop_limit(&path.record);
}

static void a_path_from_or_to_a_virtual_function_has_a_hop_limit(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);

		CHECK_EQUAL(hop_limit_to(subnet, 2), 0);
		subnet->hosts[3].lid = subnet->attr.lid;
		CHECK_EQUAL(hop_limit_to(subnet, 3), 1);
		subnet->hosts[6].lid = 5;
		for (unsigned int i = 0; i < 3; i++)
			fake_subnet_hear(subnet, 5 + i % 2);
		CHECK_EQUAL(hop_limit_to(subnet, 6), 1);
		subnet->attr.grh_required = true;
		fake_subnet_event(subnet, false);
		fake_subnet_run(subnet, 10);
		CHECK_EQUAL(hop_limit_to(subnet, 2), 1);
		fake_subnet_destroy(subnet);
	}
}

static void a_new_lid_from_the_sa_ends_the_peers_other_paths(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);
		struct ibat_query query = query_for_host(subnet, 5);
		struct ibat_path path;

		path_to(subnet, 5);
		send_to(subnet, 5);
		fake_subnet_run(subnet, 10);
		subnet->hosts[5].lid = 9;
		query.flags = IBAT_QUERY_FROM_SA | IBAT_QUERY_SERVICE_ID;
		query.service_id = 1;
		CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
		CHECK_EQUAL(subnet->hosts[5].recheck_at, 0);
		CHECK_EQUAL(be16toh(path_to(subnet, 5).record.dlid), 9);

		/* And back, to where it was last heard. */
		subnet->hosts[5].lid = 5;
		fake_subnet_hear(subnet, 5);
		CHECK_EQUAL(be16toh(path_to(subnet, 5).record.dlid), 5);
		fake_subnet_destroy(subnet);
	}
}

static void another_lid_of_the_same_port_is_no_move(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);

	subnet->attr.lmc = 2;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 10);
	path_to(subnet, 8);
	subnet->hosts[8].lid = 11;
	fake_subnet_hear(subnet, 8);
	CHECK_EQUAL(be16toh(path_to(subnet, 8).record.dlid), 8);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_destroy(subnet);
}

static void a_silently_restarted_peer_is_found_at_its_new_qpn(void)
{
	for (enum path_source_setting source = 0; source <= PATHS_AUTO; source++) {
		struct fake_subnet *subnet = started(source);
		struct fake_host *host = &subnet->hosts[2];

		fake_subnet_hear(subnet, 2);
		/* So the SA's path is the younger. */
		fake_subnet_run(subnet, 100000);
		host->address = ipoib_address_make(0x999, &host->address.gid);
		for (int second = 100; second <= 300; second++) {
			if (subnet->time.now >= host->recheck_at)
				send_to(subnet, 2);
			fake_subnet_run(subnet, 1000);
		}
		CHECK_EQUAL(ipoib_address_qpn(&host->sent_to.address), 0x999);
		CHECK_EQUAL(subnet->solicitations, 1);
		CHECK_EQUAL(host->paths_removed, 0);
		fake_subnet_destroy(subnet);
	}
}

static void a_path_outlasts_a_mute_sa(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	const struct fake_host *peer = &subnet->hosts[2];

	path_to(subnet, 2);
	send_to(subnet, 2);
	subnet->sa_dead = true;
	fake_subnet_event(subnet, true);
	CHECK_EQUAL(peer->recheck_at, 0);
	for (int second = 0; second < 60; second++) {
		send_to(subnet, 2);
		fake_subnet_run(subnet, 1000);
		CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	}
	CHECK_EQUAL(peer->paths_removed, 0);
	CHECK_EQUAL(be16toh(peer->path.dlid), 2);
	fake_subnet_destroy(subnet);
}

static void a_late_answer_for_a_former_owner_is_not_used(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	struct fake_lookup lookup;

	path_to(subnet, 2);
	subnet->hosts[3].ip = subnet->hosts[2].ip;
	fake_subnet_hear(subnet, 3);
	fake_lookup_start(subnet, &lookup, query_for_host(subnet, 2));
	fake_subnet_hear(subnet, 2);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(be16toh(lookup.lookup.path.record.dlid), 2);
	fake_subnet_destroy(subnet);
}

static void a_change_of_source_frees_waiting_lookups(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	struct fake_lookup lookup;

	subnet->sa_dead = true;
	fake_lookup_start(subnet, &lookup, query_for_host(subnet, 2));
	fake_subnet_run(subnet, 10);
	subnet->settings.path_source = PATHS_FROM_BROADCAST;
	partition_review(&subnet->partition, false);
	CU_ASSERT(lookup.done && !lookup.err);
	fake_subnet_run(subnet, 20000);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_destroy(subnet);
}

static void a_service_id_is_part_of_the_cache_key(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_SA);
	struct ibat_query query = query_for_host(subnet, 2);
	struct ibat_path path;

	query.flags = IBAT_QUERY_SERVICE_ID;
	query.service_id = 0x01060001;
	for (int round = 0; round < 2; round++) {
		CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
		CHECK_EQUAL(path_sl(&path.record), FAKE_SERVICE_SL);
		path = path_to(subnet, 2);
		CHECK_EQUAL(path_sl(&path.record), FAKE_PATH_SL);
	}
	CHECK_EQUAL(subnet->path_queries, 2);
	fake_subnet_destroy(subnet);
}

static void an_unheard_lid_costs_one_query_on_a_kernel_interface(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->lids_unheard = true;
	fake_subnet_start(subnet, MEMBER_OBSERVER);
	for (int round = 0; round < 3; round++) {
		struct ibat_path path = path_to(subnet, 2);

		CHECK_EQUAL(be16toh(path.record.dlid), 2);
		CHECK_EQUAL(path.record.rate, 0x83);
	}
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_destroy(subnet);
}

static void a_link_that_is_down_gives_gids_but_no_paths(void)
{
	struct fake_subnet *subnet = started(PATHS_FROM_BROADCAST);
	struct ibat_query query = { .by = IBAT_BY_MAC, .mac = path_to(subnet, 2).mac };
	struct ibat_path path;

	subnet->attr.state = PORT_DOWN;
	fake_subnet_event(subnet, false);
	CHECK_EQUAL(fake_resolve(subnet, query, &path), -ENETDOWN);
	query.flags = IBAT_QUERY_ADDRESS_ONLY;
	CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
	CHECK_TEXT(gid_text(&path.record.dgid).chars, "fe80::2:0:0:2");

	/* The original gave DLID 0 after a flap. */
	subnet->attr.state = PORT_ACTIVE;
	subnet->hosts[2].lid = 22;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 10);
	query.flags = 0;
	CHECK_EQUAL(fake_resolve(subnet, query, &path), 0);
	CHECK_EQUAL(be16toh(path.record.dlid), 22);
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(a_group_path_has_the_originals_bytes_and_is_reversible),
	  TEST(the_zero_mac_loops_back_and_broadcast_has_its_mlid),
	  TEST(a_large_job_costs_one_query_per_peer), TEST(a_dead_peer_delays_no_other),
	  TEST(a_sweep_is_paced_and_holds_up_no_later_lookup),
	  TEST(a_congested_link_is_waited_for_but_not_for_ever), TEST(sa_mode_never_falls_back),
	  TEST(auto_answers_at_once_and_then_better), TEST(only_use_causes_a_query),
	  TEST(with_no_cache_every_lookup_asks_but_not_every_packet),
	  TEST(a_peer_heard_at_a_new_lid_is_reached_there),
	  TEST(a_silent_peer_is_asked_for_when_another_takes_its_lid),
	  TEST(a_dead_peers_packets_do_not_go_to_the_heir_of_its_lid),
	  TEST(peers_that_share_a_lid_settle),
	  TEST(a_path_from_or_to_a_virtual_function_has_a_hop_limit),
	  TEST(a_new_lid_from_the_sa_ends_the_peers_other_paths),
	  TEST(another_lid_of_the_same_port_is_no_move),
	  TEST(a_silently_restarted_peer_is_found_at_its_new_qpn), TEST(a_path_outlasts_a_mute_sa),
	  TEST(a_late_answer_for_a_former_owner_is_not_used),
	  TEST(a_change_of_source_frees_waiting_lookups),
	  TEST(a_service_id_is_part_of_the_cache_key),
	  TEST(an_unheard_lid_costs_one_query_on_a_kernel_interface),
	  TEST(a_link_that_is_down_gives_gids_but_no_paths))
