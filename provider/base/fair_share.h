/* SPDX-License-Identifier: MIT */
/*
 * Shares a service among users: how many clients each may have, and how many of their requests are
 * served in one round of the event loop. Opening more clients gains a user nothing.
 */
#ifndef PROVIDER_BASE_FAIR_SHARE_H
#define PROVIDER_BASE_FAIR_SHARE_H

#include <stdbool.h>
#include <sys/types.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/base/why.h"

#define FAIR_CLIENTS_MAX 16384
#define FAIR_REQUESTS_PER_ROUND 64

/* Root, or our own user. */
static inline bool user_is_privileged(uid_t uid)
{
	return !uid || uid == geteuid();
}

struct fair_client;

/* Embed it zeroed, with runtime, limit and resume set. */
struct fair_share {
	const struct runtime *runtime;
	enum limit limit; /* that a refused client has reached */
	struct fair_user *users;
	size_t client_count;
	/* The client's turn has come, after fair_wait(). It may leave, or wait again. */
	void (*resume)(struct fair_client *client);
};

/* It lasts while the user has a client. */
struct fair_user {
	struct fair_share *share;
	uid_t uid;
	bool privileged; /* root, or our own user */
	size_t client_count;
	size_t requests, unsent_bytes, watches; /* the service counts these, if it limits them */

	unsigned int served; /* in this round */
	struct fair_client *waiting;
	struct event *round_end;
	struct timer next_round;
	UT_hash_handle hh;
};

struct fair_client {
	struct fair_user *user;
	struct fair_client *prev, *next; /* prev is NULL unless it waits */
};

/* Numbers of clients. Any one unprivileged user gets half of the total. */
struct fair_limits {
	size_t total;
	size_t unprivileged; /* with this many connected, only the privileged may join */
};

/* For a client that the provider before this one let in. */
#define FAIR_UNLIMITED ((struct fair_limits){ SIZE_MAX, SIZE_MAX })

/* That fraction of the descriptors that we may have, up to FAIR_CLIENTS_MAX. */
size_t fair_client_limit(unsigned int numerator, unsigned int denominator);

int fair_join(struct fair_share *share, struct fair_client *client, uid_t uid,
	      struct fair_limits limits, struct why *why);
void fair_leave(struct fair_client *client);

static inline bool fair_may_serve(const struct fair_client *client)
{
	return client->user->served < FAIR_REQUESTS_PER_ROUND;
}

void fair_count_request(struct fair_client *client);
/* Puts the client behind its user's others, unless it waits already. */
void fair_wait(struct fair_client *client);

#endif
