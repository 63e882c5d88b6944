// SPDX-License-Identifier: MIT
/* An adapter comes up and is used while memory runs out, at each of its allocations in turn. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "provider/registry/config.h"
#include "provider/registry/keys.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define PEERS 3

static unsigned int granted = UINT_MAX, to_refuse, refused;

static bool is_refused(void)
{
	if (granted) {
		granted--;
		return false;
	}
	if (refused == to_refuse)
		return false;
	refused++;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(malloc) __wrap_malloc, __real_malloc;
__typeof__(calloc) __wrap_calloc, __real_calloc;

void *__wrap_malloc(size_t size)
{
	return is_refused() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return is_refused() ? NULL : __real_calloc(count, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Returns how many were found. None may be wrong. */
static unsigned int look_up_peers(struct fake_subnet *subnet)
{
	unsigned int found = 0;
	struct ibat_path path;

	for (unsigned int host = 2; host < 2 + PEERS; host++) {
		int err = fake_resolve(subnet, query_for_host(subnet, host), &path);

		/* There is no room to remember a peer's reply, so it seems not to have come. */
		CU_ASSERT(!err || err == -ENOMEM || err == -ENETDOWN || err == -EHOSTDOWN);
		if (!err)
			CHECK_EQUAL(be16toh(path.record.dlid), host);
		found += !err;
	}
	return found;
}

/* False if the work took no more than that many allocations. */
static bool survive(unsigned int allocations, unsigned int failures)
{
	struct fake_subnet *subnet = fake_subnet_create(1);
	bool all_found;

	subnet->settings.path_source = PATHS_FROM_SA;
	subnet->attr.state = PORT_DOWN;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	granted = allocations;
	to_refuse = failures;
	refused = 0;
	subnet->attr.state = PORT_ACTIVE;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 100);
	all_found = look_up_peers(subnet) == PEERS;
	granted = UINT_MAX;
	CU_ASSERT(all_found || fake_limit_reached(&subnet->time, LIMIT_SYSTEM));

	fake_subnet_run(subnet, 1100);
	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CHECK_EQUAL(look_up_peers(subnet), PEERS);
	fake_subnet_destroy(subnet);
	return refused;
}

static void fail_everywhere(unsigned int failures)
{
	unsigned int allocations = 0;

	while (survive(allocations, failures))
		allocations++;
	CU_ASSERT(allocations > 5 * PEERS);
}

static void one_failure_heals(void)
{
	fail_everywhere(1);
}

static void a_lasting_shortage_heals_when_it_ends(void)
{
	fail_everywhere(UINT_MAX);
}

/* Else a shortage would move a node from SA to Broadcast, or remove its adapters. */
static void settings_are_read_without_memory(void)
{
	static struct logger quiet;
	FILE *file = tmpfile();
	struct settings settings;
	struct config *config;
	uint32_t adapter;
	size_t adapters;
	struct why why;
	char path[32];

	REQUIRE(file);
	fputs(REG_HEADER_5 "\n[" SERVICE_PATH "]\n\"PathRecordSource\"=\"SA\"\n"
			   "[" CLASS_PATH "\\0003]\n\"DriverDesc\"=\"IPoIB\"\n",
	      file);
	REQUIRE(!fflush(file));
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	REQUIRE(!config_open(path, false, &quiet, &config, &why));
	granted = refused = 0;
	to_refuse = UINT_MAX;
	adapters = config_adapters(config, &adapter, 1);
	config_settings(config, 3, &settings);
	granted = UINT_MAX;
	CHECK_EQUAL(adapters, 1);
	CHECK_EQUAL(settings.path_source, PATHS_FROM_SA);
	config_close(config);
	fclose(file);
}

UNIT_MAIN(TEST(settings_are_read_without_memory), TEST(one_failure_heals),
	  TEST(a_lasting_shortage_heals_when_it_ends))
