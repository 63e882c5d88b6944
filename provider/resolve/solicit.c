// SPDX-License-Identifier: MIT
/* Asking the link who has an address: one series of tries, however many lookups wait on it. */
#include <errno.h>
#include <stdlib.h>

#include "provider/resolve/internal.h"

/* As Linux and Windows do. */
#define TRIES 3
#define TRY_INTERVAL 1000

struct solicitation {
	struct ibat_ip target;
	struct resolver *resolver;
	unsigned int tries;
	struct timer timer;
	struct solicit_turn turn;
	struct lookup *waiters;
	UT_hash_handle hh;
};

static struct solicitation *find(struct resolver *resolver, const struct ibat_ip *target)
{
	struct solicitation *solicitation;

	HASH_FIND(hh, resolver->solicitations, target, sizeof(*target), solicitation);
	return solicitation;
}

static void solicitation_free(struct solicitation *solicitation)
{
	timer_cancel(solicitation->resolver->config.runtime->clock, &solicitation->timer);
	solicit_limiter_cancel(&solicitation->resolver->limiter, &solicitation->turn);
	free(solicitation);
}

static void end(struct solicitation *solicitation, int err)
{
	struct resolver *resolver = solicitation->resolver;
	struct lookup *lookup;

	HASH_DELETE(hh, resolver->solicitations, solicitation);
	while ((lookup = lookup_take(&solicitation->waiters))) {
		lookup->neighbour_confirmed = !err;
		if (err)
			lookup_finish(resolver, lookup, err);
		else
			lookup_advance(resolver, lookup, NULL);
	}
	solicitation_free(solicitation);
}

/* The peer may only have given up this address, so the next search by MAC asks for another. */
static void demote(struct resolver *resolver, const struct ibat_ip *target)
{
	struct endpoint_ip *entry = endpoint_ip_find(resolver, target);

	if (!entry)
		return;
	DL_DELETE(entry->endpoint->ips, entry);
	DL_APPEND(entry->endpoint->ips, entry);
}

static void try_once_more(struct timer *timer)
{
	struct solicitation *solicitation = container_of(timer, struct solicitation, timer);
	struct resolver *resolver = solicitation->resolver;
	struct ibat_ip target = solicitation->target;

	if (solicitation->tries++ == TRIES) {
		resolver->counters.solicitations_unanswered++;
		demote(resolver, &target);
		end(solicitation, -EHOSTDOWN);
		return;
	}
	solicit_limiter_request(&resolver->limiter, &solicitation->turn, solicitation->tries > 1);
}

static void send_try(struct solicit_turn *turn)
{
	struct solicitation *solicitation = container_of(turn, struct solicitation, turn);
	struct resolver *resolver = solicitation->resolver;
	struct ibat_ip target = solicitation->target;

	resolver->counters.solicitations++;
	timer_arm(resolver->config.runtime->clock, &solicitation->timer, TRY_INTERVAL);
	/* Last, because a backend that knows the answer ends the solicitation from within. */
	resolver->config.backend->solicit(resolver->config.backend, &target);
}

static struct solicitation *add(struct resolver *resolver, const struct ibat_ip *target)
{
	struct solicitation *solicitation;

	/* A live peer answers soon, so the oldest gives way: a sweep then shuts nobody out. */
	if (HASH_COUNT(resolver->solicitations) >= RESOLVER_PEERS_MAX)
		end(resolver->solicitations, -ENOBUFS);
	solicitation = malloc(sizeof(*solicitation));
	if (!solicitation)
		return NULL;
	*solicitation = (struct solicitation){ .target = *target,
					       .resolver = resolver,
					       .timer.fire = try_once_more };
	HASH_ADD(hh, resolver->solicitations, target, sizeof(*target), solicitation);
	if (HASH_ADDED(solicitation->hh))
		return solicitation;
	free(solicitation);
	return NULL;
}

static bool backend_is_congested(struct solicit_limiter *limiter)
{
	struct neighbour_backend *backend =
		container_of(limiter, struct resolver, limiter)->config.backend;

	return backend->congested && backend->congested(backend);
}

void solicitations_init(struct resolver *resolver)
{
	resolver->limiter = (struct solicit_limiter){ .clock = resolver->config.runtime->clock,
						      .congested = backend_is_congested,
						      .go = send_try };
}

bool solicitation_under_way(struct resolver *resolver, const struct ibat_ip *target)
{
	return find(resolver, target);
}

void solicitation_await(struct resolver *resolver, const struct ibat_ip *target,
			struct lookup *lookup)
{
	struct solicitation *solicitation = find(resolver, target);

	if (!solicitation)
		solicitation = add(resolver, target);
	if (!solicitation) {
		if (lookup)
			lookup_finish(resolver, lookup, -ENOBUFS);
		return;
	}
	if (lookup)
		lookup_wait_in(&solicitation->waiters, lookup);
	if (!solicitation->tries)
		try_once_more(&solicitation->timer);
}

void solicitation_answered(struct resolver *resolver, const struct ibat_ip *target)
{
	struct solicitation *solicitation = find(resolver, target);

	if (solicitation)
		end(solicitation, 0);
}

void solicitations_take_waiters(struct resolver *resolver, struct lookup **waiters)
{
	struct lookup *lookup;

	for (struct solicitation *each = resolver->solicitations; each; each = each->hh.next)
		while ((lookup = lookup_take(&each->waiters)))
			lookup_wait_in(waiters, lookup);
}

void solicitations_clear(struct resolver *resolver)
{
	struct solicitation *solicitation;

	HASH_DRAIN(hh, resolver->solicitations, solicitation, solicitation_free(solicitation));
}
