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

#include "provider/acm/acm_client.h"
#include "provider/acm/ls_server.h"
#include "provider/base/shortage.h"

#define DIRECTORY_DEFAULT "/run"

/* These clients get an eighth of our descriptors. */
static size_t client_limit(void)
{
	return fair_client_limit(1, 8);
}

/* We never see the programs that are shut out, so this repeats for as long as any could be. */
static void report_crowding(struct timer *timer)
{
	const struct acm_server *server = container_of(timer, struct acm_server, reminder);
	const struct runtime *runtime = server->set->runtime;

	limit_reached(runtime, LIMIT_IBACM_CLIENTS, NULL,
		      "%zu of the %zu places on ibacm's sockets are taken, so new programs of "
		      "unprivileged users ask the kernel instead",
		      server->share.client_count, client_limit());
	timer_arm(runtime->clock, timer, LIMIT_REPORTED_MSEC / 2);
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
	if (crowded)
		report_crowding(&server->reminder);
	else
		timer_cancel(server->set->runtime->clock, &server->reminder);
}

static void client_close(struct acm_client *client)
{
	if (client->call)
		acm_call_cancel(client->call);
	DL_DELETE(client->server->clients, client);
	fair_leave(&client->fair);
	review_admission(client->server);
	event_free(client->readable);
	close(client->fd);
	free(client);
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
		acm_client_refuse(client, ACM_INVALID);
	}
	if (err) {
		if (err != -EAGAIN)
			client_close(client);
		return;
	}
	if (fair_may_serve(&client->fair)) {
		take_request(client);
		acm_client_serve(client);
	}
	acm_client_come_back(client);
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
	timer_cancel(server->set->runtime->clock, &server->reminder);
	acm_sockets_close(&server->sockets);
	*server->directory = '\0';
}

static int start_listening(struct acm_server *server, struct why *why)
{
	const char *directory = server->wanted;
	struct listener_owner owner = { server->set->runtime, on_connection, server };
	int err = acm_sockets_open(&server->sockets, &owner, directory, server->inherited, why);

	if (err)
		return err;
	memcpy(server->directory, server->wanted, sizeof(server->directory));
	log_at(server->set->runtime->log, LOG_INFO, "standing in for ibacm in %s", directory);
	server->crowded = false;
	review_admission(server);
	return 0;
}

/* Only a shortage is waited out: taking the sockets unasked could stop ibacm from restarting. */
static void move_sockets(struct timer *timer)
{
	struct acm_server *server = container_of(timer, struct acm_server, retry);
	const struct runtime *runtime = server->set->runtime;
	struct why why = { "" };
	int err;

	timer_cancel(runtime->clock, timer);
	stop_listening(server);
	err = *server->wanted ? start_listening(server, &why) : 0;
	if (err && strcmp(why.text, server->refusal.text) != 0)
		adapter_set_warn(server->set, "not standing in for ibacm: %s", why.text);
	server->refusal = why;
	if (is_shortage(err)) {
		limit_reached(runtime, LIMIT_SYSTEM, NULL, "standing in for ibacm has to wait: %s",
			      strerror(-err));
		timer_arm(runtime->clock, timer, SHORTAGE_RETRY_MSEC);
	}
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

	apply_to_queries(server, service);
	ls_server_enable(server->kernel, service->serve_kernel);
	snprintf(server->wanted, sizeof(server->wanted), "%s",
		 service->serve_ibacm ? directory : "");
	if (!service->serve_ibacm || strcmp(directory, server->directory) != 0)
		move_sockets(&server->retry);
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
		acm_client_serve(client);
	}
	restore_input(client, handover_find(section, HANDOVER_CLIENT_INPUT));
	acm_client_come_back(client);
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

bool acm_server_serves_ibacm(const struct acm_server *server)
{
	return *server->directory;
}

bool acm_server_serves_kernel(const struct acm_server *server)
{
	return ls_server_listens(server->kernel);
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
		.share = { .runtime = set->runtime,
			   .limit = LIMIT_IBACM_CLIENTS,
			   .resume = on_next_turn },
		.reminder.fire = report_crowding,
		.retry.fire = move_sockets,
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

	if (!server)
		return;
	timer_cancel(server->set->runtime->clock, &server->retry);
	stop_listening(server);
	while (server->background)
		acm_call_cancel(server->background);
	DL_FOREACH_SAFE(server->clients, client, next_client)
		client_close(client);
	ls_server_destroy(server->kernel);
	acm_names_clear(&server->names);
	acm_service_clear(&server->service);
	free(server);
}
