// SPDX-License-Identifier: MIT
#include "provider/ipoib/held.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

static struct fake_clock fake;
static struct held_frames held;
static size_t released[HELD_MAX], released_count;

static struct tx_key key_of(size_t destination)
{
	return (struct tx_key){ { 2, (uint8_t)destination, (uint8_t)(destination >> 8) } };
}

static void start(void)
{
	unit_cap_memory(RLIMIT_AS);
	fake_clock_init(&fake, 1);
	held_init(&held, &fake.runtime, "ibe0");
}

static void add(size_t destination, size_t number)
{
	struct tx_key key = key_of(destination);

	held_add(&held, &key, (const uint8_t *)&number, sizeof(number));
}

static void note(void *context, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	memcpy(&released[released_count++], frame, length);
}

static size_t release(size_t destination)
{
	struct tx_key key = key_of(destination);

	released_count = 0;
	held_release(&held, &key, note, NULL);
	return released_count;
}

static void one_destination_keeps_its_newest_in_order(void)
{
	start();
	add(1, 1000);
	for (size_t i = 0; i < HELD_PER_DESTINATION_MAX + 5; i++)
		add(2, i);
	CHECK_EQUAL(held.overflowed, 5);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_HELD_FRAMES));
	REQUIRE(release(2) == HELD_PER_DESTINATION_MAX);
	for (size_t i = 0; i < released_count; i++)
		CHECK_EQUAL(released[i], i + 5);
	CHECK_EQUAL(release(2), 0);
	CHECK_EQUAL(release(1), 1);
	held_clear(&held);
}

static void a_sweep_of_destinations_pushes_out_the_oldest(void)
{
	start();
	for (size_t i = 0; i <= HELD_MAX; i++)
		add(i, i);
	CHECK_EQUAL(held.count, HELD_MAX);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_HELD_FRAMES));
	CHECK_EQUAL(release(0), 0);
	CHECK_EQUAL(release(1), 1);
	held_clear(&held);
	CHECK_EQUAL(held.count, 0);
}

static void each_frame_ages_by_itself(void)
{
	struct tx_key key = key_of(1);

	start();
	add(1, 1);
	fake_clock_advance(&fake, HELD_MSEC - 1);
	add(1, 2);
	fake_clock_advance(&fake, 1);
	CHECK_EQUAL(held.expired, 1);
	CU_ASSERT(held_any(&held, &key));
	fake_clock_advance(&fake, HELD_MSEC);
	CHECK_EQUAL(held.expired, 2);
	CU_ASSERT(!held_any(&held, &key));
	held_clear(&held);
}

UNIT_MAIN(TEST(one_destination_keeps_its_newest_in_order),
	  TEST(a_sweep_of_destinations_pushes_out_the_oldest), TEST(each_frame_ages_by_itself))
