// SPDX-License-Identifier: MIT
#include <ibat/verbs.h>

#include "common/path_record.h"
#include "test/support/unit.h"

static const struct ibv_port_attr plain_port;

static struct ibat_path path_to(const char *dgid)
{
	return (struct ibat_path){
		.record = { .dgid = test_gid(dgid),
			    .dlid = htobe16(0x0102),
			    .slid = htobe16(0x0015),
			    .traffic_class = 106,
			    .pkey = htobe16(0xffff),
			    .qos_sl = htobe16(0x123b),
			    .mtu = code_exactly(IBV_MTU_2048),
			    .rate = code_exactly(IBV_RATE_40_GBPS) },
		.port_number = 2,
		.gid_index = 3,
	};
}

static void a_path_within_the_subnet_has_no_grh(void)
{
	struct ibat_path path = path_to("fe80::2");
	struct ibv_ah_attr attr;

	CHECK_EQUAL(ibat_path_to_ah_attr(&path, &plain_port, &attr), 0);
	CHECK_EQUAL(attr.is_global, 0);
	CHECK_EQUAL(attr.dlid, 0x0102);
	CHECK_EQUAL(attr.sl, 11);
	CHECK_EQUAL(attr.static_rate, IBV_RATE_40_GBPS);
	CHECK_EQUAL(attr.port_num, 2);
	CHECK_EQUAL(attr.src_path_bits, 0);
	CHECK_EQUAL(ibat_path_ibv_mtu(&path), IBV_MTU_2048);

	ibat_path_to_ah_attr(&path, &(struct ibv_port_attr){ .lmc = 2 }, &attr);
	CHECK_EQUAL(attr.src_path_bits, 1);
}

static void groups_routers_and_virtual_functions_need_a_grh(void)
{
	struct ibat_path path = path_to("ff12:401b:ffff::1");
	struct ibv_ah_attr attr;

	ibat_path_to_ah_attr(&path, &plain_port, &attr);
	CHECK_EQUAL(attr.is_global, 1);

	path = path_to("fec0::2");
	ibat_path_to_ah_attr(&path, &(struct ibv_port_attr){ .flags = IBV_QPF_GRH_REQUIRED },
			     &attr);
	CHECK_EQUAL(attr.is_global, 1);

	path.record.flow_hop = htobe32(0x8abcde40);
	ibat_path_to_ah_attr(&path, &plain_port, &attr);
	CHECK_EQUAL(attr.grh.flow_label, 0xabcde);
	CHECK_EQUAL(attr.grh.hop_limit, 64);
}

static void roce_carries_its_gid_index_and_priority(void)
{
	struct ibat_path path = path_to("::ffff:192.0.2.2");
	struct ibv_ah_attr attr;

	path.source = IBAT_SOURCE_ROCE;
	CHECK_EQUAL(ibat_path_to_ah_attr(&path, &plain_port, &attr), 0);
	CHECK_EQUAL(attr.is_global, 1);
	CHECK_EQUAL(attr.dlid, 0);
	CHECK_EQUAL(attr.static_rate, IBV_RATE_MAX);
	CHECK_EQUAL(attr.sl, 11);
	CHECK_EQUAL(attr.grh.sgid_index, 3);
	CHECK_EQUAL(attr.grh.traffic_class, 106);
	CU_ASSERT(!memcmp(&attr.grh.dgid, &path.record.dgid, sizeof(attr.grh.dgid)));
}

static void an_address_alone_is_refused(void)
{
	struct ibat_path path = { .record.dgid = test_gid("fe80::2") };
	struct ibv_ah_attr attr;

	CHECK_EQUAL(ibat_path_to_ah_attr(&path, &plain_port, &attr), -EINVAL);
}

UNIT_MAIN(TEST(a_path_within_the_subnet_has_no_grh),
	  TEST(groups_routers_and_virtual_functions_need_a_grh),
	  TEST(roce_carries_its_gid_index_and_priority), TEST(an_address_alone_is_refused))
