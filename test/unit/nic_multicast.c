// SPDX-License-Identifier: MIT
/* The NIC's groups: those that the host listens to, and those that it only sends to. */
#include <errno.h>

#include "test/doubles/nic_rig.h"

#define GROUP_MGID "ff12:401b:ffff::f01:203"

static void host_multicasts(const char *mgid)
{
	host_sends("01005e010203" OUR_MAC "0800", udp_to("239.1.2.3"), mgid);
}

static void sa_answers(int status, uint16_t mlid)
{
	rig.membership->status = status;
	rig.membership->record.mlid = htobe16(mlid);
	rig.membership->changed(rig.membership);
}

static void a_group_that_is_made_anew_is_followed(void)
{
	rig_start();
	rig.host_listens = 1;
	rig_update();
	CHECK_EQUAL(rig.membership->role, MEMBER_RECEIVER);
	sa_answers(0, 0xc001);
	sa_answers(0, 0xc002);
	CHECK_EQUAL(rig.route.lid, 0xc002);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc002);
	sa_answers(-ECONNREFUSED, 0);
	CHECK_EQUAL(rig.attached_mlids, 0xc000);
	rig_finish();
}

static void an_attach_that_lacked_memory_is_repeated(void)
{
	rig_start();
	rig.host_listens = 1;
	rig_update();
	fake_clock_advance(&rig.fake, 100);
	rig.attach_error = -ENOMEM;
	sa_answers(0, 0xc001);
	CHECK_EQUAL(rig.attached_mlids, 0xc000);
	rig.attach_error = 0;
	fake_clock_advance(&rig.fake, 1100);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	rig_finish();
}

static void roce_groups_take_the_overrides(void)
{
	rig_start();
	rig.settings.service_level = 5;
	rig.settings.traffic_class = 106;
	rig_update();
	CU_ASSERT(rig.route.sl == 0 && rig.route.traffic_class == 0);
	rig.identity.roce = true;
	rig_update();
	CU_ASSERT(rig.route.sl == 5 && rig.route.traffic_class == 106 && rig.route.hop_limit);
	rig_finish();
}

static void an_absent_group_is_asked_for_less_and_less(void)
{
	rig_start();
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
	rig_finish();
}

static void a_sender_stays_only_while_it_sends(void)
{
	struct ibat_gid mgid = test_gid(GROUP_MGID);
	struct tx_key key = tx_key_for_mgid(&mgid);

	rig_start();
	host_multicasts(GROUP_MGID);
	CHECK_EQUAL(rig.membership->role, MEMBER_SENDER);
	sa_answers(0, 0xc001);
	CHECK_EQUAL(rig.sends, 3 + 1);
	CHECK_EQUAL(rig.attached_mlids, 0xc000);
	for (int i = 0; i < 3; i++) {
		rig.events.tx_entry_used(rig.context, &key);
		fake_clock_advance(&rig.fake, 10000);
	}
	CHECK_EQUAL(rig.memberships, 1);
	fake_clock_advance(&rig.fake, 10000);
	CHECK_EQUAL(rig.memberships, 0);
	rig_finish();
}

static void listen_and_sweep(void)
{
	char mgid[48];

	rig_start();
	rig.host_listens = 1;
	rig_update();
	sa_answers(0, 0xc001);
	for (int i = 0; i < 2000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		host_multicasts(mgid);
	}
}

static void a_sweep_of_groups_never_displaces_a_listener(void)
{
	unit_cap_memory(RLIMIT_AS);
	listen_and_sweep();
	CHECK_EQUAL(rig.memberships, 1279);
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_SEND_GROUPS));
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	rig_finish();
}

static void a_new_listener_displaces_no_old_one(void)
{
	listen_and_sweep();
	rig.joins = 0;
	rig.host_listens = 2;
	rig_update();
	CHECK_EQUAL(rig.joins, 1);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	rig_finish();
}

static void a_sweep_of_groups_displaces_no_sender_in_use(void)
{
	unsigned int sends;
	char mgid[48];

	rig_start();
	host_multicasts(GROUP_MGID);
	sa_answers(0, 0xc001);
	for (int i = 0; i < 2000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		host_multicasts(mgid);
		sa_answers(-ENOENT, 0);
	}
	CHECK_EQUAL(rig.joins, 2001);
	sends = rig.sends;
	host_multicasts(GROUP_MGID);
	CHECK_EQUAL(rig.sends, sends + 1);
	rig_finish();
}

static void past_the_limit_the_newest_listeners_are_refused(void)
{
	rig_start();
	rig.host_listens = 1;
	rig_update();
	sa_answers(0, 0xc001);
	rig.host_listens = 1024;
	rig_update();
	CU_ASSERT_FALSE(fake_limit_reached(&rig.fake, LIMIT_GROUPS));
	rig.host_listens = 5000;
	rig_update();
	CU_ASSERT(fake_limit_reached(&rig.fake, LIMIT_GROUPS));
	CHECK_EQUAL(rig.joins, 1024);
	CHECK_EQUAL(rig.memberships, 1024);
	CHECK_EQUAL(rig.attached_mlids, 0xc000 + 0xc001);
	host_multicasts("ff12:401b:ffff::16");
	CHECK_EQUAL(rig.membership->role, MEMBER_SENDER);
	rig_finish();
}

/* Returns whether it went out at once. */
static bool host_solicits_in(const char *mgid)
{
	unsigned int sends = rig.sends;

	host_sends("3333ff000002" OUR_MAC "86dd",
		   icmp6_packet("2001:db8::1", "ff02::1:ff00:2",
				hex("87000000 00000000 20010db8000000000000000000000002")),
		   mgid);
	return rig.sends > sends;
}

static bool host_solicits(void)
{
	return host_solicits_in("ff12:601b:ffff::1:ff00:2");
}

static void without_the_sa_a_solicitation_is_broadcast(void)
{
	rig_start();
	CU_ASSERT_FALSE(host_solicits());
	fake_clock_advance(&rig.fake, 1000);
	CU_ASSERT(host_solicits());
	sa_answers(-ETIMEDOUT, 0);
	CU_ASSERT(host_solicits());
	fake_clock_advance(&rig.fake, 1000);
	CU_ASSERT(host_solicits());
	/* The SA is back, and says that nobody has such an address. */
	sa_answers(-ENOENT, 0);
	CU_ASSERT_FALSE(host_solicits());
	rig_finish();
}

static void a_sweep_of_live_neighbours_shuts_no_sender_out(void)
{
	char mgid[48];

	rig_start();
	for (int i = 0; i < 2000; i++) {
		snprintf(mgid, sizeof(mgid), "ff12:601b:ffff::1:ff00:%x", i);
		host_solicits_in(mgid);
		sa_answers(0, 0xc001);
	}
	host_multicasts(GROUP_MGID);
	CHECK_EQUAL(rig.joins, 2001);
	CHECK_EQUAL(rig.fake.warnings, 0);
	rig_finish();
}

static void a_refused_listener_is_reported_once(void)
{
	rig_start();
	rig.host_listens = 1;
	rig_update();
	sa_answers(-ENETDOWN, 0);
	CHECK_EQUAL(rig.fake.warnings, 0);
	sa_answers(-ERANGE, 0);
	sa_answers(-ERANGE, 0);
	CHECK_EQUAL(rig.fake.warnings, 1);
	sa_answers(0, 0xc001);
	sa_answers(-ERANGE, 0);
	CHECK_EQUAL(rig.fake.warnings, 2);
	rig_finish();
}

UNIT_MAIN(TEST(a_sweep_of_live_neighbours_shuts_no_sender_out),
	  TEST(a_sweep_of_groups_displaces_no_sender_in_use),
	  TEST(past_the_limit_the_newest_listeners_are_refused),
	  TEST(without_the_sa_a_solicitation_is_broadcast),
	  TEST(an_attach_that_lacked_memory_is_repeated),
	  TEST(a_group_that_is_made_anew_is_followed), TEST(roce_groups_take_the_overrides),
	  TEST(an_absent_group_is_asked_for_less_and_less),
	  TEST(a_sender_stays_only_while_it_sends),
	  TEST(a_sweep_of_groups_never_displaces_a_listener),
	  TEST(a_new_listener_displaces_no_old_one), TEST(a_refused_listener_is_reported_once))
