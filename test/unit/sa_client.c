// SPDX-License-Identifier: MIT
#include <errno.h>

#include "provider/sa/client.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

struct asker {
	struct sa_request request;
	unsigned int calls;
	int err;
	uint16_t dlid;
};

static void on_done(struct sa_request *request, int err, const union sa_record *record)
{
	struct asker *asker = container_of(request, struct asker, request);

	asker->calls++;
	asker->err = err;
	asker->dlid = err ? 0 : be16toh(record->path.dlid);
}

static struct fake_subnet *joined_subnet(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static void ask(struct fake_subnet *subnet, struct asker *asker, unsigned int host)
{
	struct path_spec spec = { .dgid = subnet->hosts[host].address.gid, .traffic_class = 32 };
	struct sa_query query = sa_ask_path(&subnet->attr.gid, 0x8001, &spec);

	*asker = (struct asker){ .request.done = on_done };
	REQUIRE(!sa_submit_for(port_sa(subnet->port), 0, &asker->request, &query,
			       (struct sa_retry_policy){ 1000, 2 }));
}

static void a_path_query_has_exactly_five_components(void)
{
	static const uint8_t header[] = { 1, 3, 2, 1 }, tail[] = { 32, 1, 0x80, 0x01, 0, 0, 0, 0 };
	struct fake_subnet *subnet = joined_subnet();
	const struct umad_sa_packet *mad = &subnet->last_mad;
	struct asker asker;

	ask(subnet, &asker, 2);
	CU_ASSERT(!memcmp(mad, header, sizeof(header)));
	CHECK_EQUAL(be16toh(mad->mad_hdr.attr_id), 0x35);
	CHECK_EQUAL(be64toh(mad->comp_mask), 0x340c);
	CHECK_EQUAL(mad->data[23], 2);
	CHECK_EQUAL(mad->data[39], 1);
	CU_ASSERT(!memcmp(mad->data + 48, tail, sizeof(tail)));
	fake_subnet_run(subnet, 1);
	CHECK_EQUAL(asker.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void identical_queries_share_one_and_survive_a_cancel(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct asker first, second;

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
	struct asker askers[FAKE_HOSTS];

	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		ask(subnet, &askers[host], host);
	CHECK_EQUAL(subnet->path_queries, SA_IN_FLIGHT_MAX);
	fake_subnet_run(subnet, 10);
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		CHECK_EQUAL(askers[host].dlid, host);
	CHECK_EQUAL(subnet->path_queries, FAKE_HOSTS - 2);
	fake_subnet_destroy(subnet);
}

static void silence_costs_the_retries_each_with_a_new_tid(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct asker asker;
	uint64_t first_tid;

	subnet->sa_dead = true;
	ask(subnet, &asker, 2);
	first_tid = subnet->last_mad.mad_hdr.tid;
	fake_subnet_run(subnet, 2999);
	CHECK_EQUAL(asker.calls, 0);
	fake_subnet_run(subnet, 400);
	CHECK_EQUAL(asker.err, -ETIMEDOUT);
	CHECK_EQUAL(subnet->path_queries, 3);
	CU_ASSERT(subnet->last_mad.mad_hdr.tid != first_tid);
	fake_subnet_destroy(subnet);
}

static void one_who_takes_over_a_query_gets_all_the_tries(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct asker first, second;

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
	struct asker askers[FAKE_HOSTS];

	subnet->sa_dead = true;
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		ask(subnet, &askers[host], host);
	fake_subnet_run(subnet, 3400);
	for (unsigned int host = 2; host < FAKE_HOSTS; host++)
		CHECK_EQUAL(askers[host].err, -ETIMEDOUT);
	fake_subnet_destroy(subnet);
}

static void a_busy_sa_is_asked_again_later(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct asker asker;

	subnet->sa_busy = true;
	ask(subnet, &asker, 2);
	fake_subnet_run(subnet, 900);
	CHECK_EQUAL(subnet->path_queries, 1);
	subnet->sa_busy = false;
	fake_subnet_run(subnet, 300);
	CHECK_EQUAL(asker.dlid, 2);
	fake_subnet_destroy(subnet);
}

static void an_answer_from_before_an_event_is_discarded(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct asker asker;

	subnet->repeat_percent = 50;
	ask(subnet, &asker, 2);
	subnet->hosts[2].lid = 9;
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(asker.dlid, 9);
	CHECK_EQUAL(asker.calls, 1);
	fake_subnet_destroy(subnet);
}

static void short_and_mismatched_replies_are_discarded(void)
{
	struct fake_subnet *subnet = joined_subnet();
	struct umad_sa_packet reply;
	struct asker asker;

	subnet->sa_dead = true;
	ask(subnet, &asker, 2);
	reply = subnet->last_mad;
	port_receive_mad(subnet->port, &reply, sizeof(reply));
	reply.mad_hdr.method = UMAD_METHOD_GET_RESP;
	port_receive_mad(subnet->port, &reply, 119);
	reply.data[23] = 3;
	port_receive_mad(subnet->port, &reply, sizeof(reply));
	CHECK_EQUAL(asker.calls, 0);
	reply.data[23] = 2;
	port_receive_mad(subnet->port, &reply, 120);
	CHECK_EQUAL(asker.calls, 1);
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(a_path_query_has_exactly_five_components),
	  TEST(identical_queries_share_one_and_survive_a_cancel),
	  TEST(queries_in_flight_are_capped), TEST(silence_costs_the_retries_each_with_a_new_tid),
	  TEST(one_who_takes_over_a_query_gets_all_the_tries),
	  TEST(a_long_queue_does_not_multiply_the_timeout), TEST(a_busy_sa_is_asked_again_later),
	  TEST(an_answer_from_before_an_event_is_discarded),
	  TEST(short_and_mismatched_replies_are_discarded))
