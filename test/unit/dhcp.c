// SPDX-License-Identifier: MIT
#include <endian.h>
#include <errno.h>

#include "provider/wire/dhcp.h"
#include "test/support/packets.h"

#define GUID 0x0002c903002e8681
#define MAC "0202c92e8681"
#define HOST_ID "3d07 01" MAC
#define WINDOWS_ID "3d14 ff 00000000 0002 000002c9 00 0002c903002e8681"
#define GUID_ID "3d09 20 0002c903002e8681"

#define ETHERNET_REQUEST "01 01 06 00 12345678 0000 0000"
#define IPOIB_REQUEST "01 20 00 00 12345678 0000 8000"

static struct bytes rewritten(struct bytes packet, const struct dhcp_client *client)
{
	struct bytes copy;
	int length = dhcp_rewrite(client, packet.data, packet.length, copy.data, sizeof(copy.data));

	REQUIRE(length > 0);
	copy.length = (size_t)length;
	return copy;
}

static struct dhcp_message message_of(struct bytes packet)
{
	struct dhcp_message dhcp;

	REQUIRE(!dhcp_read(packet.data, packet.length, &dhcp));
	return dhcp;
}

static void check_request(struct bytes request, enum dhcp_id_form form, struct bytes expected)
{
	struct dhcp_message dhcp = message_of(request);
	struct dhcp_client client = dhcp_client_on_ipoib(&dhcp, form, htobe64(GUID));
	struct bytes copy = rewritten(request, &client);

	CHECK_BYTES(copy.data, copy.length, expected);
}

static void a_discover_goes_out_as_in_rfc_4390(void)
{
	struct bytes named = dhcp_packet(ETHERNET_REQUEST, MAC, "350101" HOST_ID "37020103 ff");
	struct bytes unnamed = dhcp_packet(ETHERNET_REQUEST, MAC, "350101 ff");

	check_request(named, DHCP_ID_WINDOWS,
		      dhcp_packet(IPOIB_REQUEST, "", "350101" WINDOWS_ID "37020103 ff"));
	check_request(named, DHCP_ID_GUID,
		      dhcp_packet(IPOIB_REQUEST, "", "350101" GUID_ID "37020103 ff"));
	check_request(named, DHCP_ID_HOST,
		      dhcp_packet(IPOIB_REQUEST, "", "350101" HOST_ID "37020103 ff"));
	check_request(unnamed, DHCP_ID_HOST,
		      dhcp_packet(IPOIB_REQUEST, "", "350101" WINDOWS_ID "ff"));
}

static void a_renewal_asks_for_no_broadcast(void)
{
	check_request(
		dhcp_packet(ETHERNET_REQUEST "c0000201", MAC, "350103 ff"), DHCP_ID_GUID,
		dhcp_packet("01 20 00 00 12345678 0000 0000 c0000201", "", "350103" GUID_ID "ff"));
}

static void a_server_sees_an_ethernet_client(void)
{
	struct bytes request = dhcp_packet(IPOIB_REQUEST, "", "350101" GUID_ID "ff");
	struct dhcp_message dhcp = message_of(request);
	struct ibat_mac mac = test_mac(MAC);
	struct dhcp_client client = dhcp_client_on_ethernet(&dhcp, &mac);
	struct bytes copy = rewritten(request, &client);

	CHECK_BYTES(copy.data, copy.length,
		    dhcp_packet("01 01 06 00 12345678 0000 8000", MAC, "350101" GUID_ID "ff"));
}

static void an_identifier_in_parts_is_one(void)
{
	check_request(dhcp_packet(ETHERNET_REQUEST, MAC, "3d02 0102 350101 3d01 03 ff"),
		      DHCP_ID_HOST, dhcp_packet(IPOIB_REQUEST, "", "3d03 010203 350101 ff"));
}

static struct bytes random_request(uint64_t *seed)
{
	struct bytes message = dhcp_packet(ETHERNET_REQUEST, MAC, "");
	uint32_t count = unit_random(seed) % 6, id_at = unit_random(seed) % 8;

	memmove(message.data, message.data + 28, 240);
	message.length = 240;
	for (uint32_t i = 0; i < count; i++) {
		uint8_t size = (uint8_t)(1 + unit_random(seed) % 255);
		struct bytes option = random_bytes(seed, 2U + size);

		option.data[0] = i == id_at ? 61 : (uint8_t)(62 + unit_random(seed) % 190);
		option.data[1] = size;
		message = joined(message, option);
	}
	/* The padding leaves room for our identifier, so the length does not change. */
	message = joined(message, hex("ff 0000000000000000000000 0000000000000000000000"));
	return udp4_packet("0.0.0.0", "255.255.255.255", 68, 67, message);
}

static void renaming_can_be_undone(void)
{
	uint64_t seed = 3;

	for (int round = 0; round < 1000; round++) {
		struct bytes original = random_request(&seed), copy;
		struct dhcp_message dhcp = message_of(original), sent;
		struct dhcp_client client =
			dhcp_client_on_ipoib(&dhcp, (enum dhcp_id_form)(round % 3), htobe64(GUID));

		copy = rewritten(original, &client);
		sent = message_of(copy);
		CU_ASSERT(dhcp_id_equal(&sent.client.id, &client.id));
		copy = rewritten(copy, &dhcp.client);
		CHECK_BYTES(copy.data, copy.length, original);
	}
}

static void bad_messages_are_refused(void)
{
	struct bytes good = dhcp_packet(ETHERNET_REQUEST, MAC, "350101 ff");
	struct bytes bad = dhcp_packet(ETHERNET_REQUEST, MAC, "350101 3dff");
	struct dhcp_message dhcp = message_of(good);

	CHECK_EQUAL(dhcp_rewrite(&dhcp.client, good.data, good.length, (uint8_t[327]){ 0 }, 327),
		    -EMSGSIZE);
	CHECK_EQUAL(dhcp_read(bad.data, bad.length, &dhcp), -EBADMSG);
	for (size_t length = 0; length < good.length; length++)
		CHECK_EQUAL(dhcp_read(good.data, length, &dhcp), -ENOMSG);
	bad = good;
	bad.data[100] ^= 1;
	CHECK_EQUAL(dhcp_read(bad.data, bad.length, &dhcp), -EBADMSG);
	bad.data[26] = bad.data[27] = 0;
	CHECK_EQUAL(dhcp_read(bad.data, bad.length, &dhcp), 0);
	bad.data[28 + 236] = 0;
	CHECK_EQUAL(dhcp_read(bad.data, bad.length, &dhcp), -ENOMSG);
}

UNIT_MAIN(TEST(a_discover_goes_out_as_in_rfc_4390), TEST(a_renewal_asks_for_no_broadcast),
	  TEST(a_server_sees_an_ethernet_client), TEST(an_identifier_in_parts_is_one),
	  TEST(renaming_can_be_undone), TEST(bad_messages_are_refused))
