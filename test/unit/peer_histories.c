// SPDX-License-Identifier: MIT
/*
 * Peers restart, change and trade addresses, and are overheard, in any order. Afterwards lookups by
 * IP, MAC and GID agree, each peer has its own MAC, and no dead interface is left.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "test/support/fake_subnet.h"
#include "test/support/unit.h"

#define SEEDS 400
#define STEPS 80
#define ADDRESSES 12
/* The last two are on one port, as ib0 and Link=verbs can be. The others have a port each. */
#define INTERFACES 5
#define SOLE_INTERFACES 3
#define FIRST_HOST 2
#define NOBODY INTERFACES
#define CACHE_TIMEOUT_S 30

static struct world {
	struct fake_subnet *subnet;
	uint64_t seed;
	bool reuses_qpns; /* as after a reboot */
	uint32_t next_qpn, qpns[INTERFACES];
	unsigned int owners[ADDRESSES];
	bool asked[ADDRESSES];
	struct timer answers;
	struct fake_lookup lookups[STEPS];
	unsigned int started;
} world;

static unsigned int draw(unsigned int range)
{
	return unit_random(&world.seed) % range;
}

static struct fake_host *host_of(unsigned int interface)
{
	return &world.subnet->hosts[FIRST_HOST + MIN(interface, SOLE_INTERFACES)];
}

static struct ibat_mac own_mac(unsigned int interface)
{
	return (struct ibat_mac){ { 0, 2, 0, 0, 0, host_of(interface)->address.gid.raw[15] } };
}

static struct ibat_ip ip_number(unsigned int number)
{
	return ip_from_v4(htobe32(0xc6336400 + number));
}

static void hear(unsigned int interface, uint32_t qpn, struct ibat_ip ip)
{
	const struct fake_host *host = host_of(interface);
	struct ipoib_address address = ipoib_address_make(qpn, &host->address.gid);

	CHECK_EQUAL(resolver_learn(world.subnet->resolver, &ip, &address,
				   (struct peer_origin){ .lid = host->lid }, NULL),
		    0);
}

static void hear_owner(unsigned int number)
{
	unsigned int owner = world.owners[number];

	if (owner != NOBODY)
		hear(owner, world.qpns[owner], ip_number(number));
}

static void send_answers(struct timer *timer)
{
	for (unsigned int number = 0; number < ADDRESSES; number++) {
		if (world.asked[number]) {
			world.asked[number] = false;
			hear_owner(number);
		}
	}
}

static void solicit(struct neighbour_backend *backend, const struct ibat_ip *target)
{
	world.asked[target->raw[15]] = true;
	timer_arm(&world.subnet->time.clock, &world.answers, 1);
}

static unsigned int address_count(unsigned int interface)
{
	unsigned int count = 0;

	for (unsigned int number = 0; number < ADDRESSES; number++)
		count += world.owners[number] == interface;
	return count;
}

static void overhear(void)
{
	hear_owner(draw(ADDRESSES));
}

static void overhear_a_probe(void)
{
	hear(draw(INTERFACES), world.next_qpn++, ip_from_v4(0));
}

static void restart(void)
{
	unsigned int interface = draw(INTERFACES);

	world.qpns[interface] =
		world.reuses_qpns ? 0x40 * (1 + interface) + draw(3) : world.next_qpn++;
}

static void move_an_address(void)
{
	unsigned int number = draw(ADDRESSES), former = world.owners[number];

	if (former == NOBODY || address_count(former) > 1)
		world.owners[number] = draw(2) ? NOBODY : draw(INTERFACES);
}

static void replace_an_address(void)
{
	unsigned int a = draw(ADDRESSES), b = draw(ADDRESSES), owner = world.owners[a];

	world.owners[a] = world.owners[b];
	world.owners[b] = owner;
}

static struct ibat_query query_for(unsigned int by, unsigned int interface, unsigned int number)
{
	return (struct ibat_query){ .by = by,
				    .destination = ip_number(number),
				    .mac = own_mac(interface),
				    .gid = host_of(interface)->address.gid };
}

static void look_up(void)
{
	unsigned int by = draw(3), interface = draw(INTERFACES);

	fake_lookup_start(world.subnet, &world.lookups[world.started++],
			  query_for(by, interface, draw(ADDRESSES)));
}

static void send_a_packet(void)
{
	struct ibat_mac mac = own_mac(draw(INTERFACES));

	resolver_need_path(world.subnet->resolver, &mac);
}

static struct ibat_path check_path(struct ibat_query query, unsigned int interface)
{
	const struct fake_host *host = host_of(interface);
	struct ibat_path path;

	CHECK_EQUAL(fake_resolve(world.subnet, query, &path), 0);
	CU_ASSERT(gid_equal(&path.record.dgid, &host->address.gid));
	CHECK_EQUAL(be16toh(path.record.dlid), host->lid);
	return path;
}

static void check_address(unsigned int number)
{
	unsigned int owner = world.owners[number];
	struct ibat_query query = query_for(IBAT_BY_IP, owner, number);
	struct ibat_path by_ip, by_mac, by_gid;
	struct ibat_mac own = query.mac;

	by_ip = check_path(query, owner);
	query.by = IBAT_BY_MAC;
	query.mac = by_ip.mac;
	by_mac = check_path(query, owner);
	query.by = IBAT_BY_GID;
	by_gid = check_path(query, owner);
	CHECK_EQUAL(by_ip.qpn, world.qpns[owner]);
	CHECK_EQUAL(by_mac.qpn, world.qpns[owner]);
	CU_ASSERT(mac_equal(&by_mac.mac, &by_ip.mac));
	CU_ASSERT(mac_equal(&by_gid.mac, &own));
	if (owner >= SOLE_INTERFACES)
		return;
	CU_ASSERT(mac_equal(&by_ip.mac, &own));
	CHECK_EQUAL(by_gid.qpn, world.qpns[owner]);
	CHECK_EQUAL(resolver_need_path(world.subnet->resolver, &own), 0);
	fake_subnet_run(world.subnet, 10);
	CHECK_EQUAL(ipoib_address_qpn(&host_of(owner)->sent_to.address), world.qpns[owner]);
}

static void check_alive(void *context, const struct neighbour_view *neighbour)
{
	const struct ipoib_address *address = &neighbour->peer->address;
	bool alive = false;

	for (unsigned int i = 0; i < INTERFACES; i++)
		alive |= gid_equal(&address->gid, &host_of(i)->address.gid) &&
			 ipoib_address_qpn(address) == world.qpns[i];
	if (!alive)
		printf("(%s is left at QPN %#x of %s) ",
		       neighbour->ip ? ip_text(neighbour->ip).chars : "no address",
		       ipoib_address_qpn(address), gid_text(&address->gid).chars);
	CU_ASSERT(alive);
}

/* Only lookups follow. They are of live addresses alone, unless a new QPN can pass for an old one.
 */
static void look_up_everything(void)
{
	struct ibat_path path;

	for (unsigned int number = 0; number < ADDRESSES; number++) {
		struct ibat_query query = query_for(IBAT_BY_IP, 0, number);

		if (world.owners[number] != NOBODY)
			check_path(query, world.owners[number]);
		else if (world.reuses_qpns)
			CHECK_EQUAL(fake_resolve(world.subnet, query, &path), -EHOSTDOWN);
	}
	fake_subnet_run(world.subnet, 61000);
}

static void live_through(uint64_t seed)
{
	static void (*const events[])(void) = {
		overhear,	 overhear,	     overhear, overhear_a_probe, restart,
		move_an_address, replace_an_address, look_up,  send_a_packet,
	};

	world = (struct world){ .subnet = fake_subnet_create(seed),
				.seed = seed,
				.reuses_qpns = seed % 2,
				.next_qpn = 0x1000,
				.answers.fire = send_answers };
	for (unsigned int i = 0; i < INTERFACES; i++)
		world.qpns[i] = 0x40 * (1 + i);
	for (unsigned int number = 0; number < ADDRESSES; number++)
		world.owners[number] = number % (INTERFACES + 1);
	world.subnet->backend.solicit = solicit;
	world.subnet->settings.path_source = draw(3);
	world.subnet->settings.path_cache_timeout = CACHE_TIMEOUT_S;
	fake_subnet_start(world.subnet, MEMBER_BROADCAST);

	for (int step = 0; step < STEPS; step++) {
		events[draw(ARRAY_SIZE(events))]();
		if (draw(2))
			fake_subnet_run(world.subnet, draw(1U << draw(14)));
	}
	fake_subnet_run(world.subnet, 2 * CACHE_TIMEOUT_S * MSEC_PER_SEC);
	look_up_everything();
	for (unsigned int number = 0; number < ADDRESSES; number++)
		if (world.owners[number] != NOBODY)
			check_address(number);
	resolver_visit(world.subnet->resolver, check_alive, NULL);
	for (unsigned int i = 0; i < world.started; i++)
		CU_ASSERT(world.lookups[i].done);
	timer_cancel(&world.subnet->time.clock, &world.answers);
	fake_subnet_destroy(world.subnet);
}

static void every_history_ends_with_one_entry_for_each_live_interface(void)
{
	const char *wanted = getenv("IBAT_SIMULATIONS");
	uint64_t seeds = wanted ? strtoul(wanted, NULL, 10) : SEEDS;

	for (uint64_t seed = 1; seed <= seeds && !CU_get_number_of_failures(); seed++) {
		live_through(seed);
		if (CU_get_number_of_failures())
			printf("(seed %ju) ", (uintmax_t)seed);
	}
}

UNIT_MAIN(TEST(every_history_ends_with_one_entry_for_each_live_interface))
