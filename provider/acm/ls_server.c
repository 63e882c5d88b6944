// SPDX-License-Identifier: MIT
/*
 * While anybody listens, every path query in the kernel waits for a reply or for a timeout. So each
 * request gets a reply, and in any doubt that declines, which sends the kernel to the SA at once.
 * The timeout is global and would outlive us, so it is never set.
 */
#include "provider/acm/ls_server.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "provider/acm/ls_socket.h"
#include "provider/base/limits.h"
#include "provider/base/shortage.h"
#include "provider/sa/client.h"

/* Long enough for one lost SA request, and within the kernel's default of 2 s. */
#define ANSWER_WITHIN 1500
/* Nothing tells of another listener's coming or going. */
#define REVIEW_INTERVAL 2000
#define CALLS_MAX 16384
#define REQUESTS_PER_TURN 64
#define REQUEST_SIZE_MAX 1024

#define LS_COUNTERS(X)                                                              \
	X(kernel_paths_given, "path queries of the kernel that were answered")      \
	X(kernel_paths_declined, "requests of the kernel that were left to the SA") \
	X(kernel_paths_late, "of those, the ones that had waited too long")         \
	X(kernel_messages_ignored, "netlink messages that were no request of the kernel")

struct ls_counters {
	LS_COUNTERS(COUNTER_FIELD)
};

struct ls_call {
	struct lookup lookup;
	struct ls_request request;
	struct ls_server *server;
	uint32_t adapter;
	struct timer deadline;
	struct ls_call *prev, *next;
	size_t length;
	uint8_t message[]; /* for the next provider, should there be a restart before the reply */
};

struct ls_server {
	struct acm_service *service;
	const struct runtime *runtime;
	int fd; /* -1 unless it listens */
	struct event *readable;
	struct timer review;
	struct why refusal;
	struct ls_call *calls;
	size_t call_count;
	struct ls_counters counters;
};

static void decline(struct ls_server *server, const struct ls_request *request)
{
	struct ls_reply reply = ls_reply_declining(request);

	server->counters.kernel_paths_declined++;
	ls_socket_send(server->fd, &reply);
}

static void end_call(struct lookup *lookup, int err)
{
	struct ls_call *call = container_of(lookup, struct ls_call, lookup);
	struct ls_server *server = call->server;

	if (err) {
		log_at(server->runtime->log, LOG_DEBUG, "no path to %s for the kernel: %s",
		       gid_text(&lookup->query.gid).chars, strerror(-err));
		decline(server, &call->request);
	} else {
		struct ls_reply reply = ls_reply_with_path(&call->request, &lookup->path.record);

		server->counters.kernel_paths_given++;
		ls_socket_send(server->fd, &reply);
	}
	acm_service_count(server->service, &call->adapter, lookup, acm_status_for(err));
	timer_cancel(server->runtime->clock, &call->deadline);
	DL_DELETE(server->calls, call);
	server->call_count--;
	free(call);
}

/* The SA's answer is still kept for the next request, if it comes. */
static void give_up(struct ls_call *call, int err)
{
	lookup_cancel(&call->lookup);
	end_call(&call->lookup, err);
}

static void on_deadline(struct timer *timer)
{
	struct ls_call *call = container_of(timer, struct ls_call, deadline);

	call->server->counters.kernel_paths_late++;
	give_up(call, -ETIME);
}

static bool serves(struct adapter *adapter, const struct ls_request *request)
{
	struct ibat_adapter info;

	if (!acm_is_endpoint(adapter) || adapter->settings.link != IBAT_LINK_KERNEL ||
	    !pkey_same_partition(adapter->partition->pkey, request->pkey))
		return false;
	adapter_describe(adapter, &info);
	return info.flags & IBAT_ADAPTER_UP && gid_equal(&info.gid, &request->sgid) &&
	       info.port_number == request->port && !strcmp(info.device, request->device);
}

static int start_call(struct ls_server *server, const struct ls_request *request,
		      const void *message, size_t length)
{
	struct adapter *adapter;
	struct ls_call *call;

	DL_FOREACH(server->service->set->adapters, adapter)
		if (serves(adapter, request))
			break;
	if (!adapter)
		return -ENODEV;
	/*
	 * ib_ipoib asks because of an event or an ARP that we may not have seen yet, and keeps our
	 * answer until the next event.
	 */
	if (port_event_pending(adapter->port))
		return -ESTALE;
	if (adapter->ops->catch_up)
		adapter->ops->catch_up(adapter);

	if (server->call_count >= CALLS_MAX) {
		limit_reached(server->runtime, LIMIT_KERNEL_QUERIES, NULL,
			      "the kernel is at the limit of %u path queries waiting for ibatd, so "
			      "it sends further ones to the SA itself",
			      CALLS_MAX);
		return -ENOBUFS;
	}
	call = malloc(sizeof(*call) + length);
	if (!call)
		return out_of_memory(server->runtime, "a path query of the kernel was declined");
	*call = (struct ls_call){
		.lookup = { .query = request->query,
			    .user = SA_USER_KERNEL,
			    .never_solicits = true,
			    .done = end_call },
		.request = *request,
		.server = server,
		.adapter = adapter->number,
		.deadline.fire = on_deadline,
		.length = length,
	};
	memcpy(call->message, message, length);
	acm_service_apply_settings(server->service, &call->lookup.query);
	DL_APPEND(server->calls, call);
	server->call_count++;
	timer_arm(server->runtime->clock, &call->deadline, ANSWER_WITHIN);
	adapter->ops->lookup(adapter, &call->lookup);
	return 0;
}

static void serve(struct ls_server *server, const void *message, size_t length, bool serving)
{
	struct ls_request request;
	int err = ls_read_request(message, length, &request);

	if (err == -ENOMSG)
		server->counters.kernel_messages_ignored++;
	else if (err || !serving || start_call(server, &request, message, length))
		decline(server, &request);
}

/* False once there is none. */
static bool take_message(struct ls_server *server, bool serving)
{
	_Alignas(struct nlmsghdr) uint8_t message[REQUEST_SIZE_MAX];
	ssize_t length = ls_socket_receive(server->fd, message, sizeof(message));

	if (length == -EPERM)
		server->counters.kernel_messages_ignored++;
	else if (length == -ENOBUFS)
		limit_reached(
			server->runtime, LIMIT_KERNEL_QUERIES, NULL,
			"the kernel's path queries came faster than ibatd could read them, so "
			"the kernel sent some to the SA itself");
	else if (length >= 0)
		serve(server, message, (size_t)length, serving);
	return length >= 0 || length == -EPERM || length == -ENOBUFS;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	for (int i = 0; i < REQUESTS_PER_TURN && take_message(context, true); i++)
		continue;
}

static void stop_listening(struct ls_server *server)
{
	struct ls_call *call, *next;

	if (server->fd < 0)
		return;
	ls_socket_leave(server->fd);
	DL_FOREACH_SAFE(server->calls, call, next)
		give_up(call, -ECANCELED);
	for (int i = 0; i < CALLS_MAX && take_message(server, false); i++)
		continue;
	if (server->readable)
		event_free(server->readable);
	close(server->fd);
	server->fd = -1;
}

/* fd may be the error of opening it. */
static int start_listening(struct ls_server *server, int fd, struct why *why)
{
	if (fd < 0)
		return fd;
	server->fd = fd;
	server->readable =
		event_new(server->runtime->events, fd, EV_READ | EV_PERSIST, on_readable, server);
	if (!server->readable || event_add(server->readable, NULL))
		return fail(why, -ENOMEM, "out of memory");
	log_at(server->runtime->log, LOG_INFO, "answering the kernel's path queries");
	return 0;
}

/* Of two listeners the quicker wins, even if it declines, so we give way. */
static void review(struct timer *timer)
{
	struct ls_server *server = container_of(timer, struct ls_server, review);
	struct clock *clock = server->runtime->clock;
	struct why why = { "" };
	int err = ls_socket_check_alone(server->fd, &why);

	/* No sign of a rival. The next review looks again. */
	if (is_shortage(err) && server->fd >= 0) {
		err = 0;
		*why.text = '\0';
	}
	if (!err && server->fd < 0)
		err = start_listening(server, ls_socket_open(&why), &why);
	if (err)
		stop_listening(server);
	if (err && strcmp(why.text, server->refusal.text) != 0)
		adapter_set_warn(server->service->set,
				 "not answering the kernel's path queries: %s", why.text);
	server->refusal = why;
	timer_arm(clock, timer, clock_jitter(clock, REVIEW_INTERVAL));
}

void ls_server_enable(struct ls_server *server, bool enabled)
{
	if (enabled) {
		review(&server->review);
		return;
	}
	timer_cancel(server->runtime->clock, &server->review);
	stop_listening(server);
	*server->refusal.text = '\0';
}

void ls_server_save(const struct ls_server *server, struct handover_writer *writer)
{
	handover_fd_t fd = handover_put_fd(writer, server->fd);
	size_t section = handover_begin(writer, HANDOVER_LS_SOCKET, &fd, sizeof(fd));
	const struct ls_call *call;

	DL_FOREACH(server->calls, call)
		handover_put(writer, HANDOVER_LS_REQUEST, call->message, call->length);
	handover_end(writer, section);
}

void ls_server_restore(struct ls_server *server, struct handover_section state)
{
	struct handover_section socket = handover_find(state, HANDOVER_LS_SOCKET);
	_Alignas(struct nlmsghdr) uint8_t message[REQUEST_SIZE_MAX];
	handover_fd_t fd;
	struct why why;

	handover_read(socket, &fd, sizeof(fd));
	if (start_listening(server, handover_take_fd(socket, fd), &why)) {
		stop_listening(server);
		return;
	}
	HANDOVER_FOREACH(request, socket, HANDOVER_LS_REQUEST) {
		handover_read(request, message, sizeof(message));
		serve(server, message, MIN(request.body_length, sizeof(message)), true);
	}
}

bool ls_server_listens(const struct ls_server *server)
{
	return server->fd >= 0;
}

const char *ls_server_refusal(const struct ls_server *server)
{
	return server->refusal.text;
}

void ls_server_counters(const struct ls_server *server, struct counter_sink *sink)
{
	const struct ls_counters *counters = &server->counters;

	LS_COUNTERS(COUNTER_PUT)
}

struct ls_server *ls_server_create(struct acm_service *service)
{
	struct ls_server *server = malloc(sizeof(*server));

	if (server)
		*server = (struct ls_server){ .service = service,
					      .runtime = service->set->runtime,
					      .fd = -1,
					      .review.fire = review };
	return server;
}

void ls_server_destroy(struct ls_server *server)
{
	if (!server)
		return;
	ls_server_enable(server, false);
	free(server);
}
