// SPDX-License-Identifier: MIT
/* RoCE lookups over real routes and neighbours, with GID tables that Soft-RoCE cannot have. */
#include <errno.h>
#include <stdlib.h>

#include "common/path_record.h"
#include "provider/kernel/roce_resolver.h"
#include "test/support/own_netns.h"
#include "test/support/unit.h"

#define CHECK_GID(gid, text) CHECK_TEXT(gid_text(gid).chars, text)
#define UNFINISHED 1
#define NEAR_LINK_LOCAL "fe80::ff:fe00:1"

static struct own_netns own;
static struct settings settings;
static struct roce_resolver resolver;
static struct answer_writer *answers;

struct question {
	struct lookup lookup;
	int result;
};

static void keep_table(struct roce_resolver *asking)
{
}

static bool is_published(const struct ibat_query *query)
{
	struct ibat_path path;

	return answer_writer_find(answers, query, monotonic_now(), &path);
}

static void add_gid(uint16_t index, const char *gid, enum gid_type type, uint32_t ifindex)
{
	struct gid_table *table = &resolver.port.gids;

	table->entries[table->count++] = (struct gid_entry){
		.gid = test_gid(gid), .type = type, .ifindex = ifindex, .index = index, .port = 1
	};
}

static void add_pair(uint16_t index, const char *gid)
{
	add_gid(index, gid, GID_ROCE_V1, resolver.ifindex);
	add_gid((uint16_t)(index + 1), gid, GID_ROCE_V2, resolver.ifindex);
}

/* The peers 192.0.2.2 and 2001:db8::2 are known, and are the routers too. */
static void start(void)
{
	own_netns_enter(&own);
	write_sysctl("ipv4/neigh/near/retrans_time_ms", "20");
	run_ip("address add 192.0.2.1/24 dev near\n"
	       "address add 2001:db8::1/64 dev near nodad\n"
	       "neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev near\n"
	       "neighbour add 2001:db8::2 lladdr 02:00:00:00:00:02 dev near\n"
	       "route add 198.51.100.0/24 via 192.0.2.2");
	RUN_UNTIL(&own, netns_addresses(own.netns, ifindex_of("near"), NULL, 0) == 2);
	settings = (struct settings){ .path_cache_timeout = 300,
				      .gid_index = SETTING_UNSET,
				      .service_level = SETTING_UNSET,
				      .traffic_class = SETTING_UNSET };
	resolver = (struct roce_resolver){
		.settings = &settings,
		.ifindex = ifindex_of("near"),
		.up = true,
		.read_port = keep_table,
		.port = { .gids.entries = calloc(16, sizeof(struct gid_entry)),
			  .rate_mbps = 25000 },
	};
	REQUIRE(resolver.port.gids.entries);
	REQUIRE(!answer_writer_open(&answers, &(struct why){ "" }));
	REQUIRE(!roce_resolver_open(&resolver, &own.runtime, own.netns, answers));
}

/* As on a ConnectX port. */
static void start_with_usual_table(void)
{
	start();
	add_pair(0, NEAR_LINK_LOCAL);
	add_pair(2, "::ffff:192.0.2.1");
	add_pair(4, "2001:db8::1");
}

static void stop(void)
{
	roce_resolver_close(&resolver);
	answer_writer_close(answers);
	own_netns_leave(&own);
}

static void done(struct lookup *lookup, int err)
{
	container_of(lookup, struct question, lookup)->result = err;
}

static void ask(struct question *question, struct ibat_query query)
{
	*question = (struct question){ { .query = query, .done = done }, UNFINISHED };
	roce_resolver_lookup(&resolver, &question->lookup);
}

static struct ibat_path answer(struct ibat_query query, int expected)
{
	static struct question question;

	ask(&question, query);
	RUN_UNTIL(&own, question.result != UNFINISHED);
	CHECK_EQUAL(question.result, expected);
	return question.lookup.path;
}

static struct ibat_query to(const char *ip)
{
	return (struct ibat_query){ .destination = test_ip(ip) };
}

static struct ibat_query to_mac(const char *mac)
{
	return (struct ibat_query){ .by = IBAT_BY_MAC, .mac = test_mac(mac) };
}

static void the_route_picks_a_v2_gid_of_its_family(void)
{
	struct ibat_path path;

	start_with_usual_table();
	path = answer(to("192.0.2.2"), 0);
	CHECK_EQUAL(path.gid_index, 3);
	CHECK_EQUAL(path.flags, IBAT_PATH_ROCE_V2);
	CHECK_GID(&path.record.sgid, "::ffff:192.0.2.1");
	CHECK_GID(&path.record.dgid, "::ffff:192.0.2.2");
	CHECK_EQUAL(mtu_bytes(path.record.mtu), 1024);
	CHECK_EQUAL(rate_mbps(path.record.rate), 25000);
	CHECK_EQUAL(path.record.dlid | path.record.slid, 0);
	CHECK_EQUAL(answer(to("2001:db8::2"), 0).gid_index, 5);
	CHECK_EQUAL(roce_resolver_own_gid(&resolver)->index, 3);
	CHECK_EQUAL(roce_gid_for_multicast(&resolver.port.gids, own.netns)->index, 1);

	resolver.port.prefers_v1 = true;
	CHECK_EQUAL(answer(to("192.0.2.2"), 0).gid_index, 2);
	path = answer(to("198.51.100.9"), 0);
	CHECK_EQUAL(path.gid_index, 3);
	CHECK_GID(&path.record.dgid, "::ffff:198.51.100.9");
	CHECK_TEXT(mac_text(&path.mac).chars, "02:00:00:00:00:02");
	stop();
}

static void index_zero_is_no_fallback(void)
{
	start();
	add_pair(0, NEAR_LINK_LOCAL);
	add_pair(2, "2001:db8::1");
	CHECK_EQUAL(answer(to("2001:db8::2"), 0).gid_index, 3);
	CHECK_EQUAL(roce_resolver_own_gid(&resolver)->index, 3);
	answer(to("192.0.2.2"), -ENODATA);

	add_gid(4, "::ffff:192.0.2.1", GID_ROCE_V1, resolver.ifindex);
	CHECK_EQUAL(answer(to("192.0.2.2"), 0).flags, 0);
	answer(to("198.51.100.9"), -ENODATA);
	stop();
}

static void holes_and_other_namespaces_are_passed_over(void)
{
	start();
	add_pair(2, "::ffff:203.0.113.1"); /* another namespace's interface of the same index */
	add_gid(5, "::ffff:192.0.2.1", GID_ROCE_V2, 999);
	add_pair(6, "::ffff:192.0.2.1");
	CHECK_EQUAL(answer(to("192.0.2.2"), 0).gid_index, 7);
	CHECK_EQUAL(roce_resolver_own_gid(&resolver)->index, 7);
	for (settings.gid_index = 0; settings.gid_index < 6; settings.gid_index++)
		answer(to("192.0.2.2"), -ENODATA);
	stop();
}

static void a_query_outranks_the_settings(void)
{
	struct ibat_query query = to("192.0.2.2");
	struct ibat_path path;

	start_with_usual_table();
	settings.gid_index = 2;
	settings.service_level = 1;
	settings.traffic_class = 106;
	path = answer(query, 0);
	CHECK_EQUAL(path.gid_index, 2);
	CHECK_EQUAL(path.dscp, 0);
	answer(to("2001:db8::2"), -ENODATA);
	answer(to("198.51.100.9"), -ENODATA);

	query.flags = IBAT_QUERY_GID_INDEX | IBAT_QUERY_SERVICE_LEVEL;
	query.gid_index = 3;
	query.service_level = 11;
	path = answer(query, 0);
	CHECK_EQUAL(path.gid_index, 3);
	CHECK_EQUAL(path_sl(&path.record), 11);
	CHECK_EQUAL(path.pcp, 0);
	CHECK_EQUAL(path.dscp, 26);
	CHECK_EQUAL(path.flags, IBAT_PATH_ROCE_V2 | IBAT_PATH_GID_INDEX_SET |
					IBAT_PATH_SERVICE_LEVEL_SET | IBAT_PATH_TRAFFIC_CLASS_SET);

	query.flags = IBAT_QUERY_FROM_SA;
	answer(query, -ENOLINK);
	stop();
}

static void macs_gids_and_our_own_addresses(void)
{
	struct ibat_path path;

	start_with_usual_table();
	path = answer(to_mac("02:00:00:00:00:02"), 0);
	CHECK_GID(&path.record.dgid, "::ffff:192.0.2.2");
	answer(to_mac("02:00:00:00:00:77"), -ENXIO);
	path = answer((struct ibat_query){ .by = IBAT_BY_GID, .gid = test_gid("2001:db8::2") }, 0);
	CHECK_GID(&path.record.sgid, "2001:db8::1");

	CU_ASSERT(answer(to_mac("00:00:00:00:00:00"), 0).flags & IBAT_PATH_LOOPBACK);
	path = answer(to("192.0.2.1"), 0);
	CU_ASSERT(path.flags & IBAT_PATH_LOOPBACK);
	CHECK_TEXT(mac_text(&path.mac).chars, "02:00:00:00:00:01");
	path = answer(to("239.129.2.3"), 0);
	CHECK_TEXT(mac_text(&path.mac).chars, "01:00:5e:01:02:03");
	answer(to("192.0.2.255"), -ENETUNREACH);

	answer((struct ibat_query){ .flags = IBAT_QUERY_ADDRESS_ONLY,
				    .destination = test_ip("198.51.100.9") },
	       -ENETUNREACH);

	settings.gid_index = 5;
	path = answer(to_mac("02:00:00:00:00:02"), 0);
	CHECK_GID(&path.record.dgid, "2001:db8::2");

	resolver.up = false;
	answer(to("2001:db8::2"), -ENETDOWN);
	stop();
}

static void lookups_wait_for_the_kernel(void)
{
	struct ibat_query hasty = to("192.0.2.9");
	struct question first, cancelled, last;

	start_with_usual_table();
	answer(to("192.0.2.8"), -EHOSTDOWN);

	write_sysctl("ipv4/neigh/near/retrans_time_ms", "100000");
	ask(&first, to("192.0.2.9"));
	ask(&cancelled, to("192.0.2.9"));
	lookup_cancel(&cancelled.lookup);
	hasty.flags = IBAT_QUERY_NO_WAIT;
	answer(hasty, -EINPROGRESS);
	hasty.flags = IBAT_QUERY_KNOWN_ONLY;
	answer(hasty, -EINPROGRESS);
	hasty.destination = to("192.0.2.10").destination;
	answer(hasty, -ENXIO);
	run_ip("neighbour replace 192.0.2.9 lladdr 02:00:00:00:00:09 dev near");
	RUN_UNTIL(&own, first.result != UNFINISHED);
	CHECK_EQUAL(first.result, 0);
	CU_ASSERT(first.lookup.valid_until > monotonic_now());
	CHECK_EQUAL(cancelled.result, UNFINISHED);

	answer_writer_put(answers, &first.lookup.query, &first.lookup.path,
			  first.lookup.valid_until, monotonic_now());
	CU_ASSERT(is_published(&first.lookup.query));
	run_ip("neighbour replace 192.0.2.9 lladdr 02:00:00:00:00:0a dev near");
	RUN_UNTIL(&own, !is_published(&first.lookup.query));

	ask(&last, to("192.0.2.10"));
	stop();
	CHECK_EQUAL(last.result, -ECANCELED);
}

static struct ibat_path build(const struct interface *vlan, uint32_t mtu, uint32_t traffic_class,
			      uint32_t service_level)
{
	struct roce_choices choices = { SETTING_UNSET, service_level, traffic_class };
	struct gid_entry entry = { .type = GID_ROCE_V2 };
	struct roce_ends ends = { .source = &entry, .vlan = vlan, .interface_mtu = mtu };
	struct ibat_path path = { 0 };

	CHECK_EQUAL(roce_path_build(&(struct roce_port){ 0 }, &ends, &choices, &path), 0);
	return path;
}

static void priorities_follow_the_egress_map(void)
{
	struct interface vlan = { .vlan = 100, .tagged = true };
	struct ibat_path path = build(&vlan, 4191, 106, SETTING_UNSET);

	CHECK_EQUAL(path.pcp, 0);
	CHECK_EQUAL(mtu_bytes(path.record.mtu), 2048);

	vlan.egress_pcp[2] = 3;
	path = build(&vlan, 4192, 106, SETTING_UNSET);
	CHECK_EQUAL(path.vlan, 100);
	CHECK_EQUAL(path.dscp, 26);
	CHECK_EQUAL(path_sl(&path.record), 3);
	CHECK_EQUAL(path.pcp, 3);
	CHECK_EQUAL(mtu_bytes(path.record.mtu), 4096);
	CHECK_EQUAL(build(&vlan, 1500, 0, 11).pcp, 3);
}

UNIT_MAIN(TEST(priorities_follow_the_egress_map), TEST(the_route_picks_a_v2_gid_of_its_family),
	  TEST(index_zero_is_no_fallback), TEST(holes_and_other_namespaces_are_passed_over),
	  TEST(a_query_outranks_the_settings), TEST(macs_gids_and_our_own_addresses),
	  TEST(lookups_wait_for_the_kernel))
