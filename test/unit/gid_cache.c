// SPDX-License-Identifier: MIT
/* libibverbs' list of devices is defined here, to see which thread asks for it. */
#include <event2/event.h>
#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "provider/rdma/gid_cache.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

static atomic_uint readings_here, readings_elsewhere;
static unsigned int renewals;

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	atomic_fetch_add(gettid() == getpid() ? &readings_here : &readings_elsewhere, 1);
	return NULL;
}

static void on_renewed(struct gid_cache *gid_cache)
{
	renewals++;
}

static void only_the_first_reading_holds_up_the_loop(void)
{
	struct runtime runtime = { .events = event_base_new() };
	struct gid_cache gid_cache = { .runtime = &runtime, .renewed = on_renewed };

	gid_cache_renew(&gid_cache);
	CU_ASSERT(!gid_cache.running);
	for (int change = 0; change < 100; change++) {
		gid_cache_entries(&gid_cache);
		gid_cache_renew(&gid_cache);
	}
	while (gid_cache.running)
		event_base_loop(runtime.events, EVLOOP_ONCE);
	CHECK_EQUAL(readings_here, 1);
	/* One for the first change, and one for all those that came meanwhile. */
	CHECK_EQUAL(readings_elsewhere, 2);
	CHECK_EQUAL(renewals, 2);

	gid_cache_renew(&gid_cache);
	gid_cache_stop(&gid_cache);
	CHECK_EQUAL(readings_elsewhere, 3);
	CHECK_EQUAL(renewals, 2);
	event_base_free(runtime.events);
}

static void a_shortage_of_descriptors_empties_no_table(void)
{
	static struct fake_clock fake;
	struct gid_cache gid_cache = { .runtime = &fake.runtime, .renewed = on_renewed };
	struct rlimit files;

	fake_clock_init(&fake, 1);
	fake.runtime.events = event_base_new();
	gid_cache_entries(&gid_cache);
	gid_cache.gids =
		(struct gid_table){ .entries = calloc(1, sizeof(struct gid_entry)), .count = 1 };

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &files));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max }));
	gid_cache_renew(&gid_cache);
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &files));
	CHECK_EQUAL(gid_cache_entries(&gid_cache)->count, 1);
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_SYSTEM));

	fake_clock_advance(&fake, 1000);
	while (gid_cache.running)
		event_base_loop(fake.runtime.events, EVLOOP_ONCE);
	CHECK_EQUAL(gid_cache_entries(&gid_cache)->count, 0);
	gid_cache_stop(&gid_cache);
	event_base_free(fake.runtime.events);
}

UNIT_MAIN(TEST(only_the_first_reading_holds_up_the_loop),
	  TEST(a_shortage_of_descriptors_empties_no_table))
