// SPDX-License-Identifier: MIT
#include <errno.h>

#include "common/arp.h"
#include "test/support/packets.h"

#define GID_1 "fe80000000000000 0002c90300000001"
#define GID_2 "fe80000000000000 0002c90300000002"

static const char ethernet_reply[] =
	"0001 0800 06 04 0002 0202c9000001 c0000201 0202c9000002 c0000202";
static const char ipoib_reply[] =
	"0020 0800 14 04 0002 00000405" GID_1 "c0000201 00000049" GID_2 "c0000202";

static void a_reply_translates_exactly_both_ways(void)
{
	struct bytes ethernet = hex(ethernet_reply), ipoib = hex(ipoib_reply);
	struct arp_message from_host, from_link;
	uint8_t packet[ARP_SIZE_MAX];

	REQUIRE(!arp_read(FORM_ETHERNET, ethernet.data, ethernet.length, &from_host));
	REQUIRE(!arp_read(FORM_IPOIB, ipoib.data, ipoib.length, &from_link));
	CHECK_TEXT(ip_text(&from_link.sender_ip).chars, "192.0.2.1");
	CHECK_TEXT(gid_text(&from_link.target.address.gid).chars, "fe80::2:c903:0:2");
	CHECK_TEXT(mac_text(&from_host.sender.mac).chars, "02:02:c9:00:00:01");

	from_host.sender.address = from_link.sender.address;
	from_host.target.address = from_link.target.address;
	CHECK_BYTES(packet, arp_write(FORM_IPOIB, &from_host, packet), ipoib);
	from_link.sender.mac = from_host.sender.mac;
	from_link.target.mac = from_host.target.mac;
	CHECK_BYTES(packet, arp_write(FORM_ETHERNET, &from_link, packet), ethernet);
}

static void a_connected_mode_peer_is_answered_at_its_qpn(void)
{
	struct bytes flagged = hex(ipoib_reply);
	uint8_t packet[ARP_SIZE_MAX];
	struct arp_message arp;

	flagged.data[8] = 0x80;
	REQUIRE(!arp_read(FORM_IPOIB, flagged.data, flagged.length, &arp));
	CHECK_EQUAL(ipoib_address_qpn(&arp.sender.address), 0x405);
	CHECK_BYTES(packet, arp_write(FORM_IPOIB, &arp, packet), hex(ipoib_reply));
}

static void anything_else_is_refused(void)
{
	struct bytes good = hex(ipoib_reply);
	struct arp_message arp;

	for (size_t length = 0; length < good.length; length++)
		CHECK_EQUAL(arp_read(FORM_IPOIB, good.data, length, &arp), -EBADMSG);
	for (size_t i = 0; i < sizeof(struct arphdr); i++) {
		struct bytes bad = good;

		bad.data[i] ^= 0x10;
		CHECK_EQUAL(arp_read(FORM_IPOIB, bad.data, bad.length, &arp), -EBADMSG);
	}
	CHECK_EQUAL(arp_read(FORM_ETHERNET, good.data, good.length, &arp), -EBADMSG);
}

static void any_message_survives_either_form(void)
{
	uint64_t seed = 1;

	for (int round = 0; round < 1000; round++) {
		enum link_form form = round % 2 ? FORM_IPOIB : FORM_ETHERNET;
		struct bytes original =
			joined(hex(round % 2 ? "0020 0800 1404 0001" : "0001 0800 0604 0002"),
			       random_bytes(&seed, 2 * lladdr_size(form) + 8));
		uint8_t packet[ARP_SIZE_MAX];
		struct arp_message arp;

		if (form == FORM_IPOIB)
			original.data[8] = original.data[32] = 0;
		/* Links pad, so a packet may be longer than its message. */
		REQUIRE(!arp_read(form, original.data, original.length + 18, &arp));
		CHECK_BYTES(packet, arp_write(form, &arp, packet), original);
	}
}

UNIT_MAIN(TEST(a_reply_translates_exactly_both_ways),
	  TEST(a_connected_mode_peer_is_answered_at_its_qpn), TEST(anything_else_is_refused),
	  TEST(any_message_survives_either_form))
