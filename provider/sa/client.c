// SPDX-License-Identifier: MIT
#include "provider/sa/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/util.h"
#include "provider/base/hash.h"

#define SA_COUNTERS(X)                                                                 \
	X(sa_path_queries, "path queries sent, retries included")                      \
	X(sa_group_requests, "joins, leaves and group queries sent, retries included") \
	X(sa_merged, "requests that shared an identical one")                          \
	X(sa_retries, "requests sent again")                                           \
	X(sa_answered, "requests answered with a record")                              \
	X(sa_refused, "requests refused")                                              \
	X(sa_busy, "replies saying that the SA is busy")                               \
	X(sa_timeouts, "requests given up for silence")                                \
	X(sa_discarded, "late, repeated or malformed replies")                         \
	X(sa_send_errors, "requests that the port would not send")

struct sa_counters {
	SA_COUNTERS(COUNTER_FIELD)
};

/* The transactions that wait for a place in flight: one user's paths, or the port's own. */
struct sa_user_queue {
	uid_t user;
	unsigned int length;
	struct sa_transaction *queued;
	struct sa_user_queue *prev, *next;
};

/* One query, and everybody who asked it. */
struct sa_transaction {
	struct sa_query query;
	struct sa_client *sa;
	struct sa_request *requests;
	struct sa_user_queue *queue; /* while queued */
	struct sa_retry_policy retry;
	msec_t submitted_at;
	uint64_t tries;
	uint32_t tid; /* of the latest try */
	struct timer deadline;
	UT_hash_handle hh;
	struct sa_transaction *prev, *next; /* in its queue or in sent */
};

struct sa_client {
	struct clock *clock;
	struct sa_transport *transport;
	struct sa_transaction *by_query, *sent;
	struct sa_user_queue own;     /* a link waits on its joins, so these go first */
	struct sa_user_queue *queues; /* none is empty, and the first has the turn */
	unsigned int in_flight;
	uint32_t next_tid;
	msec_t heard_at;
	struct sa_counters counters;
};

static bool is_path_query(const struct sa_transaction *transaction)
{
	return transaction->query.attribute == UMAD_SA_ATTR_PATH_REC;
}

/* Whether the SA has been wholly silent for as long as all its tries would take. */
static bool outwaited(const struct sa_transaction *transaction)
{
	const struct sa_client *sa = transaction->sa;
	msec_t silence = clock_now(sa->clock) - MAX(transaction->submitted_at, sa->heard_at);

	return silence / transaction->retry.timeout_ms > transaction->retry.retries;
}

static void send_try(struct sa_transaction *transaction)
{
	struct sa_client *sa = transaction->sa;
	msec_t timeout = transaction->retry.timeout_ms;
	struct umad_sa_packet mad;

	transaction->tries++;
	transaction->tid = sa->next_tid++;
	sa_mad_build(&mad, &transaction->query, transaction->tid);
	if (is_path_query(transaction))
		sa->counters.sa_path_queries++;
	else
		sa->counters.sa_group_requests++;
	if (sa->transport->send(sa->transport, &mad, timeout))
		sa->counters.sa_send_errors++;
	/* Up to an eighth longer, so that nodes which lost the SA together do not retry together.
	 */
	timer_arm(sa->clock, &transaction->deadline,
		  timeout + sa->clock->random(sa->clock) % (timeout / 8 + 1));
}

static struct sa_user_queue *queue_of(struct sa_client *sa, uid_t user)
{
	struct sa_user_queue *queue;

	DL_SEARCH_SCALAR(sa->queues, queue, user, user);
	if (queue)
		return queue;
	queue = malloc(sizeof(*queue));
	if (!queue)
		return NULL;
	*queue = (struct sa_user_queue){ .user = user };
	DL_APPEND(sa->queues, queue);
	return queue;
}

static void close_if_empty(struct sa_client *sa, struct sa_user_queue *queue)
{
	if (queue->length || queue == &sa->own)
		return;
	DL_DELETE(sa->queues, queue);
	free(queue);
}

static void join_queue(struct sa_transaction *transaction, struct sa_user_queue *queue)
{
	transaction->queue = queue;
	DL_APPEND(queue->queued, transaction);
	queue->length++;
}

static void leave_queue(struct sa_transaction *transaction)
{
	struct sa_user_queue *queue = transaction->queue;

	DL_DELETE(queue->queued, transaction);
	queue->length--;
	transaction->queue = NULL;
	close_if_empty(transaction->sa, queue);
}

static struct sa_transaction *next_in_turn(struct sa_client *sa)
{
	struct sa_user_queue *queue = sa->queues;

	if (sa->own.queued || !queue)
		return sa->own.queued;
	DL_DELETE(sa->queues, queue);
	DL_APPEND(sa->queues, queue);
	return queue->queued;
}

static void launch_queued(struct sa_client *sa)
{
	struct sa_transaction *transaction;

	while (sa->in_flight < SA_IN_FLIGHT_MAX && (transaction = next_in_turn(sa))) {
		leave_queue(transaction);
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's links */
		DL_APPEND(sa->sent, transaction);
		sa->in_flight++;
		if (!outwaited(transaction)) {
			send_try(transaction);
			continue;
		}
		/* It sat out a whole silence in the queue, and need not sit out another. */
		transaction->tries = (uint64_t)transaction->retry.retries + 1;
		transaction->tid = sa->next_tid++;
		timer_arm(sa->clock, &transaction->deadline, 0);
	}
}

static void unlink_transaction(struct sa_transaction *transaction)
{
	struct sa_client *sa = transaction->sa;

	timer_cancel(sa->clock, &transaction->deadline);
	HASH_DELETE(hh, sa->by_query, transaction);
	if (transaction->queue) {
		leave_queue(transaction);
	} else {
		DL_DELETE(sa->sent, transaction);
		sa->in_flight--;
	}
}

static void finish(struct sa_transaction *transaction, int err, const union sa_record *record)
{
	unlink_transaction(transaction);
	launch_queued(transaction->sa);
	while (transaction->requests) {
		struct sa_request *request = transaction->requests;

		sa_cancel(request);
		request->done(request, err, record);
	}
	free(transaction);
}

static void on_deadline(struct timer *timer)
{
	struct sa_transaction *transaction = container_of(timer, struct sa_transaction, deadline);
	struct sa_counters *counters = &transaction->sa->counters;

	if (transaction->requests && transaction->tries <= transaction->retry.retries) {
		counters->sa_retries++;
		send_try(transaction);
		return;
	}
	counters->sa_timeouts++;
	finish(transaction, -ETIMEDOUT, NULL);
}

static struct sa_transaction *enqueue(struct sa_client *sa, struct sa_user_queue *queue,
				      const struct sa_query *query, struct sa_retry_policy retry)
{
	struct sa_transaction *transaction = malloc(sizeof(*transaction));

	if (!transaction)
		return NULL;
	*transaction = (struct sa_transaction){
		.query = *query,
		.sa = sa,
		.retry = retry,
		.submitted_at = clock_now(sa->clock),
		.deadline.fire = on_deadline,
	};
	HASH_ADD(hh, sa->by_query, query, sizeof(*query), transaction);
	if (!HASH_ADDED(transaction->hh)) {
		free(transaction);
		return NULL;
	}
	join_queue(transaction, queue);
	return transaction;
}

static void merge(struct sa_transaction *transaction, struct sa_retry_policy retry)
{
	transaction->sa->counters.sa_merged++;
	/* Its earlier askers have gone, and the try in flight is the new one's first. */
	if (!transaction->requests) {
		transaction->tries = 1;
		transaction->retry = retry;
	}
}

static int submit(struct sa_client *sa, struct sa_user_queue *queue, struct sa_request *request,
		  const struct sa_query *query, struct sa_retry_policy retry)
{
	struct sa_transaction *transaction;
	bool full = queue->length >= SA_QUEUED_PER_USER_MAX;

	HASH_FIND(hh, sa->by_query, query, sizeof(*query), transaction);
	if (transaction)
		merge(transaction, retry);
	else if (!full)
		transaction = enqueue(sa, queue, query, retry);
	close_if_empty(sa, queue);
	if (!transaction)
		return full ? -ENOBUFS : -ENOMEM;
	request->transaction = transaction;
	DL_APPEND(transaction->requests, request);
	launch_queued(sa);
	return 0;
}

int sa_submit(struct sa_client *sa, struct sa_request *request, const struct sa_query *query,
	      struct sa_retry_policy retry)
{
	return submit(sa, &sa->own, request, query, retry);
}

int sa_submit_for(struct sa_client *sa, uid_t user, struct sa_request *request,
		  const struct sa_query *query, struct sa_retry_policy retry)
{
	struct sa_user_queue *queue = queue_of(sa, user);

	return queue ? submit(sa, queue, request, query, retry) : -ENOMEM;
}

/* One in flight keeps its place until its reply or deadline, because the SA still has it. */
void sa_cancel(struct sa_request *request)
{
	struct sa_transaction *transaction = request->transaction;

	if (!transaction)
		return;
	DL_DELETE(transaction->requests, request);
	request->transaction = NULL;
	if (!transaction->requests && transaction->queue) {
		unlink_transaction(transaction);
		free(transaction);
	}
}

void sa_client_receive(struct sa_client *sa, const struct umad_sa_packet *mad, size_t length)
{
	struct sa_transaction *transaction = NULL;
	union sa_record record;
	int err = -EBADMSG;
	uint32_t tid;

	if (sa_mad_reply_tid(mad, length, &tid))
		DL_SEARCH_SCALAR(sa->sent, transaction, tid, tid);
	if (transaction)
		err = sa_mad_read(mad, length, &transaction->query, &record);
	if (err == -EBADMSG) {
		sa->counters.sa_discarded++;
		return;
	}
	if (err == -EBUSY) { /* the try's deadline is the back-off */
		sa->counters.sa_busy++;
		return;
	}
	sa->heard_at = clock_now(sa->clock);
	if (err)
		sa->counters.sa_refused++;
	else
		sa->counters.sa_answered++;
	finish(transaction, err, err ? NULL : &record);
}

void sa_client_restart(struct sa_client *sa)
{
	struct sa_transaction *transaction, *next;

	sa->heard_at = clock_now(sa->clock);
	DL_FOREACH_SAFE(sa->sent, transaction, next) {
		if (transaction->requests) {
			transaction->tries = 0;
			send_try(transaction);
		} else {
			unlink_transaction(transaction);
			free(transaction);
		}
	}
	launch_queued(sa);
}

struct sa_client *sa_client_create(struct clock *clock, struct sa_transport *transport)
{
	struct sa_client *sa = malloc(sizeof(*sa));

	if (sa)
		*sa = (struct sa_client){ .clock = clock,
					  .transport = transport,
					  .next_tid = clock->random(clock) };
	return sa;
}

void sa_client_destroy(struct sa_client *sa)
{
	struct sa_transaction *transaction, *next;

	if (!sa)
		return;
	HASH_CLEAR(hh, sa->by_query);
	DL_FOREACH_SAFE(sa->sent, transaction, next) {
		timer_cancel(sa->clock, &transaction->deadline);
		free(transaction);
	}
	free(sa);
}

void sa_client_counters(const struct sa_client *sa, struct counter_sink *sink)
{
	const struct sa_counters *counters = &sa->counters;

	SA_COUNTERS(COUNTER_PUT)
}
