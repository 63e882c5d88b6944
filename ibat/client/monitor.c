// SPDX-License-Identifier: MIT
/*
 * A reader that fell behind, a restart and a crash are all mended in one way: connect again, give
 * the provider each watch with the answer that the program last read, and say "look again".
 */
#include "ibat/client/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/cause.h"
#include "common/unix_socket.h"
#include "common/wall_clock.h"
#include "ibat/client/stream.h"

#define RECONNECT_MS 250
/* So few fit in the socket, and their replies never make the provider think us slow. */
#define UNANSWERED_MAX 128
#define MONITOR_ID 1

/* A watch is never freed; once unwatched, its number goes to a later one. */
struct watch {
	/* Its tag is also the ID of its requests: that names the watch, and which use of it. */
	struct watch_request request;
	uint64_t program_tag;
	bool active, unsent;
	STAILQ_ENTRY(watch) next_unsent;
	SLIST_ENTRY(watch) next_spare;
};

struct ibat_monitor {
	const struct channel *channel;
	pid_t owner;
	int epoll, reconnect_timer;
	struct stream *stream; /* NULL between attempts to connect */
	bool has_work, subscribed, loss_reported;
	unsigned int unanswered;
	uint64_t watches_made;
	size_t count, capacity;
	struct watch **watches;
	STAILQ_HEAD(, watch) unsent;
	SLIST_HEAD(, watch) spare;
};

static int poll_stream(struct ibat_monitor *monitor, int operation)
{
	struct epoll_event event = { .events = EPOLLIN | (monitor->has_work ? EPOLLOUT : 0) };

	return epoll_ctl(monitor->epoll, operation, monitor->stream->fd, &event) ? -errno : 0;
}

static void disconnect(struct ibat_monitor *monitor)
{
	if (!monitor->stream)
		return;
	/* A forked child may have the socket too, and must itself leave the epoll set alone. */
	if (monitor->owner == getpid())
		poll_stream(monitor, EPOLL_CTL_DEL);
	stream_close(monitor->stream);
	monitor->stream = NULL;
	monitor->subscribed = monitor->has_work = false;
	monitor->unanswered = 0;
}

/* It never waits: a provider that accepts nobody now is tried again later. */
static int subscribe(struct ibat_monitor *monitor)
{
	int err = stream_open(&monitor->stream);

	if (!err && fcntl(monitor->stream->fd, F_SETFL, O_NONBLOCK))
		err = -errno;
	if (!err)
		err = unix_connect(monitor->stream->fd, channel_directory(monitor->channel),
				   SOCKET_NAME);
	if (!err)
		err = stream_add(monitor->stream, OP_MONITOR, MONITOR_ID, NULL, 0);
	if (!err)
		err = poll_stream(monitor, EPOLL_CTL_ADD);
	return err == -EAGAIN ? -ETIMEDOUT : err;
}

static void mark_unsent(struct ibat_monitor *monitor, struct watch *watch)
{
	if (!watch->unsent)
		STAILQ_INSERT_TAIL(&monitor->unsent, watch, next_unsent);
	watch->unsent = true;
}

static int add_unsent(struct ibat_monitor *monitor)
{
	struct watch *watch;

	while (monitor->subscribed && monitor->unanswered < UNANSWERED_MAX &&
	       (watch = STAILQ_FIRST(&monitor->unsent))) {
		int err = stream_add(monitor->stream, watch->active ? OP_WATCH : OP_UNWATCH,
				     watch->request.tag, &watch->request, sizeof(watch->request));

		if (err)
			return err;
		STAILQ_REMOVE_HEAD(&monitor->unsent, next_unsent);
		watch->unsent = false;
		monitor->unanswered++;
	}
	return 0;
}

/*
 * It also keeps the descriptor readable while a read has work that the socket does not show: a
 * failure to explain, or messages that have been received already.
 */
static int send_unsent(struct ibat_monitor *monitor)
{
	struct stream *stream = monitor->stream;
	int err = add_unsent(monitor);
	bool has_work;

	if (!err)
		err = stream_flush(stream, STREAM_NO_WAIT);
	has_work = err || stream->output || stream->input_start != stream->input_end;
	if (monitor->has_work != has_work) {
		monitor->has_work = has_work;
		poll_stream(monitor, EPOLL_CTL_MOD);
	}
	return err;
}

static int make_event(struct ibat_event *event, enum ibat_event_type type, enum ibat_cause cause)
{
	*event = (struct ibat_event){ .type = type, .cause = cause, .time_ms = wall_clock_ms() };
	return 0;
}

/* The functions from here on that take an event return 0 if they have made one, or else -EAGAIN. */

/* For the reason that failure_sentence() gives. A working connection gets one attempt unreported.
 */
static int start_over(struct ibat_monitor *monitor, struct ibat_event *event)
{
	bool was_working = monitor->subscribed;
	struct itimerspec delay = { .it_value.tv_nsec = was_working ? 1 : RECONNECT_MS * 1000000 };

	disconnect(monitor);
	timerfd_settime(monitor->reconnect_timer, 0, &delay, NULL);
	if (was_working || monitor->loss_reported)
		return -EAGAIN;
	monitor->loss_reported = true;
	return make_event(event, IBAT_EVENT_PROVIDER_LOST, failure_cause());
}

static int on_subscribed(struct ibat_monitor *monitor, struct ibat_event *event)
{
	monitor->subscribed = true;
	monitor->loss_reported = false;
	for (size_t i = 0; i < monitor->count; i++)
		if (monitor->watches[i]->active)
			mark_unsent(monitor, monitor->watches[i]);
	return make_event(event, IBAT_EVENT_LOOK_AGAIN, IBAT_OK);
}

/* NULL if it has been unwatched since. */
static struct watch *find_watch(const struct ibat_monitor *monitor, uint64_t tag)
{
	size_t number = tag % IBAT_WATCHES_MAX;
	struct watch *watch = number < monitor->count ? monitor->watches[number] : NULL;

	return watch && watch->active && watch->request.tag == tag ? watch : NULL;
}

static int on_event(struct ibat_monitor *monitor, struct ibat_event *event)
{
	struct watch *watch;

	if (event->type == IBAT_EVENT_LOOK_AGAIN)
		return start_over(monitor, event);
	if (event->type != IBAT_EVENT_PATH_CHANGED && event->type != IBAT_EVENT_PATH_LOST)
		return 0;
	watch = find_watch(monitor, event->tag);
	if (!watch)
		return -EAGAIN;
	watch->request.cause = event->cause;
	watch->request.path = event->is.path;
	event->tag = watch->program_tag;
	if (event->cause)
		failure_set_cause(event->cause);
	return 0;
}

static int on_watch_reply(struct ibat_monitor *monitor, const struct message_header *header,
			  const char *body, struct ibat_event *event)
{
	const struct watch *watch = find_watch(monitor, header->id);

	monitor->unanswered--;
	if (!header->cause || !watch)
		return -EAGAIN;
	failure_set(header->cause, "%s", body);
	make_event(event, IBAT_EVENT_WATCH_REFUSED, header->cause);
	event->tag = watch->program_tag;
	return 0;
}

static int on_message(struct ibat_monitor *monitor, const struct message_header *header,
		      const char *body, struct ibat_event *event)
{
	if (header->operation == OP_WATCH || header->operation == OP_UNWATCH)
		return on_watch_reply(monitor, header, body, event);
	if (header->cause) {
		failure_set(header->cause, "%s", body);
		return start_over(monitor, event);
	}
	/* This comes a second time if a new provider has taken over the connection. */
	if (!header->length)
		return on_subscribed(monitor, event);
	copy_growable(event, sizeof(*event), body, header->length);
	return on_event(monitor, event);
}

static int take_message(struct ibat_monitor *monitor, struct ibat_event *event)
{
	int err;

	do {
		int send_err = send_unsent(monitor);
		struct message_header header;
		char *body;

		/* Even if the provider has gone, what it said before counts. */
		err = stream_receive(monitor->stream, STREAM_NO_WAIT, &header, &body);
		if (err == -EAGAIN && !send_err)
			return -EAGAIN;
		if (err) {
			channel_explain(monitor->channel, err == -EAGAIN ? send_err : err);
			return start_over(monitor, event);
		}
		err = on_message(monitor, &header, body, event);
		free(body);
	} while (err && monitor->stream);
	return err;
}

static int take_event(struct ibat_monitor *monitor, struct ibat_event *event)
{
	uint64_t expiries;
	int err;

	if (monitor->stream)
		return take_message(monitor, event);
	if (read(monitor->reconnect_timer, &expiries, sizeof(expiries)) < 0)
		return -EAGAIN;
	err = subscribe(monitor);
	if (!err)
		return take_message(monitor, event);
	channel_explain(monitor->channel, err);
	return start_over(monitor, event);
}

int monitor_read(struct ibat_monitor *monitor, int wait_ms, struct ibat_event *event)
{
	uint64_t start_ms = monotonic_ms();

	while (take_event(monitor, event)) {
		uint64_t waited_ms = monotonic_ms() - start_ms;

		if (wait_ms >= 0 && waited_ms >= (uint64_t)wait_ms)
			return -EAGAIN;
		poll(&(struct pollfd){ .fd = monitor->epoll, .events = POLLIN }, 1,
		     wait_ms < 0 ? -1 : wait_ms - (int)waited_ms);
	}
	if (monitor->stream)
		send_unsent(monitor);
	return 0;
}

static struct watch *add_watch(struct ibat_monitor *monitor)
{
	struct watch *watch;

	if (monitor->count == monitor->capacity) {
		size_t capacity = MAX(16, 2 * monitor->capacity);
		struct watch **watches =
			reallocarray(monitor->watches, capacity, sizeof(struct watch *));

		if (!watches)
			return NULL;
		monitor->watches = watches;
		monitor->capacity = capacity;
	}
	watch = calloc(1, sizeof(*watch));
	if (watch) {
		watch->request.number = (uint32_t)monitor->count;
		monitor->watches[monitor->count++] = watch;
	}
	return watch;
}

static void announce(struct ibat_monitor *monitor, struct watch *watch)
{
	mark_unsent(monitor, watch);
	if (monitor->stream)
		send_unsent(monitor);
}

int monitor_watch(struct ibat_monitor *monitor, const struct ibat_query *query,
		  const struct ibat_path *known, uint64_t tag)
{
	struct watch *watch = SLIST_FIRST(&monitor->spare);
	struct watch_request *request;

	if (watch)
		SLIST_REMOVE_HEAD(&monitor->spare, next_spare);
	else if (monitor->count == IBAT_WATCHES_MAX)
		return failure_set(IBAT_CAUSE_LIMIT, "a monitor watches at most %u paths",
				   IBAT_WATCHES_MAX);
	else
		watch = add_watch(monitor);
	if (!watch)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	request = &watch->request;
	request->tag = ++monitor->watches_made * IBAT_WATCHES_MAX + request->number;
	request->query = *query;
	request->cause = known ? IBAT_OK : WATCH_KNOWS_NOTHING;
	if (known)
		request->path = *known;
	watch->program_tag = tag;
	watch->active = true;
	announce(monitor, watch);
	return (int)request->number;
}

int monitor_unwatch(struct ibat_monitor *monitor, int number)
{
	struct watch *watch = (size_t)number < monitor->count ? monitor->watches[number] : NULL;

	if (!watch || !watch->active)
		return failure_set(IBAT_CAUSE_INVALID, "the monitor has no watch %d", number);
	watch->active = false;
	SLIST_INSERT_HEAD(&monitor->spare, watch, next_spare);
	announce(monitor, watch);
	return 0;
}

/* The first connection is made as every later one is. */
static int await_subscription(struct ibat_monitor *monitor)
{
	struct itimerspec at_once = { .it_value.tv_nsec = 1 };
	struct ibat_event event;

	timerfd_settime(monitor->reconnect_timer, 0, &at_once, NULL);
	if (monitor_read(monitor, SILENCE_LIMIT_MS, &event))
		return channel_explain(monitor->channel, -ETIMEDOUT);
	return cause_errno(event.cause);
}

int monitor_open(const struct channel *channel, struct ibat_monitor **monitor)
{
	struct ibat_monitor *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	*opened = (struct ibat_monitor){
		.channel = channel,
		.owner = getpid(),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.reconnect_timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
	};
	STAILQ_INIT(&opened->unsent);
	if (opened->epoll < 0 || opened->reconnect_timer < 0 ||
	    epoll_ctl(opened->epoll, EPOLL_CTL_ADD, opened->reconnect_timer,
		      &(struct epoll_event){ .events = EPOLLIN }))
		err = failure_set(IBAT_CAUSE_SYSTEM, "cannot make the monitor's descriptors: %m");
	else
		err = await_subscription(opened);
	if (err)
		monitor_close(opened);
	else
		*monitor = opened;
	return err;
}

void monitor_close(struct ibat_monitor *monitor)
{
	disconnect(monitor);
	for (size_t i = 0; i < monitor->count; i++)
		free(monitor->watches[i]);
	free(monitor->watches);
	if (monitor->epoll >= 0)
		close(monitor->epoll);
	if (monitor->reconnect_timer >= 0)
		close(monitor->reconnect_timer);
	free(monitor);
}

int monitor_fd(const struct ibat_monitor *monitor)
{
	return monitor->epoll;
}
