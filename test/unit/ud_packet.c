// SPDX-License-Identifier: MIT
#include <errno.h>

#include "provider/wire/ud_packet.h"
#include "test/support/packets.h"

#define SGID "fe80000000000000 0002c90300000001"
#define MGID "ff12401bffff0000 00000000ffffffff"

static const struct timespec half_past_one = { 1, 500000000 };
static const uint8_t payload[] = { 8, 0, 0, 0, 0x45 };

static struct ud_packet unicast(void)
{
	return (struct ud_packet){
		.sgid = test_gid("fe80::2:c903:0:1"),
		.dgid = test_gid("fe80::2:c903:0:2"),
		.sl = 3,
		.slid = 2,
		.dlid = 4,
		.pkey = 0x8001,
		.qkey = 0xb1b,
		.source_qpn = 0x48,
		.destination_qpn = 0x49,
		.payload = payload,
		.length = sizeof(payload),
	};
}

static struct ud_packet broadcast(void)
{
	struct ud_packet packet = unicast();

	packet.global = true;
	packet.dgid = mgid_broadcast(PKEY_DEFAULT);
	packet.dlid = 0xc000;
	packet.destination_qpn = QPN_MULTICAST;
	packet.traffic_class = 0x20;
	packet.flow_label = 0x12345;
	packet.hop_limit = 1;
	return packet;
}

static void erf_records_are_exact(void)
{
	struct ud_packet local = unicast(), global = broadcast();
	struct bytes record;

	CHECK_BYTES(record.data, ud_packet_write_erf(&local, &half_past_one, record.data),
		    hex("0000008001000000 15 04 003a 0000 002a  00 32 0004 000a 0002"
			"64 30 8001 00000049 00000000 00000b1b 00000048"
			"0800000045 000000 00000000 0000"));
	CHECK_BYTES(record.data, ud_packet_write_erf(&global, &half_past_one, record.data),
		    hex("0000008001000000 15 04 0062 0000 0052  00 33 c000 0014 0002"
			"62012345 0020 1b 01" SGID MGID
			"64 30 8001 00ffffff 00000000 00000b1b 00000048"
			"0800000045 000000 00000000 0000"));
}

static void ipoib_records_are_exact(void)
{
	struct ud_packet local = unicast(), global = broadcast(), read;
	struct bytes record;

	CHECK_BYTES(record.data, ud_packet_write_ipoib(&local, record.data),
		    hex("0000000000000000 0000000000000000 00000000 00000049"
			"fe80000000000000 0002c90300000002 0800000045"));
	CHECK_BYTES(record.data, ud_packet_write_ipoib(&global, record.data),
		    hex("62012345 00000048" SGID MGID "0800000045"));
	REQUIRE(!ud_packet_read_ipoib(record.data, 45, &read));
	CU_ASSERT(read.global && gid_equal(&read.sgid, &global.sgid));
	CHECK_EQUAL(read.source_qpn, 0x48);
	CHECK_BYTES(read.payload, read.length, hex("0800000045"));
	CHECK_EQUAL(ud_packet_read_ipoib(record.data, 39, &read), -EBADMSG);
}

static void erf_reads_what_it_writes(void)
{
	uint64_t seed = 4;

	for (int round = 0; round < 500; round++) {
		struct bytes data = random_bytes(&seed, unit_random(&seed) % (LINK_MTU_MAX + 1));
		struct ud_packet packet = round % 2 ? unicast() : broadcast(), read;
		struct bytes record, again;

		packet.payload = data.data;
		packet.length = data.length;
		packet.slid = (uint16_t)unit_random(&seed);
		packet.source_qpn = unit_random(&seed) >> 8;
		record.length = ud_packet_write_erf(&packet, &half_past_one, record.data);
		REQUIRE(!ud_packet_read_erf(record.data, record.length, &read));
		CHECK_BYTES(read.payload, read.length, data);
		CHECK_BYTES(again.data, ud_packet_write_erf(&read, &half_past_one, again.data),
			    record);
	}
}

static void other_records_are_told_from_broken_ones(void)
{
	struct ud_packet packet = unicast(), read;
	struct bytes good, other;

	good.length = ud_packet_write_erf(&packet, &half_past_one, good.data);
	/* The VCRC may be missing. */
	for (size_t length = 0; length < good.length - 2; length++)
		CHECK_EQUAL(ud_packet_read_erf(good.data, length, &read), -EBADMSG);
	other = good;
	other.data[8] = 2; /* Ethernet */
	CHECK_EQUAL(ud_packet_read_erf(other.data, other.length, &read), -ENOMSG);
	other = good;
	other.data[24] = 4; /* a reliable connection */
	CHECK_EQUAL(ud_packet_read_erf(other.data, other.length, &read), -ENOMSG);

	/* An ERF extension header. */
	other = good;
	other.data[8] |= 0x80;
	memset(other.data + 16, 0, 8);
	memcpy(other.data + 24, good.data + 16, good.length - 16);
	CHECK_EQUAL(ud_packet_read_erf(other.data, good.length + 8, &read), 0);
	CHECK_EQUAL(read.dlid, 4);
}

UNIT_MAIN(TEST(erf_records_are_exact), TEST(ipoib_records_are_exact),
	  TEST(erf_reads_what_it_writes), TEST(other_records_are_told_from_broken_ones))
