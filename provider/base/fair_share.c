// SPDX-License-Identifier: MIT
#include "provider/base/fair_share.h"

#include <errno.h>
#include <event2/event.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

size_t fair_client_limit(unsigned int numerator, unsigned int denominator)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return FAIR_CLIENTS_MAX;
	return (size_t)MIN(files.rlim_cur / denominator * numerator, FAIR_CLIENTS_MAX);
}

static void user_put(struct fair_user *user)
{
	if (--user->client_count)
		return;
	timer_cancel(user->share->runtime->clock, &user->next_round);
	event_free(user->round_end);
	HASH_DELETE(hh, user->share->users, user);
	free(user);
}

static void stop_waiting(struct fair_client *client)
{
	if (!client->prev)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the client is in this list */
	DL_DELETE(client->user->waiting, client);
	client->prev = NULL;
}

static void start_round(struct timer *timer)
{
	struct fair_user *user = container_of(timer, struct fair_user, next_round);

	/* As one more client, so that the user outlives any that leave. */
	user->client_count++;
	for (user->served = 0; user->waiting && fair_may_serve(user->waiting);) {
		struct fair_client *client = user->waiting;

		stop_waiting(client);
		user->share->resume(client);
	}
	if (user->waiting)
		timer_arm(user->share->runtime->clock, timer, 0);
	user_put(user);
}

/* Clients that wait have the first claim on the next round, so start_round() begins that one. */
static void end_round(evutil_socket_t fd, short what, void *context)
{
	struct fair_user *user = context;

	if (!user->waiting)
		user->served = 0;
}

static struct fair_user *user_create(struct fair_share *share, uid_t uid)
{
	struct fair_user *user = malloc(sizeof(*user));

	if (!user)
		return NULL;
	*user = (struct fair_user){
		.share = share,
		.uid = uid,
		.privileged = user_is_privileged(uid),
		.round_end = evtimer_new(share->runtime->events, end_round, user),
		.next_round.fire = start_round,
	};
	if (user->round_end) {
		HASH_ADD(hh, share->users, uid, sizeof(uid), user);
		if (HASH_ADDED(user->hh))
			return user;
		event_free(user->round_end);
	}
	free(user);
	return NULL;
}

static int check_limits(const struct fair_user *user, struct fair_limits limits, struct why *why)
{
	size_t limit = user->privileged ? limits.total : limits.unprivileged;

	if (user->share->client_count > limit)
		return fail(why, -ENOBUFS, "the provider is at its limit of %zu clients", limit);
	if (!user->privileged && user->client_count > limits.total / 2)
		return fail(why, -ENOBUFS, "this user is at the limit of %zu clients",
			    limits.total / 2);
	return 0;
}

int fair_join(struct fair_share *share, struct fair_client *client, uid_t uid,
	      struct fair_limits limits, struct why *why)
{
	struct fair_user *user;
	int err;

	HASH_FIND(hh, share->users, &uid, sizeof(uid), user);
	if (!user)
		user = user_create(share, uid);
	if (!user)
		return fail(why, -ENOMEM, "the provider is out of memory");
	*client = (struct fair_client){ .user = user };
	user->client_count++;
	share->client_count++;
	err = check_limits(user, limits, why);
	if (err) {
		limit_reached(share->runtime, share->limit, NULL,
			      "a client of user %u was refused: %s", uid, why->text);
		fair_leave(client);
	}
	return err;
}

void fair_leave(struct fair_client *client)
{
	stop_waiting(client);
	client->user->share->client_count--;
	user_put(client->user);
}

void fair_count_request(struct fair_client *client)
{
	/* It runs after the events that are ready now. Unlike a timer, it costs no system call. */
	if (!client->user->served++)
		event_active(client->user->round_end, EV_TIMEOUT, 0);
}

void fair_wait(struct fair_client *client)
{
	struct fair_user *user = client->user;

	if (!user->waiting)
		timer_arm(user->share->runtime->clock, &user->next_round, 0);
	if (!client->prev)
		DL_APPEND(user->waiting, client);
}
