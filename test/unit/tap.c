// SPDX-License-Identifier: MIT
/* Against the kernel's own TAP driver, in a namespace of the test's own. */
#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "provider/adapter/adapter_link.h"
#include "provider/host/tap.h"
#include "test/support/own_netns.h"
#include "test/support/unit.h"

static struct own_netns own;
static struct settings settings;
static struct tap tap;
static struct why why;

static int open_tap(struct tap *opened, const char *name)
{
	struct tap_config config = tap_config_from_settings(&settings);

	return tap_open(opened, own.netns, name, &config, &why);
}

static void start(void)
{
	if (access("/dev/net/tun", R_OK | W_OK))
		unit_skip("/dev/net/tun cannot be opened");
	own_netns_enter(&own);
	settings = (struct settings){ .send_checksum = 1, .lso = 1, .lso_v2_ipv4 = 1 };
}

static uint32_t ask_ethtool(uint32_t command)
{
	struct ethtool_value value = { .cmd = command };
	struct ifreq request = { .ifr_name = "ibe0", .ifr_data = (void *)&value };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	REQUIRE(!ioctl(fd, SIOCETHTOOL, &request));
	close(fd);
	return value.data;
}

static void the_interface_stays_until_it_is_removed(void)
{
	uint32_t ifindex;

	start();
	REQUIRE(!open_tap(&tap, "ibe0"));
	ifindex = tap.ifindex;
	run_ip("link set ibe0 up");
	CHECK_EQUAL(ask_ethtool(ETHTOOL_GLINK), 0);
	CHECK_EQUAL(tap_set_carrier(&tap, true), 0);
	CHECK_EQUAL(ask_ethtool(ETHTOOL_GLINK), 1);
	tap_close(&tap, false);

	REQUIRE(!open_tap(&tap, "ibe0"));
	CHECK_EQUAL(tap.ifindex, ifindex);
	CHECK_EQUAL(ask_ethtool(ETHTOOL_GLINK), 0);
	tap_close(&tap, true);
	CHECK_EQUAL(if_nametoindex("ibe0"), 0);
	own_netns_leave(&own);
}

static void check_offloads(bool checksum, bool segmentation)
{
	REQUIRE(!open_tap(&tap, "ibe0"));
	CHECK_EQUAL(ask_ethtool(ETHTOOL_GTXCSUM), checksum);
	CHECK_EQUAL(ask_ethtool(ETHTOOL_GTSO), segmentation);
	tap_close(&tap, false);
}

static void the_settings_choose_the_offloads(void)
{
	start();
	check_offloads(true, true);
	settings.lso_v2_ipv4 = 0;
	check_offloads(true, false);
	settings.lso_v2_ipv6 = 1;
	check_offloads(true, true);
	settings.lso = 0;
	check_offloads(true, false);
	settings.lso = 1;
	settings.send_checksum = 0;
	check_offloads(false, false);
	own_netns_leave(&own);
}

static void a_name_that_cannot_be_had_is_explained(void)
{
	struct tap second;

	start();
	CHECK_EQUAL(open_tap(&tap, "near"), -EINVAL);
	CHECK_CONTAINS(why.text, "another kind of interface");
	CHECK_EQUAL(open_tap(&tap, "ibe%d"), -EINVAL);
	REQUIRE(!open_tap(&tap, "ibe0"));
	CHECK_EQUAL(open_tap(&second, "ibe0"), -EBUSY);
	CHECK_CONTAINS(why.text, "another ibatd");
	tap_close(&tap, true);
	own_netns_leave(&own);
}

UNIT_MAIN(TEST(the_interface_stays_until_it_is_removed), TEST(the_settings_choose_the_offloads),
	  TEST(a_name_that_cannot_be_had_is_explained))
