// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>

#include "provider/sa/client.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

struct caller {
	struct sa_request request;
	unsigned int calls;
	int err;
	uint16_t dlid, last_dlid;
	size_t records;
};

static void on_done(struct sa_request *request, int err, const union sa_record *record)
{
	struct caller *caller = container_of(request, struct caller, request);

	caller->calls++;
	caller->err = err;
	caller->dlid = err ? 0 : be16toh(record->path.dlid);
	caller->records = request->records.count;
	if (!err)
		caller->last_dlid =
			be16toh(sa_record_at(&request->records, caller->records - 1).path.dlid);
}

static struct fake_subnet *joined_subnet(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static void ask_with_retries(struct fake_subnet *subnet, struct caller *caller, unsigned int host,
			     uint32_t retries)
{
	struct path_spec spec = { .dgid = subnet->hosts[host].address.gid, .traffic_class = 32 };
	struct sa_query query = sa_ask_path(&subnet->attr.gid, 0x8001, &spec);

	*caller = (struct caller){ .request.done = on_done };
	REQUIRE(!sa_submit_for(port_sa(subnet->port), 0, &caller->request, &query,
			       (struct sa_retry_policy){ 1000, retries }));
}

static void ask(struct fake_subnet *subnet, struct caller *caller, unsigned int host)
{
	ask_with_retries(subnet, caller, host, 2);
}

/* With the default settings. Returns how long it took. */
static msec_t ask_and_wait(struct fake_subnet *subnet, struct caller *caller, unsigned int host)
{
	msec_t start = subnet->time.now;

	ask_with_retries(subnet, caller, host, subnet->settings.sa_retries);
	while (!caller->calls)
		fake_subnet_run(subnet, 10);
	return subnet->time.now - start;
}

static void a_path_query_has_exactly_six_components(void)
{
	static const uint8_t header[] = { 1, 3, 2, 1 },
			     tail[] = { 32, 0x81, 0x80, 0x01, 0, 0, 0, 0 };
	struct fake_subnet *subnet = joined_subnet();
	const struct umad_sa_packet *mad = &subnet->last_mad;
	struct caller caller;

	ask(subnet, &caller, 2);
	CU_ASSERT(!memcmp(mad, header, sizeof(header)));
	CHECK_EQUAL(be16toh(mad->mad_hdr.attr_id), 0x35);
	CHECK_EQUAL(be64toh(mad->comp_mask), 0x3c0c);
	CHECK_EQUAL(mad->data[23], 2);
	CHECK_EQUAL(mad->data[39], 1);
	CU_ASSERT(!memcmp(mad->data + 48, tail, sizeof(tail)));
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(caller.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void identical_queries_share_one_and_survive_a_cancel(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller first, second;

	ask(subnet, &first, 2);
	ask(subnet, &second, 2);
	sa_cancel(&first.request);
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(subnet->path_queries, 1);
	CHECK_EQUAL(first.calls, 0);
	CHECK_EQUAL(second.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void queries_in_flight_are_capped(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller callers[FAKE_HOSTS];

	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		ask(subnet, &callers[host], host);
	CHECK_EQUAL(subnet->path_queries, SA_IN_FLIGHT_MAX);
	fake_subnet_run(subnet, 10);
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		CHECK_EQUAL(callers[host].dlid, host);
	CHECK_EQUAL(subnet->path_queries, FAKE_HOSTS - 2);
	fake_subnet_destroy(subnet);
}

static void silence_costs_the_retries_each_with_a_new_tid(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;
	uint64_t first_tid;

	subnet->sa_dead = true;
	ask(subnet, &caller, 2);
	first_tid = subnet->last_mad.mad_hdr.tid;
	fake_subnet_run(subnet, 2999);
	CHECK_EQUAL(caller.calls, 0);
	fake_subnet_run(subnet, 400);
	CHECK_EQUAL(caller.err, -ETIMEDOUT);
	CHECK_EQUAL(subnet->path_queries, 3);
	CU_ASSERT(subnet->last_mad.mad_hdr.tid != first_tid);
	fake_subnet_destroy(subnet);
}

static void one_who_takes_over_a_query_gets_all_the_tries(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller first, second;

	subnet->sa_dead = true;
	ask(subnet, &first, 2);
	fake_subnet_run(subnet, 2900);
	sa_cancel(&first.request);
	ask(subnet, &second, 2);
	subnet->sa_dead = false;
	fake_subnet_run(subnet, 500);
	CHECK_EQUAL(second.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void a_long_queue_does_not_multiply_the_timeout(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller callers[FAKE_HOSTS];

	subnet->sa_dead = true;
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		ask(subnet, &callers[host], host);
	fake_subnet_run(subnet, 3400);
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		CHECK_EQUAL(callers[host].err, -ETIMEDOUT);
	fake_subnet_destroy(subnet);
}

static void a_busy_sa_is_asked_again_later(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	subnet->sa_busy = true;
	ask(subnet, &caller, 2);
	fake_subnet_run(subnet, 900);
	CHECK_EQUAL(subnet->path_queries, 1);
	subnet->sa_busy = false;
	fake_subnet_run(subnet, 300);
	CHECK_EQUAL(caller.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void an_answer_from_before_an_event_is_discarded(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	subnet->repeat_percent = 50;
	ask(subnet, &caller, 2);
	subnet->hosts[2].lid = 9;
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(caller.dlid, 9);
	CHECK_EQUAL(caller.calls, 1);
	fake_subnet_destroy(subnet);
}

static void short_and_mismatched_replies_are_discarded(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct umad_sa_packet reply;
	struct caller caller;

	subnet->sa_dead = true;
	ask(subnet, &caller, 2);
	reply = subnet->last_mad;
	port_receive_mad(subnet->port, &reply, sizeof(reply));
	reply.mad_hdr.method = UMAD_METHOD_GET_RESP;
	port_receive_mad(subnet->port, &reply, 119);
	reply.data[23] = 3;
	port_receive_mad(subnet->port, &reply, sizeof(reply));
	CHECK_EQUAL(caller.calls, 0);
	reply.data[23] = 2;
	port_receive_mad(subnet->port, &reply, 120);
	CHECK_EQUAL(caller.calls, 1);
	fake_subnet_destroy(subnet);
}

static void a_slow_sa_is_waited_for_and_then_asked_less(void)
{
	static const struct {
		msec_t latency;
		unsigned int first_queries, later_queries;
	} cases[] = { { 1500, 2, 1 }, { 8000, 5, 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fake_subnet *subnet = joined_subnet();
		struct caller caller;

		subnet->sa_latency = cases[i].latency;
		for (unsigned int host = 2; host < 20; host++) {
			subnet->path_queries = 0;
			CU_ASSERT(ask_and_wait(subnet, &caller, host) <= cases[i].latency + 10);
			CHECK_EQUAL(caller.dlid, host);
			CU_ASSERT(subnet->path_queries <=
				  (host == 2 ? cases[i].first_queries : cases[i].later_queries));
		}
		fake_subnet_destroy(subnet);
	}
}

static void a_slow_sa_answers_a_whole_queue(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller callers[FAKE_HOSTS];

	subnet->sa_latency = 8000;
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		ask_with_retries(subnet, &callers[host], host, 10);
	fake_subnet_run(subnet, 33000);
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		CHECK_EQUAL(callers[host].dlid, host);
	CU_ASSERT(subnet->path_queries < 3 * FAKE_HOSTS);
	fake_subnet_destroy(subnet);
}

static void a_dead_sa_gets_fewer_tries_in_the_whole_time(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	subnet->sa_dead = true;
	for (int i = 0; i < 20; i++) {
		msec_t took;

		subnet->path_queries = 0;
		took = ask_and_wait(subnet, &caller, 2);
		CHECK_EQUAL(caller.err, -ETIMEDOUT);
		CU_ASSERT(took >= 11000 && took <= 12135);
		CHECK_EQUAL(subnet->path_queries, 7);
	}
	fake_subnet_destroy(subnet);
}

static void tries_do_not_back_off_while_others_are_answered_promptly(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller unlucky, lucky;

	subnet->sa_dead = true;
	ask_with_retries(subnet, &unlucky, 2, 10);
	subnet->sa_dead = false;
	ask_and_wait(subnet, &lucky, 3);
	subnet->sa_dead = true;
	fake_subnet_run(subnet, 10200);
	CU_ASSERT(subnet->path_queries >= 1 + 10);
	fake_subnet_destroy(subnet);
}

/* The first try meets that fault, and the second is answered. */
static void ask_twice(struct fake_subnet *subnet, bool *fault)
{
	struct caller caller;

	*fault = true;
	ask(subnet, &caller, 2);
	fake_subnet_run(subnet, 900);
	*fault = false;
	fake_subnet_run(subnet, 300);
	REQUIRE(caller.dlid == 2);
}

static unsigned int tries_in_silence(struct fake_subnet *subnet)
{
	struct caller caller;

	subnet->sa_dead = true;
	subnet->path_queries = 0;
	ask_and_wait(subnet, &caller, 2);
	subnet->sa_dead = false;
	return subnet->path_queries;
}

static void tries_do_not_back_off_on_a_fabric_that_loses_packets(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	ask_twice(subnet, &subnet->sa_dead);
	for (int i = 0; i < 20; i++)
		ask_and_wait(subnet, &caller, 2);
	CHECK_EQUAL(tries_in_silence(subnet), 11);
	CHECK_EQUAL(tries_in_silence(subnet), 7);

	ask_twice(subnet, &subnet->sa_dead);
	for (int i = 0; i < 32; i++)
		ask_and_wait(subnet, &caller, 2);
	CHECK_EQUAL(tries_in_silence(subnet), 7);
	fake_subnet_destroy(subnet);
}

static void a_busy_or_slow_sa_is_not_taken_for_a_lossy_fabric(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	ask_twice(subnet, &subnet->sa_dead);
	ask_twice(subnet, &subnet->sa_busy);
	CHECK_EQUAL(tries_in_silence(subnet), 7);

	ask_twice(subnet, &subnet->sa_dead);
	subnet->sa_latency = 8000;
	subnet->path_queries = 0;
	ask_and_wait(subnet, &caller, 2);
	CHECK_EQUAL(subnet->path_queries, 8);
	ask_and_wait(subnet, &caller, 3);
	CU_ASSERT(subnet->path_queries <= 8 + 2);
	fake_subnet_destroy(subnet);
}

static void late_answers_to_every_try_before_an_event_are_discarded(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct caller caller;

	subnet->sa_latency = 8000;
	ask_with_retries(subnet, &caller, 2, 10);
	fake_subnet_run(subnet, 5000);
	subnet->hosts[2].lid = 9;
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 8010);
	CHECK_EQUAL(caller.dlid, 9);
	fake_subnet_destroy(subnet);
}

#define SA_HEADER offsetof(struct umad_sa_packet, data)
#define REASSEMBLED 3 /* RMPP's flags: active and first */
#define FROM_IBSIM 1

/* Asks for all paths, and answers with that many bytes of records, whose DLIDs count from 1. */
static struct caller fetch_table(size_t size, uint8_t rmpp_flags, uint16_t attr_offset)
{
	struct fake_subnet *subnet = joined_subnet();
	struct sa_query query =
		sa_ask_all_paths(&subnet->attr.gid, PKEY_DEFAULT, &(struct path_spec){ 0 });
	struct umad_sa_packet *reply = calloc(1, sizeof(*reply) + size);
	struct caller caller = { .request.done = on_done };
	struct ibat_path_record path = query.record.path;
	size_t stride = attr_offset * (size_t)8;

	REQUIRE(reply);
	subnet->sa_dead = true;
	REQUIRE(!sa_submit(port_sa(subnet->port), &caller.request, &query,
			   (struct sa_retry_policy){ 1000, 2 }));
	*reply = subnet->last_mad;
	reply->mad_hdr.method = UMAD_SA_METHOD_GET_TABLE_RESP;
	reply->rmpp_hdr.rmpp_rtime_flags = rmpp_flags;
	reply->attr_offset = htobe16(attr_offset);
	for (size_t offset = 0; offset < size; offset += stride) {
		path.dlid = htobe16((uint16_t)(offset / stride + 1));
		memcpy((uint8_t *)reply + SA_HEADER + offset, &path, sizeof(path));
	}
	port_receive_mad(subnet->port, reply, SA_HEADER + size);
	sa_cancel(&caller.request);
	fake_subnet_destroy(subnet);
	free(reply);
	return caller;
}

static void a_table_is_handed_over_whole(void)
{
	struct caller caller = fetch_table((size_t)49151 * 64, REASSEMBLED, 8);

	CHECK_EQUAL(caller.records, 49151);
	CHECK_EQUAL(caller.dlid, 1);
	CHECK_EQUAL(caller.last_dlid, 49151);
	CHECK_EQUAL(fetch_table(720, REASSEMBLED, 9).last_dlid, 10);
	CHECK_EQUAL(fetch_table(128, FROM_IBSIM, 8).last_dlid, 2);
	CHECK_EQUAL(fetch_table(0, REASSEMBLED, 0).err, -ENOENT);
	CHECK_EQUAL(fetch_table(0, REASSEMBLED, 8).err, -ENOENT);
}

static void a_cut_overlong_or_malformed_table_gives_no_record(void)
{
	CHECK_EQUAL(fetch_table(200, FROM_IBSIM, 8).err, -EOVERFLOW);
	CHECK_EQUAL(fetch_table(192, FROM_IBSIM, 8).err, -EOVERFLOW);
	CHECK_EQUAL(fetch_table(SA_REPLY_MAX, REASSEMBLED, 8).err, -EOVERFLOW);
	CHECK_EQUAL(fetch_table(63, REASSEMBLED, 8).calls, 0);
	CHECK_EQUAL(fetch_table(112, REASSEMBLED, 7).calls, 0);
}

static void latency_counts_from_the_first_try(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct sa_client *sa = port_sa(subnet->port);
	struct sa_latency before = *sa_client_latency(sa), after;
	struct caller caller;

	subnet->sa_dead = true;
	ask_with_retries(subnet, &caller, 2, 10);
	fake_subnet_run(subnet, 500);
	subnet->sa_dead = false;
	fake_subnet_run(subnet, 1500);
	REQUIRE(caller.calls == 1 && !caller.err);
	after = *sa_client_latency(sa);
	CU_ASSERT(after.sum - before.sum >= 1000 && after.sum - before.sum <= 2000);
	for (size_t i = 0; i < SA_LATENCY_BOUNDS; i++)
		CHECK_EQUAL(after.counts[i] - before.counts[i], sa_latency_bounds[i] == 2500);
	fake_subnet_destroy(subnet);
}

static void one_lost_try_is_not_silence(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct sa_client *sa = port_sa(subnet->port);
	struct caller caller;

	subnet->sa_dead = true;
	ask_with_retries(subnet, &caller, 2, 10);
	fake_subnet_run(subnet, 1500);
	CU_ASSERT(!sa_client_unanswered(sa));
	fake_subnet_run(subnet, 20000);
	CHECK_EQUAL(caller.err, -ETIMEDOUT);
	CU_ASSERT(sa_client_unanswered(sa));
	subnet->sa_dead = false;
	ask_and_wait(subnet, &caller, 3);
	CU_ASSERT(!sa_client_unanswered(sa));
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(latency_counts_from_the_first_try), TEST(one_lost_try_is_not_silence),
	  TEST(a_slow_sa_is_waited_for_and_then_asked_less), TEST(a_slow_sa_answers_a_whole_queue),
	  TEST(a_dead_sa_gets_fewer_tries_in_the_whole_time),
	  TEST(tries_do_not_back_off_while_others_are_answered_promptly),
	  TEST(tries_do_not_back_off_on_a_fabric_that_loses_packets),
	  TEST(a_busy_or_slow_sa_is_not_taken_for_a_lossy_fabric),
	  TEST(late_answers_to_every_try_before_an_event_are_discarded),
	  TEST(a_table_is_handed_over_whole),
	  TEST(a_cut_overlong_or_malformed_table_gives_no_record),
	  TEST(a_path_query_has_exactly_six_components),
	  TEST(identical_queries_share_one_and_survive_a_cancel),
	  TEST(queries_in_flight_are_capped), TEST(silence_costs_the_retries_each_with_a_new_tid),
	  TEST(one_who_takes_over_a_query_gets_all_the_tries),
	  TEST(a_long_queue_does_not_multiply_the_timeout), TEST(a_busy_sa_is_asked_again_later),
	  TEST(an_answer_from_before_an_event_is_discarded),
	  TEST(short_and_mismatched_replies_are_discarded))
