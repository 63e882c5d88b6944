// SPDX-License-Identifier: MIT
/* What the NIC makes of its guests as time passes, and of packets that a lab cannot time. */
#include <net/ethernet.h>

#include "provider/ipoib/nic_state.h"
#include "provider/wire/checksum.h"
#include "test/doubles/nic_rig.h"

#define GUEST_MAC "02aa00000001"
#define OTHER_MAC "02aa00000002"
#define PROBER_MAC "024942415401"
#define GUEST_IP "c0000232"
#define ARP_REQUEST "0001 0800 0604 0001"
#define ARP_REPLY "0001 0800 0604 0002"
#define MINUTE ((msec_t)60000)

static void start(void)
{
	rig_start();
	rig.settings.guests = 1;
	rig_update();
	fake_clock_advance(&rig.fake, 5000);
}

static void announces(void)
{
	host_sends("ffffffffffff" GUEST_MAC "0806",
		   hex(ARP_REQUEST GUEST_MAC GUEST_IP "000000000000" GUEST_IP), BROADCAST_MGID);
}

static void answers_probe(void)
{
	host_sends(PROBER_MAC GUEST_MAC "0806",
		   hex(ARP_REPLY GUEST_MAC GUEST_IP PROBER_MAC "00000000"), NULL);
}

static void sends_packet(const char *mac)
{
	const struct ibat_ip ip = test_ip("192.0.2.50");
	const struct ibat_mac sender = test_mac(mac);

	rig.events.address_seen(rig.context, &ip, &sender);
}

static bool is_at(const char *mac)
{
	const struct ibat_ip ip = test_ip("192.0.2.50");
	const struct ibat_mac expected = test_mac(mac), actual = datapath_receiver(NULL, &ip);

	return mac_equal(&actual, &expected);
}

/* Runs until the guest is asked for its address. False if that takes too long. */
static bool is_probed(void)
{
	struct bytes probe = hex(GUEST_MAC PROBER_MAC "0806" ARP_REQUEST PROBER_MAC
						      "00000000 000000000000" GUEST_IP);

	rig.delivered.length = 0;
	for (msec_t waited = 0; waited < 3 * MINUTE; waited += 10) {
		fake_clock_advance(&rig.fake, 10);
		if (rig.delivered.length == probe.length &&
		    !memcmp(rig.delivered.data, probe.data, probe.length))
			return true;
	}
	return false;
}

static void a_quiet_guest_stays_while_it_answers(void)
{
	unsigned int sends;

	start();
	announces();
	CHECK_BYTES(rig.sent.data + 12, 24, hex(OUR_ADDRESS GUEST_IP));
	sends = rig.sends;
	for (int i = 0; i < 5; i++) {
		REQUIRE(is_probed());
		answers_probe();
	}
	CHECK_EQUAL(rig.sends, sends);
	for (int i = 0; i < 3; i++)
		REQUIRE(is_probed() && is_at(GUEST_MAC));
	CU_ASSERT(!is_probed() && is_at(OUR_MAC));
	CU_ASSERT(!nic_guests(rig.nic)->table.guests);
	rig_finish();
}

static void an_address_behind_a_router_stays_while_it_sends(void)
{
	start();
	sends_packet(GUEST_MAC);
	rig.guests_send = true;
	fake_clock_advance(&rig.fake, 30 * MINUTE);
	rig.guests_send = false;
	fake_clock_advance(&rig.fake, 3 * MINUTE);
	CU_ASSERT(is_at(GUEST_MAC));
	fake_clock_advance(&rig.fake, 4 * MINUTE);
	CU_ASSERT(is_at(OUR_MAC));
	rig_finish();
}

static void a_packet_takes_no_address_that_was_announced(void)
{
	start();
	sends_packet(GUEST_MAC);
	sends_packet(OTHER_MAC);
	CU_ASSERT(is_at(OTHER_MAC));
	announces();
	sends_packet(OTHER_MAC);
	CU_ASSERT(is_at(GUEST_MAC));
	rig_finish();
}

static void after_an_outage_only_a_guest_that_answers_is_announced(void)
{
	unsigned int sends;

	start();
	announces();
	nic_down(rig.nic);
	fake_clock_advance(&rig.fake, 60 * MINUTE);
	rig_update();
	REQUIRE(is_probed());
	sends = rig.sends;
	answers_probe();
	CHECK_EQUAL(rig.sends, sends + 1);
	CHECK_BYTES(rig.sent.data + 12, 24, hex(OUR_ADDRESS GUEST_IP));
	rig_finish();
}

static void a_peer_takes_an_address_by_announcing_it_but_not_by_answering(void)
{
	start();
	announces();
	peer_broadcasts("0806 0000",
			hex("0020 0800 1404 0002" PEER_ADDRESS GUEST_IP OUR_ADDRESS "c0000201"),
			"fe80::2:c903:0:2");
	CU_ASSERT(is_at(GUEST_MAC));
	peer_broadcasts("0806 0000",
			hex("0020 0800 1404 0001" PEER_ADDRESS GUEST_IP OUR_ADDRESS GUEST_IP),
			"fe80::2:c903:0:2");
	CU_ASSERT(is_at(OUR_MAC));
	rig_finish();
}

static void the_hosts_address_is_put_at_no_other_mac(void)
{
	unsigned int sends;

	start();
	sends = rig.sends;
	host_sends("ffffffffffff" GUEST_MAC "0806",
		   hex(ARP_REQUEST OUR_MAC "c0000201 000000000000 c0000201"), BROADCAST_MGID);
	host_sends("ffffffffffff" OUR_MAC "0806",
		   hex(ARP_REQUEST GUEST_MAC "c0000201 000000000000 c0000201"), BROADCAST_MGID);
	CHECK_EQUAL(rig.sends, sends);
	CHECK_EQUAL(rig.receiver_count, 0);
	CHECK_EQUAL(rig.fake.warnings, 1);
	rig_finish();
}

static bool is_sought(void)
{
	const struct ibat_ip ip = test_ip("192.0.2.50");

	rig.delivered.length = 0;
	rig.events.address_wanted(rig.context, &ip);
	return rig.delivered.length;
}

static void checks_for_conflict(void)
{
	host_sends("ffffffffffff" GUEST_MAC "0806",
		   hex(ARP_REQUEST GUEST_MAC "00000000 000000000000" GUEST_IP), BROADCAST_MGID);
}

static void an_address_is_not_probed_while_its_owner_checks_it(void)
{
	start();
	announces();
	for (msec_t waited = 0; waited < 5 * MINUTE; waited += 2000) {
		checks_for_conflict();
		fake_clock_advance(&rig.fake, 2000);
		REQUIRE(!is_sought());
	}
	CU_ASSERT(is_at(GUEST_MAC) && is_probed() && is_sought());
	rig_finish();
}

static void nor_is_the_hosts_new_lease(void)
{
	start();
	host_sends("ffffffffffff" OUR_MAC "0800",
		   dhcp_packet("01 01 06 00 12345678", OUR_MAC, "350103 ff"), BROADCAST_MGID);
	CU_ASSERT(is_sought());
	peer_broadcasts(
		"0800 0000",
		dhcp_packet("02 20 00 00 12345678 0000 8000 00000000" GUEST_IP, "", "350105 ff"),
		"fe80::2:c903:0:2");
	CU_ASSERT(!is_sought() && !nic_guests(rig.nic)->table.guests);
	fake_clock_advance(&rig.fake, 5000);
	CU_ASSERT(is_sought());
	rig_finish();
}

static void reports(const char *header, const char *message)
{
	struct bytes igmp = hex(message);
	struct bytes ip = hex("45c00000 00004000 01020000" GUEST_IP "e0000016");
	ibat_be16 checksum = checksum_finish(checksum_add(0, igmp.data, igmp.length));

	memcpy(igmp.data + 2, &checksum, sizeof(checksum));
	ip.data[3] = (uint8_t)(ip.length + igmp.length);
	host_sends(header, joined(ip, igmp), "ff12:401b:ffff::16");
	fake_clock_advance(&rig.fake, 100);
}

static size_t groups(void)
{
	struct ibat_ip ips[8];

	return guest_table_groups(&nic_guests(rig.nic)->table, ips, ARRAY_SIZE(ips));
}

static void a_group_is_left_with_its_last_listener(void)
{
	start();
	reports("01005e000016" GUEST_MAC "0800",
		"22000000 00000004 04000000 ef010203 05010001 e8010203 c0000202 00000000"
		"06000001 e8010204 c0000202 04000000 0a000001");
	CHECK_EQUAL(groups(), 2);
	reports("01005e010203" OTHER_MAC "0800", "16000000 ef010203");
	reports("01005e000016" GUEST_MAC "0800",
		"22000000 00000002 03000000 ef010203 04000009 ef09");
	CHECK_EQUAL(groups(), 2);
	reports("01005e000002" OTHER_MAC "0800", "17000000 ef010203");
	CHECK_EQUAL(groups(), 1);

	for (int minute = 0; minute < 10; minute++) {
		fake_clock_advance(&rig.fake, MINUTE);
		CHECK_EQUAL(groups(), 1);
		reports("01005e000016" GUEST_MAC "0800",
			"22000000 00000001 01000001 e8010203 c0000202");
	}
	fake_clock_advance(&rig.fake, 5 * MINUTE);
	CHECK_EQUAL(groups(), 0);
	CHECK_EQUAL(rig.memberships, 0);
	rig_finish();
}

static void an_answer_to_our_query_reaches_only_a_router_that_is_there(void)
{
	const char *answer = "22000000 00000001 02000000 ef010203";
	struct membership *reports_group;
	unsigned int sends;

	start();
	announces();
	fake_clock_advance(&rig.fake, 100);
	reports("01005e000016" GUEST_MAC "0800", answer);
	CHECK_EQUAL(rig.nic->held_for_guests.count, 0);

	host_sends("01005e000016" GUEST_MAC "0800", udp_to("224.0.0.22"), "ff12:401b:ffff::16");
	reports_group = rig.membership;
	reports_group->status = 0;
	reports_group->changed(reports_group);
	sends = rig.sends;
	reports("01005e000016" GUEST_MAC "0800", answer);
	CHECK_EQUAL(rig.sends, sends + 1);
	rig_finish();
}

static void guests_in_too_many_groups_are_reported(void)
{
	char report[32];

	start();
	for (unsigned int i = 0; i <= GUEST_GROUPS_MAX; i++) {
		CU_ASSERT_FALSE(fake_limit_reached(&rig.fake, LIMIT_GUEST_GROUPS));
		snprintf(report, sizeof(report), "16000000 ef09%04x", i);
		reports("01005e090909" GUEST_MAC "0800", report);
	}
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_GUEST_GROUPS));
	rig_finish();
}

static void a_flood_of_control_packets_is_reported(void)
{
	start();
	rig.events.overflow(rig.context);
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_CONTROL_PACKETS));
	rig_finish();
}

static void the_hosts_groups_come_first(void)
{
	start();
	reports("01005e090909" GUEST_MAC "0800", "16000000 ef090909");
	rig.host_listens = 1023;
	rig_update();
	rig.joins = 0;
	rig_update();
	CHECK_EQUAL(rig.joins, 0);
	/* With all-nodes, and the group that the guest's report was sent to. */
	CHECK_EQUAL(rig.memberships, 1023 + 2);
	nic_down(rig.nic);
	rig_update();
	CHECK_BYTES(rig.membership->record.mgid + 12, 4, hex("0f010601"));
	rig_finish();
}

static void guests_waiting_frames_leave_the_hosts_alone(void)
{
	char header[64];

	start();
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	for (unsigned int i = 0; i <= HELD_MAX; i++) {
		snprintf(header, sizeof(header), "02ee0000%04x" GUEST_MAC "0800", i);
		host_sends(header, udp_to("192.0.2.99"), NULL);
	}
	CHECK_EQUAL(rig.nic->held.count, 1);
	CHECK_EQUAL(rig.nic->held_for_guests.count, HELD_MAX);
	CU_ASSERT(!nic_backend(rig.nic)->congested(nic_backend(rig.nic)));
	rig_finish();
}

static void the_host_can_send_to_a_group_when_guests_have_filled_the_table(void)
{
	unsigned int joins;
	char mgid[64];

	start();
	for (unsigned int i = 1; i <= 1400; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:401b:ffff::f01:%x", i);
		host_sends("01005e010001" GUEST_MAC "0800", udp_to("239.1.0.1"), mgid);
	}
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_SEND_GROUPS));
	joins = rig.joins;
	host_sends("01005e020001" OUR_MAC "0800", udp_to("239.2.0.1"), "ff12:401b:ffff::f02:1");
	CHECK_EQUAL(rig.joins, joins + 1);
	rig_finish();
}

static void the_hosts_groups_take_no_guests_ipv6_away(void)
{
	struct membership *solicited_node;

	start();
	announces();
	fake_clock_advance(&rig.fake, 100);
	host_sends("333300000001" GUEST_MAC "86dd",
		   icmp6_packet("2001:db8::50", "ff02::1",
				hex("88000000 20000000 20010db8000000000000000000000050"
				    "0201" GUEST_MAC)),
		   "ff12:601b:ffff::1");
	fake_clock_advance(&rig.fake, 100);
	solicited_node = rig.membership;
	CHECK_BYTES(solicited_node->record.mgid + 12, 4, hex("ff000050"));
	solicited_node->status = 0;
	solicited_node->record.mlid = htobe16(0xc001);
	solicited_node->changed(solicited_node);
	rig.host_listens = 2000;
	rig_update();
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_GROUPS));
	rig_finish();
}

#define GUEST_ID "3d0f ff 69626174 0003 0001" GUEST_MAC

static void a_guest_cannot_ask_for_the_hosts_lease(void)
{
	const char *hosts_id = "350101 3d14 ff 00000000 0002 000002c9 00 0002c90300000001 ff";
	unsigned int sends;

	start();
	host_sends("ffffffffffff" GUEST_MAC "0800",
		   dhcp_packet("01 01 06 00 12345678", GUEST_MAC, hosts_id), BROADCAST_MGID);
	CHECK_BYTES(rig.sent.data + 4, rig.sent.length - 4,
		    dhcp_packet("01 20 00 00 12345678 0000 8000", "",
				"350101" GUEST_ID "ff 0000000000"));
	sends = rig.sends;
	host_sends("ffffffffffff" GUEST_MAC "0800",
		   dhcp_packet("01 20 00 00 12345678", "", hosts_id), BROADCAST_MGID);
	CHECK_EQUAL(rig.sends, sends);
	rig_finish();
}

static void a_reply_finds_its_guest_when_the_request_is_forgotten(void)
{
	start();
	peer_broadcasts("0800 0000",
			dhcp_packet("02 20 00 00 12345678", "", "350102" GUEST_ID "ff"),
			"fe80::2:c903:0:2");
	CHECK_BYTES(rig.delivered.data + ETH_HLEN + 28, 8, hex("02 01 06 00 12345678"));
	CHECK_BYTES(rig.delivered.data + ETH_HLEN + 28 + 28, 6, hex(GUEST_MAC));
	rig_finish();
}

UNIT_MAIN(TEST(a_quiet_guest_stays_while_it_answers),
	  TEST(an_address_behind_a_router_stays_while_it_sends),
	  TEST(a_packet_takes_no_address_that_was_announced),
	  TEST(after_an_outage_only_a_guest_that_answers_is_announced),
	  TEST(a_peer_takes_an_address_by_announcing_it_but_not_by_answering),
	  TEST(the_hosts_address_is_put_at_no_other_mac),
	  TEST(an_address_is_not_probed_while_its_owner_checks_it),
	  TEST(nor_is_the_hosts_new_lease), TEST(a_group_is_left_with_its_last_listener),
	  TEST(the_hosts_groups_come_first), TEST(guests_in_too_many_groups_are_reported),
	  TEST(a_flood_of_control_packets_is_reported),
	  TEST(an_answer_to_our_query_reaches_only_a_router_that_is_there),
	  TEST(guests_waiting_frames_leave_the_hosts_alone),
	  TEST(the_host_can_send_to_a_group_when_guests_have_filled_the_table),
	  TEST(the_hosts_groups_take_no_guests_ipv6_away),
	  TEST(a_guest_cannot_ask_for_the_hosts_lease),
	  TEST(a_reply_finds_its_guest_when_the_request_is_forgotten))
