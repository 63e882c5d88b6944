// SPDX-License-Identifier: MIT
#include "provider/wire/checksum_engine.h"
#include "test/support/packets.h"
#include "test/support/tcp_frame.h"

#define UNTOUCHED 0xa5

static void the_example_of_rfc_1071(void)
{
	struct bytes data = hex("0001 f203 f4f5 f6f7");

	CHECK_EQUAL(be16toh(checksum_fold(checksum_add(0, data.data, data.length))), 0xddf2);
	CHECK_EQUAL(be16toh(checksum_finish(checksum_add(0, data.data, data.length))), 0x220d);
	CHECK_EQUAL(checksum_finish_udp(0xffff), 0xffff);
}

static void check_engines(const uint8_t *data, size_t length, size_t misalignment, uint16_t start)
{
	static uint8_t copy[CHECKSUM_ENGINE_LENGTH_MAX + 66];
	uint16_t expected = plain_sum(start, data, length);
	uint8_t *to = copy + 1 + misalignment;
	const struct checksum_engine *engine;

	for (size_t i = 0; (engine = checksum_engine(i)); i++) {
		memset(to - 1, UNTOUCHED, length + 2);
		CHECK_EQUAL(be16toh(checksum_fold(engine->add(htobe16(start), data, length))),
			    expected);
		CHECK_EQUAL(be16toh(checksum_fold(engine->copy(htobe16(start), to, data, length))),
			    expected);
		REQUIRE(!memcmp(to, data, length));
		REQUIRE(to[-1] == UNTOUCHED && to[length] == UNTOUCHED);
	}
}

static void every_engine_agrees_at_any_length_and_alignment(void)
{
	uint64_t seed = 1071;

	for (size_t round = 0; round < 3000; round++) {
		size_t length = round < 300 ? round : unit_random(&seed) % 4100;
		struct bytes data = random_bytes(&seed, length + 64);
		size_t from = unit_random(&seed) % 64, to = unit_random(&seed) % 64;

		check_engines(data.data + from, length, to, (uint16_t)unit_random(&seed));
	}
}

static void no_carry_is_lost_in_the_largest_input(void)
{
	static uint8_t data[CHECKSUM_ENGINE_LENGTH_MAX];

	check_engines(data, sizeof(data), 0, 0);
	memset(data, 0xff, sizeof(data));
	check_engines(data, sizeof(data), 0, 0xffff);
	check_engines(data, sizeof(data) - 1, 0, 1);
}

UNIT_MAIN(TEST(the_example_of_rfc_1071), TEST(every_engine_agrees_at_any_length_and_alignment),
	  TEST(no_carry_is_lost_in_the_largest_input))
