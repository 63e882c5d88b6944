// SPDX-License-Identifier: MIT
/* BulkPathQuery: when the datapath's traffic earns a peer the SA's path. */
#include "common/path_record.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define PEER 7

static struct fake_subnet *subnet;
static struct fake_host *peer;
static struct ibat_mac mac;

static void prepare(void)
{
	subnet = fake_subnet_create(1);
	subnet->settings.bulk_path_query = 1;
	peer = &subnet->hosts[PEER];
}

static void start(void)
{
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	mac = fake_subnet_hear(subnet, PEER);
	REQUIRE(!resolver_need_path(subnet->resolver, &mac));
}

/* Plays a datapath that sends all the time. */
static void send_for(unsigned int seconds, bool bulk)
{
	while (seconds--) {
		if (peer->recheck_at <= clock_now(&subnet->time.clock))
			REQUIRE(!resolver_need_path(subnet->resolver, &mac));
		if (bulk)
			resolver_note_bulk(subnet->resolver, &mac);
		fake_subnet_run(subnet, MSEC_PER_SEC);
	}
	CHECK_EQUAL(peer->paths_removed, 0);
}

static bool has_the_sas_path(void)
{
	return path_sl(&peer->path) == FAKE_PATH_SL;
}

static void bulk_traffic_costs_one_query_while_a_path_is_trusted(void)
{
	struct ibat_path path;

	prepare();
	start();
	send_for(1000, false);
	CU_ASSERT(!subnet->path_queries && !has_the_sas_path());
	send_for(1, true);
	CU_ASSERT(has_the_sas_path());
	send_for(290, true);
	CHECK_EQUAL(subnet->path_queries, 1);
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, PEER), &path), 0);
	CU_ASSERT(path.source == IBAT_SOURCE_BROADCAST && !path_sl(&path.record));

	send_for(20, true);
	CU_ASSERT(subnet->path_queries == 2 && has_the_sas_path());
	send_for(1000, false);
	CU_ASSERT(subnet->path_queries == 2 && !has_the_sas_path());
	fake_subnet_destroy(subnet);
}

static void a_silent_sa_leaves_the_groups_path_and_is_rarely_asked(void)
{
	unsigned int sent;

	prepare();
	start();
	subnet->replies_lost = true;
	send_for(15, true);
	sent = subnet->path_queries;
	CU_ASSERT(sent && !has_the_sas_path() && be16toh(peer->path.dlid) == PEER);
	send_for(50, true);
	CHECK_EQUAL(subnet->path_queries, sent);
	subnet->replies_lost = false;
	send_for(15, true);
	CU_ASSERT(has_the_sas_path());
	fake_subnet_destroy(subnet);
}

static void a_group_as_fast_as_the_port_needs_no_query(void)
{
	prepare();
	subnet->attr.rate_mbps = 10000;
	start();
	send_for(10, true);
	CHECK_EQUAL(subnet->path_queries, 0);
	fake_subnet_destroy(subnet);
}

static void the_setting_takes_effect_at_once(void)
{
	prepare();
	subnet->settings.bulk_path_query = 0;
	start();
	send_for(10, true);
	CHECK_EQUAL(subnet->path_queries, 0);
	for (uint32_t change = 1; change <= 3; change++) {
		subnet->settings.bulk_path_query = change % 2;
		partition_review(&subnet->partition, false);
		send_for(1, true);
		CHECK_EQUAL(has_the_sas_path(), change % 2);
	}
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(bulk_traffic_costs_one_query_while_a_path_is_trusted),
	  TEST(a_silent_sa_leaves_the_groups_path_and_is_rarely_asked),
	  TEST(a_group_as_fast_as_the_port_needs_no_query), TEST(the_setting_takes_effect_at_once))
