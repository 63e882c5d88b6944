// SPDX-License-Identifier: MIT
/* <ibat/frames.h>: a set of one adapter, with a control thread and no server. */
#include <ibat/frames.h>

#include <errno.h>
#include <event2/event.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/adapter/adapter_set.h"
#include "provider/adapter/program_adapter.h"
#include "provider/base/mailbox.h"
#include "provider/base/thread.h"
#include "provider/capture/capture.h"
#include "provider/daemon/control_loop.h"
#include "provider/registry/setting_table.h"

/* The program's call, and its last one, whose slot may not be free yet. */
#define CALLS_MAX 2
/* The options as they were first released. */
#define OPTIONS_SIZE_MIN (offsetof(struct ibat_frames_options, flags) + sizeof(unsigned int))

struct ibat_frames {
	struct control_loop loop;
	struct capture capture;
	struct program_host program;
	struct adapter_set adapters;

	pthread_t control_thread;
	struct mailbox *calls;
	sem_t returned;
	int result;
};

/* A function for the control thread to run. */
struct call {
	int (*run)(struct ibat_frames *frames, void *argument, struct why *why);
	void *argument;
};

static void on_call(void *context, const void *message)
{
	struct ibat_frames *frames = context;
	const struct call *call = message;
	struct why why = { "" };
	int result = call->run(frames, call->argument, &why);

	if (result && *why.text)
		log_at(&frames->loop.log, LOG_ERR, "%s", why.text);
	frames->result = result;
	sem_post(&frames->returned);
}

static int call_control(struct ibat_frames *frames, struct call call)
{
	int err;

	if (program_port_holds_frames(frames->program.port))
		return -EBUSY;
	err = mailbox_post(frames->calls, &call, sizeof(call));
	if (err)
		return err;
	TEMP_FAILURE_RETRY(sem_wait(&frames->returned));
	return frames->result;
}

static int assign(struct settings *settings, const char *text, struct why *why)
{
	const char *equals = strchr(text, '=');
	const struct setting *setting, *meant;
	struct setting_value value;
	char name[64];
	int err;

	if (!equals)
		return fail(why, -EINVAL, "a setting is NAME=VALUE, not \"%.80s\"", text);
	snprintf(name, sizeof(name), "%.*s", (int)(equals - text), text);
	setting = setting_find(name);
	if (!setting) {
		meant = setting_resembling(name);
		return fail(why, -EINVAL, "there is no setting \"%s\"%s%s", name,
			    meant ? ", but there is " : "", meant ? meant->name : "");
	}
	err = setting_parse(setting, equals + 1, &value, why);
	if (err)
		return err;
	setting_put(setting, &value, settings);
	settings->given |= setting->given;
	return 0;
}

static int read_settings(const struct ibat_frames_options *options, struct settings *settings,
			 struct why *why)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		struct setting_value value = setting_default(setting);

		setting_put(setting, &value, settings);
	}
	/* Nobody can say what the path allows, so only the port limits the rate. */
	if (options->flags & IBAT_FRAMES_NO_SA)
		settings->group_rate = setting_find("GroupRate")->max;
	for (const char *const *given = options->settings; given && *given; given++) {
		int err = assign(settings, *given, why);

		if (err)
			return err;
	}
	if (settings->link == IBAT_LINK_KERNEL || !settings->enabled || *settings->net_namespace)
		return fail(
			why, -EINVAL,
			"a program's adapter cannot have Link=kernel, Enabled=0 or NetNamespace");
	if (settings->link == SETTING_UNSET)
		settings->link = IBAT_LINK_VERBS;
	if (!*settings->interface)
		snprintf(settings->interface, sizeof(settings->interface), "the adapter");
	return 0;
}

static int open_parts(struct ibat_frames *frames, const struct ibat_frames_options *options,
		      struct why *why)
{
	struct logger out = { options->log, options->context };
	int err = control_loop_open(&frames->loop, out, NULL, why);

	if (err)
		return err;
	if (options->size < OPTIONS_SIZE_MIN)
		return fail(why, -EINVAL, "the options' size is %zu; set it to the structure's",
			    options->size);
	err = read_settings(options, &frames->program.settings, why);
	if (err)
		return err;
	if (options->flags & ~(unsigned int)IBAT_FRAMES_NO_SA)
		return fail(why, -EINVAL, "the flags %#x are unknown", options->flags);
	frames->loop.verbose = frames->program.settings.debug_level >= DEBUG_LEVEL_VERBOSE;
	err = program_host_open(&frames->program);
	if (!err)
		err = mailbox_open(frames->loop.runtime.events, sizeof(struct call), CALLS_MAX,
				   on_call, frames, &frames->calls);
	if (err)
		return fail(why, err, "cannot set up an adapter: %s", strerror(-err));
	capture_init(&frames->capture);
	frames->adapters = (struct adapter_set){
		.runtime = &frames->loop.runtime,
		.runtime_dir = frames->loop.runtime_dir,
		.capture = &frames->capture,
		.program = &frames->program,
		.without_sa = options->flags & IBAT_FRAMES_NO_SA,
	};
	return 0;
}

static void close_parts(struct ibat_frames *frames)
{
	if (frames->adapters.runtime)
		adapter_set_close(&frames->adapters);
	mailbox_close(frames->calls);
	program_host_close(&frames->program);
	control_loop_close(&frames->loop);
	free(frames);
}

static void *run_control(void *events)
{
	event_base_dispatch(events);
	return NULL;
}

/* The set has logged why an adapter could not start. */
static int start(struct ibat_frames *frames)
{
	int err;

	adapter_set_apply(&frames->adapters);
	err = frames->adapters.adapters ? frames->adapters.adapters->start_error : -ENOMEM;
	return err ? err
		   : thread_start(&frames->control_thread, "ibat-control", run_control,
				  frames->loop.runtime.events);
}

int ibat_frames_open(const struct ibat_frames_options *options, struct ibat_frames **frames)
{
	struct ibat_frames *opened = calloc(1, sizeof(*opened));
	struct ibat_frames_options known = { .size = sizeof(known) };
	struct why why;
	int err;

	if (!opened)
		return -ENOMEM;
	if (options)
		memcpy(&known, options, MIN(MAX(options->size, OPTIONS_SIZE_MIN), sizeof(known)));
	sem_init(&opened->returned, 0, 0);
	err = open_parts(opened, &known, &why);
	if (err)
		log_at(&opened->loop.log, LOG_ERR, "%s", why.text);
	else
		err = start(opened);
	if (err)
		close_parts(opened);
	else
		*frames = opened;
	return err;
}

static int end_control(struct ibat_frames *frames, void *argument, struct why *why)
{
	return event_base_loopbreak(frames->loop.runtime.events);
}

void ibat_frames_close(struct ibat_frames *frames)
{
	if (!frames)
		return;
	ibat_frames_release(frames);
	call_control(frames, (struct call){ .run = end_control });
	pthread_join(frames->control_thread, NULL);
	close_parts(frames);
}

void ibat_frames_get_status(struct ibat_frames *frames, struct ibat_frames_status *status,
			    size_t size)
{
	struct ibat_frames_status known = program_host_status(&frames->program);

	memset(status, 0, size);
	memcpy(status, &known, MIN(size, sizeof(known)));
}

struct address_list_call {
	const struct ibat_frames_address *addresses;
	size_t count;
};

static int set_addresses(struct ibat_frames *frames, void *argument, struct why *why)
{
	const struct address_list_call *list = argument;

	return program_host_set_addresses(&frames->program, list->addresses, list->count, why);
}

int ibat_frames_set_addresses(struct ibat_frames *frames,
			      const struct ibat_frames_address *addresses, size_t count)
{
	struct address_list_call list = { addresses, count };

	return call_control(frames, (struct call){ set_addresses, .argument = &list });
}

struct peer_call {
	const struct ibat_frames_peer *peer;
	struct ibat_mac *mac;
};

static int add_peer(struct ibat_frames *frames, void *argument, struct why *why)
{
	const struct peer_call *call = argument;

	return program_host_add_peer(&frames->program, call->peer, call->mac, why);
}

int ibat_frames_add_peer(struct ibat_frames *frames, const struct ibat_frames_peer *peer,
			 struct ibat_mac *mac)
{
	struct peer_call call = { peer, mac };

	return call_control(frames, (struct call){ add_peer, .argument = &call });
}

struct counter_visitor {
	struct counter_sink sink;
	void (*visit)(void *context, const char *name, uint64_t value);
	void *context;
};

static void put_counter(struct counter_sink *sink, const char *name, const char *help,
			uint64_t value)
{
	const struct counter_visitor *visitor = container_of(sink, struct counter_visitor, sink);

	visitor->visit(visitor->context, name, value);
}

static int list_counters(struct ibat_frames *frames, void *sink, struct why *why)
{
	return program_host_counters(&frames->program, sink);
}

int ibat_frames_counters(struct ibat_frames *frames,
			 void (*visit)(void *context, const char *name, uint64_t value),
			 void *context)
{
	struct counter_visitor visitor = { { put_counter }, visit, context };

	return call_control(frames, (struct call){ list_counters, .argument = &visitor.sink });
}

int ibat_frames_send(struct ibat_frames *frames, const struct ibat_frame *batch, unsigned int count)
{
	return program_port_send(frames->program.port, batch, count);
}

unsigned int ibat_frames_receive(struct ibat_frames *frames, const struct ibat_frame **batch)
{
	return program_port_receive(frames->program.port, batch);
}

void ibat_frames_release(struct ibat_frames *frames)
{
	program_port_release(frames->program.port);
}

int ibat_frames_arm(struct ibat_frames *frames)
{
	return program_port_arm(frames->program.port);
}

int ibat_frames_fd(const struct ibat_frames *frames)
{
	return program_port_fd(frames->program.port);
}
