// SPDX-License-Identifier: MIT
#include <net/ethernet.h>

#include "provider/wire/classify.h"
#include "test/support/packets.h"

static enum packet_class class_of(struct bytes packet)
{
	return wire_classify(packet.data[0] >> 4 == 6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP, packet.data,
			     packet.length);
}

static struct bytes udp(uint16_t from, uint16_t to)
{
	return udp4_packet("192.0.2.1", "192.0.2.2", from, to, hex("01"));
}

static void dhcp_is_what_passes_between_client_and_server(void)
{
	struct bytes fragment = udp(68, 67);

	CHECK_EQUAL(class_of(udp(68, 67)), PACKET_DHCP);
	CHECK_EQUAL(class_of(udp(67, 68)), PACKET_DHCP);
	CHECK_EQUAL(class_of(udp(67, 67)), PACKET_PLAIN);
	CHECK_EQUAL(class_of(udp(68, 53)), PACKET_PLAIN);
	fragment.data[7] = 1;
	CHECK_EQUAL(class_of(fragment), PACKET_PLAIN);
}

static void icmp6_goes_by_its_type(void)
{
	for (int type = 0; type < 256; type++) {
		struct bytes message = hex("00000000 00000000");
		enum packet_class expected = PACKET_PLAIN;

		if (type >= 133 && type <= 137)
			expected = PACKET_ND;
		if (type == 131 || type == 132 || type == 143)
			expected = PACKET_MEMBERSHIP;
		message.data[0] = (uint8_t)type;
		CHECK_EQUAL(class_of(icmp6_packet("fe80::1", "ff02::1", message)), expected);
	}
}

static void reports_are_found_behind_their_router_alerts(void)
{
	struct bytes igmp = hex("46c0 0020 0000 4000 01 02 0000 c0000201 e0000016 94040000"
				"2200 0000 00000000");
	struct bytes mld = hex("60000000 0010 00 01 fe80000000000000 0000000000000001"
			       "ff02000000000000 0000000000000016 3a00 05020000 0100"
			       "8f00 0000 00000000");

	CHECK_EQUAL(class_of(igmp), PACKET_MEMBERSHIP);
	CHECK_EQUAL(class_of(mld), PACKET_MEMBERSHIP);
	for (size_t length = 0; length < mld.length; length++)
		CHECK_EQUAL(wire_classify(ETHERTYPE_IPV6, mld.data, length), PACKET_PLAIN);
	mld.data[41] = 2;
	CHECK_EQUAL(class_of(mld), PACKET_PLAIN);
}

static void other_ethertypes_are_plain_unless_arp(void)
{
	struct bytes packet = udp(68, 67);

	CHECK_EQUAL(wire_classify(ETHERTYPE_ARP, packet.data, packet.length), PACKET_ARP);
	CHECK_EQUAL(wire_classify(0x88cc, packet.data, packet.length), PACKET_PLAIN);
}

UNIT_MAIN(TEST(dhcp_is_what_passes_between_client_and_server), TEST(icmp6_goes_by_its_type),
	  TEST(reports_are_found_behind_their_router_alerts),
	  TEST(other_ethertypes_are_plain_unless_arp))
