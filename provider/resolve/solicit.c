// SPDX-License-Identifier: MIT
#include "provider/resolve/solicit.h"

#include <errno.h>
#include <stdlib.h>

#include "common/util.h"
#include "provider/base/hash.h"
#include "provider/base/limits.h"

/* As Linux and Windows do. */
#define TRIES 3
#define TRY_INTERVAL 1000

/* It lasts while a solicitation counts against the user. */
struct solicit_user {
	uid_t uid;
	unsigned int count;
	struct solicit_user *prev, *next;
};

struct solicitation {
	struct ibat_ip target;
	struct solicitations *table;
	struct solicit_user *user; /* NULL for a known address */
	bool wanted;		   /* even with no waiters */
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

static struct solicit_user *find_user(struct solicitations *table, uid_t uid)
{
	struct solicit_user *user;

	DL_SEARCH_SCALAR(table->users, user, uid, uid);
	return user;
}

static struct solicit_user *user_get(struct solicitations *table, uid_t uid)
{
	struct solicit_user *user = find_user(table, uid);

	if (!user) {
		user = calloc(1, sizeof(*user));
		if (!user)
			return NULL;
		user->uid = uid;
		DL_APPEND(table->users, user);
	}
	user->count++;
	return user;
}

static void user_put(struct solicitations *table, struct solicit_user *user)
{
	if (!user || --user->count)
		return;
	DL_DELETE(table->users, user);
	free(user);
}

static void stop_trying(struct solicitation *solicitation)
{
	struct solicit_limiter *limiter = &solicitation->table->limiter;

	timer_cancel(limiter->clock, &solicitation->timer);
	solicit_limiter_cancel(limiter, &solicitation->turn);
	user_put(solicitation->table, solicitation->user);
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

	/* Not as soon as its lookups go, or short ones could make us ask without a pause. */
	if (!solicitation->waiters && !solicitation->wanted) {
		end(solicitation, -ECANCELED);
		return;
	}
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

void solicitations_init(struct solicitations *table, const struct resolver_config *config,
			solicitation_ended *ended)
{
	*table = (struct solicitations){
		.config = config,
		.backend = config->backend,
		.ended = ended,
		.limiter = { .clock = config->runtime->clock,
			     .congested = backend_is_congested,
			     .go = send_try },
	};
}

bool solicitation_under_way(struct solicitations *table, const struct ibat_ip *target)
{
	return find(table, target);
}

static bool has_room(struct solicitations *table, uid_t uid)
{
	const struct resolver_config *config = table->config;
	const struct solicit_user *user = find_user(table, uid);

	if (user && user->count >= SOLICITATIONS_PER_USER_MAX)
		limit_reached(config->runtime, LIMIT_SOLICITATIONS, config->settings->interface,
			      "user %u is at the limit of %u addresses awaiting ARP or ND, so "
			      "further lookups are refused",
			      uid, SOLICITATIONS_PER_USER_MAX);
	else if (HASH_COUNT(table->by_target) >= SOLICITATIONS_MAX)
		limit_reached(config->runtime, LIMIT_SOLICITATIONS, config->settings->interface,
			      "the adapter is at its limit of %u addresses awaiting ARP or ND, so "
			      "lookups of unknown ones are refused",
			      SOLICITATIONS_MAX);
	else
		return true;
	return false;
}

static struct solicitation *add_for_user(struct solicitations *table, const struct ibat_ip *target,
					 uid_t uid)
{
	struct solicit_user *user = user_get(table, uid);
	struct solicitation *solicitation = user ? add(table, target) : NULL;

	if (solicitation)
		solicitation->user = user;
	else
		user_put(table, user);
	return solicitation;
}

int solicitation_start(struct solicitations *table, const struct ibat_ip *target, bool known,
		       struct lookup *lookup)
{
	struct solicitation *solicitation = find(table, target);

	if (!solicitation && !known && !has_room(table, lookup->user))
		return -ENOBUFS;
	if (!solicitation)
		solicitation =
			known ? add(table, target) : add_for_user(table, target, lookup->user);
	if (!solicitation)
		return out_of_memory(table->config->runtime, "an ARP or ND request was not sent");
	solicitation->wanted |= known;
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
