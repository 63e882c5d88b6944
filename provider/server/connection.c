// SPDX-License-Identifier: MIT
#include "provider/server/connection.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/cause.h"
#include "common/protocol.h"

/* A client that has not read this much is not read from. */
#define CLIENT_BACKLOG_MAX (64 << 10)
#define PARTS_PER_SEND 16

struct client {
	struct connections *connections;
	struct fair_client fair;
	int fd;
	int fd_to_pass;
	bool in_turn, broken;
	struct evbuffer *input, *output;
	struct event *readable, *writable, *turn;
	struct request *requests;
	size_t request_count;
	struct client *prev, *next;
};

static struct message_header reply_header(uint16_t operation, uint64_t id, int err, size_t length)
{
	return (struct message_header){ .length = (uint32_t)length,
					.version = PROTOCOL_VERSION,
					.operation = operation,
					.id = id,
					.cause = cause_from_errno(err) };
}

/* Under request ID 0. */
static void refuse_connection(int fd, const char *sentence)
{
	struct message_header header = reply_header(0, 0, -ENOBUFS, strlen(sentence));
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)sentence, header.length } };

	sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) },
		MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void queue_reply(struct client *client, struct message_header header, const void *body)
{
	client->connections->counters.requests_failed += header.cause != IBAT_OK;
	if (evbuffer_expand(client->output, sizeof(header) + header.length)) {
		out_of_memory(client->connections->share.runtime, "a client was disconnected");
		client->broken = true;
	} else {
		evbuffer_add(client->output, &header, sizeof(header));
		if (header.length)
			evbuffer_add(client->output, body, header.length);
		client->fair.user->unsent_bytes += sizeof(header) + header.length;
	}
	if (!client->in_turn)
		event_active(client->turn, EV_TIMEOUT, 0);
}

static void request_free(struct request *request)
{
	struct client *client = request->client;

	DL_DELETE(client->requests, request);
	client->request_count--;
	client->fair.user->requests--;
	free(request);
}

void request_read(const struct request *request, void *structure, size_t size)
{
	memset(structure, 0, size);
	memcpy(structure, request->body, MIN(size, request->length));
}

void request_fail(struct request *request, int err, const struct why *why)
{
	const char *sentence = why ? why->text : "";

	queue_reply(request->client,
		    reply_header(request->operation, request->id, err, strlen(sentence)), sentence);
	request_free(request);
}

static int over_limit(const struct client *client, enum limit limit, const struct why *why)
{
	limit_reached(client->connections->share.runtime, limit, NULL,
		      "a request of user %u was refused: %s", client->fair.user->uid, why->text);
	return -ENOBUFS;
}

int request_over_limit(const struct request *request, enum limit limit, const struct why *why)
{
	return over_limit(request->client, limit, why);
}

void request_reply(struct request *request, const void *body, size_t length)
{
	struct why why;

	if (length > REQUEST_BODY_MAX &&
	    request->client->fair.user->unsent_bytes + length > USER_BACKLOG_MAX) {
		why_set(&why, "this user is at the limit of %u MiB of unread replies",
			USER_BACKLOG_MAX >> 20);
		request_fail(request, request_over_limit(request, LIMIT_UNREAD_REPLIES, &why),
			     &why);
		return;
	}
	request_notify(request, body, length);
	request_free(request);
}

void request_notify(struct request *request, const void *body, size_t length)
{
	queue_reply(request->client, reply_header(request->operation, request->id, 0, length),
		    body);
}

size_t request_backlog(const struct request *request)
{
	return evbuffer_get_length(request->client->output);
}

struct fair_user *request_user(const struct request *request)
{
	return request->client->fair.user;
}

void request_reply_with_fd(struct request *request, const void *body, size_t length, int fd)
{
	struct client *client = request->client;

	if (client->fd_to_pass >= 0) {
		request_fail(request, -ENOBUFS, NULL);
		return;
	}
	client->fd_to_pass = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (client->fd_to_pass < 0)
		request_fail(request, -ENOBUFS, NULL);
	else
		request_reply(request, body, length);
}

static void client_close(struct client *client)
{
	struct request *request, *next;

	DL_FOREACH_SAFE(client->requests, request, next) {
		request->abandon(request);
		request_free(request);
	}
	if (client->output) {
		client->fair.user->unsent_bytes -= evbuffer_get_length(client->output);
		evbuffer_free(client->output);
	}
	if (client->input)
		evbuffer_free(client->input);
	if (client->readable)
		event_free(client->readable);
	if (client->writable)
		event_free(client->writable);
	if (client->turn)
		event_free(client->turn);
	if (client->fd_to_pass >= 0)
		close(client->fd_to_pass);
	DL_DELETE(client->connections->clients, client);
	fair_leave(&client->fair);
	free(client);
}

static void hang_up(struct client *client)
{
	int fd = client->fd;

	client_close(client);
	close(fd);
}

void connections_close_all(struct connections *connections)
{
	struct client *client, *next;

	DL_FOREACH_SAFE(connections->clients, client, next)
		hang_up(client);
}

/* Not evbuffer_write(), which would raise SIGPIPE in an embedding program. */
static int send_output(struct client *client)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	struct iovec parts[PARTS_PER_SEND];
	struct msghdr message = { .msg_iov = parts };
	ssize_t sent;

	if (!evbuffer_get_length(client->output))
		return 0;
	message.msg_iovlen = (size_t)evbuffer_peek(client->output, -1, NULL, parts, PARTS_PER_SEND);
	if (client->fd_to_pass >= 0) {
		memcpy(CMSG_DATA(&control.header), &client->fd_to_pass, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	sent = sendmsg(client->fd, &message, MSG_NOSIGNAL);
	if (sent < 0)
		return errno == EAGAIN ? 0 : -errno;
	if (client->fd_to_pass >= 0)
		close(client->fd_to_pass);
	client->fd_to_pass = -1;
	evbuffer_drain(client->output, (size_t)sent);
	client->fair.user->unsent_bytes -= (size_t)sent;
	return 0;
}

static void refuse(struct client *client, const struct message_header *header, int err,
		   const struct why *why)
{
	queue_reply(client, reply_header(header->operation, header->id, err, strlen(why->text)),
		    why->text);
}

/* After either of these faults there is no telling where the next message starts. */
static int check_header(const struct client *client, const struct message_header *header,
			struct why *why)
{
	bool privileged = client->fair.user->privileged;
	uint32_t limit = privileged ? PRIVILEGED_BODY_MAX : REQUEST_BODY_MAX;

	if (header->version != PROTOCOL_VERSION)
		return fail(why, -EOPNOTSUPP, "the provider speaks protocol version %u, not %u",
			    PROTOCOL_VERSION, header->version);
	if (header->length <= limit)
		return 0;
	why_set(why, "the request is over the limit of %u bytes%s", limit,
		privileged ? "" : " for users who may not change settings");
	return over_limit(client, LIMIT_REQUEST_SIZE, why);
}

static void dispatch(struct client *client, const struct message_header *header,
		     const uint8_t *body)
{
	size_t kept = header->length <= REQUEST_KEPT_MAX ? header->length : 0;
	struct request *request;
	struct why why;

	client->connections->counters.requests++;
	if (client->fair.user->requests >= USER_REQUESTS_MAX) {
		why_set(&why, "this user is at the limit of %u requests in flight",
			USER_REQUESTS_MAX);
		refuse(client, header, over_limit(client, LIMIT_REQUESTS, &why), &why);
		return;
	}
	request = body ? malloc(sizeof(*request) + kept) : NULL;
	if (!request) {
		why_set(&why, "the provider is out of memory");
		refuse(client, header, over_limit(client, LIMIT_SYSTEM, &why), &why);
		return;
	}
	*request = (struct request){ .operation = header->operation,
				     .user = client->fair.user->uid,
				     .privileged = client->fair.user->privileged,
				     .body = body,
				     .length = header->length,
				     .id = header->id,
				     .client = client };
	memcpy(request->kept, body, kept);
	DL_APPEND(client->requests, request);
	client->request_count++;
	client->fair.user->requests++;
	client->connections->handle(client->connections->context, request);
}

/* False if no whole request has arrived. */
static bool serve_one(struct client *client)
{
	struct message_header header;
	struct why why;
	uint8_t *message;
	size_t size;
	int err;

	if (evbuffer_copyout(client->input, &header, sizeof(header)) < (ssize_t)sizeof(header))
		return false;
	err = check_header(client, &header, &why);
	if (err) {
		client->connections->counters.requests_malformed++;
		refuse(client, &header, err, &why);
		client->broken = true;
		return false;
	}
	size = sizeof(header) + header.length;
	if (evbuffer_get_length(client->input) < size)
		return false;
	fair_count_request(&client->fair);
	message = evbuffer_pullup(client->input, (ssize_t)size);
	dispatch(client, &header, message ? message + sizeof(header) : NULL);
	evbuffer_drain(client->input, size);
	return true;
}

static bool has_room(const struct client *client)
{
	return client->request_count < CLIENT_REQUESTS_MAX &&
	       evbuffer_get_length(client->output) < CLIENT_BACKLOG_MAX;
}

static void watch(struct event *event, bool wanted)
{
	if (wanted)
		event_add(event, NULL);
	else
		event_del(event);
}

/* All reading, serving and writing happens here, so a handler never sees its client go. */
static void take_turn(evutil_socket_t fd, short what, void *context)
{
	struct client *client = context;
	bool more = true;

	if (what & EV_READ) {
		int length = evbuffer_read(client->input, client->fd, -1);

		client->broken |= !length || (length < 0 && errno != EAGAIN);
	}
	client->in_turn = true;
	while (more && has_room(client) && fair_may_serve(&client->fair))
		more = serve_one(client);
	client->in_turn = false;

	if (send_output(client) || client->broken) {
		hang_up(client);
		return;
	}
	watch(client->readable, !more);
	watch(client->writable, evbuffer_get_length(client->output));
	if (more && has_room(client))
		fair_wait(&client->fair);
}

static void resume(struct fair_client *fair)
{
	take_turn(-1, 0, container_of(fair, struct client, fair));
}

/* Takes the descriptor if it succeeds. The client is then the last in the list. */
static int client_open(struct connections *connections, int fd, uid_t user,
		       struct fair_limits limits, struct why *why)
{
	struct event_base *events = connections->share.runtime->events;
	struct client *client = malloc(sizeof(*client));
	int err;

	if (!client)
		return fail(why, -ENOMEM, "the provider is out of memory");
	*client = (struct client){ .connections = connections, .fd = fd, .fd_to_pass = -1 };
	err = fair_join(&connections->share, &client->fair, user, limits, why);
	if (err) {
		free(client);
		return err;
	}
	DL_APPEND(connections->clients, client);
	client->input = evbuffer_new();
	client->output = evbuffer_new();
	client->readable = event_new(events, fd, EV_READ | EV_PERSIST, take_turn, client);
	client->writable = event_new(events, fd, EV_WRITE | EV_PERSIST, take_turn, client);
	client->turn = evtimer_new(events, take_turn, client);
	if (client->input && client->output && client->readable && client->writable &&
	    client->turn && !event_add(client->readable, NULL))
		return 0;
	client_close(client);
	return fail(why, -ENOMEM, "the provider is out of memory");
}

void connections_add(struct connections *connections, int fd, uid_t user)
{
	struct fair_limits limits = { connections->limit, connections->limit / 4 * 3 };
	struct why why;
	int err = client_open(connections, fd, user, limits, &why);

	if (!err) {
		connections->counters.clients_accepted++;
		return;
	}
	if (err == -ENOMEM)
		out_of_memory(connections->share.runtime, "a client was refused");
	connections->counters.clients_refused++;
	refuse_connection(fd, why.text);
	close(fd);
}

struct saved_client {
	handover_fd_t fd, fd_to_pass;
	uint32_t user;
};

static void save_buffer(struct evbuffer *buffer, enum handover_type type,
			struct handover_writer *writer)
{
	size_t length = evbuffer_get_length(buffer);
	const uint8_t *bytes = evbuffer_pullup(buffer, -1);

	if (bytes)
		handover_put(writer, type, bytes, length);
	else if (length)
		writer->err = -ENOMEM;
}

static void save_request(const struct request *request, struct handover_writer *writer)
{
	bool kept = request->length <= REQUEST_KEPT_MAX;
	struct message_header header = reply_header(
		request->operation, request->id, kept ? 0 : -ECANCELED, kept ? request->length : 0);

	handover_put(writer, kept ? HANDOVER_CLIENT_INPUT : HANDOVER_CLIENT_OUTPUT, &header,
		     sizeof(header));
	if (header.length)
		handover_put(writer, HANDOVER_CLIENT_INPUT, request->kept, header.length);
}

static void save_client(const struct client *client, struct handover_writer *writer)
{
	struct saved_client saved = { .user = client->fair.user->uid };
	const struct request *request;
	size_t section;

	saved.fd = handover_put_fd(writer, client->fd);
	saved.fd_to_pass = handover_put_fd(writer, client->fd_to_pass);
	section = handover_begin(writer, HANDOVER_CLIENT, &saved, sizeof(saved));
	/* The output may begin, and the input may end, in the middle of a message. */
	save_buffer(client->output, HANDOVER_CLIENT_OUTPUT, writer);
	DL_FOREACH(client->requests, request)
		save_request(request, writer);
	save_buffer(client->input, HANDOVER_CLIENT_INPUT, writer);
	handover_end(writer, section);
}

void connections_save(const struct connections *connections, struct handover_writer *writer)
{
	const struct client *client;

	DL_FOREACH(connections->clients, client)
		if (!client->broken)
			save_client(client, writer);
}

static void restore_buffer(struct client *client, struct evbuffer *buffer,
			   struct handover_section section, enum handover_type type)
{
	HANDOVER_FOREACH(part, section, type)
		client->broken |= evbuffer_add(buffer, part.body, part.body_length) != 0;
}

static void restore_client(struct connections *connections, struct handover_section section)
{
	struct saved_client saved;
	struct client *client;
	struct why why;
	int fd;

	handover_read(section, &saved, sizeof(saved));
	fd = handover_take_fd(section, saved.fd);
	if (fd < 0)
		return;
	if (client_open(connections, fd, saved.user, FAIR_UNLIMITED, &why)) {
		close(fd);
		return;
	}
	client = connections->clients->prev;
	client->fd_to_pass = handover_take_fd(section, saved.fd_to_pass);
	restore_buffer(client, client->input, section, HANDOVER_CLIENT_INPUT);
	restore_buffer(client, client->output, section, HANDOVER_CLIENT_OUTPUT);
	client->fair.user->unsent_bytes += evbuffer_get_length(client->output);
	event_active(client->turn, EV_TIMEOUT, 0);
}

void connections_restore(struct connections *connections, struct handover_section server)
{
	HANDOVER_FOREACH(section, server, HANDOVER_CLIENT)
		restore_client(connections, section);
}

void connections_init(struct connections *connections, const struct runtime *runtime,
		      void (*handle)(void *context, struct request *request), void *context)
{
	*connections = (struct connections){
		.handle = handle,
		.context = context,
		.share = { .runtime = runtime, .limit = LIMIT_CLIENTS, .resume = resume },
		/* The rest of the descriptors are for the adapters. */
		.limit = fair_client_limit(3, 4),
	};
}
