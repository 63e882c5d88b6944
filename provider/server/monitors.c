// SPDX-License-Identifier: MIT
#include "provider/server/monitors.h"

#include <errno.h>

#include "common/protocol.h"
#include "common/wall_clock.h"
#include "provider/base/fair_share.h"
#include "provider/server/connection.h"

/* For changes that invalidate no answer, such as a new MTU. */
#define COMPARISON_PERIOD 1000

/* Unsent events that a client may have, besides one for each watch. */
#define EVENTS_BEHIND_MAX 256
#define EVENT_SIZE (sizeof(struct message_header) + sizeof(struct ibat_event))

struct monitor {
	struct monitors *monitors;
	struct client *client;
	struct request *request;
	struct watch *by_number;
	bool overrun;
	UT_hash_handle hh;
};

struct watch {
	struct path_watch path;
	struct monitor *monitor;
	uint32_t number;
	uint64_t tag;
	UT_hash_handle hh;
};

static bool is_too_far_behind(const struct monitor *monitor)
{
	size_t allowed = EVENTS_BEHIND_MAX + HASH_COUNT(monitor->by_number);

	return request_backlog(monitor->request) >= allowed * EVENT_SIZE ||
	       request_user(monitor->request)->unsent_bytes >= USER_BACKLOG_MAX;
}

static void send_event(struct monitor *monitor, struct ibat_event *event)
{
	struct ibat_event look_again = { .type = IBAT_EVENT_LOOK_AGAIN };

	if (monitor->overrun)
		return;
	monitor->overrun = is_too_far_behind(monitor);
	if (monitor->overrun)
		event = &look_again;
	event->time_ms = wall_clock_ms();
	request_notify(monitor->request, event, sizeof(*event));
}

static void send_to_all(void *context, struct ibat_event *event)
{
	const struct monitors *monitors = context;

	for (struct monitor *monitor = monitors->by_client; monitor; monitor = monitor->hh.next)
		send_event(monitor, event);
}

static int compare(struct monitors *monitors)
{
	return inventory_update(&monitors->inventory, monitors->adapters, send_to_all, monitors);
}

static void on_comparison(struct timer *timer)
{
	struct monitors *monitors = container_of(timer, struct monitors, comparison);

	timer_arm(monitors->adapters->runtime->clock, timer, COMPARISON_PERIOD);
	compare(monitors);
}

static void on_invalidated(struct answer_listener *listener, const struct ibat_mac *mac)
{
	struct monitors *monitors = container_of(listener, struct monitors, listener);

	if (!mac)
		timer_arm(monitors->adapters->runtime->clock, &monitors->comparison, 0);
	path_watches_invalidate(&monitors->watches, mac);
}

static void on_heard(struct answer_listener *listener, const struct ibat_mac *mac,
		     const struct ibat_gid *gid, const struct ibat_ip *ip)
{
	path_watches_hear(&container_of(listener, struct monitors, listener)->watches, mac, gid,
			  ip);
}

static void on_path_changed(struct path_watch *path, uint32_t changes)
{
	const struct watch *watch = container_of(path, struct watch, path);
	struct ibat_event event = {
		.type = changes ? IBAT_EVENT_PATH_CHANGED : IBAT_EVENT_PATH_LOST,
		.changes = changes,
		.cause = path->cause,
		.tag = watch->tag,
	};

	if (changes)
		event.is.path = path->path;
	send_event(watch->monitor, &event);
}

static void free_watch(struct watch *watch)
{
	path_watch_stop(&watch->path);
	request_user(watch->monitor->request)->watches--;
	free(watch);
}

static void remove_watch(struct monitor *monitor, uint32_t number)
{
	struct watch *watch;

	HASH_FIND(hh, monitor->by_number, &number, sizeof(number), watch);
	if (!watch)
		return;
	HASH_DELETE(hh, monitor->by_number, watch);
	free_watch(watch);
}

static int add_watch(struct monitor *monitor, const struct watch_request *asked, struct why *why)
{
	struct fair_user *user = request_user(monitor->request);
	int err = dispatch_check_query(&asked->query, why);
	struct watch *watch;

	if (err)
		return err;
	if (user->watches >= USER_WATCHES_MAX) {
		why_set(why, "this user is at the limit of %u watched paths", USER_WATCHES_MAX);
		return request_over_limit(monitor->request, LIMIT_WATCHES, why);
	}
	watch = malloc(sizeof(*watch));
	if (!watch)
		return fail(why, -ENOMEM, "the provider is out of memory");
	*watch = (struct watch){
		.path = { .query = asked->query,
			  .user = user->uid,
			  .cause = asked->cause,
			  .path = asked->path,
			  .changed = on_path_changed },
		.monitor = monitor,
		.number = asked->number,
		.tag = asked->tag,
	};
	HASH_ADD(hh, monitor->by_number, number, sizeof(watch->number), watch);
	if (!HASH_ADDED(watch->hh)) {
		free(watch);
		return fail(why, -ENOMEM, "the provider is out of memory");
	}
	user->watches++;
	path_watch_start(&monitor->monitors->watches, &watch->path);
	return 0;
}

static int change_watch(struct monitor *monitor, const struct request *request, struct why *why)
{
	struct watch_request asked;

	if (!monitor)
		return fail(why, -ENOENT, "this connection has not subscribed to events");
	request_read(request, &asked, sizeof(asked));
	remove_watch(monitor, asked.number);
	return request->operation == OP_WATCH ? add_watch(monitor, &asked, why) : 0;
}

static void stop_if_unused(struct monitors *monitors)
{
	if (monitors->by_client)
		return;
	answer_writer_listen(monitors->adapters->answers, NULL);
	timer_cancel(monitors->adapters->runtime->clock, &monitors->comparison);
	inventory_clear(&monitors->inventory);
}

static void end_monitor(struct request *request)
{
	struct monitor *monitor = request->context;
	struct monitors *monitors = monitor->monitors;
	struct watch *watch;

	HASH_DRAIN(hh, monitor->by_number, watch, free_watch(watch));
	HASH_DELETE(hh, monitors->by_client, monitor);
	free(monitor);
	stop_if_unused(monitors);
}

static int start_monitor(struct monitors *monitors, struct request *request, struct why *why)
{
	struct monitor *monitor;

	if (!monitors->adapters->answers)
		return fail(why, -ENOMEM, "the provider started with too little memory for events");
	/* What changed before now goes to the others alone. */
	monitor = compare(monitors) ? NULL : malloc(sizeof(*monitor));
	if (monitor) {
		*monitor = (struct monitor){ .monitors = monitors,
					     .client = request->client,
					     .request = request };
		HASH_ADD_PTR(monitors->by_client, client, monitor);
	}
	if (!monitor || !HASH_ADDED(monitor->hh)) {
		free(monitor);
		stop_if_unused(monitors);
		return fail(why, -ENOMEM, "the provider is out of memory");
	}
	request->context = monitor;
	request->abandon = end_monitor;
	answer_writer_listen(monitors->adapters->answers, &monitors->listener);
	timer_arm(monitors->adapters->runtime->clock, &monitors->comparison, COMPARISON_PERIOD);
	return 0;
}

void monitors_handle(struct monitors *monitors, struct request *request)
{
	struct monitor *monitor;
	struct why why;
	int err;

	HASH_FIND_PTR(monitors->by_client, &request->client, monitor);
	if (request->operation != OP_MONITOR)
		err = change_watch(monitor, request, &why);
	else if (monitor)
		err = fail(&why, -EINVAL, "this connection has already subscribed to events");
	else
		err = start_monitor(monitors, request, &why);

	if (err)
		request_fail(request, err, &why);
	else if (request->operation == OP_MONITOR)
		request_notify(request, NULL, 0);
	else
		request_reply(request, NULL, 0);
}

void monitors_init(struct monitors *monitors, struct adapter_set *adapters)
{
	monitors->adapters = monitors->watches.adapters = adapters;
	monitors->listener = (struct answer_listener){ on_invalidated, on_heard };
	monitors->comparison.fire = on_comparison;
}
