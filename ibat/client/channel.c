// SPDX-License-Identifier: MIT
/*
 * There is no thread of our own: one of the waiting callers reads replies and hands them out, and
 * passes that job on when its own has come.
 */
#include "ibat/client/channel.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "ibat/client/stream.h"

/* A slow lookup is told from a stopped provider by asking something that needs no waiting. */
#define PROBE_AFTER_MS 1000
#define PROBE_ID 0
#define CALLS_MAX (CLIENT_REQUESTS_MAX - 1)

struct call {
	uint16_t operation;
	const void *body;
	size_t length;
	uint64_t deadline_ms; /* 0: none */

	uint64_t id;
	bool sent;
	bool answered;
	enum ibat_cause cause;
	struct reply reply;
	pthread_cond_t wake;
	TAILQ_ENTRY(call) link;
};

struct connection {
	struct stream *stream;
	struct channel *channel; /* NULL once broken; the last user then frees it */
	int error;		 /* what broke it */
	unsigned int users;
	uint64_t last_id;
	TAILQ_HEAD(, call) unanswered;
	LIST_ENTRY(connection) link;

	/* These three belong to the caller who set reading. */
	bool reading;
	bool probed;
	uint64_t silent_ms;

	pthread_mutex_t send_lock;
	bool connected; /* under send_lock */
};

struct channel process_channel;

/* One lock for all channels, so that fork() can take it. It is never held while waiting. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, connection) connections;

static void lock_channels(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_channels(void)
{
	pthread_mutex_unlock(&lock);
}

static void connection_free(struct connection *connection)
{
	if (connection->channel)
		connection->channel->connection = NULL;
	LIST_REMOVE(connection, link);
	/* It has users here only in the child of a fork(). */
	if (connection->users)
		stream_disown(connection->stream);
	else
		stream_close(connection->stream);
	free(connection);
}

/* The sockets are the parent's, and the threads that used them do not exist here. */
static void disown_connections(void)
{
	struct connection *next;

	for (struct connection *each = LIST_FIRST(&connections); each; each = next) {
		next = LIST_NEXT(each, link);
		connection_free(each);
	}
	unlock_channels();
}

__attribute__((constructor)) static void watch_for_fork(void)
{
	pthread_atfork(lock_channels, unlock_channels, disown_connections);
}

static struct connection *connection_get(struct channel *channel, int *err)
{
	struct connection *connection = channel->connection;

	if (!connection) {
		connection = malloc(sizeof(*connection));
		if (!connection) {
			*err = -ENOMEM;
			return NULL;
		}
		*connection = (struct connection){
			.channel = channel,
			.send_lock = PTHREAD_MUTEX_INITIALIZER,
		};
		*err = stream_open(&connection->stream);
		if (*err) {
			free(connection);
			return NULL;
		}
		TAILQ_INIT(&connection->unanswered);
		LIST_INSERT_HEAD(&connections, connection, link);
		channel->connection = connection;
	}
	connection->users++;
	return connection;
}

static void connection_put(const struct channel *channel, struct connection *connection)
{
	if (!--connection->users && connection != channel->connection)
		connection_free(connection);
}

static void connection_break(struct connection *connection, int err)
{
	struct call *call;

	if (connection->error)
		return;
	connection->error = err;
	connection->channel->connection = NULL;
	connection->channel = NULL;
	shutdown(connection->stream->fd, SHUT_RDWR);
	TAILQ_FOREACH(call, &connection->unanswered, link)
		pthread_cond_signal(&call->wake);
}

/* Called with the lock, which it drops meanwhile. Without a call, it only connects. */
static int transmit(struct connection *connection, const char *directory, const struct call *call)
{
	int err;

	unlock_channels();
	pthread_mutex_lock(&connection->send_lock);
	lock_channels();
	err = connection->error;
	unlock_channels();

	if (!err && !connection->connected) {
		err = stream_connect(connection->stream, directory);
		connection->connected = !err;
	}
	if (!err && call)
		err = stream_send(connection->stream, call->operation, call->id, call->body,
				  call->length);
	else if (!err && stream_is_closed(connection->stream))
		err = -EPIPE;

	/* Before the next sender may add to half a message. */
	lock_channels();
	if (err)
		connection_break(connection, err);
	pthread_mutex_unlock(&connection->send_lock);
	return err ? connection->error : 0;
}

static int check_silence(struct connection *connection, uint64_t start_ms)
{
	int err = 0;

	stream_count_silence(start_ms, &connection->silent_ms);
	if (connection->silent_ms >= SILENCE_LIMIT_MS)
		return -ETIMEDOUT;
	if (connection->silent_ms >= PROBE_AFTER_MS && !connection->probed &&
	    !pthread_mutex_trylock(&connection->send_lock)) {
		err = stream_send(connection->stream, OP_ADAPTERS, PROBE_ID, NULL, 0);
		pthread_mutex_unlock(&connection->send_lock);
		connection->probed = true;
	}
	return err;
}

static void answer(struct connection *connection, struct call *call, enum ibat_cause cause,
		   struct reply reply)
{
	TAILQ_REMOVE(&connection->unanswered, call, link);
	call->answered = true;
	call->cause = cause;
	call->reply = reply;
	pthread_cond_signal(&call->wake);
}

static void deliver(struct connection *connection, const struct message_header *header, char *body)
{
	struct call *call;

	connection->silent_ms = 0;
	connection->probed = false;
	TAILQ_FOREACH(call, &connection->unanswered, link) {
		if (call->id != header->id)
			continue;
		answer(connection, call, header->cause, (struct reply){ body, header->length });
		return;
	}
	/* With no operation, it refuses the connection itself. */
	while (!header->operation && header->cause && (call = TAILQ_FIRST(&connection->unanswered)))
		answer(connection, call, header->cause,
		       (struct reply){ strdup(body), header->length });
	free(body);
}

static bool read_reply(struct connection *connection)
{
	uint64_t start_ms = monotonic_ms();
	struct message_header header;
	char *body;
	bool received;
	int err;

	connection->reading = true;
	unlock_channels();
	err = stream_receive(connection->stream, STREAM_WAIT, &header, &body);
	received = !err;
	if (err == -EAGAIN)
		err = check_silence(connection, start_ms);
	lock_channels();
	connection->reading = false;

	if (received)
		deliver(connection, &header, body);
	else if (err)
		connection_break(connection, err);
	return received;
}

static void sleep_until_woken(struct call *call)
{
	struct timespec deadline = {
		.tv_sec = (time_t)(call->deadline_ms / 1000),
		.tv_nsec = (long)(call->deadline_ms % 1000) * 1000000,
	};

	if (call->deadline_ms)
		pthread_cond_clockwait(&call->wake, &lock, CLOCK_MONOTONIC, &deadline);
	else
		pthread_cond_wait(&call->wake, &lock);
}

static int await_reply(struct connection *connection, struct call *call)
{
	while (!call->answered) {
		if (connection->error)
			return connection->error;
		if (call->deadline_ms && monotonic_ms() >= call->deadline_ms)
			return -ETIME;
		if (connection->reading)
			sleep_until_woken(call);
		else
			read_reply(connection);
	}
	return 0;
}

static void appoint_reader(struct connection *connection)
{
	struct call *call;

	if (connection->reading)
		return;
	TAILQ_FOREACH(call, &connection->unanswered, link) {
		if (call->sent) {
			pthread_cond_signal(&call->wake);
			return;
		}
	}
}

static int exchange(struct connection *connection, const char *directory, struct call *call)
{
	int err;

	if (connection->users > CALLS_MAX)
		return -ENOBUFS;
	call->id = ++connection->last_id;
	TAILQ_INSERT_TAIL(&connection->unanswered, call, link);
	err = transmit(connection, directory, call);
	call->sent = !err;
	if (!err)
		err = await_reply(connection, call);
	/* A provider that hangs up on a request has first said why. */
	while (err == -EPIPE && !call->answered && !connection->reading && read_reply(connection))
		;
	if (!call->answered)
		TAILQ_REMOVE(&connection->unanswered, call, link);
	appoint_reader(connection);
	return call->answered ? 0 : err;
}

static int attempt(struct channel *channel, struct call *call)
{
	const char *directory = channel_directory(channel);
	struct connection *connection;
	int cancel_state;
	int err = 0;

	/* A thread cancelled here would leave its call, on its stack, in the list. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	lock_channels();
	connection = connection_get(channel, &err);
	if (connection) {
		err = call ? exchange(connection, directory, call)
			   : transmit(connection, directory, NULL);
		connection_put(channel, connection);
	}
	unlock_channels();
	pthread_setcancelstate(cancel_state, NULL);
	return err;
}

int channel_explain(const struct channel *channel, int err)
{
	const char *directory = channel_directory(channel);

	switch (-err) {
	case ENOENT:
	case ECONNREFUSED:
		return failure_set(
			IBAT_CAUSE_NO_PROVIDER,
			"the provider (ibatd) is not running in %.800s; start it, or set "
			"%s to where it runs",
			directory, RUNTIME_DIR_VARIABLE);
	case EPIPE:
		return failure_set(IBAT_CAUSE_NO_PROVIDER,
				   "the provider (ibatd) in %.800s went away before it answered",
				   directory);
	case ETIMEDOUT:
		return failure_set(
			IBAT_CAUSE_NO_PROVIDER,
			"the provider (ibatd) in %.800s has said nothing for %d seconds; "
			"is it stopped?",
			directory, SILENCE_LIMIT_MS / 1000);
	case ETIME:
		return failure_set_cause(IBAT_CAUSE_DEADLINE);
	case ENOBUFS:
		return failure_set(IBAT_CAUSE_LIMIT, "%d requests are already under way",
				   CALLS_MAX);
	case ENOMEM:
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	default:
		errno = -err;
		return failure_set(err == -EACCES ? IBAT_CAUSE_DENIED : IBAT_CAUSE_SYSTEM,
				   "cannot use %.800s/" SOCKET_NAME ": %m", directory);
	}
}

const char *channel_directory(const struct channel *channel)
{
	const char *directory = channel->directory;

	if (!directory)
		directory = secure_getenv(RUNTIME_DIR_VARIABLE);
	return directory && *directory ? directory : RUNTIME_DIR_DEFAULT;
}

int channel_connect(struct channel *channel)
{
	int err = attempt(channel, NULL);

	/* It has restarted, or has refused us: a request tells which. */
	if (err == -EPIPE)
		return channel_call(channel, OP_ADAPTERS, NULL, 0, NULL);
	return err ? channel_explain(channel, err) : 0;
}

void channel_close(struct channel *channel)
{
	lock_channels();
	if (channel->connection)
		connection_free(channel->connection);
	unlock_channels();
	answer_reader_close(&channel->answers);
}

int channel_call_within(struct channel *channel, uint64_t timeout_ms, uint16_t operation,
			const void *body, size_t length, struct reply *reply)
{
	struct call call = {
		.operation = operation,
		.body = body,
		.length = length,
		.deadline_ms = timeout_ms ? monotonic_ms() + timeout_ms : 0,
		.wake = PTHREAD_COND_INITIALIZER,
	};
	int err;

	if (length > PRIVILEGED_BODY_MAX)
		return failure_set(IBAT_CAUSE_LIMIT, "a request may have at most %u MiB",
				   PRIVILEGED_BODY_MAX >> 20);
	err = attempt(channel, &call);
	/* The connection was to an earlier provider, which never saw this request. */
	if (err == -EPIPE && !call.sent)
		err = attempt(channel, &call);
	pthread_cond_destroy(&call.wake);
	if (err)
		return channel_explain(channel, err);

	if (call.cause)
		err = failure_set(call.cause, "%s", call.reply.body ? call.reply.body : "");
	if (err || !reply)
		free(call.reply.body);
	else
		*reply = call.reply;
	return err;
}

int channel_call(struct channel *channel, uint16_t operation, const void *body, size_t length,
		 struct reply *reply)
{
	return channel_call_within(channel, 0, operation, body, length, reply);
}

void copy_growable(void *to, size_t to_size, const void *from, size_t from_size)
{
	size_t shared = MIN(to_size, from_size);

	memcpy(to, from, shared);
	memset((char *)to + shared, 0, to_size - shared);
}
