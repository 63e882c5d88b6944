// SPDX-License-Identifier: MIT
/*
 * A watch that has a path is woken by what takes that path out of the shared table. One that has
 * none is woken by word from its peer: a failure invalidates too, so two such watches would
 * otherwise wake each other for ever.
 */
#include "provider/events/path_watch.h"

#include <errno.h>
#include <sys/param.h>

#include "common/address.h"
#include "common/cause.h"
#include "provider/base/hash.h"
#include "provider/events/changes.h"

/* Changes come in bursts, and one lookup does for a burst. */
#define SETTLE 50
#define LOOKUPS_PER_TURN 256
#define RETRY_FIRST 1000
/* Unless something changes, no watch asks the fabric more often than this for long. */
#define REST_AT_LEAST 30000

static struct clock *clock_of(const struct path_watches *watches)
{
	return watches->adapters->runtime->clock;
}

static struct path_watch **bucket_of(struct path_watches *watches, const struct ibat_mac *key)
{
	unsigned int hash;

	HASH_VALUE(key, sizeof(*key), hash);
	return &watches->resting[hash % WATCH_BUCKETS];
}

static struct ibat_mac key_of_ip(const struct ibat_ip *ip)
{
	struct ibat_gid as_gid;

	memcpy(&as_gid, ip, sizeof(as_gid));
	return stranger_mac(&as_gid);
}

static struct ibat_mac key_of(const struct path_watch *watch)
{
	const struct ibat_query *query = &watch->query;

	if (watch->cause == IBAT_OK)
		return mac_is_zero(&watch->path.mac) ? stranger_mac(&watch->path.record.dgid)
						     : watch->path.mac;
	if (query->by == IBAT_BY_MAC)
		return query->mac;
	return query->by == IBAT_BY_GID ? stranger_mac(&query->gid)
					: key_of_ip(&query->destination);
}

static void schedule(struct path_watches *watches, msec_t delay)
{
	if (!watches->scheduled)
		timer_arm(clock_of(watches), &watches->turn, delay);
	watches->scheduled = true;
}

static void end_rest(struct path_watch *watch)
{
	timer_cancel(clock_of(watch->watches), &watch->rest);
	DL_DELETE(*bucket_of(watch->watches, &watch->key), watch);
}

static void make_due(struct path_watch *watch)
{
	if (watch->state == WATCH_RESTING)
		end_rest(watch);
	watch->state = WATCH_DUE;
	DL_APPEND(watch->watches->due, watch);
	schedule(watch->watches, SETTLE);
}

static void on_rested(struct timer *timer)
{
	make_due(container_of(timer, struct path_watch, rest));
}

static void rest(struct path_watch *watch, msec_t duration)
{
	watch->state = WATCH_RESTING;
	watch->key = key_of(watch);
	DL_APPEND(*bucket_of(watch->watches, &watch->key), watch);
	timer_arm(clock_of(watch->watches), &watch->rest, duration);
}

static void take_path(struct path_watch *watch, const struct lookup *lookup)
{
	uint32_t changes =
		watch->cause ? IBAT_CHANGED_STATE : path_changes(watch->path, &lookup->path);

	watch->cause = IBAT_OK;
	watch->path = lookup->path;
	watch->retry_delay = 0;
	rest(watch, MAX(lookup->valid_until, watch->looked_at + REST_AT_LEAST) - watch->looked_at);
	if (changes)
		watch->changed(watch, changes);
}

static void take_failure(struct path_watch *watch, int err)
{
	/* These say nothing of the path. */
	bool inconclusive = err == -ECANCELED || err == -ENOBUFS || err == -ENOMEM;
	bool changed = !inconclusive && watch->cause != cause_from_errno(err);

	if (changed)
		watch->cause = cause_from_errno(err);
	watch->retry_delay = MIN(MAX(2 * watch->retry_delay, RETRY_FIRST), REST_AT_LEAST);
	rest(watch, clock_jitter(clock_of(watch->watches), watch->retry_delay));
	if (changed)
		watch->changed(watch, 0);
}

static void on_answer(struct dispatch *dispatch, int err, const struct why *why)
{
	struct path_watch *watch = container_of(dispatch, struct path_watch, dispatch);

	watch->looked_at = clock_now(clock_of(watch->watches));
	if (err)
		take_failure(watch, err);
	else
		take_path(watch, &dispatch->lookup);
}

/* A lookup that is under way needs no waking: it starts over by itself. */
static void take_turn(struct timer *timer)
{
	struct path_watches *watches = container_of(timer, struct path_watches, turn);

	for (size_t i = 0; watches->all_due && i < WATCH_BUCKETS; i++)
		while (watches->resting[i])
			make_due(watches->resting[i]);
	watches->all_due = false;
	for (int i = 0; i < LOOKUPS_PER_TURN && watches->due; i++) {
		struct path_watch *watch = watches->due;

		DL_DELETE(watches->due, watch);
		watch->state = WATCH_LOOKING;
		dispatch_start_for_watch(&watch->dispatch, watches->adapters, &watch->query,
					 watch->user, on_answer);
	}
	watches->scheduled = false;
	/* With no delay at all, the event loop would come back here before it served a socket. */
	if (watches->due || watches->all_due)
		schedule(watches, 1);
}

void path_watch_start(struct path_watches *watches, struct path_watch *watch)
{
	watches->turn.fire = take_turn;
	watches->count++;
	watch->watches = watches;
	watch->rest.fire = on_rested;
	make_due(watch);
}

void path_watch_stop(struct path_watch *watch)
{
	struct path_watches *watches = watch->watches;

	if (watch->state == WATCH_DUE)
		DL_DELETE(watches->due, watch);
	else if (watch->state == WATCH_LOOKING)
		dispatch_cancel(&watch->dispatch);
	else
		end_rest(watch);
	if (--watches->count)
		return;
	timer_cancel(clock_of(watches), &watches->turn);
	watches->scheduled = watches->all_due = false;
}

void path_watches_invalidate(struct path_watches *watches, const struct ibat_mac *mac)
{
	struct path_watch *watch, *next;

	if (!watches->count)
		return;
	if (!mac) {
		watches->all_due = true;
		schedule(watches, SETTLE);
		return;
	}
	DL_FOREACH_SAFE(*bucket_of(watches, mac), watch, next)
		if (watch->cause == IBAT_OK && mac_equal(&watch->key, mac))
			make_due(watch);
}

/* However much the peer talks, the SA is asked about it once in RETRY_FIRST. */
static void hasten_retries(struct path_watches *watches, struct ibat_mac key)
{
	struct clock *clock = clock_of(watches);
	struct path_watch *watch;

	DL_FOREACH(*bucket_of(watches, &key), watch) {
		msec_t now = clock_now(clock);

		if (watch->cause != IBAT_OK && mac_equal(&watch->key, &key))
			timer_arm(clock, &watch->rest,
				  MAX(watch->looked_at + RETRY_FIRST, now) - now);
	}
}

void path_watches_hear(struct path_watches *watches, const struct ibat_mac *mac,
		       const struct ibat_gid *gid, const struct ibat_ip *ip)
{
	hasten_retries(watches, *mac);
	hasten_retries(watches, stranger_mac(gid));
	if (ip)
		hasten_retries(watches, key_of_ip(ip));
}
