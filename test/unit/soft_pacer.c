// SPDX-License-Identifier: MIT
/* The soft link's pacing, on a clock that the test turns. */
#include "provider/link/soft_pacer.h"
#include "test/support/unit.h"

#define DEPTH 128
/* With its headers this takes 2 us at 10 Gb/s. */
#define LENGTH 2466
#define DESTINATIONS 8

static struct soft_pacer pacer;
static uint64_t now;
static uint32_t taken[DESTINATIONS], left[DESTINATIONS];

static void begin(void)
{
	memset(&pacer, 0, sizeof(pacer));
	memset(taken, 0, sizeof(taken));
	memset(left, 0, sizeof(left));
	now = 1000000000;
	REQUIRE(!soft_pacer_open(&pacer, DEPTH));
}

/* Each datagram carries its number, so this checks their order. */
static void leave(void *context, uint32_t qpn, const struct soft_held *held)
{
	uint32_t number;

	memcpy(&number, held->data, sizeof(number));
	REQUIRE(number == left[qpn]++ && held->envelope.length == LENGTH);
}

static uint64_t release(void)
{
	return soft_pacer_release(&pacer, now, leave, NULL);
}

/* False if it was dropped. */
static bool send_one(uint32_t qpn, uint32_t rate_mbps)
{
	const struct soft_envelope envelope = { 0 };
	struct link_buffer buffer;
	struct soft_flow *flow;

	REQUIRE(!soft_pacer_flow(&pacer, &(struct link_address){ .qpn = qpn }, rate_mbps, now,
				 &flow));
	if (!flow || soft_flow_allowance(flow, LENGTH, now)) {
		if (flow)
			soft_flow_charge(flow, &envelope, LENGTH);
		REQUIRE(taken[qpn]++ == left[qpn]++);
		return true;
	}
	if (!soft_pacer_offer(&pacer, flow, &buffer, 1))
		return false;
	memcpy(buffer.data, &taken[qpn], sizeof(*taken));
	soft_pacer_hold(&pacer, flow, &envelope, LENGTH);
	taken[qpn]++;
	return true;
}

static void flood(uint32_t qpn, uint32_t rate_mbps)
{
	while (send_one(qpn, rate_mbps))
		;
}

static void a_burst_leaves_then_a_queue_fills(void)
{
	begin();
	flood(0, 10000);
	CHECK_EQUAL(left[0], 51);
	CHECK_EQUAL(taken[0], 51 + DEPTH);
	CHECK_EQUAL(release(), now + 102000);
	now += 1000000;
	CU_ASSERT(release() == NSEC_NEVER);
	CHECK_EQUAL(left[0], 51 + DEPTH);
	CHECK_EQUAL(pacer.flow_count, 0);
	soft_pacer_close(&pacer);
}

static void each_destination_gets_its_own_rate_however_late_we_wake(void)
{
	uint64_t seed = 1, start;

	begin();
	for (start = now; now - start < 100000000;) {
		flood(0, 10000);
		flood(1, 2500);
		CU_ASSERT(send_one(2, 0) && send_one(3, 2500) && left[3] == taken[3]);
		now += 10000 + unit_random(&seed) % 240000;
		release();
	}
	CHECK_EQUAL(left[0], 1 + (now - start + SOFT_BURST_NSEC) / 2000);
	CHECK_EQUAL(left[1], 1 + (now - start + SOFT_BURST_NSEC) / 8000);
	soft_pacer_close(&pacer);
}

static void a_faster_path_does_not_overtake_what_is_held(void)
{
	begin();
	for (int i = 0; i < 100; i++)
		send_one(0, 10000);
	CU_ASSERT(send_one(0, 0) && left[0] == 51);
	now += 100000;
	release();
	CU_ASSERT(send_one(0, 0) && left[0] == 102);
	soft_pacer_close(&pacer);
}

static void with_no_room_to_hold_a_destination_still_has_its_rate(void)
{
	struct soft_flow *flow;
	uint32_t qpn = 0;

	begin();
	for (; qpn <= SOFT_FULL_FLOWS; qpn++)
		flood(qpn, 10000);
	CHECK_EQUAL(taken[SOFT_FULL_FLOWS], 51);
	while (!soft_pacer_flow(&pacer, &(struct link_address){ .qpn = qpn }, 10000, now, &flow))
		qpn++;
	CHECK_EQUAL(qpn, SOFT_FLOWS_MAX);
	soft_pacer_reset(&pacer);
	CU_ASSERT(release() == NSEC_NEVER);
	soft_pacer_close(&pacer);
}

UNIT_MAIN(TEST(a_burst_leaves_then_a_queue_fills),
	  TEST(each_destination_gets_its_own_rate_however_late_we_wake),
	  TEST(a_faster_path_does_not_overtake_what_is_held),
	  TEST(with_no_room_to_hold_a_destination_still_has_its_rate))
