// SPDX-License-Identifier: MIT
/* How users share the SA, and the limits on paths, with 1 GiB of address space. */
#include <errno.h>
#include <stdlib.h>

#include "provider/sa/client.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define ONE_USERS_QUERIES (SA_QUEUED_PER_USER_MAX + SA_IN_FLIGHT_MAX)

enum {
	ALICE = 60001,
	BOB,
	CAROL
};

static struct fake_subnet *subnet;
static struct fake_lookup *lookups;

static void begin(void)
{
	unit_cap_memory(RLIMIT_AS);
	lookups = calloc(RESOLVER_PATHS_MAX + 1, sizeof(*lookups));
	REQUIRE(lookups);
	subnet = fake_subnet_create(1);
	subnet->settings.path_source = PATHS_FROM_SA;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
}

static void end(void)
{
	fake_subnet_destroy(subnet);
	free(lookups);
}

static struct ibat_query path_number(uint32_t number)
{
	return (struct ibat_query){ .by = IBAT_BY_GID,
				    .gid = subnet->hosts[2].address.gid,
				    .flags = IBAT_QUERY_SERVICE_ID,
				    .service_id = number };
}

/* Returns how many were refused. */
static unsigned int ask_for(uid_t user, uint32_t first, uint32_t count)
{
	unsigned int refused = 0;

	for (uint32_t i = first; i < first + count; i++) {
		fake_lookup_start_as(subnet, user, &lookups[i], path_number(i));
		refused += lookups[i].err == -ENOBUFS;
	}
	return refused;
}

/* Each millisecond the SA answers all that is in flight. */
static void a_greedy_user_delays_neither_another_nor_the_datapath(void)
{
	struct fake_lookup own, shared;

	begin();
	ask_for(ALICE, 0, 10000);
	fake_lookup_start_as(subnet, BOB, &own, path_number(10000));
	fake_lookup_start_as(subnet, BOB, &shared, path_number(9999));
	CHECK_EQUAL(resolver_need_path(subnet->resolver,
				       (struct ibat_mac[]){ fake_subnet_hear(subnet, 3) }),
		    0);
	fake_subnet_run(subnet, 2);
	CU_ASSERT(own.done && !own.err);
	CU_ASSERT_FALSE(shared.done); /* it keeps its place in Alice's queue */
	CHECK_EQUAL(subnet->hosts[3].paths_set, 1);
	CU_ASSERT(lookups[100].done && !lookups[200].done);
	fake_subnet_run(subnet, 200);
	CU_ASSERT(shared.done && !shared.err);
	CHECK_EQUAL(subnet->path_queries, 10002);
	end();
}

static void a_query_does_not_lose_its_place_when_another_user_asks_it_too(void)
{
	const uint32_t first_queued = SA_IN_FLIGHT_MAX;
	struct fake_lookup shared;

	begin();
	ask_for(ALICE, 0, 10000);
	ask_for(BOB, 10000, 9000);
	fake_lookup_start_as(subnet, BOB, &shared, path_number(first_queued));
	fake_subnet_run(subnet, 2);
	CU_ASSERT(lookups[first_queued].done && !lookups[first_queued].err);
	CU_ASSERT(shared.done && !shared.err);
	fake_subnet_run(subnet, 300);
	CHECK_EQUAL(subnet->path_queries, 19000);
	end();
}

static void one_user_cannot_take_all_the_queries(void)
{
	const uint32_t rest = RESOLVER_PATHS_MAX - ONE_USERS_QUERIES;

	begin();
	CHECK_EQUAL(ask_for(ALICE, 0, ONE_USERS_QUERIES), 0);
	CU_ASSERT_FALSE(fake_limit_reached(&subnet->time, LIMIT_PATH_QUERIES));
	CHECK_EQUAL(ask_for(ALICE, ONE_USERS_QUERIES, rest), rest);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_PATH_QUERIES));
	CHECK_EQUAL(ask_for(BOB, ONE_USERS_QUERIES, rest), 0);
	/* A search of the table for each of these would outlast the test. */
	for (int i = 0; i < 200000; i++)
		REQUIRE(ask_for(CAROL, RESOLVER_PATHS_MAX, 1));
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(ask_for(CAROL, RESOLVER_PATHS_MAX, 1), 0);
	end();
}

static void the_oldest_cached_path_gives_way(void)
{
	const uint32_t half = RESOLVER_PATHS_MAX / 2;
	struct ibat_path path;

	begin();
	for (uint32_t first = 0; first < RESOLVER_PATHS_MAX; first += half) {
		CHECK_EQUAL(ask_for(ALICE, first, half), 0);
		fake_subnet_run(subnet, half / SA_IN_FLIGHT_MAX);
	}
	CHECK_EQUAL(fake_resolve(subnet, path_number(0), &path), 0);
	CHECK_EQUAL(subnet->path_queries, RESOLVER_PATHS_MAX);
	CU_ASSERT_FALSE(fake_limit_reached(&subnet->time, LIMIT_CACHED_PATHS));
	CHECK_EQUAL(fake_resolve(subnet, path_number(RESOLVER_PATHS_MAX), &path), 0);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_CACHED_PATHS));
	CHECK_EQUAL(fake_resolve(subnet, path_number(1), &path), 0);
	CHECK_EQUAL(subnet->path_queries, RESOLVER_PATHS_MAX + 1);
	CHECK_EQUAL(fake_resolve(subnet, path_number(0), &path), 0);
	CHECK_EQUAL(subnet->path_queries, RESOLVER_PATHS_MAX + 2);
	end();
}

UNIT_MAIN(TEST(a_greedy_user_delays_neither_another_nor_the_datapath),
	  TEST(a_query_does_not_lose_its_place_when_another_user_asks_it_too),
	  TEST(one_user_cannot_take_all_the_queries), TEST(the_oldest_cached_path_gives_way))
