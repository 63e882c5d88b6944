// SPDX-License-Identifier: MIT
#include "provider/datapath/busy_poll.h"
#include "test/support/unit.h"

static void an_answer_or_the_deadline_ends_it(void)
{
	struct busy_poll busy_poll = { 0 };

	CU_ASSERT(!busy_poll_continue(&busy_poll, 0, 0, 0));
	CU_ASSERT(busy_poll_continue(&busy_poll, 0, 1, 0));
	CU_ASSERT(!busy_poll_continue(&busy_poll, 10, 0, 1));
	CU_ASSERT(busy_poll_continue(&busy_poll, 0, 1, 0));
	CU_ASSERT(busy_poll_continue(&busy_poll, BUSY_POLL_USEC - 1, 1, 0));
	CU_ASSERT(!busy_poll_continue(&busy_poll, BUSY_POLL_USEC, 0, 0));
}

static void packets_that_get_no_answer_cost_little(void)
{
	struct busy_poll busy_poll = { 0 };
	unsigned int kept = 0;

	for (uint64_t now = 0; now < 10000000; now += 1000) {
		kept += busy_poll_continue(&busy_poll, now, 1, 0);
		REQUIRE(!busy_poll_continue(&busy_poll, now + BUSY_POLL_USEC, 0, 0));
	}
	CU_ASSERT(kept > 10 && kept < 25);
}

static void the_acknowledgements_of_a_stream_start_none(void)
{
	struct busy_poll busy_poll = { 0 };

	for (uint64_t now = 0; now < 100; now++)
		REQUIRE(!busy_poll_continue(&busy_poll, now, 0, 16) &&
			!busy_poll_continue(&busy_poll, now, 1, 0));
}

UNIT_MAIN(TEST(an_answer_or_the_deadline_ends_it), TEST(packets_that_get_no_answer_cost_little),
	  TEST(the_acknowledgements_of_a_stream_start_none))
