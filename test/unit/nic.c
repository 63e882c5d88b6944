// SPDX-License-Identifier: MIT
/*
 * The NIC and the real resolver, for what a lab cannot be made to do. The datapath, the port and
 * the host's namespace are defined here, and so stand in for the library's.
 */
#include <errno.h>
#include <net/ethernet.h>

#include "common/path_record.h"
#include "provider/ipoib/datapath.h"
#include "provider/ipoib/nic.h"
#include "test/support/fake_clock.h"
#include "test/support/packets.h"

#define OUR_MAC "0202c9000001"
#define OUR_ADDRESS "00000048 fe80000000000000 0002c90300000001"
#define PEER_MAC "0202c9000002"
#define PEER_ADDRESS "00000049 fe80000000000000 0002c90300000002"
#define BROADCAST_MGID "ff12:401b:ffff::ffff:ffff"
#define GROUP_MGID "ff12:401b:ffff::f01:203"
#define WINDOWS_ID "3d14 ff 00000000 0002 000002c9 00 0002c90300000001"

static struct rig {
	struct fake_clock fake;
	struct settings settings;
	struct port_identity identity;
	struct port_attr attr;
	struct partition partition;
	struct resolver_self self;
	struct link link;
	struct resolver *resolver;
	struct nic *nic;

	struct datapath_events events;
	void *context;
	struct route_key routed;
	struct link_address route; /* the last that was set */
	struct bytes sent, delivered;
	unsigned int sends, starts, joins, memberships;
	struct membership *membership; /* the last to join */
	int attached_mlids;	       /* their sum */
	unsigned int host_listens;     /* to this many groups */
} rig;

int datapath_open(const struct runtime *runtime, struct link *link, struct frame_port *host,
		  const struct settings *settings, const struct datapath_events *events,
		  void *context, struct datapath **datapath, struct why *why)
{
	rig.events = *events;
	rig.context = context;
	return 0;
}

void datapath_close(struct datapath *datapath)
{
}

int datapath_start(struct datapath *datapath, const struct datapath_identity *identity)
{
	rig.starts++;
	return 0;
}

void datapath_stop(struct datapath *datapath)
{
}

int datapath_set_route(struct datapath *datapath, const struct route_key *key,
		       const struct link_address *address, msec_t report_at)
{
	rig.routed = *key;
	rig.route = *address;
	return 0;
}

void datapath_remove_route(struct datapath *datapath, const struct route_key *key)
{
}

int datapath_set_sender(struct datapath *datapath, uint16_t lid,
			const struct ipoib_address *address, const struct ibat_mac *mac)
{
	return 0;
}

void datapath_remove_sender(struct datapath *datapath, uint16_t lid,
			    const struct ipoib_address *address, const struct ibat_mac *mac)
{
}

struct ibat_mac datapath_sender(struct datapath *datapath, const struct link_origin *origin)
{
	return test_mac("02:00:00:00:00:00");
}

static int keep(struct bytes *kept, const uint8_t *data, size_t length)
{
	memcpy(kept->data, data, length);
	kept->length = length;
	return 0;
}

int datapath_send(struct datapath *datapath, const struct route_key *key, const uint8_t *datagram,
		  size_t length)
{
	rig.sends++;
	return keep(&rig.sent, datagram, length);
}

bool datapath_congested(const struct datapath *datapath)
{
	return false;
}

int datapath_deliver(struct datapath *datapath, const uint8_t *frame, size_t length)
{
	return keep(&rig.delivered, frame, length);
}

void datapath_counters(struct datapath *datapath, struct counter_sink *sink)
{
}

const struct port_identity *port_identity(const struct port *port)
{
	return &rig.identity;
}

const struct port_attr *port_attr(const struct port *port)
{
	return &rig.attr;
}

struct sa_client *port_sa(struct port *port)
{
	return NULL;
}

struct group_table *port_groups(struct port *port)
{
	return NULL;
}

int groups_join(struct group_table *table, struct membership *membership,
		const struct member_record *template)
{
	membership->status = -EINPROGRESS;
	membership->record = *template;
	rig.membership = membership;
	rig.joins++;
	rig.memberships++;
	return 0;
}

void groups_leave(struct membership *membership)
{
	rig.memberships--;
}

const struct member_record *groups_find_mac(struct group_table *table, uint16_t pkey,
					    const struct ibat_mac *mac, const struct ibat_gid *mgid)
{
	return NULL;
}

void netns_listen(struct netns *netns, struct netns_listener *listener)
{
}

void netns_unlisten(struct netns *netns, struct netns_listener *listener)
{
}

size_t netns_addresses(struct netns *netns, uint32_t ifindex, struct netns_address *addresses,
		       size_t capacity)
{
	if (capacity)
		*addresses = (struct netns_address){ test_ip("192.0.2.1"), 24, false };
	return 1;
}

size_t netns_groups(struct netns *netns, uint32_t ifindex, struct ibat_ip *groups, size_t capacity)
{
	/* Linux lists the newest first. */
	for (unsigned int i = 0; i < rig.host_listens; i++)
		groups[i] = ip_from_v4(htobe32(0xef010202 + rig.host_listens - i));
	return rig.host_listens;
}

int netns_route(struct netns *netns, const struct ibat_ip *source,
		const struct ibat_ip *destination, uint32_t ifindex, struct netns_route *route)
{
	return -ENETUNREACH;
}

int netns_neighbour_at(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
		       struct ibat_ip *ip)
{
	return -ENOENT;
}

static int link_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	return 0;
}

static void link_unbind(struct link *link)
{
}

static int link_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	rig.attached_mlids += mlid;
	return 0;
}

static void link_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	rig.attached_mlids -= mlid;
}

static void update(void)
{
	struct why why;

	REQUIRE(!nic_up(rig.nic, &rig.self, 2044, &why));
	resolver_update(rig.resolver, &rig.self, false);
}

static void start(void)
{
	static const struct link_ops ops = {
		.bind = link_bind,
		.unbind = link_unbind,
		.attach = link_attach,
		.detach = link_detach,
	};
	struct ibat_gid gid = test_gid("fe80::2:c903:0:1");
	struct why why;

	rig = (struct rig){
		.settings = { .path_cache_timeout = 300,
			      .leave_rescan = 10,
			      .service_level = SETTING_UNSET,
			      .traffic_class = SETTING_UNSET },
		.identity.port_guid = gid_guid(&gid),
		.attr = { .state = PORT_ACTIVE, .gid = gid, .lid = 1 },
		.partition = { .pkey = PKEY_DEFAULT,
			       .group = { .mgid = test_gid(BROADCAST_MGID),
					  .mlid = htobe16(0xc000),
					  .mtu = code_exactly(mtu_code(2048)) } },
		.self = { .up = true,
			  .mac = test_mac(OUR_MAC),
			  .address = ipoib_address_make(0x48, &gid) },
		.link.ops = &ops,
	};
	fake_clock_init(&rig.fake, 1);
	REQUIRE(!nic_open(&(struct nic_config){ &rig.fake.runtime, &rig.settings, &rig.partition,
						&rig.link, NULL, (struct netns *)&rig, 2 },
			  &rig.nic, &why));
	REQUIRE(!resolver_create(&(struct resolver_config){ .runtime = &rig.fake.runtime,
							    .settings = &rig.settings,
							    .partition = &rig.partition,
							    .backend = nic_backend(rig.nic) },
				 &rig.resolver));
	nic_set_resolver(rig.nic, rig.resolver);
	update();
	fake_clock_advance(&rig.fake, 5000);
}

static void finish(void)
{
	resolver_destroy(rig.resolver);
	nic_close(rig.nic);
	CHECK_EQUAL(rig.memberships, 0);
	CHECK_EQUAL(rig.attached_mlids, 0);
	CU_ASSERT(!rig.fake.armed);
}

static void host_sends(const char *header, struct bytes packet, const char *mgid)
{
	struct bytes frame = joined(hex(header), packet);
	struct route_key key = { { 0 } };

	memcpy(key.raw, mgid ? test_gid(mgid).raw : frame.data, mgid ? sizeof(key) : ETH_ALEN);
	rig.events.frame(rig.context, &key, frame.data, frame.length);
}

static struct bytes udp_to(const char *destination)
{
	return udp4_packet("192.0.2.1", destination, 1, 2, hex("00"));
}

static void host_multicasts(const char *mgid)
{
	host_sends("01005e010203" OUR_MAC "0800", udp_to("239.1.2.3"), mgid);
}

static void peer_broadcasts(const char *header, struct bytes packet, const char *sgid)
{
	struct bytes data = joined(hex(header), packet);

	nic_receive(rig.nic, &(struct link_datagram){ data.data,
						      (uint32_t)data.length,
						      { test_gid(sgid), test_gid(BROADCAST_MGID),
							0x49, 2, 0, true } });
}

static void peer_asks(const char *sgid)
{
	peer_broadcasts("0806 0000",
			hex("0020 0800 1404 0001" PEER_ADDRESS "c0000202" OUR_ADDRESS "c0000201"),
			sgid);
}

static void sa_answers(int status, uint16_t mlid)
{
	rig.membership->status = status;
	rig.membership->record.mlid = htobe16(mlid);
	rig.membership->changed(rig.membership);
}

static void only_a_change_of_our_own_restarts_and_announces(void)
{
	start();
	CHECK_EQUAL(rig.sends, 3);
	CHECK_BYTES(rig.sent.data, rig.sent.length,
		    hex("0806 0000 0020 0800 1404 0001" OUR_ADDRESS "c0000201"
			"00000000 0000000000000000 0000000000000000 c0000201"));
	update();
	CU_ASSERT(rig.starts == 1 && rig.sends == 3);
	rig.attr.lid = 7;
	update();
	CU_ASSERT(rig.starts == 2 && rig.sends == 4);
	finish();
}

static void a_frame_for_an_unknown_mac_waits_for_its_peer(void)
{
	start();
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
	finish();
}

static void a_connected_mode_peer_is_answered_at_its_qpn(void)
{
	struct bytes request = hex("0806 0000 0020 0800 1404 0001"
				   "80000405 fe80000000000000 0002c90300000002 c0000202"
				   "00000000 0000000000000000 0000000000000000 c0000201");
	struct link_origin origin = {
		test_gid("fe80::2:c903:0:2"), test_gid(BROADCAST_MGID), 0x405, 2, 0, true
	};

	start();
	nic_receive(rig.nic,
		    &(struct link_datagram){ request.data, (uint32_t)request.length, origin });
	host_sends(PEER_MAC OUR_MAC "0806",
		   hex("0001 0800 0604 0002" OUR_MAC "c0000201" PEER_MAC "c0000202"), NULL);
	CHECK_EQUAL(rig.route.qpn, 0x405);
	CHECK_BYTES(rig.sent.data, rig.sent.length,
		    hex("0806 0000 0020 0800 1404 0002" OUR_ADDRESS "c0000201"
			"00000405 fe80000000000000 0002c90300000002 c0000202"));
	finish();
}

static void any_hop_limit_asks_for_a_grh(void)
{
	start();
	rig.partition.group.sl_flow_hop = htobe32(1);
	update();
	peer_asks("fe80::2:c903:0:2");
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);
	CU_ASSERT(rig.route.qpn == 0x49 && rig.route.hop_limit == 1 && rig.route.global);
	finish();
}

static void a_lid_is_not_taken_from_a_third_party(void)
{
	struct ibat_mac mac = test_mac(PEER_MAC);
	const struct peer *peer;

	start();
	peer_asks("fe80::2:c903:0:3");
	peer = resolver_peer(rig.resolver, &mac);
	REQUIRE(peer);
	CHECK_EQUAL(peer->lid, 0);
	finish();
}

static void routes_follow_the_broadcast_group(void)
{
	struct route_key peer = route_key_for_mac((const struct ibat_mac *)hex(PEER_MAC).data);

	start();
	peer_asks("fe80::2:c903:0:2");
	host_sends(PEER_MAC OUR_MAC "0800", udp_to("192.0.2.2"), NULL);

	rig.partition.group.mlid = htobe16(0xc005);
	rig.partition.group.sl_flow_hop = htobe32(3U << 28 | 2);
	REQUIRE(!nic_up(rig.nic, &rig.self, 2044, &(struct why){ { 0 } }));
	CU_ASSERT(rig.route.lid == 0xc005 && rig.route.sl == 3 && rig.route.global);
	CHECK_EQUAL(rig.attached_mlids, 0xc005);

	update();
	rig.events.route_used(rig.context, &peer);
	peer_asks("fe80::2:c903:0:2");
	CU_ASSERT(!memcmp(&rig.routed, &peer, sizeof(peer)));
	/* A hop limit above 1 means that a router may be on the way. */
	CU_ASSERT(rig.route.sl == 3 && rig.route.global);
	finish();
}

static void a_group_that_is_made_anew_is_followed(void)
{
	start();
	rig.host_listens = 1;
	update();
	CHECK_EQUAL(rig.membership->role, MEMBER_RECEIVER);
	sa_answers(0, 0xc001);
	sa_answers(0, 0xc002);
	CHECK_EQUAL(rig.route.lid, 0xc002);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc002);
	sa_answers(-ECONNREFUSED, 0);
	CHECK_EQUAL(rig.attached_mlids, 0xc000);
	finish();
}

static void roce_groups_take_the_overrides(void)
{
	start();
	rig.settings.service_level = 5;
	rig.settings.traffic_class = 106;
	update();
	CU_ASSERT(rig.route.sl == 0 && rig.route.traffic_class == 0);
	rig.identity.roce = true;
	update();
	CU_ASSERT(rig.route.sl == 5 && rig.route.traffic_class == 106 && rig.route.hop_limit);
	finish();
}

static void an_absent_group_is_asked_for_less_and_less(void)
{
	start();
	for (int i = 0; i < 1000; i++) {
		host_multicasts(GROUP_MGID);
		if (rig.memberships)
			sa_answers(-ENOENT, 0);
		fake_clock_advance(&rig.fake, 10);
	}
	/* At 0, 0.5, 1.5, 3.5 and 7.5 s. */
	CHECK_EQUAL(rig.joins, 5);
	CHECK_EQUAL(rig.fake.warnings, 0);
	CHECK_EQUAL(rig.sends, 3);
	finish();
}

static void a_sender_stays_only_while_it_sends(void)
{
	struct ibat_gid mgid = test_gid(GROUP_MGID);
	struct route_key key = route_key_for_mgid(&mgid);

	start();
	host_multicasts(GROUP_MGID);
	CHECK_EQUAL(rig.membership->role, MEMBER_SENDER);
	sa_answers(0, 0xc001);
	CHECK_EQUAL(rig.sends, 3 + 1);
	CHECK_EQUAL(rig.attached_mlids, 0xc000);
	for (int i = 0; i < 3; i++) {
		rig.events.route_used(rig.context, &key);
		fake_clock_advance(&rig.fake, 10000);
	}
	CHECK_EQUAL(rig.memberships, 1);
	fake_clock_advance(&rig.fake, 10000);
	CHECK_EQUAL(rig.memberships, 0);
	finish();
}

static void listen_and_sweep(void)
{
	char mgid[48];

	start();
	rig.host_listens = 1;
	update();
	sa_answers(0, 0xc001);
	for (int i = 0; i < 2000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		host_multicasts(mgid);
	}
}

static void a_sweep_of_groups_never_displaces_a_listener(void)
{
	listen_and_sweep();
	CHECK_EQUAL(rig.memberships, 1023);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	finish();
}

static void a_new_listener_displaces_no_old_one(void)
{
	listen_and_sweep();
	rig.joins = 0;
	rig.host_listens = 2;
	update();
	CHECK_EQUAL(rig.joins, 1);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	finish();
}

static void a_refused_listener_is_reported_once(void)
{
	start();
	rig.host_listens = 1;
	update();
	sa_answers(-ENETDOWN, 0);
	CHECK_EQUAL(rig.fake.warnings, 0);
	sa_answers(-ERANGE, 0);
	sa_answers(-ERANGE, 0);
	CHECK_EQUAL(rig.fake.warnings, 1);
	sa_answers(0, 0xc001);
	sa_answers(-ERANGE, 0);
	CHECK_EQUAL(rig.fake.warnings, 2);
	finish();
}

static void check_delivery(const char *start, const char *chaddr, const char *options,
			   struct bytes expected)
{
	peer_broadcasts("0800 0000", dhcp_packet(start, chaddr, options), "fe80::2:c903:0:2");
	CHECK_BYTES(rig.delivered.data + ETH_HLEN, rig.delivered.length - ETH_HLEN, expected);
}

static void only_our_own_offers_get_our_name_back(void)
{
	const char *ours = "02 01 06 00 12345678";

	start();
	host_sends("ffffffffffff" OUR_MAC "0800",
		   dhcp_packet("01 01 06 00 12345678", OUR_MAC, "350101 3d02 0007 ff"),
		   BROADCAST_MGID);
	check_delivery("02 20 08 00 12345678 0000 8000", "0002c90300000001", "350102 ff",
		       dhcp_packet(ours, OUR_MAC, "350102 ff"));
	check_delivery("02 20 00 00 12345678 0000 8000", "", "350102" WINDOWS_ID "ff",
		       dhcp_packet(ours, OUR_MAC, "350102 3d02 0007 ff"));
	check_delivery("02 20 00 00 12345678", "", "3d02 0008 ff",
		       dhcp_packet("02 20 00 00 12345678", "", "3d02 0008 ff"));
	check_delivery("02 20 00 00 87654321", "", "ff",
		       dhcp_packet("02 20 00 00 87654321", "", "ff"));
	finish();
}

static void check_reply(const char *xid_start, const char *expected_start, const char *chaddr)
{
	host_sends("ffffffffffff" OUR_MAC "0800", dhcp_packet(xid_start, PEER_MAC, "350102 ff"),
		   BROADCAST_MGID);
	CHECK_BYTES(rig.sent.data + 4, rig.sent.length - 4,
		    dhcp_packet(expected_start, chaddr, "350102 ff"));
}

static void a_server_answers_each_client_in_its_own_form(void)
{
	start();
	check_delivery("01 20 08 00 00000001", "0002c90300000002", "350101 ff",
		       dhcp_packet("01 01 06 00 00000001", PEER_MAC, "350101 ff"));
	check_reply("02 01 06 00 00000001", "02 20 08 00 00000001", "0002c90300000002");
	/* A request that we no longer remember. */
	check_reply("02 01 06 00 00000002", "02 20 00 00 00000002", "");
	finish();
}

static void a_rebooted_client_keeps_its_mac_for_the_server(void)
{
	const char *discover = "01 20 00 00 00000001 0000 8000";

	start();
	peer_broadcasts("0806 0000",
			hex("0020 0800 1404 0001 00000050 fe80000000000000 0002c90300000002"
			    "c0000202" OUR_ADDRESS "c0000201"),
			"fe80::2:c903:0:2");
	check_delivery(discover, "", "350101 ff",
		       dhcp_packet("01 01 06 00 00000001 0000 8000", PEER_MAC, "350101 ff"));
	check_reply("02 01 06 00 00000001 0000 8000", "02 20 00 00 00000001 0000 8000", "");
	finish();
}

/* As iPXE does, and it drops a reply without its chaddr. */
static void a_client_that_poses_as_ethernet_is_answered_so(void)
{
	start();
	check_delivery("01 01 06 00 00000001", PEER_MAC, "350101 ff",
		       dhcp_packet("01 01 06 00 00000001", PEER_MAC, "350101 ff"));
	check_reply("02 01 06 00 00000001", "02 01 06 00 00000001", PEER_MAC);
	finish();
}

UNIT_MAIN(TEST(only_a_change_of_our_own_restarts_and_announces),
	  TEST(a_frame_for_an_unknown_mac_waits_for_its_peer),
	  TEST(a_connected_mode_peer_is_answered_at_its_qpn), TEST(any_hop_limit_asks_for_a_grh),
	  TEST(a_lid_is_not_taken_from_a_third_party), TEST(routes_follow_the_broadcast_group),
	  TEST(a_group_that_is_made_anew_is_followed), TEST(roce_groups_take_the_overrides),
	  TEST(an_absent_group_is_asked_for_less_and_less),
	  TEST(a_sender_stays_only_while_it_sends),
	  TEST(a_sweep_of_groups_never_displaces_a_listener),
	  TEST(a_new_listener_displaces_no_old_one), TEST(a_refused_listener_is_reported_once),
	  TEST(only_our_own_offers_get_our_name_back),
	  TEST(a_server_answers_each_client_in_its_own_form),
	  TEST(a_rebooted_client_keeps_its_mac_for_the_server),
	  TEST(a_client_that_poses_as_ethernet_is_answered_so))
