/* SPDX-License-Identifier: MIT */
/* What groups.c shares with groups_handover.c. */
#ifndef PROVIDER_PORT_GROUPS_PRIVATE_H
#define PROVIDER_PORT_GROUPS_PRIVATE_H

#include "provider/base/hash.h"
#include "provider/base/log.h"
#include "provider/sa/client.h"

/* Only its own timer, through reconcile(), starts work on a group or frees it. */
struct group {
	struct umad_sa_mcmember_record template, record;
	struct group_table *table;
	struct membership *members;
	int status;
	uint8_t held;	/* JoinState bits that the SA has given us */
	uint8_t unsure; /* those that we may hold, for want of an answer */
	uint8_t asked;	/* those of the request under way */
	bool confirmed; /* nothing has happened since to make held and record stale */
	bool inherited; /* from the provider before this one, and not yet reconciled */
	bool old_sa;	/* it refused UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER */
	msec_t confirmed_at;
	uint32_t failures, refusals;
	uint32_t join_retries;
	struct sa_retry_policy retry;
	struct sa_request request;
	struct timer timer;
	UT_hash_handle hh;
};

struct group_table {
	struct clock *clock;
	const struct runtime *runtime;
	struct group_port *port;
	struct group *groups;
	bool shares_port;
	unsigned int polls;
	struct timer poll_timer;
	unsigned int rechecks;
	struct timer recheck_timer;
	struct sa_request poll_request;
};

static inline void schedule(struct group *group, msec_t delay)
{
	timer_arm(group->table->clock, &group->timer, delay);
}

/* It has no members yet, and nothing is scheduled. */
int group_add(struct group_table *table, const struct umad_sa_mcmember_record *template,
	      struct group **added);

#endif
