// SPDX-License-Identifier: MIT
/*
 * The provider stops reading from a connection that has too many requests open. So that dead peers
 * hold up no others, a queue opens another connection rather than wait for room in one.
 */
#include "ibat/client/queue.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "ibat/client/lookup.h"
#include "ibat/client/stream.h"

/* One place is kept for the probe, which tells slow lookups from a stopped provider. */
#define GROUP_JOBS (CLIENT_REQUESTS_MAX - 1)
#define GROUPS_MAX (IBAT_QUEUE_MAX / GROUP_JOBS + 1)
#define PROBE_ID UINT64_MAX

/* Waits are counted in ticks seen, so that time when nobody collected is not held against it. */
#define TICK_MS 250
#define PROBE_AFTER_TICKS 4

/* A killed provider's table stays in force for less than this. */
#define LEASE_MAX_MS 1000

struct job {
	uint64_t tag;
	uint64_t id;	     /* of its request; 0 unless that is unanswered */
	uint64_t ticks_left; /* 0: no deadline */
	enum ibat_cause cause;
	char *sentence; /* NULL: the cause's own */
	struct ibat_path path;
	struct group *group;
	STAILQ_ENTRY(job) link;
};

STAILQ_HEAD(job_list, job);

/* The jobs of one connection. Memory that they do not reach is never touched. */
struct group {
	unsigned int used, unanswered, silent_ticks;
	uint64_t table_unsure_until_ms; /* 0 once the table is known to be this connection's */
	struct stream *stream;		/* NULL unless connected */
	bool awaits_room;
	struct job_list spare;
	struct job jobs[GROUP_JOBS];
};

struct ibat_queue {
	struct channel *channel;
	pid_t owner;
	int epoll, ticker, wake_fd;
	bool ticking, signalled;
	uint64_t requests_made;
	size_t uncollected;
	struct job_list finished;
	struct table_request table_request;
	size_t group_count;
	struct group *groups[GROUPS_MAX];
};

static void finish(struct ibat_queue *queue, struct job *job, enum ibat_cause cause, char *sentence)
{
	job->group->unanswered -= job->id != 0;
	job->id = 0;
	job->cause = cause;
	job->sentence = sentence;
	STAILQ_INSERT_TAIL(&queue->finished, job, link);
}

static void finish_as_last_failure(struct ibat_queue *queue, struct job *job)
{
	finish(queue, job, failure_cause(), strdup(failure_sentence()));
}

/* The queue's descriptor is readable whenever a flush or a receive would do something. */
static int watch_stream(const struct ibat_queue *queue, struct group *group, int operation)
{
	struct epoll_event event = { .events = EPOLLIN };

	group->awaits_room = group->stream->output;
	if (group->awaits_room)
		event.events |= EPOLLOUT;
	return epoll_ctl(queue->epoll, operation, group->stream->fd, &event) ? -errno : 0;
}

static void disconnect_group(const struct ibat_queue *queue, struct group *group)
{
	if (!group->stream)
		return;
	/*
	 * Closing would not take it out of the epoll set, if a forked child has the socket too. The
	 * child itself must leave its parent's set as it is.
	 */
	if (queue->owner == getpid())
		watch_stream(queue, group, EPOLL_CTL_DEL);
	stream_close(group->stream);
	group->stream = NULL;
}

static int connect_group(const struct ibat_queue *queue, struct group *group)
{
	int err = stream_open(&group->stream);

	if (!err)
		err = stream_connect(group->stream, channel_directory(queue->channel));
	if (!err)
		err = watch_stream(queue, group, EPOLL_CTL_ADD);
	if (err)
		disconnect_group(queue, group);
	else
		group->table_unsure_until_ms = coarse_ms() + LEASE_MAX_MS;
	return err;
}

/* For the reason that failure_sentence() gives. */
static void fail_group(struct ibat_queue *queue, struct group *group)
{
	disconnect_group(queue, group);
	for (struct job *job = group->jobs; group->unanswered; job++)
		if (job->id)
			finish_as_last_failure(queue, job);
}

static void break_group(struct ibat_queue *queue, struct group *group, int err)
{
	if (group->unanswered)
		channel_explain(queue->channel, err);
	fail_group(queue, group);
}

/* A new connection may be to a new provider, while the lease of the last one still runs. */
static void follow_table(struct ibat_queue *queue, struct group *group)
{
	if (!group->table_unsure_until_ms)
		return;
	answer_reader_request(&queue->channel->answers, channel_directory(queue->channel),
			      &queue->table_request);
	if (coarse_ms() >= group->table_unsure_until_ms)
		group->table_unsure_until_ms = 0;
}

static void deliver(struct ibat_queue *queue, struct group *group,
		    const struct message_header *header, const char *body)
{
	struct job *job = &group->jobs[header->id % GROUP_JOBS];

	group->silent_ticks = 0;
	if (!header->id) { /* the connection itself is refused */
		failure_set(header->cause ? header->cause : IBAT_CAUSE_SYSTEM, "%s", body);
		fail_group(queue, group);
	} else if (job->id == header->id && header->cause) {
		finish(queue, job, header->cause, strndup(body, header->length));
	} else if (job->id == header->id) {
		copy_growable(&job->path, sizeof(job->path), body, header->length);
		finish(queue, job, IBAT_OK, NULL);
		follow_table(queue, group);
	}
}

static void exchange(struct ibat_queue *queue, struct group *group)
{
	struct message_header header;
	char *body;
	int err = 0, send_err;

	if (!group->stream)
		return;
	send_err = stream_flush(group->stream, STREAM_NO_WAIT);
	if (!send_err && group->awaits_room != (group->stream->output != NULL))
		send_err = watch_stream(queue, group, EPOLL_CTL_MOD);
	/* Even if the provider has gone, what it said before counts. */
	while (group->stream &&
	       !(err = stream_receive(group->stream, STREAM_NO_WAIT, &header, &body))) {
		deliver(queue, group, &header, body);
		free(body);
	}
	if (err == -EAGAIN)
		err = send_err;
	if (err)
		break_group(queue, group, err);
}

static void exchange_all(struct ibat_queue *queue)
{
	for (size_t i = 0; i < queue->group_count; i++)
		exchange(queue, queue->groups[i]);
}

static void tick(struct ibat_queue *queue, struct group *group)
{
	for (struct job *job = group->jobs; job < group->jobs + group->used; job++)
		if (job->id && job->ticks_left && !--job->ticks_left)
			finish(queue, job, IBAT_CAUSE_DEADLINE, NULL);
	group->silent_ticks = group->unanswered ? group->silent_ticks + 1 : 0;
	if (group->silent_ticks == PROBE_AFTER_TICKS) {
		stream_add(group->stream, OP_ADAPTERS, PROBE_ID, NULL, 0);
		exchange(queue, group);
	} else if (group->silent_ticks >= SILENCE_LIMIT_MS / TICK_MS) {
		break_group(queue, group, -ETIMEDOUT);
	}
}

static void make_progress(struct ibat_queue *queue)
{
	uint64_t ticks;

	answer_reader_receive(&queue->channel->answers, &queue->table_request, 0);
	exchange_all(queue);
	if (queue->ticking && read(queue->ticker, &ticks, sizeof(ticks)) > 0)
		for (size_t i = 0; i < queue->group_count; i++)
			tick(queue, queue->groups[i]);
}

/* Before each return to the caller, who may then sleep on the descriptor. */
static void update_descriptor(struct ibat_queue *queue)
{
	struct timespec period = { .tv_nsec = queue->uncollected ? TICK_MS * 1000000 : 0 };
	eventfd_t wakeups;

	if (queue->ticking != (queue->uncollected > 0)) {
		queue->ticking = !queue->ticking;
		timerfd_settime(queue->ticker, 0, &(struct itimerspec){ period, period }, NULL);
	}
	if (queue->signalled == STAILQ_EMPTY(&queue->finished)) {
		queue->signalled = !queue->signalled;
		if (queue->signalled)
			eventfd_write(queue->wake_fd, 1);
		else
			eventfd_read(queue->wake_fd, &wakeups);
	}
}

/* Before any job of a batch starts, so that none does unless all can. */
static int make_room(struct ibat_queue *queue, size_t count)
{
	if (count > IBAT_QUEUE_MAX - queue->uncollected)
		return failure_set(IBAT_CAUSE_LIMIT, "a queue holds at most %u lookups",
				   IBAT_QUEUE_MAX);
	while (queue->group_count * GROUP_JOBS < queue->uncollected + count) {
		struct group *group = calloc(1, sizeof(*group));

		if (!group)
			return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
		STAILQ_INIT(&group->spare);
		queue->groups[queue->group_count++] = group;
	}
	return 0;
}

static struct job *take_job(struct ibat_queue *queue)
{
	struct group **each = queue->groups;
	struct job *job;

	while (STAILQ_EMPTY(&(*each)->spare) && (*each)->used == GROUP_JOBS)
		each++;
	job = STAILQ_FIRST(&(*each)->spare);
	if (job)
		STAILQ_REMOVE_HEAD(&(*each)->spare, link);
	else
		job = &(*each)->jobs[(*each)->used++];
	job->group = *each;
	queue->uncollected++;
	return job;
}

static int send_request(struct ibat_queue *queue, struct job *job, const struct ibat_query *query)
{
	struct group *group = job->group;
	/* It names the job, and differs from the IDs that the job had before. */
	uint64_t id = ++queue->requests_made * GROUP_JOBS + (uint64_t)(job - group->jobs);
	int err = group->stream ? 0 : connect_group(queue, group);

	if (!err)
		err = stream_add(group->stream, OP_RESOLVE, id, query, sizeof(*query));
	if (err)
		return err;
	job->id = id;
	job->ticks_left =
		query->timeout_ms ? ((uint64_t)query->timeout_ms + TIMEOUT_GRACE_MS) / TICK_MS : 0;
	if (!group->unanswered++)
		group->silent_ticks = 0;
	return 0;
}

int queue_submit(struct ibat_queue *queue, const struct ibat_query *queries, size_t count,
		 uint64_t first_tag)
{
	int err = make_room(queue, count);

	if (err)
		return err;
	answer_reader_receive(&queue->channel->answers, &queue->table_request, 0);
	/* An idle connection may be to an earlier provider. */
	for (size_t i = 0; i < queue->group_count; i++)
		if (!queue->groups[i]->unanswered)
			exchange(queue, queue->groups[i]);

	for (size_t i = 0; i < count; i++) {
		struct job *job = take_job(queue);

		job->tag = first_tag + i;
		if (answer_reader_find(&queue->channel->answers, answer_key_for(&queries[i]),
				       &job->path, sizeof(job->path))) {
			finish(queue, job, IBAT_OK, NULL);
			continue;
		}
		/* What failed for one would fail for the rest, and perhaps as slowly. */
		if (!err)
			err = send_request(queue, job, &queries[i]);
		if (err) {
			channel_explain(queue->channel, err);
			finish_as_last_failure(queue, job);
		}
	}
	exchange_all(queue);
	update_descriptor(queue);
	return 0;
}

static void await_finished(struct ibat_queue *queue, int wait_ms)
{
	uint64_t start_ms = monotonic_ms();

	for (;;) {
		uint64_t waited_ms;

		make_progress(queue);
		waited_ms = monotonic_ms() - start_ms;
		if (!STAILQ_EMPTY(&queue->finished) || !queue->uncollected ||
		    (wait_ms >= 0 && waited_ms >= (uint64_t)wait_ms))
			return;
		poll(&(struct pollfd){ .fd = queue->epoll, .events = POLLIN }, 1,
		     wait_ms < 0 ? -1 : wait_ms - (int)waited_ms);
	}
}

int queue_collect(struct ibat_queue *queue, int wait_ms, uint64_t *tag, struct ibat_path *path)
{
	struct job *job;
	int err = 0;

	if (STAILQ_EMPTY(&queue->finished))
		await_finished(queue, wait_ms);
	job = STAILQ_FIRST(&queue->finished);
	if (!job)
		return -EAGAIN;
	STAILQ_REMOVE_HEAD(&queue->finished, link);
	STAILQ_INSERT_HEAD(&job->group->spare, job, link);
	queue->uncollected--;
	update_descriptor(queue);

	*tag = job->tag;
	if (job->cause)
		err = failure_set(job->cause, "%s", job->sentence ? job->sentence : "");
	else
		*path = job->path;
	free(job->sentence);
	return err;
}

static bool watch(const struct ibat_queue *queue, int fd)
{
	return !epoll_ctl(queue->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

int queue_open(struct channel *channel, struct ibat_queue **queue)
{
	struct ibat_queue *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	*opened = (struct ibat_queue){
		.channel = channel,
		.owner = getpid(),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.ticker = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};
	STAILQ_INIT(&opened->finished);
	if (opened->epoll < 0 || opened->ticker < 0 || opened->wake_fd < 0 ||
	    !watch(opened, opened->ticker) || !watch(opened, opened->wake_fd))
		err = failure_set(IBAT_CAUSE_SYSTEM, "cannot make the queue's descriptors: %m");
	else
		err = channel_connect(channel);
	if (err) {
		queue_close(opened);
		return err;
	}
	answer_reader_attach(&channel->answers, channel_directory(channel));
	*queue = opened;
	return 0;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void queue_close(struct ibat_queue *queue)
{
	struct job *job;

	STAILQ_FOREACH(job, &queue->finished, link)
	free(job->sentence);
	for (size_t i = 0; i < queue->group_count; i++) {
		disconnect_group(queue, queue->groups[i]);
		free(queue->groups[i]);
	}
	table_request_abandon(&queue->table_request);
	close_if_open(queue->epoll);
	close_if_open(queue->ticker);
	close_if_open(queue->wake_fd);
	free(queue);
}

int queue_fd(const struct ibat_queue *queue)
{
	return queue->epoll;
}
