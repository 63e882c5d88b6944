// SPDX-License-Identifier: MIT
#include <errno.h>

#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

static void ignore(struct membership *membership)
{
}

static void join(struct fake_subnet *subnet, struct membership *membership, enum member_role role)
{
	struct umad_sa_mcmember_record template = subnet->partition.group;

	member_set_mgid(&template, test_gid("ff12:401b:ffff::16"));
	*membership = (struct membership){ .role = role,
					   .settings = &subnet->settings,
					   .changed = ignore };
	REQUIRE(!groups_join(port_groups(subnet->port), membership, &template));
	fake_subnet_run(subnet, 10);
}

static void leave(struct fake_subnet *subnet, struct membership *membership)
{
	groups_leave(membership);
	fake_subnet_run(subnet, 10);
}

static struct fake_subnet *started(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static void the_broadcast_join_is_one_request(void)
{
	struct fake_subnet *subnet = started();

	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(subnet->mads, 1);
	CHECK_EQUAL(be64toh(subnet->last_mad.comp_mask), 0x10083);
	fake_subnet_run(subnet, 3600000);
	CHECK_EQUAL(subnet->mads, 1);
	fake_subnet_destroy(subnet);
}

static void memberships_are_counted(void)
{
	struct fake_subnet *subnet = started();
	struct membership first, second, sender;

	join(subnet, &first, MEMBER_RECEIVER);
	CHECK_EQUAL(be64toh(subnet->last_mad.comp_mask), 0x173f7);
	join(subnet, &second, MEMBER_RECEIVER);
	join(subnet, &sender, MEMBER_SENDER);
	CHECK_EQUAL(second.status, 0);
	CHECK_EQUAL(be16toh(sender.record.mlid), 0xc001);
	CHECK_EQUAL(subnet->joins, 2);
	leave(subnet, &first);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	leave(subnet, &second);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER);
	groups_leave(&sender);
	CU_ASSERT(groups_leaving(port_groups(subnet->port)));
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(subnet->groups[1].join_state, 0);
	CU_ASSERT_FALSE(groups_leaving(port_groups(subnet->port)));
	fake_subnet_destroy(subnet);
}

static void a_sender_creates_nothing_and_copes_with_an_old_sa(void)
{
	struct fake_subnet *subnet = started();
	struct membership sender;

	join(subnet, &sender, MEMBER_SENDER);
	CHECK_EQUAL(sender.status, -ENOENT);
	CHECK_EQUAL(subnet->joins_of_absent_groups, 0);
	subnet->groups[1].record = subnet->groups[0].record;
	member_set_mgid(&subnet->groups[1].record, *member_mgid(&sender.record));
	subnet->sa_lacks_send_only_full = true;
	fake_subnet_run(subnet, 1000);
	CHECK_EQUAL(sender.status, 0);
	CHECK_EQUAL(be64toh(subnet->last_mad.comp_mask), 0x10083);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_NON_MEMBER);
	leave(subnet, &sender);
	fake_subnet_destroy(subnet);
}

static void the_kernels_bits_are_never_deleted(void)
{
	struct fake_subnet *subnet = started();
	struct membership early, late;

	join(subnet, &early, MEMBER_RECEIVER);
	subnet->kernel_present = true;
	leave(subnet, &early);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);

	subnet->groups[1] = (struct fake_group){ 0 };
	join(subnet, &late, MEMBER_RECEIVER);
	CHECK_EQUAL(subnet->groups[1].join_state,
		    UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER);
	subnet->groups[1] = (struct fake_group){ 0 }; /* it vanishes with the kernel's leave */
	fake_subnet_run(subnet, 70000);
	CHECK_EQUAL(subnet->groups[1].join_state,
		    UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER);
	leave(subnet, &late);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	fake_subnet_destroy(subnet);
}

static void a_table_that_shares_its_port_undoes_leaves_and_makes_none(void)
{
	struct fake_subnet *subnet = started();
	struct membership member;

	groups_share_port(port_groups(subnet->port));
	subnet->groups[0].join_state = 0; /* another process has left */
	fake_subnet_run(subnet, 70000);
	CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	join(subnet, &member, MEMBER_RECEIVER);
	leave(subnet, &member);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	fake_subnet_destroy(subnet);
}

static void an_observer_only_reads(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct fake_group broadcast = subnet->groups[0];

	subnet->groups[0] = (struct fake_group){ 0 };
	fake_subnet_start(subnet, MEMBER_OBSERVER);
	CHECK_EQUAL(subnet->partition.state, PARTITION_NO_GROUP);
	subnet->groups[0] = broadcast;
	fake_subnet_run(subnet, 200000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(subnet->joins, 0);
	fake_subnet_destroy(subnet);
}

static void a_mismatch_names_both_numbers(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->attr.rate_mbps = 2500;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	CHECK_TEXT(subnet->partition.why.text,
		   "the port's rate, 2.5 Gb/s, is below the broadcast group's, 10 Gb/s");

	subnet->groups[0].record.mtu = 0x85;
	subnet->attr.rate_mbps = 100000;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 10);
	CHECK_TEXT(subnet->partition.why.text,
		   "the port's MTU, 2048, is below the broadcast group's, 4096");
	fake_subnet_destroy(subnet);
}

static void a_missing_broadcast_group_is_created_modestly(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->groups[0] = (struct fake_group){ 0 };
	subnet->attr.mtu = 4096;
	subnet->sa_forbids_creation = true;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	CHECK_CONTAINS(subnet->partition.why.text, "0xffff has no IPoIB broadcast group");
	subnet->sa_forbids_creation = false;
	fake_subnet_run(subnet, 1000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(subnet->partition.group.mtu, 0x84);
	CHECK_EQUAL(subnet->partition.group.rate, 0x83);
	CHECK_EQUAL(be32toh(subnet->partition.group.qkey), 0x0b1b);
	fake_subnet_destroy(subnet);
}

static void refused_joins_slow_down_after_bcjoinretry(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->attr.rate_mbps = 2500;
	subnet->settings.join_retries = 3;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	fake_subnet_run(subnet, 200000);
	CHECK_EQUAL(subnet->joins, 3);
	subnet->groups[0].record.rate = 0x82;
	fake_subnet_run(subnet, 200000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	fake_subnet_destroy(subnet);
}

static void nothing_is_sent_without_a_pkey(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->attr.pkeys[0] = 0x8000;
	member_set_mgid(&subnet->groups[0].record, mgid_broadcast(0x8001));
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	fake_subnet_run(subnet, 100000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_NO_PKEY);
	CHECK_EQUAL(subnet->mads, 0);
	subnet->attr.pkeys[0] = 0x8001;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 100000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(subnet->mads, 1);
	fake_subnet_destroy(subnet);
}

/* Every series of up to four of: port error, client re-register, port active. */
static void every_order_of_events_ends_joined(void)
{
	for (unsigned int series = 0; series < 4 * 4 * 4 * 4 * 2; series++) {
		struct fake_subnet *subnet = started();

		for (unsigned int rest = series >> 1; rest; rest >>= 2) {
			if ((rest & 3) == 1 || (rest & 3) == 2)
				fake_subnet_restart_sm(subnet);
			if (rest & 1)
				subnet->attr.state = rest & 2 ? PORT_ACTIVE : PORT_DOWN;
			fake_subnet_event(subnet, (rest & 3) == 2);
			if (series & 1)
				fake_subnet_run(subnet, 1);
		}
		subnet->attr.state = PORT_ACTIVE;
		fake_subnet_event(subnet, false);
		fake_subnet_run(subnet, 10);
		CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
		CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
		fake_subnet_destroy(subnet);
	}
}

static void a_join_whose_replies_were_all_lost_is_left(void)
{
	struct fake_subnet *subnet = started();
	struct membership member;

	subnet->replies_lost = true;
	join(subnet, &member, MEMBER_RECEIVER);
	fake_subnet_run(subnet, 13000);
	CHECK_EQUAL(member.status, -ETIMEDOUT);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	groups_leave(&member);
	fake_subnet_run(subnet, 30000);
	CHECK_EQUAL(subnet->groups[1].join_state, 0);
	CU_ASSERT_FALSE(groups_leaving(port_groups(subnet->port)));
	fake_subnet_destroy(subnet);
}

static void a_leave_that_an_event_cuts_short_is_sent_again(void)
{
	struct fake_subnet *subnet = started();
	struct membership member;

	join(subnet, &member, MEMBER_RECEIVER);
	subnet->sa_dead = true;
	leave(subnet, &member);
	CHECK_EQUAL(subnet->groups[1].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	subnet->sa_dead = false;
	fake_subnet_event(subnet, true);
	fake_subnet_run(subnet, 10);
	CHECK_EQUAL(subnet->groups[1].join_state, 0);
	CU_ASSERT_FALSE(groups_leaving(port_groups(subnet->port)));
	fake_subnet_destroy(subnet);
}

static void without_events_a_poll_finds_a_restarted_sm(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->driver.eventless = true;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	fake_subnet_run(subnet, 2000000);
	CU_ASSERT(subnet->mads > 95 && subnet->mads < 106);
	for (msec_t outage = 0; outage < 90000; outage += 17) {
		subnet->sa_dead = true;
		fake_subnet_run(subnet, outage);
		CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
		fake_subnet_restart_sm(subnet);
		fake_subnet_run(subnet, 22600);
		CHECK_EQUAL(subnet->groups[0].join_state, UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER);
	}
	fake_subnet_destroy(subnet);
}

static void ignore_partition(struct partition *partition, bool stale)
{
}

static void an_adapter_that_found_the_port_full_joins_once_there_is_room(void)
{
	static struct membership members[PORT_GROUPS_MAX];
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct umad_sa_mcmember_record template;
	struct partition late;

	subnet->attr.pkeys[subnet->attr.pkey_count++] = 0x8001;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	template = subnet->partition.group;
	for (uint64_t i = 1; i < PORT_GROUPS_MAX; i++) {
		members[i] = (struct membership){ .role = MEMBER_SENDER,
						  .settings = &subnet->settings,
						  .changed = ignore };
		memcpy(template.mgid + 8, &i, sizeof(i));
		REQUIRE(!groups_join(port_groups(subnet->port), &members[i], &template));
	}
	partition_open(&late, subnet->port, 0x8001, MEMBER_BROADCAST, &subnet->settings,
		       ignore_partition);
	fake_subnet_run(subnet, 3000);
	CHECK_TEXT(late.why.text, "the port is at its limit of 2048 groups");
	for (size_t i = 1; i < PORT_GROUPS_MAX; i++)
		groups_leave(&members[i]);
	fake_subnet_run(subnet, 3000);
	CHECK_EQUAL(late.state, PARTITION_UP);
	partition_close(&late);
	fake_subnet_destroy(subnet);
}

static void groups_are_limited(void)
{
	static struct membership members[PORT_GROUPS_MAX];
	struct fake_subnet *subnet = started();
	struct umad_sa_mcmember_record template = subnet->partition.group;

	unit_cap_memory(RLIMIT_AS);
	for (uint64_t i = 0; i < PORT_GROUPS_MAX; i++) {
		memcpy(template.mgid + 8, &i, sizeof(i));
		CHECK_EQUAL(groups_join(port_groups(subnet->port), &members[i], &template),
			    i + 1 < PORT_GROUPS_MAX ? 0 : -ENOBUFS);
	}
	CU_ASSERT(fake_limit_reached(&subnet->time, LIMIT_PORT_GROUPS));
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	for (size_t i = 0; i < PORT_GROUPS_MAX; i++)
		groups_leave(&members[i]);
	fake_subnet_destroy(subnet);
}

/* To a collector that comes every minute, at its next run. */
static bool seems_reachable(struct fake_subnet *subnet)
{
	port_probe_sa(subnet->port);
	fake_subnet_run(subnet, 60000);
	return !sa_client_unanswered(port_sa(subnet->port));
}

static void a_probe_keeps_an_idle_ports_view_of_the_sa_true(void)
{
	struct fake_subnet *subnet = started();
	unsigned int before = subnet->mads;

	for (int i = 0; i < 100; i++) {
		port_probe_sa(subnet->port);
		fake_subnet_run(subnet, 1000);
	}
	CHECK_EQUAL(subnet->mads - before, 3);
	fake_subnet_run(subnet, 60000);
	CHECK_EQUAL(subnet->mads - before, 3);
	subnet->sa_dead = true;
	CU_ASSERT_FALSE(seems_reachable(subnet));
	subnet->sa_dead = false;
	subnet->sa_latency = 8000;
	CU_ASSERT(seems_reachable(subnet));
	port_probe_sa(subnet->port);
	fake_subnet_destroy(subnet);
}

static void send_to_absent_groups(struct fake_subnet *subnet, struct membership *members,
				  uint64_t count)
{
	struct umad_sa_mcmember_record template = subnet->partition.group;

	for (uint64_t i = 0; i < count; i++) {
		memcpy(template.mgid + 8, &i, sizeof(i));
		members[i] = (struct membership){ .role = MEMBER_SENDER,
						  .settings = &subnet->settings,
						  .changed = ignore };
		REQUIRE(!groups_join(port_groups(subnet->port), &members[i], &template));
	}
	fake_subnet_run(subnet, 0);
}

/* Each millisecond the SA answers all that is in flight. */
static void a_sweep_of_groups_takes_turns_and_ends_with_its_senders(void)
{
	static struct membership members[2000];
	struct fake_subnet *subnet = started();
	struct membership listener;
	struct fake_lookup lookup;
	unsigned int mads;

	send_to_absent_groups(subnet, members, ARRAY_SIZE(members));
	fake_lookup_start(subnet, &lookup,
			  (struct ibat_query){ .by = IBAT_BY_GID,
					       .gid = subnet->hosts[2].address.gid,
					       .flags = IBAT_QUERY_FROM_SA });
	join(subnet, &listener, MEMBER_RECEIVER);
	CU_ASSERT(lookup.done && !lookup.err);
	CHECK_EQUAL(listener.status, 0);
	CHECK_EQUAL(members[ARRAY_SIZE(members) - 1].status, -EINPROGRESS);

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		groups_leave(&members[i]);
	mads = subnet->mads;
	fake_subnet_run(subnet, 1000);
	CHECK_EQUAL(subnet->mads, mads);
	leave(subnet, &listener);
	fake_subnet_destroy(subnet);
}

static void a_slow_sa_grants_a_join(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->sa_latency = 8000;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	fake_subnet_run(subnet, 8000);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CU_ASSERT(subnet->joins <= 5);
	fake_subnet_destroy(subnet);
}

static void the_groups_that_we_create_have_the_subnets_lifetime(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	struct membership member;

	subnet->groups[0] = (struct fake_group){ 0 };
	subnet->attr.subnet_timeout = 14;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	CHECK_EQUAL(be64toh(subnet->last_mad.comp_mask), 0x17ff7);
	CHECK_EQUAL(subnet->groups[0].record.pkt_life, 0x8e);
	join(subnet, &member, MEMBER_RECEIVER);
	CHECK_EQUAL(subnet->groups[1].record.pkt_life, 0x8e);
	leave(subnet, &member);
	fake_subnet_destroy(subnet);
}

static void a_lifetime_of_zero_is_replaced_by_the_subnet_timeout(void)
{
	static const uint8_t cases[][3] = {
		{ 0x80, 14, 0x8e }, { 0, 0, 0x92 }, { 0x80, 31, 0x92 }, { 0x85, 14, 0x85 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fake_subnet *subnet = fake_subnet_create(1);

		subnet->groups[0].record.pkt_life = cases[i][0];
		subnet->attr.subnet_timeout = cases[i][1];
		fake_subnet_start(subnet, MEMBER_OBSERVER);
		CHECK_EQUAL(subnet->partition.group.pkt_life, cases[i][2]);
		fake_subnet_destroy(subnet);
	}
}

/* hfi1 tells verbs programs of no MTU above 4096. */
static void an_omni_path_mtu_is_named(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->attr.mtu = 4096;
	subnet->groups[0].record.mtu = 0x86;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	CHECK_TEXT(subnet->partition.why.text,
		   "the port's MTU, 4096, is below the broadcast group's, 8192");
	subnet->groups[0].record.mtu = 0x87;
	fake_subnet_run(subnet, 1000);
	CHECK_CONTAINS(subnet->partition.why.text, "10240");
	fake_subnet_destroy(subnet);
}

UNIT_MAIN(TEST(a_table_that_shares_its_port_undoes_leaves_and_makes_none),
	  TEST(a_slow_sa_grants_a_join), TEST(the_groups_that_we_create_have_the_subnets_lifetime),
	  TEST(a_lifetime_of_zero_is_replaced_by_the_subnet_timeout),
	  TEST(an_omni_path_mtu_is_named), TEST(the_broadcast_join_is_one_request),
	  TEST(memberships_are_counted), TEST(a_sender_creates_nothing_and_copes_with_an_old_sa),
	  TEST(the_kernels_bits_are_never_deleted), TEST(an_observer_only_reads),
	  TEST(a_mismatch_names_both_numbers), TEST(a_missing_broadcast_group_is_created_modestly),
	  TEST(refused_joins_slow_down_after_bcjoinretry), TEST(nothing_is_sent_without_a_pkey),
	  TEST(every_order_of_events_ends_joined), TEST(a_join_whose_replies_were_all_lost_is_left),
	  TEST(a_leave_that_an_event_cuts_short_is_sent_again),
	  TEST(without_events_a_poll_finds_a_restarted_sm), TEST(groups_are_limited),
	  TEST(an_adapter_that_found_the_port_full_joins_once_there_is_room),
	  TEST(a_probe_keeps_an_idle_ports_view_of_the_sa_true),
	  TEST(a_sweep_of_groups_takes_turns_and_ends_with_its_senders))
