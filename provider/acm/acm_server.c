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
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "provider/acm/acm_names.h"
#include "provider/acm/acm_sockets.h"
#include "provider/acm/ls_server.h"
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
	bool is_librdmacm;
	struct fair_client fair;
	struct event *readable;
	struct acm_call *call;
	struct timer deadline; /* armed while it waits for the call */
	msec_t asked_at;
	struct acm_question question;
	struct acm_message message; /* the request being served, and then its reply */
	struct acm_message input;   /* what has come since: any number of bytes */
	size_t received;
	struct acm_client *prev, *next;
};

struct acm_call {
	struct dispatch dispatch;
	struct name_lookup *names; /* if it is not a dispatch, but what comes before one */
	struct acm_server *server;
	struct acm_client *client; /* NULL: it only warms the cache, and is in background */
	struct acm_call *prev, *next;
};

struct acm_server {
	struct adapter_set *set;
	char directory[SETTING_PATH_SIZE]; /* "" unless the sockets are ours */
	struct acm_service service;
	struct ls_server *kernel;
	bool serves_kernel;
	struct acm_names names;
	struct acm_sockets sockets;
	struct fair_share share;
	struct acm_client *clients;
	struct acm_call *background; /* the oldest first */
	size_t background_count;
	bool crowded;
	struct why refusal;
	struct handover_section inherited; /* during acm_server_resume() */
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
	if (call->names)
		name_lookup_cancel(call->names);
	else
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
	size_t length = acm_length(header);

	if (send(client->fd, &client->message, length, MSG_NOSIGNAL) != (ssize_t)length)
		shutdown(client->fd, SHUT_RDWR);
}

/* For a request that has reached no endpoint. */
static void refuse(struct acm_client *client, enum acm_status status)
{
	if (client->message.header.operation == ACM_RESOLVE)
		acm_service_count(&client->server->service, NULL, NULL, status);
	acm_reply_status(&client->message, status);
	send_reply(client);
}

static void conclude(struct acm_client *client, const uint32_t *adapter,
		     const struct lookup *lookup, enum acm_status status)
{
	if (status)
		acm_reply_status(&client->message, status);
	else
		acm_reply_path(&client->message, &client->question, &lookup->path);
	acm_service_count(&client->server->service, adapter, lookup, client->message.header.status);
	send_reply(client);
}

static void conclude_call(struct acm_client *client, enum acm_status status)
{
	const struct dispatch *dispatch = &client->call->dispatch;

	conclude(client, dispatch->adapter ? &dispatch->adapter->number : NULL, &dispatch->lookup,
		 status);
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
	if (client) {
		conclude_call(client, acm_status_for(err));
		resume_reading(client);
	}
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

	conclude_call(client, ACM_TIMED_OUT);
	if (client->call->names)
		call_cancel(client->call);
	else
		go_on_in_background(client->call);
	resume_reading(client);
}

/* Refuses the request if it fails. */
static struct acm_call *call_create(struct acm_client *client)
{
	client->call = malloc(sizeof(*client->call));
	if (client->call)
		*client->call = (struct acm_call){ .server = client->server, .client = client };
	else
		refuse(client, ACM_NO_MEMORY);
	return client->call;
}

static void wait_for_call(struct acm_client *client)
{
	struct clock *clock = client->server->set->runtime->clock;
	msec_t spent = clock_now(clock) - client->asked_at;

	event_del(client->readable);
	timer_arm(clock, &client->deadline, ANSWER_WITHIN - MIN(spent, ANSWER_WITHIN));
}

static void start_call(struct acm_client *client)
{
	const struct acm_question *question = &client->question;
	struct adapter_set *set = client->server->set;
	struct acm_call *call = call_create(client);
	uid_t user = client->fair.user->uid;

	if (!call)
		return;
	if (question->dlid)
		dispatch_start_by_lid(&call->dispatch, set, &question->query, question->dlid, user,
				      on_resolved);
	else
		dispatch_start(&call->dispatch, set, &question->query, user, on_resolved);

	if (!client->call)
		return;
	/* A request for a new SA query could never be answered without waiting. */
	if (!question->no_delay || question->query.flags & IBAT_QUERY_FRESH) {
		wait_for_call(client);
		return;
	}
	conclude_call(client, ACM_NO_DATA);
	go_on_in_background(client->call);
}

/*
 * librdmacm tells us neither a connection's service ID nor its ToS. If we decline, it asks the
 * kernel, which asks us with both.
 */
static bool is_better_asked_by_kernel(const struct acm_client *client)
{
	const struct acm_server *server = client->server;
	uint32_t lost_on_the_way = IBAT_QUERY_SERVICE_ID | IBAT_QUERY_QOS_CLASS |
				   IBAT_QUERY_TRAFFIC_CLASS | IBAT_QUERY_FROM_SA;

	return client->is_librdmacm && server->serves_kernel &&
	       server->service.path_source == PATHS_FROM_SA &&
	       !(client->question.query.flags & lost_on_the_way);
}

static enum acm_status prepare(struct acm_client *client)
{
	const struct acm_server *server = client->server;

	if (!*server->directory)
		return ACM_NOT_CONNECTED;
	if (is_better_asked_by_kernel(client))
		return ACM_NO_DATA;
	acm_service_apply_settings(&server->service, &client->question.query);
	return acm_service_choose_endpoint(&server->service, &client->question);
}

static void resolve(struct acm_client *client)
{
	const struct adapter_set *set = client->server->set;
	enum acm_status status = prepare(client);
	struct lookup warm = { .query = client->question.query };

	if (status)
		refuse(client, status);
	else if (answer_writer_find(set->answers, &warm.query, clock_now(set->runtime->clock),
				    &warm.path))
		conclude(client, &warm.path.adapter, &warm, ACM_OK);
	else
		start_call(client);
}

static void serve_question(struct acm_client *client, enum acm_status status)
{
	if (status) {
		refuse(client, status);
	} else if (client->message.header.operation == ACM_RESOLVE) {
		resolve(client);
	} else {
		acm_service_reply_counters(&client->server->service, &client->message,
					   &client->question.query.source);
		send_reply(client);
	}
}

static void on_names(void *context, enum acm_status status)
{
	struct acm_client *client = context;

	call_free(client->call);
	serve_question(client, status);
	if (!client->call)
		resume_reading(client);
}

static void look_up_names(struct acm_client *client)
{
	struct acm_call *call = call_create(client);

	if (!call)
		return;
	call->names =
		acm_names_look_up(&client->server->names, &client->question, on_names, client);
	if (call->names) {
		wait_for_call(client);
		return;
	}
	call_free(call);
	refuse(client, ACM_NO_MEMORY);
}

static void serve(struct acm_client *client)
{
	const struct acm_header *header = &client->message.header;
	const struct acm_question *question = &client->question;
	enum acm_status status = ACM_INVALID;

	if (header->version == ACM_VERSION && header->operation == ACM_ENDPOINT) {
		acm_service_reply_endpoint(&client->server->service, &client->message);
		send_reply(client);
		return;
	}
	if (header->version == ACM_VERSION &&
	    (header->operation == ACM_RESOLVE || header->operation == ACM_COUNTERS))
		status = acm_read_question(&client->message, &client->question);
	client->asked_at = clock_now(client->server->set->runtime->clock);
	if (!status && (*question->source_name || *question->destination_name))
		look_up_names(client);
	else
		serve_question(client, status);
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
static struct acm_client *client_create(struct acm_server *server, int fd, uid_t user,
					struct fair_limits limits)
{
	struct acm_client *client = malloc(sizeof(*client));
	struct why why; /* the protocol has no way to say it */

	if (!client)
		return NULL;
	*client = (struct acm_client){
		.server = server,
		.fd = fd,
		.is_librdmacm = acm_connection_is_librdmacm(fd),
		.deadline.fire = on_deadline,
		.readable = event_new(server->set->runtime->events, fd, EV_READ | EV_PERSIST,
				      on_readable, client),
	};
	if (client->readable) {
		if (!fair_join(&server->share, &client->fair, user, limits, &why))
			return client;
		event_free(client->readable);
	}
	free(client);
	return NULL;
}

/* Takes the descriptor. */
static struct acm_client *client_add(struct acm_server *server, int fd, uid_t user,
				     struct fair_limits limits)
{
	struct acm_client *client = client_create(server, fd, user, limits);

	if (!client) {
		close(fd);
		return NULL;
	}
	DL_APPEND(server->clients, client);
	review_admission(server);
	if (!event_add(client->readable, NULL))
		return client;
	client_close(client);
	return NULL;
}

static void on_connection(void *context, int fd, uid_t user)
{
	size_t limit = client_limit();

	client_add(context, fd, user, (struct fair_limits){ limit, limit });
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
	int err = acm_sockets_open(&server->sockets, &owner, directory, server->inherited, why);

	if (err)
		return err;
	snprintf(server->directory, sizeof(server->directory), "%s", directory);
	server->crowded = false;
	review_admission(server);
	return 0;
}

static void apply_to_queries(struct acm_server *server, const struct settings *service)
{
	server->service.path_source = service->ibacm_path_source;
	server->service.ignore_service_id = service->ignore_service_id;
	server->serves_kernel = service->serve_kernel;
}

void acm_server_apply(struct acm_server *server, const struct settings *service)
{
	const char *directory =
		*service->ibacm_directory ? service->ibacm_directory : DIRECTORY_DEFAULT;
	struct logger *log = server->set->runtime->log;
	struct why why = { "" };

	apply_to_queries(server, service);
	ls_server_enable(server->kernel, service->serve_kernel);
	if (service->serve_ibacm && !strcmp(directory, server->directory))
		return;
	stop_listening(server);
	if (service->serve_ibacm && !start_listening(server, directory, &why))
		log_at(log, LOG_INFO, "standing in for ibacm in %s", directory);
	else if (*why.text && strcmp(why.text, server->refusal.text) != 0)
		adapter_set_warn(server->set, "not standing in for ibacm: %s", why.text);
	server->refusal = why;
}

struct saved_client {
	handover_fd_t fd;
	uint32_t user;
};

void acm_server_save(const struct acm_server *server, struct handover_writer *writer)
{
	const struct acm_client *client;

	ls_server_save(server->kernel, writer);
	if (*server->directory)
		acm_sockets_save(&server->sockets, server->directory, writer);
	DL_FOREACH(server->clients, client) {
		struct saved_client saved = { handover_put_fd(writer, client->fd),
					      client->fair.user->uid };
		size_t section = handover_begin(writer, HANDOVER_ACM_CLIENT, &saved, sizeof(saved));

		if (client->call)
			handover_put(writer, HANDOVER_ACM_REQUEST, &client->message,
				     acm_length(&client->message.header));
		handover_put(writer, HANDOVER_CLIENT_INPUT, &client->input, client->received);
		handover_end(writer, section);
	}
}

static void restore_input(struct acm_client *client, struct handover_section bytes)
{
	handover_read(bytes, &client->input, sizeof(client->input));
	client->received = MIN(bytes.body_length, sizeof(client->input));
}

static void restore_client(struct acm_server *server, struct handover_section section)
{
	struct acm_client *client = NULL;
	struct saved_client saved;
	int fd;

	handover_read(section, &saved, sizeof(saved));
	fd = handover_take_fd(section, saved.fd);
	if (fd >= 0)
		client = client_add(server, fd, saved.user, FAIR_UNLIMITED);
	if (!client)
		return;
	restore_input(client, handover_find(section, HANDOVER_ACM_REQUEST));
	if (!check_input(client)) {
		take_request(client);
		serve(client);
	}
	restore_input(client, handover_find(section, HANDOVER_CLIENT_INPUT));
	come_back_for_input(client);
}

void acm_server_resume(struct acm_server *server, const struct settings *service,
		       struct handover_section state)
{
	apply_to_queries(server, service);
	ls_server_restore(server->kernel, state);
	server->inherited = state;
	acm_server_apply(server, service);
	server->inherited = (struct handover_section){ 0 };
	HANDOVER_FOREACH(section, state, HANDOVER_ACM_CLIENT)
		restore_client(server, section);
}

const char *acm_server_refusal(const struct acm_server *server)
{
	return server->refusal.text;
}

const char *acm_server_kernel_refusal(const struct acm_server *server)
{
	return ls_server_refusal(server->kernel);
}

void acm_server_counters(const struct acm_server *server, struct counter_sink *sink)
{
	ls_server_counters(server->kernel, sink);
}

struct acm_server *acm_server_create(struct adapter_set *set)
{
	struct acm_server *server = malloc(sizeof(*server));

	if (!server)
		return NULL;
	*server = (struct acm_server){
		.set = set,
		.service.set = set,
		.names.set = set,
		.share = { .runtime = set->runtime, .resume = on_next_turn },
	};
	server->kernel = ls_server_create(&server->service);
	if (server->kernel)
		return server;
	free(server);
	return NULL;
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
	ls_server_destroy(server->kernel);
	acm_names_clear(&server->names);
	acm_service_clear(&server->service);
	free(server);
}
