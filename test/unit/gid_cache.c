// SPDX-License-Identifier: MIT
/* libibverbs' list of devices is defined here, to see which thread asks for it. */
#include <event2/event.h>
#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <unistd.h>

#include "provider/rdma/gid_cache.h"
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

UNIT_MAIN(TEST(only_the_first_reading_holds_up_the_loop))
