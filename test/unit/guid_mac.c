// SPDX-License-Identifier: MIT
#include "provider/wire/guid_mac.h"

#include <endian.h>

#include "common/address.h"
#include "test/support/unit.h"

static void vendor_rules_come_before_the_mask(void)
{
	static const struct {
		uint64_t guid;
		uint8_t mask;
		const char *mac;
	} rows[] = {
		{ 0x0002c90200212345, 0, "00:02:c9:21:23:45" },
		{ 0x0002c90200112233, 0xe7, "00:02:c9:11:22:33" },
		{ 0x0002c903002e8681, 0, "02:02:c9:2e:86:81" },
		{ 0x0002c903002e8681, 0x3f, "02:02:c9:2e:86:81" },
		{ 0x0002c90109876543, 0xe7, "00:02:c9:87:65:43" },
		{ 0x0008f10403961234, 0, "00:08:f1:11:a2:dc" },
		{ 0x00066a00a0000123, 0, "00:06:6a:ff:ef:bc" },
		{ 0x00066a01a0000123, 0, "00:06:6a:ff:ef:bb" },
		{ 0x00066a00a0800123, 0, "00:06:6a:80:01:23" },
		{ 0x0005ad00000b1c2d, 0x3f, "00:05:ad:0b:1c:2d" },
		{ 0x001708ffffd12345, 0, "00:17:08:d1:23:45" },
		{ 0xf452140300123456, 0, "f4:52:14:12:34:56" },
		{ 0xf452140300123456, 0x3f, "14:03:00:12:34:56" },
		{ 0xf452140300123456, 0xfc, "f4:52:14:03:00:12" },
		/* Windows left the group bit set. */
		{ 0x1122334455667788, 0xe7, "12:22:33:66:77:88" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct ibat_mac mac = mac_from_guid(htobe64(rows[i].guid), rows[i].mask);

		CHECK_TEXT(mac_text(&mac).chars, rows[i].mac);
	}
}

/* Hosts remember these across an upgrade, and DHCP servers reserve leases by them. */
static void hashed_macs_never_change(void)
{
	struct ibat_gid gid = test_gid("fe80::2:0:0:21");
	struct ibat_mac full = mac_from_hash(&gid, 0x8001, 0), limited = mac_from_hash(&gid, 1, 0);

	CHECK_TEXT(mac_text(&full).chars, "b2:6b:41:f4:88:1c");
	CU_ASSERT(mac_equal(&full, &limited));
	for (uint64_t salt = 0; salt < 100; salt++)
		CHECK_EQUAL(mac_from_hash(&gid, 0x8001, salt).raw[0] & 3, 2);
}

UNIT_MAIN(TEST(vendor_rules_come_before_the_mask), TEST(hashed_macs_never_change))
