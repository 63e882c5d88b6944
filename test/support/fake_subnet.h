/* SPDX-License-Identifier: MIT */
/*
 * The control side of one adapter, on a fake clock, against an SA and neighbours that can be made
 * to misbehave in ways that OpenSM cannot. The SA's rules are those seen from OpenSM 3.3.23.
 */
#ifndef TEST_SUPPORT_FAKE_SUBNET_H
#define TEST_SUPPORT_FAKE_SUBNET_H

#include "provider/resolve/resolver.h"
#include "provider/resolve/resolver_state.h"
#include "provider/wire/sa_mad.h"
#include "test/support/fake_clock.h"

#define FAKE_HOSTS 256
#define FAKE_GROUPS 8
#define FAKE_PATH_SL 2
#define FAKE_SERVICE_SL 4 /* for a query with a service ID */

/* Host n starts with the address 192.0.2.n, the GID fe80::2:0:0:n and LID n. We are host 1. */
struct fake_host {
	struct ibat_ip ip;
	struct ipoib_address address;
	uint16_t lid;
	bool dead;
	/* The last that the resolver gave the datapath for it. */
	struct peer sent_to;
	struct ibat_path_record path;
	msec_t recheck_at;
	unsigned int paths_set, paths_removed;
};

struct fake_group {
	struct umad_sa_mcmember_record record; /* a zero MGID if unused */
	uint8_t join_state;		       /* our port's */
};

struct fake_subnet {
	struct fake_clock time;
	struct settings settings;
	struct port_attr attr;
	struct port *port;
	struct partition partition;
	struct resolver *resolver;
	struct answer_writer *answers; /* NULL unless the test opens one, before the start */

	struct fake_host hosts[FAKE_HOSTS];
	struct fake_group groups[FAKE_GROUPS]; /* the first starts as the broadcast group */

	/* Faults. */
	unsigned int loss_percent, repeat_percent;
	msec_t latest_reply; /* replies take from 1 ms to this long */
	msec_t sa_latency;   /* and this much more */
	bool sa_dead, sa_busy, sa_forbids_creation, sa_lacks_send_only_full;
	bool replies_lost, kernel_present, lids_unheard;

	unsigned int mads, path_queries, joins, solicitations;
	unsigned int joins_of_absent_groups;
	struct umad_sa_packet last_mad;

	struct port_driver driver;
	struct neighbour_backend backend;
	struct fake_delivery *deliveries;
};

/* Change what you like between these two. The start returns once the first join has had its time.
 */
struct fake_subnet *fake_subnet_create(uint64_t seed);
void fake_subnet_start(struct fake_subnet *subnet, enum member_role role);
void fake_subnet_destroy(struct fake_subnet *subnet);

/* A restart of the provider, in its two halves. The second lets no time pass. */
void fake_subnet_save(const struct fake_subnet *subnet, struct handover_writer *writer);
void fake_subnet_resume(struct fake_subnet *subnet, struct handover_section state);

void fake_subnet_run(struct fake_subnet *subnet, msec_t span);
/* Has the port read attr. */
void fake_subnet_event(struct fake_subnet *subnet, bool reregister);
void fake_subnet_restart_sm(struct fake_subnet *subnet);
/* We overhear an ARP of that host. Returns its MAC, or zero if it is refused. */
struct ibat_mac fake_subnet_hear(struct fake_subnet *subnet, unsigned int host);

struct fake_lookup {
	struct lookup lookup;
	bool done;
	int err;
};

/* Starts a lookup, and lets no time pass. */
void fake_lookup_start(struct fake_subnet *subnet, struct fake_lookup *lookup,
		       struct ibat_query query);
void fake_lookup_start_as(struct fake_subnet *subnet, uid_t user, struct fake_lookup *lookup,
			  struct ibat_query query);
/* Runs one to its end, and publishes its answer. */
int fake_resolve(struct fake_subnet *subnet, struct ibat_query query, struct ibat_path *path);
bool fake_is_published(const struct fake_subnet *subnet, struct ibat_query query);
struct ibat_query query_for_host(const struct fake_subnet *subnet, unsigned int host);

#endif
