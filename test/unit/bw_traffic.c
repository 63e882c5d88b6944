// SPDX-License-Identifier: MIT
/* ibat-bw's receiver tells the bytes that were sent from others, whatever the checksums say. */
#include <string.h>

#include "test/support/unit.h"
#include "tools/bw/traffic.h"

#define SIZE 2044
#define PAYLOAD (SIZE - 52)

static struct traffic traffic;
static struct frame_buffer buffer, earlier;

static void begin(bool verify_all)
{
	memset(&traffic, 0, sizeof(traffic));
	traffic.size = SIZE;
	traffic.verify_all = verify_all;
	traffic_init(&traffic);
}

static bool is_taken(const struct ibat_frame *frame)
{
	uint16_t number;

	return traffic_take(&traffic, frame, &number);
}

static void a_sample_is_compared_and_loss_is_no_fault(void)
{
	begin(false);
	for (uint16_t sent = 0; sent < 4 * VERIFY_INTERVAL; sent += 2) {
		struct ibat_frame frame = traffic_make(&traffic, sent, &buffer);
		uint16_t number;

		REQUIRE(traffic_take(&traffic, &frame, &number));
		CHECK_EQUAL(number, sent);
	}
	CHECK_EQUAL(traffic.bytes, 2 * VERIFY_INTERVAL * PAYLOAD);
	CHECK_EQUAL(traffic.verified_bytes, 2 * PAYLOAD);
	CHECK_EQUAL(traffic.corrupt_frames, 0);
}

static void changed_and_stale_payloads_are_found(void)
{
	struct ibat_frame frame;

	begin(true);
	frame = traffic_make(&traffic, 0, &buffer);
	buffer.data[frame.length - 1] ^= 1;
	CU_ASSERT(!is_taken(&frame));

	traffic_make(&traffic, 0, &earlier);
	frame = traffic_make(&traffic, 1, &buffer);
	memcpy(buffer.data + FRAME_HEADERS_SIZE, earlier.data + FRAME_HEADERS_SIZE, PAYLOAD);
	CU_ASSERT(!is_taken(&frame));

	/* Nobody vouches for it, and its checksum is unfinished. */
	frame = traffic_make(&traffic, 2, &buffer);
	frame.offload.flags = 0;
	CU_ASSERT(!is_taken(&frame));
	CHECK_EQUAL(traffic.corrupt_frames, 3);
	CHECK_EQUAL(traffic.verified_bytes, 0);
}

static void other_traffic_is_ignored(void)
{
	struct ibat_frame frame;

	begin(true);
	frame = traffic_make(&traffic, 0, &buffer);
	buffer.data[13] = 0x06; /* ARP */
	CU_ASSERT(!is_taken(&frame));
	CHECK_EQUAL(traffic.corrupt_frames, 0);
}

UNIT_MAIN(TEST(a_sample_is_compared_and_loss_is_no_fault),
	  TEST(changed_and_stale_payloads_are_found), TEST(other_traffic_is_ignored))
