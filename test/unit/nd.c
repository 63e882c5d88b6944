// SPDX-License-Identifier: MIT
#include <errno.h>

#include "provider/wire/nd.h"
#include "test/support/packets.h"

#define TARGET "fe80000000000000 0202c90300000002"
#define AS_MAC "01 0202c9000001"
#define AS_ADDRESS "03 0000 00000048 fe80000000000000 0002c90300000001"
#define NONCE "0e01 112233445566"
#define MTU "0501 0000 000007fc"

static const struct {
	const char *fixed;
	const char *option_type;
} messages[] = {
	{ "85000000 00000000", "01" },
	{ "86000000 40000708 00000000 00000000", "01" },
	{ "87000000 00000000" TARGET, "01" },
	{ "88000000 e0000000" TARGET, "02" },
	{ "89000000 00000000" TARGET TARGET, "02" },
};

static struct lladdr_pair lladdr(void)
{
	struct ibat_gid gid = test_gid("fe80::2:c903:0:1");

	return (struct lladdr_pair){ test_mac("02:02:c9:00:00:01"),
				     ipoib_address_make(0x48, &gid) };
}

static struct bytes packet_of(struct bytes message)
{
	return icmp6_packet("fe80::202:c903:0:1", "ff02::1:ff00:2", message);
}

static void check_rewrite(enum link_form to, struct bytes original, struct bytes expected)
{
	struct nd_message nd;
	struct bytes copy;

	REQUIRE(!nd_read(form_opposite(to), original.data, original.length, &nd));
	nd.source = nd.target = lladdr();
	CHECK_BYTES(copy.data,
		    nd_rewrite(to, &nd, original.data, original.length, copy.data, expected.length),
		    expected);
	CHECK_EQUAL(
		nd_rewrite(to, &nd, original.data, original.length, copy.data, expected.length - 1),
		-EMSGSIZE);
}

static void check_both_ways(struct bytes before, const char *type, struct bytes after)
{
	struct bytes head = joined(before, hex(type));
	struct bytes ethernet = packet_of(joined(joined(head, hex(AS_MAC)), after));
	struct bytes ipoib = packet_of(joined(joined(head, hex(AS_ADDRESS)), after));

	check_rewrite(FORM_IPOIB, ethernet, ipoib);
	check_rewrite(FORM_ETHERNET, ipoib, ethernet);
}

/* tshark finds this one's checksum good. */
static void a_solicitation_is_as_in_rfc_4391(void)
{
	struct bytes expected =
		hex("60000000 0030 3a ff fe80000000000000 0202c90300000001"
		    "ff02000000000000 00000001ff000002 8700 1eab 00000000" TARGET "01" AS_ADDRESS);
	struct nd_message nd = {
		.type = ND_NEIGHBOR_SOLICIT,
		.source_ip = test_ip("fe80::202:c903:0:1"),
		.target_ip = test_ip("fe80::202:c903:0:2"),
		.has_source = true,
		.source = lladdr(),
	};
	uint8_t packet[ND_SIZE_MAX];

	nd.destination_ip = nd_solicited_node(&nd.target_ip);
	CHECK_BYTES(packet, nd_write(FORM_IPOIB, &nd, packet), expected);
	REQUIRE(!nd_read(FORM_IPOIB, expected.data, expected.length, &nd));
	CU_ASSERT(nd.has_source && !nd.has_target);
	CHECK_EQUAL(ipoib_address_qpn(&nd.source.address), 0x48);
	CHECK_TEXT(ip_text(&nd.target_ip).chars, "fe80::202:c903:0:2");
}

static struct bytes random_options(uint64_t *seed)
{
	struct bytes options = hex("");

	for (uint32_t count = unit_random(seed) % 4; count; count--) {
		uint8_t units = (uint8_t)(1 + unit_random(seed) % 20);
		struct bytes option = random_bytes(seed, units * 8U);

		option.data[0] = (uint8_t)(3 + unit_random(seed) % 253);
		option.data[1] = units;
		options = joined(options, option);
	}
	return options;
}

static void every_message_translates_among_any_options(void)
{
	uint64_t seed = 2;

	for (size_t round = 0; round < 1000; round++) {
		size_t i = round % ARRAY_SIZE(messages);
		struct bytes before = joined(hex(messages[i].fixed), random_options(&seed));

		check_both_ways(before, messages[i].option_type, random_options(&seed));
	}
}

static void duplicate_address_detection_gains_no_option(void)
{
	struct bytes probe =
		icmp6_packet("::", "ff02::1:ff00:2", hex("87000000 00000000" TARGET NONCE));

	check_rewrite(FORM_IPOIB, probe, probe);
	check_rewrite(FORM_ETHERNET, probe, probe);
}

static void repeated_and_misplaced_addresses_are_left_out(void)
{
	check_rewrite(FORM_IPOIB,
		      packet_of(hex("85000000 00000000 02" AS_MAC "01" AS_MAC MTU "01" AS_MAC)),
		      packet_of(hex("85000000 00000000 01" AS_ADDRESS MTU)));
}

static void malformed_messages_are_refused(void)
{
	const char *bad[] = {
		"87000000 00000000" TARGET "01" AS_MAC,
		"87000000 00000000" TARGET "0e00 112233445566",
		"87000000 00000000" TARGET "0e02 112233445566",
		"87000000 00000000" TARGET "0e01",
		"87000000 00000000 0000000000000000 0000ffffc0000201",
		"87010000 00000000" TARGET,
		"89000000 00000000" TARGET,
		"80000000 00000000",
	};
	struct bytes good = packet_of(hex("87000000 00000000" TARGET "01" AS_ADDRESS)), packet;
	struct nd_message nd;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		packet = packet_of(hex(bad[i]));
		CHECK_EQUAL(nd_read(FORM_IPOIB, packet.data, packet.length, &nd), -EBADMSG);
	}
	for (size_t length = 0; length < good.length; length++)
		CHECK_EQUAL(nd_read(FORM_IPOIB, good.data, length, &nd), -EBADMSG);
	/* Damage must not come out with a fresh checksum, nor a routed packet pass as local. */
	for (size_t i = 4; i < good.length; i++) {
		packet = good;
		packet.data[i] ^= 1;
		CHECK_EQUAL(nd_read(FORM_IPOIB, packet.data, packet.length, &nd), -EBADMSG);
	}
}

UNIT_MAIN(TEST(a_solicitation_is_as_in_rfc_4391), TEST(every_message_translates_among_any_options),
	  TEST(duplicate_address_detection_gains_no_option),
	  TEST(repeated_and_misplaced_addresses_are_left_out), TEST(malformed_messages_are_refused))
