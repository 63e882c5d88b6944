// SPDX-License-Identifier: MIT
#include "provider/sa/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/util.h"
#include "provider/base/hash.h"

/*
 * The kernel refuses a TID that is still outstanding, so each try has its own: the transaction's,
 * with the number of the try in these bits. A try has expired before its number comes round again.
 */
#define TID_TRY_MASK 0xffU
#define TRY_LIFETIME_MAX 60000
/* In timeouts. OpenSM drops a request that has waited for ten seconds. */
#define BACKOFF_MAX 8
/* After so many answers in a row with no try lost, the fabric is taken to be sound again. */
#define LOSS_MEMORY 32
/* So many tries in a row without a reply are more than a lost packet. */
#define SILENT_TRIES 3

const msec_t sa_latency_bounds[] = { 1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000 };

#define SA_COUNTERS(X)                                                                 \
	X(sa_path_queries, "path queries sent, retries included")                      \
	X(sa_group_requests, "joins, leaves and group queries sent, retries included") \
	X(sa_merged, "requests that shared an identical one")                          \
	X(sa_retries, "requests sent again")                                           \
	X(sa_answered, "requests answered with a record")                              \
	X(sa_refused, "requests refused")                                              \
	X(sa_busy, "replies saying that the SA is busy")                               \
	X(sa_timeouts, "requests given up for silence")                                \
	X(sa_discarded, "stale, repeated or malformed replies")                        \
	X(sa_send_errors, "requests that the port would not send")

struct sa_counters {
	SA_COUNTERS(COUNTER_FIELD)
};

/* The transactions that wait for a place in flight: one user's, or the port's own. */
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
	msec_t submitted_at, first_try_at, last_try_at;
	uint32_t tries;
	bool was_busy;
	uint32_t tid; /* without the number of a try */
	struct timer timer;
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
	uint32_t last_tid;
	msec_t heard_at;
	msec_t latency;		/* of the answer that was heard then */
	unsigned int lossy_for; /* this many more answers */
	uint64_t silent_tries;	/* since the last reply */
	struct sa_latency latencies;
	struct sa_counters counters;
};

static bool is_path_query(const struct sa_transaction *transaction)
{
	return transaction->query.attribute == UMAD_SA_ATTR_PATH_REC;
}

static msec_t time_allowed(const struct sa_transaction *transaction)
{
	return ((msec_t)transaction->retry.retries + 1) * transaction->retry.timeout_ms;
}

static msec_t time_left(const struct sa_transaction *transaction, msec_t since)
{
	msec_t spent = clock_now(transaction->sa->clock) - since;

	return time_allowed(transaction) - MIN(spent, time_allowed(transaction));
}

/*
 * Silence is a lost packet if the SA has answered others promptly meanwhile, or if packets have
 * lately been lost. Otherwise it may be behind, and another try would add to its load: so wait as
 * long again, or as long as its answers have lately taken. Half of the time left is always kept for
 * further tries.
 */
static msec_t retry_delay(const struct sa_transaction *transaction)
{
	const struct sa_client *sa = transaction->sa;
	msec_t timeout = transaction->retry.timeout_ms;
	msec_t delay = clock_now(sa->clock) - transaction->first_try_at;

	if (sa->lossy_for || (sa->heard_at > transaction->first_try_at && sa->latency < timeout))
		return timeout;
	if (time_left(transaction, sa->heard_at))
		delay = MAX(delay, sa->latency + sa->latency / 4);
	delay = MIN(delay, time_left(transaction, transaction->first_try_at) / 2);
	return MAX(timeout, MIN(delay, BACKOFF_MAX * timeout));
}

static uint32_t last_tid(const struct sa_transaction *transaction)
{
	return transaction->tid | (transaction->tries & TID_TRY_MASK);
}

static void send_try(struct sa_transaction *transaction)
{
	struct sa_client *sa = transaction->sa;
	msec_t timeout = transaction->retry.timeout_ms;
	/* So that nodes which lost the SA together do not retry together. */
	msec_t jitter = sa->clock->random(sa->clock) % (timeout / 8 + 1);
	/* The kernel drops a reply whose request has timed out, so a try outlives the next ones. */
	msec_t lifetime = MIN(time_left(transaction, transaction->first_try_at), TRY_LIFETIME_MAX) +
			  timeout + jitter;
	struct umad_sa_packet mad;

	transaction->tries++;
	transaction->last_try_at = clock_now(sa->clock);
	sa_mad_build(&mad, &transaction->query, last_tid(transaction));
	if (is_path_query(transaction))
		sa->counters.sa_path_queries++;
	else
		sa->counters.sa_group_requests++;
	if (sa->transport->send(sa->transport, &mad, lifetime))
		sa->counters.sa_send_errors++;
	timer_arm(sa->clock, &transaction->timer, retry_delay(transaction) + jitter);
}

/* Under a new TID, so that no reply to an earlier try counts. */
static void start_trying(struct sa_transaction *transaction)
{
	struct sa_client *sa = transaction->sa;

	sa->last_tid += TID_TRY_MASK + 1;
	transaction->tid = sa->last_tid;
	transaction->tries = 0;
	/* One that sat out a whole silence in the queue need not sit out another. */
	if (!time_left(transaction, MAX(transaction->submitted_at, sa->heard_at))) {
		transaction->first_try_at = transaction->submitted_at;
		timer_arm(sa->clock, &transaction->timer, 0);
		return;
	}
	transaction->first_try_at = clock_now(sa->clock);
	send_try(transaction);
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
		start_trying(transaction);
	}
}

static void unlink_transaction(struct sa_transaction *transaction)
{
	struct sa_client *sa = transaction->sa;

	timer_cancel(sa->clock, &transaction->timer);
	HASH_DELETE(hh, sa->by_query, transaction);
	if (transaction->queue) {
		leave_queue(transaction);
	} else {
		DL_DELETE(sa->sent, transaction);
		sa->in_flight--;
	}
}

static void finish(struct sa_transaction *transaction, int err, struct sa_records records)
{
	union sa_record first;

	if (!err)
		first = sa_record_at(&records, 0);
	unlink_transaction(transaction);
	launch_queued(transaction->sa);
	while (transaction->requests) {
		struct sa_request *request = transaction->requests;

		sa_cancel(request);
		request->records = records;
		request->done(request, err, err ? NULL : &first);
	}
	free(transaction);
}

static void on_silence(struct timer *timer)
{
	struct sa_transaction *transaction = container_of(timer, struct sa_transaction, timer);
	struct sa_counters *counters = &transaction->sa->counters;

	transaction->sa->silent_tries++;
	if (transaction->requests && time_left(transaction, transaction->first_try_at)) {
		counters->sa_retries++;
		send_try(transaction);
		return;
	}
	counters->sa_timeouts++;
	if (transaction->requests) {
		transaction->sa->lossy_for = 0;
		transaction->sa->silent_tries += SILENT_TRIES;
	}
	finish(transaction, -ETIMEDOUT, (struct sa_records){ 0 });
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
		.timer.fire = on_silence,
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
	if (transaction->requests)
		return;
	/* It was cancelled while in flight, and the new request gets the whole of its own time. */
	transaction->retry = retry;
	transaction->first_try_at = clock_now(transaction->sa->clock);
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

/* One in flight keeps its place until a reply or a try is due, because the SA still has it. */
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

static void record_latency(struct sa_latency *latencies, msec_t latency)
{
	size_t bucket = 0;

	while (bucket < SA_LATENCY_BOUNDS && latency > sa_latency_bounds[bucket])
		bucket++;
	latencies->counts[bucket]++;
	latencies->sum += latency;
}

static void note_answer(const struct sa_transaction *transaction, uint32_t tid)
{
	struct sa_client *sa = transaction->sa;
	bool to_last_try = tid == last_tid(transaction);

	sa->heard_at = clock_now(sa->clock);
	record_latency(&sa->latencies, sa->heard_at - transaction->first_try_at);
	/* Too high for a try between the first and the last, which was late in any case. */
	sa->latency =
		sa->heard_at - (to_last_try ? transaction->last_try_at : transaction->first_try_at);

	/* A slow SA answers the earliest try first, so a prompt answer to a later one shows a loss.
	 */
	if (sa->latency >= transaction->retry.timeout_ms || transaction->was_busy)
		sa->lossy_for = 0;
	else if (transaction->tries > 1)
		sa->lossy_for = LOSS_MEMORY;
	else if (sa->lossy_for)
		sa->lossy_for--;
}

void sa_client_receive(struct sa_client *sa, const struct umad_sa_packet *mad, size_t length)
{
	struct sa_transaction *transaction = NULL;
	struct sa_records records;
	int err = -EBADMSG;
	uint32_t tid;

	if (sa_mad_reply_tid(mad, length, &tid))
		DL_SEARCH_SCALAR(sa->sent, transaction, tid, tid & ~TID_TRY_MASK);
	if (transaction)
		err = sa_mad_read(mad, length, &transaction->query, &records);
	if (err == -EBADMSG) {
		sa->counters.sa_discarded++;
		return;
	}
	sa->silent_tries = 0;
	if (err == -EBUSY) { /* the next try is already timed */
		sa->counters.sa_busy++;
		transaction->was_busy = true;
		sa->lossy_for = 0;
		return;
	}
	note_answer(transaction, tid);
	if (err)
		sa->counters.sa_refused++;
	else
		sa->counters.sa_answered++;
	finish(transaction, err, records);
}

void sa_client_restart(struct sa_client *sa)
{
	struct sa_transaction *transaction, *next;

	sa->heard_at = clock_now(sa->clock);
	sa->latency = 0;
	sa->silent_tries = 0;
	sa->lossy_for = 0;
	DL_FOREACH_SAFE(sa->sent, transaction, next) {
		if (transaction->requests) {
			start_trying(transaction);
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
					  .last_tid = clock->random(clock) & ~TID_TRY_MASK };
	return sa;
}

void sa_client_destroy(struct sa_client *sa)
{
	struct sa_transaction *transaction, *next;

	if (!sa)
		return;
	HASH_CLEAR(hh, sa->by_query);
	DL_FOREACH_SAFE(sa->sent, transaction, next) {
		timer_cancel(sa->clock, &transaction->timer);
		free(transaction);
	}
	free(sa);
}

bool sa_client_idle(const struct sa_client *sa)
{
	return !sa->by_query;
}

bool sa_client_unanswered(const struct sa_client *sa)
{
	return sa->silent_tries >= SILENT_TRIES;
}

msec_t sa_client_heard_at(const struct sa_client *sa)
{
	return sa->heard_at;
}

const struct sa_latency *sa_client_latency(const struct sa_client *sa)
{
	return &sa->latencies;
}

void sa_client_counters(const struct sa_client *sa, struct counter_sink *sink)
{
	const struct sa_counters *counters = &sa->counters;

	SA_COUNTERS(COUNTER_PUT)
}
