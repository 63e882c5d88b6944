// SPDX-License-Identifier: MIT
/* The limit on next hops, without the kernel, whose neighbour table all namespaces share. */
#include <errno.h>

#include "provider/kernel/roce_hops.h"
#include "test/support/fake_clock.h"
#include "test/support/unit.h"

/* These stand in for neighbours.c. Every neighbour is there. */

struct neighbour netns_neighbour(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip)
{
	return (struct neighbour){ .ip = *ip,
				   .ifindex = ifindex,
				   .state = NEIGHBOUR_REACHABLE,
				   .address.mac = test_mac("02:00:00:00:00:02") };
}

int netns_listen_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
	return 0;
}

void netns_unlisten_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
}

int netns_solicit(struct netns *netns, const struct neighbour *neighbour)
{
	return 0;
}

static int find(struct roce_hops *hops, uint32_t host)
{
	struct ibat_ip ip = ip_from_v4(htobe32(0x0a000000 + host));

	return roce_hops_find(hops, 1, &ip, &(struct lookup){ 0 });
}

static void past_the_limit_only_new_hops_are_refused(void)
{
	static struct fake_clock fake;
	struct roce_hops hops = { .runtime = &fake.runtime };

	fake_clock_init(&fake, 1);
	REQUIRE(!roce_hops_open(&hops));
	for (uint32_t host = 0; host < ROCE_HOPS_MAX; host++)
		REQUIRE(!find(&hops, host));
	CHECK_EQUAL(fake.warnings, 0);
	CHECK_EQUAL(find(&hops, ROCE_HOPS_MAX), -ENOBUFS);
	CHECK_CONTAINS(fake.last_message, "65536 next hops");
	CU_ASSERT(fake_limit_reached(&fake, LIMIT_SOLICITATIONS));
	CHECK_EQUAL(find(&hops, 0), 0);
	roce_hops_close(&hops);
}

UNIT_MAIN(TEST(past_the_limit_only_new_hops_are_refused))
