// SPDX-License-Identifier: MIT
#include "provider/acm/acm_client.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "provider/query/dispatch.h"

/* Long enough for one lost ARP or SA request. */
#define ANSWER_WITHIN 2500
#define BACKGROUND_CALLS_MAX 65536

struct acm_call {
	struct dispatch dispatch;
	struct name_lookup *names; /* if it is not a dispatch, but what comes before one */
	struct acm_server *server;
	struct acm_client *client; /* NULL: it only warms the cache, and is in background */
	struct acm_call *prev, *next;
};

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

void acm_call_cancel(struct acm_call *call)
{
	if (call->names)
		name_lookup_cancel(call->names);
	else
		dispatch_cancel(&call->dispatch);
	call_free(call);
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
void acm_client_refuse(struct acm_client *client, enum acm_status status)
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

void acm_client_come_back(struct acm_client *client)
{
	if (client->received)
		fair_wait(&client->fair);
}

static void resume_reading(struct acm_client *client)
{
	event_add(client->readable, NULL);
	acm_client_come_back(client);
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
	if (++server->background_count <= BACKGROUND_CALLS_MAX)
		return;
	limit_reached(server->set->runtime, LIMIT_IBACM_LOOKUPS, NULL,
		      "ibacm's clients have left %u lookups to finish without them, which is the "
		      "limit, so the oldest are dropped",
		      BACKGROUND_CALLS_MAX);
	acm_call_cancel(server->background);
}

/* The program asks the kernel instead, and the next one finds the answer ready. */
static void on_deadline(struct timer *timer)
{
	struct acm_client *client = container_of(timer, struct acm_client, deadline);

	conclude_call(client, ACM_TIMED_OUT);
	if (client->call->names)
		acm_call_cancel(client->call);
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
		acm_client_refuse(client, ACM_NO_MEMORY);
	return client->call;
}

static void wait_for_call(struct acm_client *client)
{
	struct clock *clock = client->server->set->runtime->clock;
	msec_t spent = clock_now(clock) - client->asked_at;

	event_del(client->readable);
	client->deadline.fire = on_deadline;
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
		acm_client_refuse(client, status);
	else if (answer_writer_find(set->answers, &warm.query, clock_now(set->runtime->clock),
				    &warm.path))
		conclude(client, &warm.path.adapter, &warm, ACM_OK);
	else
		start_call(client);
}

static void serve_question(struct acm_client *client, enum acm_status status)
{
	if (status) {
		acm_client_refuse(client, status);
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
	call->names = acm_names_look_up(&client->server->names, client->fair.user->uid,
					&client->question, on_names, client);
	if (call->names) {
		wait_for_call(client);
		return;
	}
	call_free(call);
	acm_client_refuse(client, ACM_NO_MEMORY);
}

void acm_client_serve(struct acm_client *client)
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
