// SPDX-License-Identifier: MIT
#include <errno.h>
#include <infiniband/verbs.h>

#include "common/cause.h"
#include "common/path_record.h"
#include "provider/wire/ipoib.h"
#include "test/support/unit.h"

static void macs_parse_as_people_write_them(void)
{
	const char *good[] = { "00:02:c9:0a:bb:cc", "00-02-C9-0A-BB-CC", "0002C90ABBCC" };
	const char *bad[] = { "", "00:02:c9:0a:bb", "00:02:c9:0a:bb:cc:dd", "0:2:c9:a:bb:cg" };
	struct ibat_mac mac;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		mac = test_mac(good[i]);
		CHECK_TEXT(mac_text(&mac).chars, good[0]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		CHECK_EQUAL(mac_parse(bad[i], &mac), -EINVAL);
}

static void check_group(const char *group, const char *expected_mgid, const char *expected_mac)
{
	struct ibat_gid broadcast = mgid_broadcast(0x0001);
	struct ibat_ip ip = test_ip(group);
	struct ibat_gid mgid = mgid_for_ip(&broadcast, &ip);
	struct ibat_mac mac = mac_for_mgid(&mgid);

	CHECK_TEXT(gid_text(&mgid).chars, expected_mgid);
	CHECK_TEXT(mac_text(&mac).chars, expected_mac);
}

static void groups_map_as_in_rfc_4391(void)
{
	check_group("224.0.0.2", "ff12:401b:8001::2", "01:00:5e:00:00:02");
	check_group("239.255.1.2", "ff12:401b:8001::fff:102", "01:00:5e:7f:01:02");
	check_group("ff02::1:ff12:3456", "ff12:601b:8001::1:ff12:3456", "33:33:ff:12:34:56");
}

/* libibverbs gives signalling rates, such as 103125 for the nominal 100 Gb/s. */
static void rates_agree_with_libibverbs(void)
{
	for (int code = IBV_RATE_2_5_GBPS; code <= IBV_RATE_600_GBPS; code++) {
		uint32_t ours = rate_mbps((uint8_t)code);
		uint32_t theirs = (uint32_t)ibv_rate_to_mbps((enum ibv_rate)code);

		CU_ASSERT(ours <= theirs && theirs < ours + ours / 14);
		CHECK_EQUAL(rate_code(theirs), code);
	}
}

static void each_cause_owns_an_errno(void)
{
	for (enum ibat_cause cause = IBAT_OK; cause <= IBAT_CAUSE_CANCELLED; cause++)
		CHECK_EQUAL(cause_from_errno(cause_errno(cause)), cause);
}

UNIT_MAIN(TEST(macs_parse_as_people_write_them), TEST(groups_map_as_in_rfc_4391),
	  TEST(rates_agree_with_libibverbs), TEST(each_cause_owns_an_errno))
