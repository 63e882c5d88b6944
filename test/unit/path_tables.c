// SPDX-License-Identifier: MIT
/* Prefetches. The test makes the SA's tables itself, so that they can be late, long or wrong. */
#include <errno.h>
#include <stdlib.h>

#include "common/path_record.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define TABLE_SL 7
#define FULL_SUBNET LID_UNICAST_MAX
#define RMPP_ACTIVE_AND_FIRST 3
#define HEADER_SIZE offsetof(struct umad_sa_packet, data)
#define TIMEOUT (300 * MSEC_PER_SEC)

struct caller {
	struct prefetch prefetch;
	bool done;
	int err;
};

static struct fake_subnet *subnet;
static struct umad_sa_packet asked;

static void begin(void)
{
	subnet = fake_subnet_create(1);
	subnet->settings.path_source = PATHS_FROM_SA;
	subnet->attr.sm_lid = 2;
	REQUIRE(!answer_writer_open(&subnet->answers, &(struct why){ "" }));
	fake_subnet_start(subnet, MEMBER_BROADCAST);
}

static void on_done(struct lookup *lookup, int err)
{
	struct caller *caller = container_of(lookup, struct caller, prefetch.lookup);

	REQUIRE(!caller->done);
	caller->done = true;
	caller->err = err;
}

static void start_with(struct caller *caller, struct prefetch prefetch)
{
	*caller = (struct caller){ .prefetch = prefetch };
	caller->prefetch.lookup.done = on_done;
	subnet->sa_dead = true;
	resolver_prefetch(subnet->resolver, &caller->prefetch);
	subnet->sa_dead = false;
	asked = subnet->last_mad;
}

static void start(struct caller *caller, uint32_t peers)
{
	start_with(caller, (struct prefetch){ .peers = peers });
}

/* As the subnet's hosts have them. */
static struct ibat_gid gid_of(uint32_t port)
{
	struct ibat_gid gid = subnet->hosts[1].address.gid;

	memcpy(&gid.raw[12], &(ibat_be32){ htobe32(port) }, sizeof(ibat_be32));
	return gid;
}

/* Port n is at LID n. The spoiled one, unless that is 0, has LID 0. */
static void send_table(uint32_t ports, uint32_t spoiled, uint8_t rmpp_flags)
{
	size_t length = HEADER_SIZE + ports * sizeof(struct ibat_path_record);
	struct umad_sa_packet *mad = calloc(1, length + sizeof(*mad));

	REQUIRE(mad);
	*mad = asked;
	mad->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
	mad->rmpp_hdr.rmpp_rtime_flags = rmpp_flags;
	mad->attr_offset = htobe16(sizeof(struct ibat_path_record) / 8);
	for (uint32_t port = 1; port <= ports; port++) {
		struct ibat_path_record record = { .sgid = gid_of(1), .dgid = gid_of(port) };

		if (port != spoiled)
			record.dlid = htobe16((uint16_t)((port - 1) % LID_UNICAST_MAX + 1));
		path_set_sl(&record, TABLE_SL);
		memcpy((uint8_t *)mad + HEADER_SIZE + (port - 1) * sizeof(record), &record,
		       sizeof(record));
	}
	port_receive_mad(subnet->port, mad, length);
	free(mad);
}

static void fetch(uint32_t ports)
{
	struct caller caller;

	start_with(&caller, (struct prefetch){ .lookup.query.flags = IBAT_QUERY_FRESH });
	send_table(ports, 0, RMPP_ACTIVE_AND_FIRST);
	REQUIRE(caller.done && !caller.err);
	CHECK_EQUAL(caller.prefetch.paths, ports);
}

static struct ibat_path_record path_to(uint32_t port)
{
	struct ibat_path path;

	CHECK_EQUAL(fake_resolve(subnet,
				 (struct ibat_query){ .by = IBAT_BY_GID, .gid = gid_of(port) },
				 &path),
		    0);
	return path.record;
}

static uint8_t sl_to(uint32_t port)
{
	struct ibat_path_record record = path_to(port);

	return path_sl(&record);
}

static void a_full_subnet_stays_cached_until_the_timeout(void)
{
	begin();
	fetch(FULL_SUBNET);
	fake_subnet_run(subnet, TIMEOUT - 1);
	for (uint32_t port = 1; port <= FULL_SUBNET; port++)
		REQUIRE(be16toh(path_to(port).dlid) == port);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(sl_to(2), FAKE_PATH_SL);
	fake_subnet_destroy(subnet);
}

static void a_table_replaces_what_was_published(void)
{
	struct ibat_path path;

	begin();
	CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, 2), &path), 0);
	CU_ASSERT(fake_is_published(subnet, query_for_host(subnet, 2)));
	fetch(10);
	CU_ASSERT_FALSE(fake_is_published(subnet, query_for_host(subnet, 2)));
	CHECK_EQUAL(sl_to(2), TABLE_SL);
	fake_subnet_destroy(subnet);
}

static void a_bad_table_changes_nothing(void)
{
	static const struct {
		uint32_t ports, spoiled;
		uint8_t rmpp_flags;
		int err;
	} tables[] = {
		{ 10, 10, RMPP_ACTIVE_AND_FIRST, -EBADMSG },
		{ 3, 0, 0, -EOVERFLOW },
		{ RESOLVER_PATHS_MAX + 1, 0, RMPP_ACTIVE_AND_FIRST, -EOVERFLOW },
		{ 0, 0, RMPP_ACTIVE_AND_FIRST, -ENOENT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct caller caller;

		begin();
		path_to(2);
		start(&caller, 0);
		send_table(tables[i].ports, tables[i].spoiled, tables[i].rmpp_flags);
		CHECK_EQUAL(caller.err, tables[i].err);
		CHECK_EQUAL(fake_limit_reached(&subnet->time, LIMIT_TABLE_SIZE),
			    tables[i].err == -EOVERFLOW);
		CHECK_EQUAL(sl_to(2), FAKE_PATH_SL);
		CHECK_EQUAL(subnet->path_queries, 2);
		CHECK_EQUAL(sl_to(3), FAKE_PATH_SL);
		fake_subnet_destroy(subnet);
	}
}

static void a_slow_sa_is_seldom_asked_again(void)
{
	struct caller caller;

	begin();
	start(&caller, 0);
	subnet->sa_dead = true;
	fake_subnet_run(subnet, 4999);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_run(subnet, 40000);
	CHECK_EQUAL(caller.err, -ETIMEDOUT);
	CU_ASSERT(subnet->path_queries <= 5);
	fake_subnet_destroy(subnet);
}

static void a_late_table_does_not_undo_a_move(void)
{
	struct caller caller;

	begin();
	start(&caller, 0);
	fake_subnet_run(subnet, 10);
	subnet->hosts[2].lid = 200;
	subnet->hosts[3].lid = 300;
	fake_subnet_hear(subnet, 2);
	path_to(3);
	send_table(10, 0, RMPP_ACTIVE_AND_FIRST);
	CHECK_EQUAL(be16toh(path_to(2).dlid), 200);
	CHECK_EQUAL(be16toh(path_to(3).dlid), 300);
	CHECK_EQUAL(sl_to(4), TABLE_SL);

	/* Nor does a table outrank the first word from a peer that moves afterwards. */
	subnet->hosts[5].lid = 500;
	fake_subnet_hear(subnet, 5);
	CHECK_EQUAL(be16toh(path_to(5).dlid), 500);
	fake_subnet_destroy(subnet);
}

static void an_event_voids_a_table_and_one_on_its_way(void)
{
	struct caller caller;

	begin();
	fetch(10);
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 100);
	start(&caller, 0);
	CU_ASSERT_FALSE(caller.done);
	subnet->sa_dead = true;
	fake_subnet_event(subnet, true);
	subnet->sa_dead = false;
	send_table(10, 0, RMPP_ACTIVE_AND_FIRST);
	CU_ASSERT(!caller.done || caller.err);
	fake_subnet_run(subnet, 3000);
	CHECK_EQUAL(sl_to(2), FAKE_PATH_SL);
	fake_subnet_destroy(subnet);
	CU_ASSERT(caller.done);
}

static void callers_share_a_table_for_half_its_life(void)
{
	struct caller first, second;

	begin();
	start(&first, 0);
	start(&second, 0);
	lookup_cancel(&first.prefetch.lookup);
	send_table(10, 0, RMPP_ACTIVE_AND_FIRST);
	CU_ASSERT(!first.done && second.done && !second.prefetch.reused);
	fake_subnet_run(subnet, TIMEOUT / 2 - 1);
	start(&first, 1);
	CU_ASSERT(first.done && first.prefetch.reused);
	CHECK_EQUAL(first.prefetch.paths, 10);
	CHECK_EQUAL(first.prefetch.lookup.valid_until, subnet->time.now + TIMEOUT / 2 + 1);
	CHECK_EQUAL(subnet->path_queries, 1);
	fake_subnet_run(subnet, 1);
	start(&first, 0);
	CHECK_EQUAL(subnet->path_queries, 2);
	fake_subnet_destroy(subnet);
	CHECK_EQUAL(first.err, -ECANCELED);
}

static bool gets_a_table(uint32_t peers)
{
	struct caller caller;

	start_with(&caller,
		   (struct prefetch){ .lookup.query.flags = IBAT_QUERY_FRESH, .peers = peers });
	CU_ASSERT(!caller.err && !caller.prefetch.paths);
	if (!caller.done)
		lookup_cancel(&caller.prefetch.lookup);
	return !caller.done;
}

static void few_peers_beside_the_subnet_get_no_table(void)
{
	begin();
	CU_ASSERT(!gets_a_table(15) && gets_a_table(16));
	subnet->hosts[2].lid = 4000;
	fake_subnet_hear(subnet, 2);
	CU_ASSERT(!gets_a_table(999) && gets_a_table(1000));
	fetch(400);
	CU_ASSERT(!gets_a_table(99) && gets_a_table(100));
	fake_subnet_destroy(subnet);
}

static void no_user_takes_all_the_tables(void)
{
	struct caller callers[PATH_TABLES_MAX], extra;
	struct prefetch prefetch = { .lookup.query.flags = IBAT_QUERY_SERVICE_ID };

	begin();
	for (unsigned int i = 0; i < PATH_TABLES_MAX; i++) {
		prefetch.lookup.user = i / PATH_TABLES_PER_USER_MAX;
		prefetch.lookup.query.service_id++;
		start_with(&callers[i], prefetch);
		CU_ASSERT_FALSE(callers[i].done);
		if ((i + 1) % PATH_TABLES_PER_USER_MAX)
			continue;
		prefetch.lookup.query.service_id++;
		start_with(&extra, prefetch);
		CHECK_EQUAL(extra.err, -ENOBUFS);
	}
	prefetch.lookup.user++;
	start_with(&extra, prefetch);
	CHECK_EQUAL(extra.err, -ENOBUFS);
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_PATH_TABLES));
	CHECK_EQUAL(subnet->path_queries, PATH_TABLES_MAX);
	fake_subnet_destroy(subnet);
}

static int fetch_as(uid_t user, uint32_t flags)
{
	struct caller caller;

	start_with(&caller, (struct prefetch){ .lookup = { .user = user, .query.flags = flags } });
	if (!caller.done)
		send_table(10, 0, RMPP_ACTIVE_AND_FIRST);
	REQUIRE(caller.done);
	return caller.err;
}

static void no_user_keeps_the_sa_busy_with_one_table_after_another(void)
{
	const uid_t first = 60001;

	begin();
	for (uid_t i = 0; i < PATH_TABLES_A_MINUTE; i++) {
		uid_t user = first + i / PATH_TABLES_A_MINUTE_PER_USER;

		CHECK_EQUAL(fetch_as(user, IBAT_QUERY_FRESH), 0);
		if ((i + 1) % PATH_TABLES_A_MINUTE_PER_USER == 0)
			CHECK_EQUAL(fetch_as(user, IBAT_QUERY_FRESH), -EDQUOT);
	}
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_PATH_TABLES));
	CHECK_EQUAL(fetch_as(first - 1, IBAT_QUERY_FRESH), -EDQUOT);
	CHECK_EQUAL(fetch_as(first, 0), 0);
	CHECK_EQUAL(subnet->path_queries, PATH_TABLES_A_MINUTE);
	CHECK_EQUAL(fetch_as(0, IBAT_QUERY_FRESH), 0);
	fake_subnet_run(subnet, 59999);
	CHECK_EQUAL(fetch_as(first, IBAT_QUERY_FRESH), -EDQUOT);
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(fetch_as(first, IBAT_QUERY_FRESH), 0);
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(no_user_keeps_the_sa_busy_with_one_table_after_another),
	  TEST(a_full_subnet_stays_cached_until_the_timeout),
	  TEST(a_table_replaces_what_was_published), TEST(a_bad_table_changes_nothing),
	  TEST(a_slow_sa_is_seldom_asked_again), TEST(a_late_table_does_not_undo_a_move),
	  TEST(an_event_voids_a_table_and_one_on_its_way),
	  TEST(callers_share_a_table_for_half_its_life),
	  TEST(few_peers_beside_the_subnet_get_no_table), TEST(no_user_takes_all_the_tables))
