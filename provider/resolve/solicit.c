// SPDX-License-Identifier: MIT
#include "provider/resolve/solicit.h"

#include <errno.h>
#include <stdlib.h>

#include "common/util.h"
#include "provider/base/hash.h"

/* As Linux and Windows do. */
#define TRIES 3
#define TRY_INTERVAL 1000

struct solicitation {
	struct ibat_ip target;
	struct solicitations *table;
	unsigned int tries;
	struct timer timer;
	struct solicit_turn turn;
	struct lookup *waiters;
	UT_hash_handle hh;
};

static struct solicitation *find(struct solicitations *table, const struct ibat_ip *target)
{
	struct solicitation *solicitation;

	HASH_FIND(hh, table->by_target, target, sizeof(*target), solicitation);
	return solicitation;
}

static void stop_trying(struct solicitation *solicitation)
{
	struct solicit_limiter *limiter = &solicitation->table->limiter;

	timer_cancel(limiter->clock, &solicitation->timer);
	solicit_limiter_cancel(limiter, &solicitation->turn);
}

static void end(struct solicitation *solicitation, int err)
{
	struct solicitations *table = solicitation->table;

	HASH_DELETE(hh, table->by_target, solicitation);
	stop_trying(solicitation);
	table->ended(table, &solicitation->target, err, &solicitation->waiters);
	free(solicitation);
}

static void try_once_more(struct timer *timer)
{
	struct solicitation *solicitation = container_of(timer, struct solicitation, timer);
	struct solicitations *table = solicitation->table;

	if (solicitation->tries++ == TRIES) {
		table->counters.solicitations_unanswered++;
		end(solicitation, -EHOSTDOWN);
		return;
	}
	solicit_limiter_request(&table->limiter, &solicitation->turn, solicitation->tries > 1);
}

static void send_try(struct solicit_turn *turn)
{
	struct solicitation *solicitation = container_of(turn, struct solicitation, turn);
	struct solicitations *table = solicitation->table;
	struct ibat_ip target = solicitation->target;

	table->counters.solicitations++;
	timer_arm(table->limiter.clock, &solicitation->timer, TRY_INTERVAL);
	/* Last, because a backend that knows the answer ends the solicitation from within. */
	table->backend->solicit(table->backend, &target);
}

static struct solicitation *add(struct solicitations *table, const struct ibat_ip *target)
{
	struct solicitation *solicitation = malloc(sizeof(*solicitation));

	if (!solicitation)
		return NULL;
	*solicitation = (struct solicitation){ .target = *target,
					       .table = table,
					       .timer.fire = try_once_more };
	HASH_ADD(hh, table->by_target, target, sizeof(*target), solicitation);
	if (HASH_ADDED(solicitation->hh))
		return solicitation;
	free(solicitation);
	return NULL;
}

static bool backend_is_congested(struct solicit_limiter *limiter)
{
	struct neighbour_backend *backend =
		container_of(limiter, struct solicitations, limiter)->backend;

	return backend->congested && backend->congested(backend);
}

void solicitations_init(struct solicitations *table, struct clock *clock,
			struct neighbour_backend *backend, solicitation_ended *ended)
{
	*table = (struct solicitations){
		.backend = backend,
		.ended = ended,
		.limiter = { .clock = clock, .congested = backend_is_congested, .go = send_try },
	};
}

bool solicitation_under_way(struct solicitations *table, const struct ibat_ip *target)
{
	return find(table, target);
}

int solicitation_start(struct solicitations *table, const struct ibat_ip *target,
		       struct lookup *lookup)
{
	struct solicitation *solicitation;

	/* A live peer answers soon, so the oldest gives way: a sweep then shuts nobody out. */
	if (HASH_COUNT(table->by_target) >= SOLICITATIONS_MAX && !find(table, target))
		end(table->by_target, -ENOBUFS);
	/* Only now, since the lookups that this ended may have started others. */
	solicitation = find(table, target);
	if (!solicitation)
		solicitation = add(table, target);
	if (!solicitation)
		return -ENOBUFS;
	if (lookup)
		waiters_add(&solicitation->waiters, lookup);
	if (!solicitation->tries)
		try_once_more(&solicitation->timer);
	return 0;
}

void solicitation_answered(struct solicitations *table, const struct ibat_ip *target)
{
	struct solicitation *solicitation = find(table, target);

	if (solicitation)
		end(solicitation, 0);
}

void solicitations_take_waiters(struct solicitations *table, struct lookup **waiters)
{
	for (struct solicitation *each = table->by_target; each; each = each->hh.next)
		waiters_move(&each->waiters, waiters);
}

void solicitations_clear(struct solicitations *table)
{
	struct solicitation *solicitation;

	HASH_DRAIN(hh, table->by_target, solicitation,
		   (stop_trying(solicitation), free(solicitation)));
}

void solicitations_counters(const struct solicitations *table, struct counter_sink *sink)
{
	const struct solicit_counters *counters = &table->counters;

	SOLICIT_COUNTERS(COUNTER_PUT)
}
