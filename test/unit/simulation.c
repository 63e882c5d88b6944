// SPDX-License-Identifier: MIT
/*
 * The control side under random events and lost, late and repeated MADs. Once the faults stop it
 * must be joined, and every lookup and path must be true. IBAT_SIMULATIONS sets how many seeds.
 */
#include <stdlib.h>

#include "common/path_record.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define SEEDS 300
#define STEPS 200
#define PEERS 6
#define FIRST_PEER 2

struct world {
	struct fake_subnet *subnet;
	uint64_t seed;
	struct fake_lookup lookups[STEPS];
	unsigned int started;
	struct membership member;
};

static unsigned int draw(struct world *world, unsigned int range)
{
	return unit_random(&world->seed) % range;
}

static unsigned int any_peer(struct world *world)
{
	return FIRST_PEER + draw(world, PEERS);
}

static struct ibat_mac mac_of(unsigned int host)
{
	return (struct ibat_mac){ { 0, 2, 0, 0, 0, (uint8_t)host } };
}

static void look_up(struct world *world)
{
	unsigned int host = any_peer(world);
	struct ibat_query query = query_for_host(world->subnet, host);

	query.by = draw(world, 3);
	query.mac = mac_of(host);
	query.gid = world->subnet->hosts[host].address.gid;
	query.flags = draw(world, 4) ? 0 : 1U << draw(world, 5);
	fake_lookup_start(world->subnet, &world->lookups[world->started++], query);
}

static void cancel_a_lookup(struct world *world)
{
	struct fake_lookup *lookup = &world->lookups[draw(world, world->started + 1)];

	if (lookup->lookup.done && !lookup->done) {
		lookup_cancel(&lookup->lookup);
		lookup->done = true;
	}
}

static void send_a_packet(struct world *world)
{
	struct ibat_mac mac = mac_of(any_peer(world));

	resolver_need_path(world->subnet->resolver, &mac);
}

static void forget_a_peer(struct world *world)
{
	struct ibat_mac mac = mac_of(any_peer(world));

	resolver_forget(world->subnet->resolver, &mac);
}

static void restart_a_peer(struct world *world)
{
	unsigned int host = any_peer(world);

	world->subnet->hosts[host].address.qpn[0]++;
	fake_subnet_hear(world->subnet, host);
}

/* A new SM swaps two peers' LIDs and may change ours and the group. Only we are told, if anyone. */
static void restart_the_sm(struct world *world)
{
	struct fake_subnet *subnet = world->subnet;
	struct fake_host *a = &subnet->hosts[any_peer(world)], *b = &subnet->hosts[any_peer(world)];
	uint16_t lid = a->lid;

	a->lid = b->lid;
	b->lid = lid;
	if (!draw(world, 3))
		subnet->attr.lid = (uint16_t)(100 + draw(world, 100));
	subnet->groups[0].record.sl_flow_hop = htobe32(draw(world, 2) << 28);
	fake_subnet_restart_sm(subnet);
	fake_subnet_event(subnet, !subnet->driver.eventless);
}

static void kill_the_sm(struct world *world)
{
	world->subnet->sa_dead = true;
}

static void flap_the_link(struct world *world)
{
	struct fake_subnet *subnet = world->subnet;

	subnet->attr.state = draw(world, 3) ? PORT_ACTIVE : PORT_DOWN + draw(world, 3);
	if (subnet->attr.state != PORT_ACTIVE)
		fake_subnet_restart_sm(subnet);
	fake_subnet_event(subnet, false);
}

static void change_settings(struct world *world)
{
	static const uint32_t timeouts[] = { 0, 5, 300 };

	world->subnet->settings.path_source = draw(world, 3);
	world->subnet->settings.path_cache_timeout = timeouts[draw(world, 3)];
	partition_review(&world->subnet->partition, false);
}

static void ignore(struct membership *membership)
{
}

static void join_or_leave(struct world *world)
{
	struct umad_sa_mcmember_record template = world->subnet->groups[0].record;

	if (world->member.group) {
		groups_leave(&world->member);
		return;
	}
	template.mgid[12] = 0;
	world->member = (struct membership){ .role = MEMBER_RECEIVER,
					     .settings = &world->subnet->settings,
					     .changed = ignore };
	CHECK_EQUAL(groups_join(port_groups(world->subnet->port), &world->member, &template), 0);
}

static void check_record(const struct fake_subnet *subnet, const struct ibat_path_record *record,
			 unsigned int host)
{
	uint8_t group_sl = member_sl(&subnet->groups[0].record);

	CU_ASSERT(gid_equal(&record->dgid, &subnet->hosts[host].address.gid));
	CHECK_EQUAL(be16toh(record->dlid), subnet->hosts[host].lid);
	CHECK_EQUAL(be16toh(record->slid), subnet->attr.lid);
	if (subnet->settings.path_source != PATHS_AUTO)
		CHECK_EQUAL(path_sl(record), subnet->settings.path_source == PATHS_FROM_SA
						     ? FAKE_PATH_SL
						     : group_sl);
}

static void check_settled(struct world *world)
{
	struct fake_subnet *subnet = world->subnet;
	struct ibat_path path;

	CHECK_EQUAL(subnet->partition.state, PARTITION_UP);
	CU_ASSERT(subnet->groups[0].join_state &
		  (UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_NON_MEMBER));
	if (world->member.group)
		CU_ASSERT(!world->member.status && subnet->groups[1].join_state);
	for (unsigned int i = 0; i < world->started; i++)
		CU_ASSERT(world->lookups[i].done);
	for (unsigned int host = FIRST_PEER; host < FIRST_PEER + PEERS; host++) {
		CHECK_EQUAL(fake_resolve(subnet, query_for_host(subnet, host), &path), 0);
		check_record(subnet, &path.record, host);
		/* As the datapath does: only a path that is due is asked about. */
		if (subnet->time.now >= subnet->hosts[host].recheck_at)
			CHECK_EQUAL(resolver_need_path(subnet->resolver, &path.mac), 0);
		fake_subnet_run(subnet, 10);
		check_record(subnet, &subnet->hosts[host].path, host);
	}
}

static void simulate(uint64_t seed)
{
	static void (*const events[])(struct world *) = {
		look_up,       look_up,		look_up,	cancel_a_lookup, send_a_packet,
		send_a_packet, forget_a_peer,	restart_a_peer, restart_the_sm,	 kill_the_sm,
		flap_the_link, change_settings, join_or_leave,
	};
	struct world *world = calloc(1, sizeof(*world));
	struct fake_subnet *subnet = fake_subnet_create(seed);

	REQUIRE(world);
	world->subnet = subnet;
	world->seed = seed;
	subnet->driver.eventless = draw(world, 2);
	subnet->kernel_present = !subnet->driver.eventless && draw(world, 2);
	subnet->loss_percent = 30;
	subnet->repeat_percent = 20;
	subnet->latest_reply = 1 + draw(world, 2000);
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	for (int step = 0; step < STEPS; step++) {
		events[draw(world, ARRAY_SIZE(events))](world);
		if (draw(world, 2))
			fake_subnet_run(subnet, draw(world, 1U << draw(world, 14)));
	}

	subnet->sa_dead = false;
	subnet->loss_percent = 0;
	subnet->latest_reply = 1;
	subnet->attr.state = PORT_ACTIVE;
	fake_subnet_event(subnet, false);
	fake_subnet_run(subnet, 70000);
	check_settled(world);

	groups_leave(&world->member);
	fake_subnet_destroy(subnet);
	free(world);
}

static void every_history_ends_joined_and_true(void)
{
	const char *wanted = getenv("IBAT_SIMULATIONS");
	uint64_t seeds = wanted ? strtoul(wanted, NULL, 10) : SEEDS;

	for (uint64_t seed = 1; seed <= seeds && !CU_get_number_of_failures(); seed++) {
		simulate(seed);
		if (CU_get_number_of_failures())
			printf("(seed %ju) ", (uintmax_t)seed);
	}
}

UNIT_MAIN(TEST(every_history_ends_joined_and_true))
