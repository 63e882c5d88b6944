// SPDX-License-Identifier: MIT
#include "provider/datapath/vigil.h"
#include "test/support/unit.h"

static void an_answer_or_the_deadline_ends_it(void)
{
	struct vigil vigil = { 0 };

	CU_ASSERT(!vigil_keep(&vigil, 0, 0, 0));
	CU_ASSERT(vigil_keep(&vigil, 0, 1, 0));
	CU_ASSERT(!vigil_keep(&vigil, 10, 0, 1));
	CU_ASSERT(vigil_keep(&vigil, 0, 1, 0));
	CU_ASSERT(vigil_keep(&vigil, VIGIL_USEC - 1, 1, 0));
	CU_ASSERT(!vigil_keep(&vigil, VIGIL_USEC, 0, 0));
}

static void packets_that_get_no_answer_cost_little(void)
{
	struct vigil vigil = { 0 };
	unsigned int kept = 0;

	for (uint64_t now = 0; now < 10000000; now += 1000) {
		kept += vigil_keep(&vigil, now, 1, 0);
		REQUIRE(!vigil_keep(&vigil, now + VIGIL_USEC, 0, 0));
	}
	CU_ASSERT(kept > 10 && kept < 25);
}

static void the_acknowledgements_of_a_stream_start_none(void)
{
	struct vigil vigil = { 0 };

	for (uint64_t now = 0; now < 100; now++)
		REQUIRE(!vigil_keep(&vigil, now, 0, 16) && !vigil_keep(&vigil, now, 1, 0));
}

UNIT_MAIN(TEST(an_answer_or_the_deadline_ends_it), TEST(packets_that_get_no_answer_cost_little),
	  TEST(the_acknowledgements_of_a_stream_start_none))
