// SPDX-License-Identifier: MIT
/* What no software adapter does. libibumad's device is defined here, and so stands in for it. */
#include <errno.h>
#include <event2/event.h>
#include <infiniband/umad.h>
#include <unistd.h>

#include "provider/port/drivers.h"
#include "provider/registry/settings.h"
#include "provider/sa/client.h"
#include "test/doubles/verbs.h"
#include "test/support/fake_clock.h"
#include "test/support/packets.h"
#include "test/support/unit.h"

static struct fake_clock fake_clock;
static struct port_identity identity;
static struct port *port;
static struct why why;
static unsigned int changes, stale_changes;

static struct ib_mad_addr sent_to;

int umad_open_port(const char *ca_name, int portnum)
{
	return 0;
}

int umad_close_port(int portid)
{
	return 0;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	return 0;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	sent_to = *umad_get_mad_addr(umad);
	return 0;
}

int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	return -EIO;
}

static void on_change(struct port_listener *listener, bool stale)
{
	changes++;
	stale_changes += stale;
}

static void begin(void)
{
	static struct port_listener listener = { .changed = on_change };

	fake_clock_init(&fake_clock, 1);
	fake_clock.runtime.events = event_base_new();
	REQUIRE(!verbs_port_find("", SETTING_UNSET, &identity, &why));
	REQUIRE(!verbs_port_open(&fake_clock.runtime, &identity, &port, &why));
	port_listen(port, &listener);
	changes = stale_changes = 0;
}

static void end(void)
{
	port_destroy(port);
	event_base_free(fake_clock.runtime.events);
	CHECK_EQUAL(fake.objects, 0);
}

static void await_change(void)
{
	for (unsigned int before = changes; changes == before;)
		event_base_loop(fake_clock.runtime.events, EVLOOP_ONCE);
}

static void the_link_layer_is_the_ports(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_UNSPECIFIED);
	REQUIRE(!verbs_port_find("", SETTING_UNSET, &identity, &why));
	CHECK_TEXT(identity.device, "fake0");
	CHECK_EQUAL(identity.roce, false);
	CHECK_EQUAL(be64toh(identity.port_guid), 1);
	fake.port.link_layer = IBV_LINK_LAYER_ETHERNET;
	REQUIRE(!verbs_port_find("fake0", 1, &identity, &why));
	CHECK_EQUAL(identity.roce, true);
}

static void a_failed_search_names_the_ports(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_INFINIBAND);
	fake.port_count = 2;
	CHECK_EQUAL(verbs_port_find("fake0", SETTING_UNSET, &identity, &why), -ENODEV);
	CHECK_CONTAINS(why.text, "among fake0 port 1, fake0 port 2");
	CHECK_EQUAL(verbs_port_find("", 2, &identity, &why), 0);
	CHECK_EQUAL(identity.number, 2);
	CHECK_EQUAL(verbs_port_find("mlx5_0", 1, &identity, &why), -ENODEV);
	CHECK_CONTAINS(why.text, "there is fake0 port 1, fake0 port 2");
	CHECK_EQUAL(verbs_port_find("fake0", 257, &identity, &why), -ENODEV);
	fake.port_count = 0;
	CHECK_EQUAL(verbs_port_find("", SETTING_UNSET, &identity, &why), -ENODEV);
	CHECK_CONTAINS(why.text, "no InfiniBand or RoCE device");
}

static void width_and_speed_give_the_rate(void)
{
	static const struct {
		uint8_t width, speed;
		uint32_t mbps;
	} links[] = { { 1, 1, 2500 },	  { 2, 4, 40000 },    { 2, 16, 56000 },
		      { 16, 64, 100000 }, { 2, 128, 400000 }, { 0, 0, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		fake_verbs_reset(IBV_LINK_LAYER_ETHERNET);
		fake.port.active_width = links[i].width;
		fake.port.active_speed = links[i].speed;
		begin();
		CHECK_EQUAL(port_attr(port)->rate_mbps, links[i].mbps);
		end();
	}
}

static void an_event_has_the_port_read_again(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_ETHERNET);
	begin();
	CHECK_EQUAL(port_attr(port)->state, PORT_ACTIVE);
	CHECK_EQUAL(port_attr(port)->pkeys[0], 0xffff);

	fake_event(IBV_EVENT_CLIENT_REREGISTER, 2);
	fake_event(IBV_EVENT_GID_CHANGE, 1);
	await_change();
	CHECK_EQUAL(stale_changes, 0);
	fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
	await_change();
	CHECK_EQUAL(stale_changes, 1);

	fake.pkeys[1] = 0x8001;
	fake_event(IBV_EVENT_PKEY_CHANGE, 1);
	await_change();
	CHECK_EQUAL(port_attr(port)->pkeys[1], 0x8001);
	end();
}

static void a_shortage_of_descriptors_takes_no_pkey_away(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_INFINIBAND);
	begin();
	fake.pkeys_unreadable = true;
	fake.pkeys[1] = 0x8001;
	fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
	await_change();
	CHECK_EQUAL(port_attr(port)->pkeys[0], 0xffff);
	fake.pkeys_unreadable = false;
	while (port_attr(port)->pkeys[1] != 0x8001)
		await_change();
	end();
}

static void an_event_is_pending_until_the_listeners_have_it(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_INFINIBAND);
	begin();
	CU_ASSERT(!port_event_pending(port));
	fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
	/* Wherever the watcher has got to with it. */
	for (int i = 0; i < 1000; i++)
		REQUIRE(port_event_pending(port));
	while (!stale_changes)
		await_change();
	CU_ASSERT(!port_event_pending(port));
	end();
}

/* The copies stand for what outlives an exec. */
static void take_over(struct handover_writer *saved)
{
	struct handover handover;

	for (size_t i = 0; i < saved->fd_count; i++)
		saved->fds[i] = dup(saved->fds[i]); /* NOLINT(android-cloexec-dup) */
	REQUIRE(!handover_open(&handover, handover_write(saved), &why));
	handover_writer_free(saved);
	end();
	begin();
	port_restore(port, handover.top);
	port_catch_up(port);
	handover_close(&handover);
}

static void an_event_on_either_side_of_a_handover_is_not_lost(void)
{
	enum {
		NEVER,
		BEFORE,
		AFTER
	};

	for (int when = NEVER; when <= AFTER; when++) {
		struct handover_writer saved = { 0 };

		fake_verbs_reset(IBV_LINK_LAYER_ETHERNET);
		begin();
		if (when == BEFORE)
			fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
		port_save(port, &saved);
		if (when == AFTER)
			fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
		take_over(&saved);
		CHECK_EQUAL(stale_changes, when != NEVER);
		end();
	}
}

static void events_go_on_after_a_handover_that_failed(void)
{
	struct handover_writer saved = { 0 };

	fake_verbs_reset(IBV_LINK_LAYER_ETHERNET);
	begin();
	port_save(port, &saved);
	handover_writer_free(&saved);
	fake_event(IBV_EVENT_CLIENT_REREGISTER, 1);
	fake_clock_advance(&fake_clock, 1);
	await_change();
	CHECK_EQUAL(stale_changes, 1);
	end();
}

static void a_device_that_fails_is_down_until_it_returns(void)
{
	fake_verbs_reset(IBV_LINK_LAYER_ETHERNET);
	begin();
	fake.open_error = ENODEV;
	fake_event(IBV_EVENT_DEVICE_FATAL, 0);
	await_change();
	CHECK_EQUAL(port_attr(port)->state, PORT_DOWN);
	fake.open_error = 0;
	await_change();
	CHECK_EQUAL(port_attr(port)->state, PORT_ACTIVE);
	end();
}

static void ask_the_sa(uint8_t port_flags)
{
	struct ibat_gid mgid = mgid_broadcast(0xffff);
	struct sa_query query = sa_ask_group(&mgid);
	struct sa_request request = { 0 };

	fake_verbs_reset(IBV_LINK_LAYER_INFINIBAND);
	fake_set_gid(0, "fec0:0:0:7::1", 0);
	fake.port.sm_lid = 9;
	fake.port.flags = port_flags;
	sent_to.lid = 0;
	begin();
	REQUIRE(!sa_submit(port_sa(port), &request, &query, (struct sa_retry_policy){ 1000, 1 }));
	fake_clock_advance(&fake_clock, 1);
	CHECK_EQUAL(be16toh(sent_to.lid), 9);
	sa_cancel(&request);
	end();
}

static void a_virtual_function_reaches_the_sa_by_its_gid(void)
{
	ask_the_sa(0);
	CHECK_EQUAL(sent_to.grh_present, 0);
	ask_the_sa(IBV_QPF_GRH_REQUIRED);
	CHECK_EQUAL(sent_to.grh_present, 1);
	CHECK_BYTES(sent_to.gid, sizeof(sent_to.gid), hex("fec0000000000007 0200000000000002"));
}

UNIT_MAIN(TEST(a_shortage_of_descriptors_takes_no_pkey_away),
	  TEST(an_event_on_either_side_of_a_handover_is_not_lost),
	  TEST(events_go_on_after_a_handover_that_failed),
	  TEST(a_virtual_function_reaches_the_sa_by_its_gid), TEST(the_link_layer_is_the_ports),
	  TEST(a_failed_search_names_the_ports), TEST(width_and_speed_give_the_rate),
	  TEST(an_event_has_the_port_read_again),
	  TEST(an_event_is_pending_until_the_listeners_have_it),
	  TEST(a_device_that_fails_is_down_until_it_returns))
