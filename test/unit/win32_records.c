// SPDX-License-Identifier: MIT
/* The inline functions of ib_types.h, against bytes as they are on the wire. */
#include <iba/ib_types.h>

#include "test/support/unit.h"

static void a_local_path_has_the_originals_bytes(void)
{
	static const uint8_t tail[24] = { 0, 7, 0, 3, [9] = 1, 0xff, 0xff, 0, 0, 0x84, 0x83, 0x92 };
	ib_gid_pair_t gids;
	ib_path_rec_t path;

	ib_gid_set_default(&gids.src_gid, CL_HTON64(0x0002c903002e8681));
	ib_gid_set_default(&gids.dest_gid, cl_hton64(1));
	memset(&path, 0xee, sizeof(path));
	ib_path_rec_init_local(&path, &gids.dest_gid, &gids.src_gid, cl_hton16(7), cl_hton16(3), 1,
			       IB_DEFAULT_PKEY, 0, 0, IB_PATH_SELECTOR_EXACTLY, IB_MTU_LEN_2048,
			       IB_PATH_SELECTOR_EXACTLY, IB_PATH_RECORD_RATE_10_GBS,
			       IB_PATH_SELECTOR_EXACTLY, 0x12, 0);
	CHECK_EQUAL(path.service_id, 0);
	CU_ASSERT(!memcmp(path.dgid.raw, test_gid("fe80::1").raw, 16));
	CU_ASSERT(!memcmp(path.sgid.raw, test_gid("fe80::2:c903:2e:8681").raw, 16));
	CU_ASSERT(!memcmp((uint8_t *)&path + 40, tail, sizeof(tail)));
}

static void packed_fields_are_read_and_written(void)
{
	static const uint8_t wire[64] = {
		[44] = 0x8a, 0xbc, 0xde, 0xf1, [49] = 0x85, [52] = 0x12, 0x34, 0x45, 0x90, 0xd2
	};
	ib_path_rec_t path;

	memcpy(&path, wire, sizeof(path));
	CHECK_EQUAL(cl_ntoh32(ib_path_rec_flow_lbl(&path)), 0xabcde);
	CHECK_EQUAL(ib_path_rec_hop_limit(&path), 0xf1);
	CHECK_EQUAL(ib_path_rec_num_path(&path), 5);
	CHECK_EQUAL(ib_path_rec_qos_class(&path), 0x123);
	CHECK_EQUAL(ib_path_rec_sl(&path), 4);
	CHECK_EQUAL(ib_path_rec_mtu_sel(&path), IB_PATH_SELECTOR_LESS_THAN);
	CHECK_EQUAL(ib_path_rec_mtu(&path), IB_MTU_LEN_4096);
	CHECK_EQUAL(ib_path_rec_rate_sel(&path), IB_PATH_SELECTOR_EXACTLY);
	CHECK_EQUAL(ib_path_rec_rate(&path), IB_PATH_RECORD_RATE_100_GBS);
	CHECK_EQUAL(ib_path_rec_pkt_life_sel(&path), IB_PATH_SELECTOR_LARGEST);
	CHECK_EQUAL(ib_path_rec_pkt_life(&path), 0x12);

	path.hop_flow_raw = 0;
	path.qos_class_sl = 0xffff;
	ib_path_rec_set_hop_flow_raw(&path, 0xf1, cl_hton32(0xabcde), TRUE);
	ib_path_rec_set_qos_class(&path, 0x123);
	ib_path_rec_set_sl(&path, 4);
	CU_ASSERT(!memcmp((void *)&path, wire, sizeof(wire)));
}

static void a_members_packed_fields_too(void)
{
	ib_net32_t word = ib_member_set_sl_flow_hop(3, cl_hton32(0xabcde), 0xff);
	uint8_t scope_state = ib_member_set_scope_state(2, 1);
	uint8_t sl, hop_limit;
	ib_net32_t flow_label;

	CU_ASSERT(!memcmp(&word, "\x3a\xbc\xde\xff", 4));
	ib_member_get_sl_flow_hop(word, &sl, &flow_label, &hop_limit);
	CHECK_EQUAL(sl, 3);
	CHECK_EQUAL(cl_ntoh32(flow_label), 0xabcde);
	CHECK_EQUAL(hop_limit, 0xff);
	CHECK_EQUAL(scope_state, 0x21);
	ib_member_set_state(&scope_state, 8);
	CHECK_EQUAL(ib_member_get_scope(scope_state), 2);
	CHECK_EQUAL(ib_member_get_state(scope_state), 8);
}

UNIT_MAIN(TEST(a_local_path_has_the_originals_bytes), TEST(packed_fields_are_read_and_written),
	  TEST(a_members_packed_fields_too))
