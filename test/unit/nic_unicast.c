// SPDX-License-Identifier: MIT
/* The NIC's announcements, and its routes to peers. */
#include "test/doubles/nic_rig.h"

static void peer_asks(const char *sgid)
{
	peer_broadcasts("0806 0000",
			hex("0020 0800 1404 0001" PEER_ADDRESS "c0000202" OUR_ADDRESS "c0000201"),
			sgid);
}

static void only_a_change_of_our_own_restarts_and_announces(void)
{
	rig_start();
	CHECK_EQUAL(rig.sends, 3);
	CHECK_BYTES(rig.sent.data, rig.sent.length,
		    hex("0806 0000 0020 0800 1404 0001" OUR_ADDRESS "c0000201"
			"00000000 0000000000000000 0000000000000000 c0000201"));
	rig_update();
	CU_ASSERT(rig.starts == 1 && rig.sends == 3);
	rig.attr.lid = 7;
	rig_update();
	CU_ASSERT(rig.starts == 2 && rig.sends == 4);
	rig_finish();
}

static void a_frame_for_an_unknown_mac_waits_for_its_peer(void)
{
	rig_start();
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	CHECK_EQUAL(rig.sends, 3 + 1);
	CHECK_BYTES(rig.sent.data + rig.sent.length - 4, 4, hex("c0000202"));

	peer_asks("fe80::2:c903:0:2");
	CHECK_BYTES(rig.delivered.data, rig.delivered.length,
		    hex("ffffffffffff" PEER_MAC "0806 0001 0800 0604 0001" PEER_MAC "c0000202"
			"000000000000 c0000201"));
	CHECK_EQUAL(rig.sends, 3 + 1 + 2);
	CHECK_BYTES(rig.sent.data, rig.sent.length, joined(hex("0800 0000"), udp_to("192.0.2.2")));
	CU_ASSERT(rig.route.lid == 2 && rig.route.qpn == 0x49 && !rig.route.global);
	rig_finish();
}

static void a_connected_mode_peer_is_answered_at_its_qpn(void)
{
	struct bytes request = hex("0806 0000 0020 0800 1404 0001"
				   "80000405 fe80000000000000 0002c90300000002 c0000202"
				   "00000000 0000000000000000 0000000000000000 c0000201");
	struct link_origin origin = {
		test_gid("fe80::2:c903:0:2"), test_gid(BROADCAST_MGID), 0x405, 2, 0, true
	};

	rig_start();
	nic_receive(rig.nic, &(struct link_datagram){ .data = request.data,
						      .length = (uint32_t)request.length,
						      .origin = origin });
	host_sends(PEER_MAC OUR_MAC "0806",
		   hex("0001 0800 0604 0002" OUR_MAC "c0000201" PEER_MAC "c0000202"), NULL);
	CHECK_EQUAL(rig.route.qpn, 0x405);
	CHECK_BYTES(rig.sent.data, rig.sent.length,
		    hex("0806 0000 0020 0800 1404 0002" OUR_ADDRESS "c0000201"
			"00000405 fe80000000000000 0002c90300000002 c0000202"));
	rig_finish();
}

static void any_hop_limit_asks_for_a_grh(void)
{
	rig_start();
	rig.partition.group.sl_flow_hop = htobe32(1);
	rig_update();
	peer_asks("fe80::2:c903:0:2");
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	CU_ASSERT(rig.route.qpn == 0x49 && rig.route.hop_limit == 1 && rig.route.global);
	rig_finish();
}

static void peer_answers(bool with_grh)
{
	struct bytes reply =
		hex("0806 0000 0020 0800 1404 0002" PEER_ADDRESS "c0000202" OUR_ADDRESS "c0000201");
	struct link_origin origin = {
		test_gid("fe80::2:c903:0:2"), rig.self.address.gid, 0x49, 2, 0, with_grh
	};

	nic_receive(rig.nic, &(struct link_datagram){ .data = reply.data,
						      .length = (uint32_t)reply.length,
						      .origin = origin });
}

static void a_peer_whose_unicast_has_a_grh_is_sent_one(void)
{
	rig_start();
	peer_asks("fe80::2:c903:0:2");
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	CU_ASSERT(rig.route.qpn == 0x49 && !rig.route.global);

	/* It has not heard that, and asks again. So do we. */
	peer_asks("fe80::2:c903:0:2");
	CHECK_BYTES(rig.sent.data + rig.sent.length - 4, 4, hex("c0000202"));
	peer_answers(true);
	CU_ASSERT(rig.route.qpn == 0x49 && rig.route.hop_limit == 1 && rig.route.global);

	rig.sends = 0;
	fake_clock_advance(&rig.fake, 1000);
	peer_asks("fe80::2:c903:0:2");
	CHECK_EQUAL(rig.sends, 0);
	peer_answers(false);
	rig.events.tx_entry_used(rig.context, &(struct tx_key){ { 2, 2, 0xc9, 0, 0, 2 } });
	CU_ASSERT(rig.route.qpn == 0x49 && !rig.route.global);
	rig_finish();
}

static void a_lid_is_not_taken_from_a_third_party(void)
{
	struct ibat_mac mac = test_mac(PEER_MAC);
	struct peer peer;

	rig_start();
	peer_asks("fe80::2:c903:0:3");
	REQUIRE(!resolver_peer(rig.resolver, &mac, &peer));
	CHECK_EQUAL(peer.lid, 0);
	rig_finish();
}

#define RIVAL_ADDRESS "00000049 fe80000000000000 0002c90300000003"
#define ARP_REPLY(sender, target_ip) \
	hex("0020 0800 1404 0002" sender "c0000202" OUR_ADDRESS target_ip)
#define ADVERTISEMENT(sender, flags)                                                 \
	icmp6_packet("fe80::9", "ff02::1",                                           \
		     hex("8800 0000" flags "000000 20010db8000000000000000000000002" \
			 "0203 0000" sender))

/* port is the sender's LID, and the last byte of its GID. */
static void port_says(uint16_t port, const char *header, struct bytes packet)
{
	struct bytes data = joined(hex(header), packet);
	struct link_origin origin = { .qpn = 0x49, .lid = port };

	nic_receive(rig.nic, &(struct link_datagram){ .data = data.data,
						      .length = (uint32_t)data.length,
						      .origin = origin });
}

static void lookup_succeeds(struct lookup *lookup, int err)
{
	(void)lookup;
	CHECK_EQUAL(err, 0);
}

static uint8_t port_of(const char *ip)
{
	struct lookup lookup = { .query = { .by = IBAT_BY_IP, .destination = test_ip(ip) },
				 .done = lookup_succeeds };

	resolver_lookup(rig.resolver, &lookup);
	return lookup.path.record.dgid.raw[15];
}

static void a_late_answer_counts_only_if_it_overrides(void)
{
	const struct {
		const char *header, *ip;
		struct bytes owner, late, overriding;
	} families[] = {
		{ "0806 0000", "192.0.2.2", ARP_REPLY(PEER_ADDRESS, "c0000201"),
		  ARP_REPLY(RIVAL_ADDRESS, "c0000201"), ARP_REPLY(PEER_ADDRESS, "c0000202") },
		{ "86dd 0000", "2001:db8::2", ADVERTISEMENT(PEER_ADDRESS, "00"),
		  ADVERTISEMENT(RIVAL_ADDRESS, "00"), ADVERTISEMENT(PEER_ADDRESS, "20") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		rig_start();
		port_says(2, families[i].header, families[i].owner);
		fake_clock_advance(&rig.fake, 999);
		port_says(3, families[i].header, families[i].late);
		CHECK_EQUAL(port_of(families[i].ip), 2);

		fake_clock_advance(&rig.fake, 1);
		port_says(3, families[i].header, families[i].late);
		CHECK_EQUAL(port_of(families[i].ip), 3);

		port_says(2, families[i].header, families[i].overriding);
		CHECK_EQUAL(port_of(families[i].ip), 2);
		rig_finish();
	}
}

static void routes_follow_the_broadcast_group(void)
{
	struct tx_key peer = tx_key_for_mac((const struct ibat_mac *)hex(PEER_MAC).data);

	rig_start();
	peer_asks("fe80::2:c903:0:2");
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);

	rig.partition.group.mlid = htobe16(0xc005);
	rig.partition.group.sl_flow_hop = htobe32(3U << 28 | 2);
	REQUIRE(!nic_up(rig.nic, &rig.self, 2044, &(struct why){ { 0 } }));
	CU_ASSERT(rig.route.lid == 0xc005 && rig.route.sl == 3 && rig.route.global);
	CHECK_EQUAL(rig.attached_mlids, 0xc005);

	rig_update();
	rig.events.tx_entry_used(rig.context, &peer);
	peer_asks("fe80::2:c903:0:2");
	CU_ASSERT(!memcmp(&rig.routed, &peer, sizeof(peer)));
	/* A hop limit above 1 means that a router may be on the way. */
	CU_ASSERT(rig.route.sl == 3 && rig.route.global);
	rig_finish();
}

UNIT_MAIN(TEST(only_a_change_of_our_own_restarts_and_announces),
	  TEST(a_frame_for_an_unknown_mac_waits_for_its_peer),
	  TEST(a_connected_mode_peer_is_answered_at_its_qpn), TEST(any_hop_limit_asks_for_a_grh),
	  TEST(a_peer_whose_unicast_has_a_grh_is_sent_one),
	  TEST(a_lid_is_not_taken_from_a_third_party),
	  TEST(a_late_answer_counts_only_if_it_overrides), TEST(routes_follow_the_broadcast_group))
