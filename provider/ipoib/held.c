// SPDX-License-Identifier: MIT
#include "provider/ipoib/held.h"

#include <stdlib.h>

#include "provider/base/hash.h"
#include "provider/base/limits.h"

struct held_frame {
	struct held_queue *queue;
	struct held_frame *behind;	/* in its queue */
	struct held_frame *prev, *next; /* among all, by age */
	msec_t expires;
	size_t length;
	uint8_t data[];
};

/* Exists only while it has frames. */
struct held_queue {
	struct tx_key key;
	struct held_frame *first, *last;
	size_t count;
	msec_t next_ask;
	UT_hash_handle hh;
};

static struct held_queue *find_queue(const struct held_frames *held, const struct tx_key *key)
{
	struct held_queue *queue;

	HASH_FIND(hh, held->queues, key, sizeof(*key), queue);
	return queue;
}

static void unlink_by_age(struct held_frames *held, struct held_frame *frame)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the frame is on this list */
	DL_DELETE(held->by_age, frame);
	held->count--;
}

static void free_queue(struct held_frames *held, struct held_queue *queue)
{
	HASH_DEL(held->queues, queue);
	free(queue);
}

/* The frame must be the first of its queue, as the oldest of all always is. */
static void drop_first(struct held_frames *held, struct held_frame *frame)
{
	struct held_queue *queue = frame->queue;

	unlink_by_age(held, frame);
	queue->first = frame->behind;
	if (!--queue->count)
		free_queue(held, queue);
	free(frame);
}

static void expire(struct timer *timer)
{
	struct held_frames *held = container_of(timer, struct held_frames, expiry);
	msec_t now = clock_now(held->runtime->clock);
	struct held_frame *frame, *next;

	DL_FOREACH_SAFE(held->by_age, frame, next) {
		if (frame->expires > now) {
			timer_arm(held->runtime->clock, timer, frame->expires - now);
			return;
		}
		drop_first(held, frame);
		held->expired++;
	}
}

void held_init(struct held_frames *held, const struct runtime *runtime, const char *interface)
{
	*held = (struct held_frames){ .runtime = runtime,
				      .interface = interface,
				      .expiry.fire = expire };
}

void held_clear(struct held_frames *held)
{
	struct held_frame *frame, *next;

	DL_FOREACH_SAFE(held->by_age, frame, next)
		drop_first(held, frame);
	timer_cancel(held->runtime->clock, &held->expiry);
}

static struct held_queue *need_queue(struct held_frames *held, const struct tx_key *key)
{
	struct held_queue *queue = find_queue(held, key);

	if (queue)
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	queue->key = *key;
	HASH_ADD(hh, held->queues, key, sizeof(*key), queue);
	if (HASH_ADDED(queue->hh))
		return queue;
	free(queue);
	return NULL;
}

void held_add(struct held_frames *held, const struct tx_key *key, const uint8_t *frame,
	      size_t length)
{
	struct held_frame *added = malloc(sizeof(*added) + length);
	struct held_queue *queue = added ? need_queue(held, key) : NULL;

	if (!queue) {
		free(added);
		held->overflowed++;
		return;
	}
	*added = (struct held_frame){
		.queue = queue,
		.expires = clock_now(held->runtime->clock) + HELD_MSEC,
		.length = length,
	};
	memcpy(added->data, frame, length);
	*(queue->count++ ? &queue->last->behind : &queue->first) = added;
	queue->last = added;
	DL_APPEND(held->by_age, added);
	if (!held->count++)
		timer_arm(held->runtime->clock, &held->expiry, HELD_MSEC);

	if (queue->count > HELD_PER_DESTINATION_MAX || held->count > HELD_MAX) {
		drop_first(held,
			   queue->count > HELD_PER_DESTINATION_MAX ? queue->first : held->by_age);
		held->overflowed++;
		limit_reached(
			held->runtime, LIMIT_HELD_FRAMES, held->interface,
			"the limit is %u packets waiting for a path or a join, and %u for one "
			"destination, so the oldest were dropped",
			HELD_MAX, HELD_PER_DESTINATION_MAX);
	}
}

bool held_any(const struct held_frames *held, const struct tx_key *key)
{
	return find_queue(held, key) != NULL;
}

bool held_ask_due(struct held_frames *held, const struct tx_key *key, msec_t interval)
{
	struct held_queue *queue = find_queue(held, key);
	msec_t now = clock_now(held->runtime->clock);

	if (!queue || now < queue->next_ask)
		return false;
	queue->next_ask = now + interval;
	return true;
}

/* Takes a whole queue out of the table, and returns its first frame. */
static struct held_frame *take(struct held_frames *held, const struct tx_key *key)
{
	struct held_queue *queue = find_queue(held, key);
	struct held_frame *first;

	if (!queue)
		return NULL;
	first = queue->first;
	free_queue(held, queue);
	for (struct held_frame *frame = first; frame; frame = frame->behind)
		unlink_by_age(held, frame);
	return first;
}

void held_release(struct held_frames *held, const struct tx_key *key, held_sender *send,
		  void *context)
{
	struct held_frame *frame, *next;

	for (frame = take(held, key); frame; frame = next) {
		next = frame->behind;
		send(context, key, frame->data, frame->length);
		free(frame);
	}
}

size_t held_drop(struct held_frames *held, const struct tx_key *key)
{
	struct held_frame *frame, *next;
	size_t count = 0;

	for (frame = take(held, key); frame; frame = next) {
		next = frame->behind;
		free(frame);
		count++;
	}
	return count;
}
