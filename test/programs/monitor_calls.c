// SPDX-License-Identifier: MIT
/* The monitor's functions, on a lab's h1 while h2 and h3 are up. lab/monitor.sh runs it. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ibat/ibat.h>

#include "common/protocol.h"
#include "ibat/client/channel.h"
#include "provider/server/monitors.h"
#include "test/support/unit.h"

#define TIMEOUT_MS 60000

static struct ibat *ibat;
static struct ibat_monitor *monitor;

static void start(void)
{
	REQUIRE(!ibat_open(NULL, &ibat) && !ibat_monitor_open(ibat, &monitor));
}

static void finish(void)
{
	ibat_monitor_close(monitor);
	ibat_close(ibat);
}

static struct ibat_query query_for(const char *address)
{
	return (struct ibat_query){ .destination = test_ip(address) };
}

static int watch(const char *address, const struct ibat_path *known, uint64_t tag)
{
	struct ibat_query query = query_for(address);

	return ibat_monitor_watch(monitor, &query, known, tag);
}

/* As an event loop would, and with one read to each poll. A link-local address may yet turn up. */
static struct ibat_event next_event(void)
{
	struct pollfd readable = { .fd = ibat_monitor_fd(monitor), .events = POLLIN };
	struct ibat_event event;

	do
		REQUIRE(poll(&readable, 1, TIMEOUT_MS) == 1);
	while (ibat_monitor_read(monitor, 0, &event) || event.type == IBAT_EVENT_ADDRESS_ADDED);
	return event;
}

static void set_service_level(const char *value)
{
	pid_t child = fork();
	int status;

	if (!child) {
		ibat_monitor_close(monitor);
		execlp("ibatctl", "ibatctl", "reg", "set", "ServiceLevel", value, NULL);
		_exit(127);
	}
	REQUIRE(waitpid(child, &status, 0) == child && !status);
}

static bool is_in_shared_table(const struct ibat_query *query, struct ibat_path *path)
{
	static struct channel channel;
	bool found;

	answer_reader_attach(&channel.answers, channel_directory(&channel));
	found = answer_reader_find(&channel.answers, answer_key_for(query), path, sizeof(*path));
	channel_close(&channel);
	return found;
}

static void a_path_from_the_shared_table_changes_before_it_is_watched(void)
{
	struct ibat_query query = query_for("192.0.2.2");
	struct ibat_event event;
	struct ibat_path path;

	start();
	do
		REQUIRE(!ibat_lookup(ibat, &query, &path));
	while (!is_in_shared_table(&query, &path));
	set_service_level("5");
	REQUIRE(watch("192.0.2.2", &path, 77) >= 0);
	event = next_event();
	CHECK_EQUAL(event.type, IBAT_EVENT_PATH_CHANGED);
	CHECK_EQUAL(event.tag, 77);
	CHECK_EQUAL(event.changes & (IBAT_CHANGED_SL | IBAT_CHANGED_LID), IBAT_CHANGED_SL);
	CHECK_EQUAL(ibat_record_sl(&event.is.path.record), 5);

	set_service_level("auto");
	event = next_event();
	CHECK_EQUAL(event.tag, 77);
	CHECK_EQUAL(memcmp(&event.is.path, &path, sizeof(path)), 0);
	finish();
}

static void only_what_differs_and_is_still_watched_is_reported(void)
{
	struct ibat_query query = query_for("192.0.2.2");
	struct ibat_event event;
	struct ibat_path path;
	int dropped;

	start();
	REQUIRE(!ibat_lookup(ibat, &query, &path) && watch("192.0.2.2", &path, 1) >= 0);
	dropped = watch("192.0.2.2", NULL, 2);
	CHECK_EQUAL(ibat_monitor_unwatch(monitor, dropped), 0);
	CHECK_EQUAL(ibat_monitor_unwatch(monitor, dropped), -EINVAL);
	CHECK_EQUAL(ibat_monitor_unwatch(monitor, -1), -EINVAL);
	CHECK_EQUAL(watch("192.0.2.3", NULL, 3), dropped);
	event = next_event();
	CHECK_EQUAL(event.tag, 3);
	CHECK_EQUAL(event.changes, IBAT_CHANGED_STATE);
	finish();
}

static void a_bad_query_is_refused_and_a_failing_one_reported(void)
{
	struct ibat_event event;

	start();
	REQUIRE(watch("::", NULL, 1) >= 0 && watch("203.0.113.1", NULL, 2) >= 0);
	event = next_event();
	CHECK_EQUAL(event.type, IBAT_EVENT_WATCH_REFUSED);
	CHECK_EQUAL(event.tag, 1);
	CHECK_CONTAINS(ibat_last_error(), "no destination");
	event = next_event();
	CHECK_EQUAL(event.type, IBAT_EVENT_PATH_LOST);
	CHECK_EQUAL(event.cause, IBAT_CAUSE_OFF_LINK);
	finish();
}

/* Each has one event, however late it is read, and none is a "look again". */
static void fill_monitor(void)
{
	uint64_t tags = 0;

	for (uint64_t tag = 0; tag < IBAT_WATCHES_MAX; tag++)
		REQUIRE(watch("192.0.2.2", NULL, tag) >= 0);
	CHECK_EQUAL(watch("192.0.2.2", NULL, 0), -ENOBUFS);
	for (uint64_t i = 0; i < IBAT_WATCHES_MAX; i++) {
		struct ibat_event event = next_event();

		REQUIRE(event.type == IBAT_EVENT_PATH_CHANGED);
		tags += event.tag;
	}
	CHECK_EQUAL(tags, (uint64_t)IBAT_WATCHES_MAX * (IBAT_WATCHES_MAX - 1) / 2);
}

static void watches_are_limited(void)
{
	struct ibat_monitor *full[USER_WATCHES_MAX / IBAT_WATCHES_MAX];

	start();
	for (size_t i = 0; i < ARRAY_SIZE(full); i++) {
		fill_monitor();
		full[i] = monitor;
		REQUIRE(!ibat_monitor_open(ibat, &monitor));
	}
	REQUIRE(watch("192.0.2.2", NULL, 0) >= 0);
	CHECK_EQUAL(next_event().type, IBAT_EVENT_WATCH_REFUSED);
	CHECK_CONTAINS(ibat_last_error(), "limit of 131072 watched paths");
	for (size_t i = 0; i < ARRAY_SIZE(full); i++)
		ibat_monitor_close(full[i]);
	finish();
}

UNIT_MAIN(TEST(a_path_from_the_shared_table_changes_before_it_is_watched),
	  TEST(only_what_differs_and_is_still_watched_is_reported),
	  TEST(a_bad_query_is_refused_and_a_failing_one_reported), TEST(watches_are_limited))
