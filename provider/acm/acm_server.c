// SPDX-License-Identifier: MIT
/*
 * librdmacm connects once, sends without MSG_NOSIGNAL, and then waits for one whole reply with no
 * timeout. So every request gets one, in one write and soon, and a connection is kept if at all
 * possible. Any error sends the program to the kernel instead.
 */
#include "provider/acm/acm_server.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "provider/acm/acm_message.h"
#include "provider/acm/acm_sockets.h"
#include "provider/base/fair_share.h"
#include "provider/query/dispatch.h"

#define DIRECTORY_DEFAULT "/run"
/* Long enough for one lost ARP or SA request. */
#define ANSWER_WITHIN 2500
#define BACKGROUND_CALLS_MAX 65536

/* A client has one request served in each turn, and is not read from while that waits. */
struct acm_client {
	struct acm_server *server;
	int fd;
	struct fair_client fair;
	struct event *readable;
	struct acm_call *call;
	struct timer deadline; /* armed while it waits for the call */
	struct acm_question question;
	struct acm_message message; /* the request being served, and then its reply */
	struct acm_message input;   /* what has come since: any number of bytes */
	size_t received;
	struct acm_client *prev, *next;
};

struct acm_call {
	struct dispatch dispatch;
	struct acm_server *server;
	struct acm_client *client; /* NULL: it only warms the cache, and is in background */
	struct acm_call *prev, *next;
};

struct acm_server {
	struct adapter_set *set;
	char directory[SETTING_PATH_SIZE]; /* "" unless the sockets are ours */
	enum path_source_setting path_source;
	struct acm_sockets sockets;
	struct fair_share share;
	struct acm_client *clients;
	struct acm_call *background; /* the oldest first */
	size_t background_count;
	bool crowded;
	struct why refusal;
	struct acm_counters counters;
};

/* These clients get an eighth of our descriptors. */
static size_t client_limit(void)
{
	return fair_client_limit(1, 8);
}

/*
 * Hanging up on a program can kill it, while one that cannot connect just asks the kernel. So the
 * sockets are shut before the limit, with room left for those who have already connected.
 */
static void review_admission(struct acm_server *server)
{
	bool crowded = server->share.client_count >= client_limit() * 3 / 4;

	if (crowded == server->crowded || !*server->directory)
		return;
	server->crowded = crowded;
	acm_sockets_admit(&server->sockets, !crowded);
}

static void detach_call(struct acm_client *client)
{
	timer_cancel(client->server->set->runtime->clock, &client->deadline);
	client->call->client = NULL;
	client->call = NULL;
}

static void call_free(struct acm_call *call)
{
	if (call->client) {
		detach_call(call->client);
	} else {
		DL_DELETE(call->server->background, call);
		call->server->background_count--;
	}
	free(call);
}

static void call_cancel(struct acm_call *call)
{
	dispatch_cancel(&call->dispatch);
	call_free(call);
}

static void client_close(struct acm_client *client)
{
	if (client->call)
		call_cancel(client->call);
	DL_DELETE(client->server->clients, client);
	fair_leave(&client->fair);
	review_admission(client->server);
	event_free(client->readable);
	close(client->fd);
	free(client);
}

/* A client that leaves no room for a reply is closed when it is next read from. */
static void send_reply(struct acm_client *client)
{
	const struct acm_header *header = &client->message.header;
	struct acm_counters *counters = &client->server->counters;
	size_t length = acm_length(header);

	if (header->operation == (ACM_RESOLVE | ACM_REPLY)) {
		counters->resolves++;
		counters->no_data += header->status == ACM_NO_DATA;
		counters->errors += header->status && header->status != ACM_NO_DATA;
	}
	if (send(client->fd, &client->message, length, MSG_NOSIGNAL) != (ssize_t)length)
		shutdown(client->fd, SHUT_RDWR);
}

static void refuse(struct acm_client *client, enum acm_status status)
{
	acm_reply_status(&client->message, status);
	send_reply(client);
}

static void answer(struct acm_client *client, const struct ibat_path *path)
{
	acm_reply_path(&client->message, &client->question, path);
	send_reply(client);
}

static void come_back_for_input(struct acm_client *client)
{
	if (client->received)
		fair_wait(&client->fair);
}

static void resume_reading(struct acm_client *client)
{
	event_add(client->readable, NULL);
	come_back_for_input(client);
}

static void on_resolved(struct dispatch *dispatch, int err, const struct why *why)
{
	struct acm_call *call = container_of(dispatch, struct acm_call, dispatch);
	struct acm_client *client = call->client;

	if (err)
		log_at(call->server->set->runtime->log, LOG_DEBUG, "for a client of ibacm: %s",
		       why->text);
	if (client && err)
		refuse(client, acm_status_for(err));
	else if (client)
		answer(client, &dispatch->lookup.path);
	if (client)
		resume_reading(client);
	call_free(call);
}

/* The oldest gives way, so that one client's flood shuts nobody out. */
static void go_on_in_background(struct acm_call *call)
{
	struct acm_server *server = call->server;

	detach_call(call->client);
	DL_APPEND(server->background, call);
	if (++server->background_count > BACKGROUND_CALLS_MAX)
		call_cancel(server->background);
}

/* The program asks the kernel instead, and the next one finds the answer ready. */
static void on_deadline(struct timer *timer)
{
	struct acm_client *client = container_of(timer, struct acm_client, deadline);

	go_on_in_background(client->call);
	refuse(client, ACM_TIMED_OUT);
	resume_reading(client);
}

static void start_call(struct acm_client *client)
{
	struct acm_server *server = client->server;
	struct acm_question *question = &client->question;
	struct acm_call *call = malloc(sizeof(*call));

	if (!call) {
		refuse(client, ACM_NO_MEMORY);
		return;
	}
	call->server = server;
	call->client = client;
	client->call = call;
	dispatch_start(&call->dispatch, server->set, &question->query, client->fair.user->uid,
		       on_resolved);

	if (!client->call)
		return;
	/* A request for a new SA query could never be answered without waiting. */
	if (!question->no_delay || question->query.flags & IBAT_QUERY_FRESH) {
		event_del(client->readable);
		timer_arm(server->set->runtime->clock, &client->deadline, ANSWER_WITHIN);
		return;
	}
	go_on_in_background(client->call);
	refuse(client, ACM_NO_DATA);
}

/* A query cannot name a partition, but it can name the adapter that is in it. */
static enum acm_status choose_partition(const struct adapter_set *set,
					struct acm_question *question)
{
	struct ibat_query *query = &question->query;
	const struct adapter *adapter;

	if (!question->pkey || query->by != IBAT_BY_GID)
		return ACM_OK;
	DL_FOREACH(set->adapters, adapter) {
		if (adapter->partition &&
		    pkey_same_partition(adapter->partition->pkey, question->pkey) &&
		    (!query->port_guid ||
		     query->port_guid == port_identity(adapter->port)->port_guid)) {
			query->flags |= IBAT_QUERY_ADAPTER;
			query->adapter = adapter->number;
			return ACM_OK;
		}
	}
	return ACM_BAD_SOURCE;
}

/* The request itself may have asked for the SA. PathRecordSource has no say. */
static void choose_path_source(const struct acm_server *server, struct ibat_query *query)
{
	if (server->path_source == PATHS_FROM_SA)
		query->flags |= IBAT_QUERY_FROM_SA;
	else if (!(query->flags & IBAT_QUERY_FROM_SA))
		query->flags |= IBAT_QUERY_FROM_BROADCAST;
}

static void resolve(struct acm_client *client)
{
	const struct acm_server *server = client->server;
	enum acm_status status = acm_read_question(&client->message, &client->question);
	struct ibat_path path;

	choose_path_source(server, &client->question.query);
	if (!status)
		status = *server->directory ? choose_partition(server->set, &client->question)
					    : ACM_NOT_CONNECTED;
	if (status)
		refuse(client, status);
	else if (answer_writer_find(server->set->answers, &client->question.query,
				    clock_now(server->set->runtime->clock), &path))
		answer(client, &path);
	else
		start_call(client);
}

static void serve(struct acm_client *client)
{
	const struct acm_header *header = &client->message.header;

	if (header->version == ACM_VERSION && header->operation == ACM_RESOLVE) {
		resolve(client);
	} else if (header->version == ACM_VERSION && header->operation == ACM_COUNTERS &&
		   acm_length(header) == sizeof(*header) && !header->data[1]) {
		acm_reply_counters(&client->message, &client->server->counters);
		send_reply(client);
	} else {
		refuse(client, ACM_INVALID);
	}
}

/* Only when the input holds no whole request, and so has room. */
static int receive(struct acm_client *client)
{
	ssize_t received = recv(client->fd, (char *)&client->input + client->received,
				sizeof(client->input) - client->received, 0);

	if (received <= 0)
		return received ? -errno : -EPIPE;
	client->received += (size_t)received;
	return 0;
}

/* -EAGAIN until a request is whole. */
static int check_input(const struct acm_client *client)
{
	size_t length = acm_length(&client->input.header);

	if (client->received < sizeof(client->input.header))
		return -EAGAIN;
	if (length < sizeof(client->input.header) || length > sizeof(client->input))
		return -EBADMSG;
	return client->received < length ? -EAGAIN : 0;
}

static void take_request(struct acm_client *client)
{
	size_t length = acm_length(&client->input.header);

	memcpy(&client->message, &client->input, length);
	client->received -= length;
	memmove(&client->input, (char *)&client->input + length, client->received);
	fair_count_request(&client->fair);
}

/* What came earlier is served first, since the client may have shut its end after sending it. */
static void take_turn(struct acm_client *client, bool readable)
{
	int err = check_input(client);

	if (err == -EAGAIN && readable) {
		err = receive(client);
		if (!err)
			err = check_input(client);
	}
	if (err == -EBADMSG) { /* and there is no telling where the next one starts */
		client->message.header = client->input.header;
		refuse(client, ACM_INVALID);
	}
	if (err) {
		if (err != -EAGAIN)
			client_close(client);
		return;
	}
	if (fair_may_serve(&client->fair)) {
		take_request(client);
		serve(client);
	}
	come_back_for_input(client);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	take_turn(context, true);
}

static void on_next_turn(struct fair_client *fair)
{
	struct acm_client *client = container_of(fair, struct acm_client, fair);

	if (!client->call)
		take_turn(client, false);
}

/* Takes the descriptor if it succeeds. */
static struct acm_client *client_create(struct acm_server *server, int fd, uid_t user)
{
	struct acm_client *client = malloc(sizeof(*client));
	size_t limit = client_limit();
	struct why why; /* the protocol has no way to say it */

	if (!client)
		return NULL;
	*client = (struct acm_client){
		.server = server,
		.fd = fd,
		.deadline.fire = on_deadline,
		.readable = event_new(server->set->runtime->events, fd, EV_READ | EV_PERSIST,
				      on_readable, client),
	};
	if (client->readable) {
		if (!fair_join(&server->share, &client->fair, user,
			       (struct fair_limits){ limit, limit }, &why))
			return client;
		event_free(client->readable);
	}
	free(client);
	return NULL;
}

static void on_connection(void *context, int fd, uid_t user)
{
	struct acm_server *server = context;
	struct acm_client *client = client_create(server, fd, user);

	if (!client) {
		close(fd);
		return;
	}
	DL_APPEND(server->clients, client);
	review_admission(server);
	if (event_add(client->readable, NULL))
		client_close(client);
}

static void stop_listening(struct acm_server *server)
{
	if (!*server->directory)
		return;
	acm_sockets_close(&server->sockets);
	*server->directory = '\0';
}

static int start_listening(struct acm_server *server, const char *directory, struct why *why)
{
	struct listener_owner owner = { server->set->runtime, on_connection, server };
	int err = acm_sockets_open(&server->sockets, &owner, directory, why);

	if (err)
		return err;
	snprintf(server->directory, sizeof(server->directory), "%s", directory);
	server->crowded = false;
	review_admission(server);
	return 0;
}

void acm_server_apply(struct acm_server *server, const struct settings *service)
{
	const char *directory =
		*service->ibacm_directory ? service->ibacm_directory : DIRECTORY_DEFAULT;
	struct logger *log = server->set->runtime->log;
	struct why why = { "" };

	server->path_source = service->ibacm_path_source;
	if (service->serve_ibacm && !strcmp(directory, server->directory))
		return;
	stop_listening(server);
	if (service->serve_ibacm && !start_listening(server, directory, &why))
		log_at(log, LOG_INFO, "standing in for ibacm in %s", directory);
	else if (*why.text && strcmp(why.text, server->refusal.text) != 0)
		adapter_set_warn(server->set, "not standing in for ibacm: %s", why.text);
	server->refusal = why;
}

const char *acm_server_refusal(const struct acm_server *server)
{
	return server->refusal.text;
}

struct acm_server *acm_server_create(struct adapter_set *set)
{
	struct acm_server *server = malloc(sizeof(*server));

	if (server)
		*server = (struct acm_server){
			.set = set,
			.share = { .runtime = set->runtime, .resume = on_next_turn },
		};
	return server;
}

void acm_server_destroy(struct acm_server *server)
{
	struct acm_client *client, *next_client;
	struct acm_call *call, *next_call;

	if (!server)
		return;
	stop_listening(server);
	DL_FOREACH_SAFE(server->background, call, next_call)
		call_cancel(call);
	DL_FOREACH_SAFE(server->clients, client, next_client)
		client_close(client);
	free(server);
}
