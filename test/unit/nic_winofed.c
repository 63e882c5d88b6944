// SPDX-License-Identifier: MIT
/* Which DHCP packets show that their sender runs WinOFED. */
#include "test/doubles/nic_rig.h"

#define PEER_GID "fe80::2:c903:0:2"
#define ID_OF(guid) "350101 3d14 ff 00000000 0002 000002c9 00 " guid " ff"
#define PEER_ID ID_OF("0002c90300000002")
#define WINOFED_REQUEST "01 20 06 00 00000001 0000 8000"

static bool taken_for_winofed(const char *start, const char *chaddr, const char *options)
{
	bool heard;

	rig_start();
	peer_broadcasts("0800 0000", dhcp_packet(start, chaddr, options), PEER_GID);
	heard = gid_equal(&rig.winofed_gid, (struct ibat_gid[]){ test_gid(PEER_GID) });
	CU_ASSERT(rig.delivered.length > 0);
	rig_finish();
	return heard;
}

static void its_request_is_recognised_and_still_delivered(void)
{
	CU_ASSERT(taken_for_winofed(WINOFED_REQUEST, PEER_MAC, PEER_ID));
}

static void other_clients_with_its_identifier_are_not(void)
{
	/* RFC 4390's form, which is ours too; one with a GUID for chaddr; and iPXE's. */
	CU_ASSERT(!taken_for_winofed("01 20 00 00 00000001 0000 8000", "", PEER_ID));
	CU_ASSERT(!taken_for_winofed("01 20 08 00 00000001", "0002c90300000002", PEER_ID));
	CU_ASSERT(!taken_for_winofed("01 01 06 00 00000001", PEER_MAC, PEER_ID));
}

static void its_header_needs_the_senders_own_identifier(void)
{
	CU_ASSERT(!taken_for_winofed(WINOFED_REQUEST, PEER_MAC, "350101 ff"));
	CU_ASSERT(!taken_for_winofed(WINOFED_REQUEST, PEER_MAC,
				     "350101 3d09 20 0002c90300000002 ff"));
	CU_ASSERT(!taken_for_winofed(WINOFED_REQUEST, PEER_MAC, ID_OF("0002c90300000003")));
}

static void a_server_that_echoes_it_is_not(void)
{
	CU_ASSERT(!taken_for_winofed("02 20 06 00 00000001 0000 8000", PEER_MAC, PEER_ID));
}

UNIT_MAIN(TEST(its_request_is_recognised_and_still_delivered),
	  TEST(other_clients_with_its_identifier_are_not),
	  TEST(its_header_needs_the_senders_own_identifier), TEST(a_server_that_echoes_it_is_not))
