/* SPDX-License-Identifier: MIT */
/* Asking the link who has an address: one series of tries, however many lookups wait on it. */
#ifndef PROVIDER_RESOLVE_SOLICIT_H
#define PROVIDER_RESOLVE_SOLICIT_H

#include "provider/base/counters.h"
#include "provider/resolve/peer.h"
#include "provider/resolve/solicit_limiter.h"
#include "provider/resolve/waiters.h"

#define SOLICITATIONS_MAX 65536

#define SOLICIT_COUNTERS(X)                                                    \
	X(solicitations, "ARP requests and neighbour solicitations asked for") \
	X(solicitations_unanswered, "addresses that nobody answered for")

struct solicit_counters {
	SOLICIT_COUNTERS(COUNTER_FIELD)
};

struct solicitations;

/* err is 0, -EHOSTDOWN (no answer) or -ENOBUFS. It must take every lookup off waiters. */
typedef void solicitation_ended(struct solicitations *table, const struct ibat_ip *target, int err,
				struct lookup **waiters);

struct solicitations {
	struct neighbour_backend *backend;
	solicitation_ended *ended;
	struct solicit_limiter limiter;
	struct solicitation *by_target;
	struct solicit_counters counters;
};

void solicitations_init(struct solicitations *table, struct clock *clock,
			struct neighbour_backend *backend, solicitation_ended *ended);
void solicitations_take_waiters(struct solicitations *table, struct lookup **waiters);
/* No lookup may be waiting. */
void solicitations_clear(struct solicitations *table);

bool solicitation_under_way(struct solicitations *table, const struct ibat_ip *target);
/* It may have ended before this returns. lookup may be NULL, if nobody awaits the answer. */
int solicitation_start(struct solicitations *table, const struct ibat_ip *target,
		       struct lookup *lookup);
void solicitation_answered(struct solicitations *table, const struct ibat_ip *target);
void solicitations_counters(const struct solicitations *table, struct counter_sink *sink);

#endif
