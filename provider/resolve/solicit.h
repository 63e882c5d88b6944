/* SPDX-License-Identifier: MIT */
/* Asking the link who has an address: one series of tries, however many lookups wait on it. */
#ifndef PROVIDER_RESOLVE_SOLICIT_H
#define PROVIDER_RESOLVE_SOLICIT_H

#include "provider/base/counters.h"
#include "provider/resolve/resolver_config.h"
#include "provider/resolve/solicit_limiter.h"
#include "provider/resolve/waiters.h"

/* Neither applies to a known address, so a sweep shuts out no peer that we have. */
#define SOLICITATIONS_MAX 131072
#define SOLICITATIONS_PER_USER_MAX 65536

#define SOLICIT_COUNTERS(X)                                                    \
	X(solicitations, "ARP requests and neighbour solicitations asked for") \
	X(solicitations_unanswered, "addresses that nobody answered for")

struct solicit_counters {
	SOLICIT_COUNTERS(COUNTER_FIELD)
};

struct solicitations;

/* err is 0, -EHOSTDOWN (no answer) or -ECANCELED (nobody waits). It must empty waiters. */
typedef void solicitation_ended(struct solicitations *table, const struct ibat_ip *target, int err,
				struct lookup **waiters);

struct solicitations {
	const struct resolver_config *config;
	struct neighbour_backend *backend;
	solicitation_ended *ended;
	struct solicit_limiter limiter;
	struct solicitation *by_target;
	struct solicit_user *users;
	struct solicit_counters counters;
};

void solicitations_init(struct solicitations *table, const struct resolver_config *config,
			solicitation_ended *ended);
void solicitations_take_waiters(struct solicitations *table, struct lookup **waiters);
/* No lookup may be waiting. */
void solicitations_clear(struct solicitations *table);

bool solicitation_under_way(struct solicitations *table, const struct ibat_ip *target);
/*
 * It may have ended before this returns. A known address, one in the peer table, is asked for to
 * the end, and needs no lookup. Any other is given up once its lookups have gone.
 */
int solicitation_start(struct solicitations *table, const struct ibat_ip *target, bool known,
		       struct lookup *lookup);
void solicitation_answered(struct solicitations *table, const struct ibat_ip *target);
void solicitations_counters(const struct solicitations *table, struct counter_sink *sink);

#endif
