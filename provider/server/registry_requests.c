// SPDX-License-Identifier: MIT
#include "provider/server/registry_requests.h"

#include <errno.h>

#include "provider/base/mailbox.h"
#include "provider/base/thread.h"
#include "provider/server/registry_interfaces.h"
#include "provider/server/registry_keys.h"
#include "provider/server/registry_settings.h"

#define WAITING_CHANGES_MAX 1024

/* Changes are saved one at a time, each on a thread of its own. */
struct registry_requests {
	struct config *config;
	struct registry_hooks hooks;
	struct mailbox *outcomes;

	struct registry_call *waiting;
	size_t waiting_count;

	struct registry_call *saving;
	struct config_change *change;
	pthread_t saver;
};

struct outcome {
	int err;
	struct why why;
};

static void add_note(void *context, int level, const char *message)
{
	struct registry_call *call = context;
	char *plain;

	if (!json_array_append_new(call->notes, json_string(message)))
		return;
	/* JSON must be UTF-8, which a file's name or a shortened value may not be. */
	plain = strdup(message);
	for (char *at = plain; at && *at; at++)
		if (*at & 0x80)
			*at = '?';
	json_array_append_new(call->notes, json_string(plain));
	free(plain);
}

static void free_call(struct registry_call *call)
{
	json_decref(call->notes);
	store_close(call->imported);
	free(call->before);
	free(call->scope);
	free(call->name);
	free(call->data.bytes.data);
	free(call);
}

static void end_call(struct registry_call *call, int err, struct why *why)
{
	struct bytes reply = { 0 };

	if (call->request && !err && call->handler->answer)
		err = call->handler->answer(call, &reply, why);
	if (call->request && err)
		request_fail(call->request, err, err == -ENOMEM ? NULL : why);
	else if (call->request)
		request_reply(call->request, reply.data, reply.size);
	free(reply.data);
	free_call(call);
}

/* The change goes ahead: its sender could not tell whether it had been made. */
static void abandon(struct request *request)
{
	struct registry_call *call = request->context;

	call->request = NULL;
}

static int edit(struct store *store, void *context, struct why *why)
{
	struct registry_call *call = context;

	return call->handler->edit(call, store, why);
}

static void *save(void *context)
{
	struct registry_requests *requests = context;
	struct outcome outcome = { 0 };

	outcome.err = config_change_save(requests->change, edit, requests->saving, &outcome.why);
	mailbox_post(requests->outcomes, &outcome, sizeof(outcome));
	return NULL;
}

static struct registry_call *take_waiting(struct registry_requests *requests)
{
	struct registry_call *call = requests->waiting;

	DL_DELETE(requests->waiting, call);
	requests->waiting_count--;
	return call;
}

static struct registry_call *end_change(struct registry_requests *requests)
{
	struct registry_call *call = requests->saving;
	struct config_outcome outcome = { 0 };

	if (requests->change)
		outcome = config_change_end(requests->config, requests->change);
	call->changed = outcome.changed;
	if (outcome.edited_by_hand)
		log_at(&call->reply_log, LOG_NOTICE,
		       "%s had been edited since it was read; those edits are now in effect too",
		       config_store(requests->config)->name);
	requests->change = NULL;
	requests->saving = NULL;
	return call;
}

static void start_next(struct registry_requests *requests)
{
	while (!requests->saving && requests->waiting) {
		requests->saving = take_waiting(requests);
		requests->change = config_change_begin(requests->config);
		if (!requests->change ||
		    thread_start(&requests->saver, "ibat-save", save, requests))
			end_call(end_change(requests), -ENOMEM, NULL);
	}
}

static void on_saved(void *context, const void *message)
{
	struct registry_requests *requests = context;
	struct outcome outcome = *(const struct outcome *)message;
	struct registry_call *call;

	pthread_join(requests->saver, NULL);
	call = end_change(requests);
	if (!outcome.err && requests->hooks.apply) {
		interfaces_remember(call);
		requests->hooks.apply(requests->hooks.context, &call->reply_log);
	}
	end_call(call, outcome.err, &outcome.why);
	start_next(requests);
}

static const struct registry_handler *find_handler(uint16_t operation)
{
	const struct registry_handler *const tables[] = { setting_handlers, key_handlers };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (const struct registry_handler *row = tables[i]; row->operation; row++)
			if (row->operation == operation)
				return row;
	return NULL;
}

static int read_call(struct registry_call *call, struct why *why)
{
	const struct registry_request *header = &call->header;
	const struct request *request = call->request;
	struct reg_data data;
	const char *at;

	request_read(request, &call->header, sizeof(call->header));
	if ((uint64_t)header->scope_length + header->name_length + header->data_length +
			    sizeof(*header) >
		    request->length ||
	    header->encoding[sizeof(header->encoding) - 1])
		return fail(why, -EINVAL, "the registry request is malformed");
	at = (const char *)request->body + sizeof(*header);
	if (memchr(at, '\0', header->scope_length + header->name_length))
		return fail(why, -EINVAL, "a name cannot hold a NUL");
	call->scope = strndup(at, header->scope_length);
	at += header->scope_length;
	call->name = strndup(at, header->name_length);
	at += header->name_length;
	data = (struct reg_data){ header->type, { (char *)at, header->data_length } };
	call->notes = json_array();
	if (!call->scope || !call->name || !call->notes)
		return -ENOMEM;
	return reg_data_copy(&data, &call->data);
}

static int admit(struct registry_requests *requests, struct registry_call *call, struct why *why)
{
	int err;

	if (!call->handler)
		return fail(why, -EOPNOTSUPP,
			    "this version of ibatd does not support registry operation %#x",
			    call->request->operation);
	if ((call->handler->edit || call->handler->operation == OP_MAY_CHANGE) &&
	    !call->request->privileged)
		return refuse_unprivileged(why);
	if (call->handler->edit && requests->waiting_count == WAITING_CHANGES_MAX) {
		why_set(why, "the limit is %d changes waiting to be saved", WAITING_CHANGES_MAX);
		return request_over_limit(call->request, LIMIT_CHANGES, why);
	}
	err = read_call(call, why);
	return err || !call->handler->check ? err : call->handler->check(call, why);
}

void registry_requests_handle(struct registry_requests *requests, struct request *request)
{
	struct registry_call *call = malloc(sizeof(*call));
	struct why why;
	int err;

	if (!call) {
		request_fail(request, -ENOMEM, NULL);
		return;
	}
	*call = (struct registry_call){
		.config = requests->config,
		.hooks = &requests->hooks,
		.handler = find_handler(request->operation),
		.request = request,
		.reply_log = { add_note, call },
	};
	err = admit(requests, call, &why);
	if (err || !call->handler->edit) {
		end_call(call, err, &why);
		return;
	}
	request->abandon = abandon;
	request->context = call;
	DL_APPEND(requests->waiting, call);
	requests->waiting_count++;
	start_next(requests);
}

bool registry_requests_saving(const struct registry_requests *requests)
{
	return requests->saving;
}

int registry_requests_open(const struct runtime *runtime, struct config *config,
			   const struct registry_hooks *hooks, struct registry_requests **requests)
{
	struct registry_requests *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return -ENOMEM;
	*opened = (struct registry_requests){ .config = config, .hooks = *hooks };
	/* The next outcome may arrive while the last is still being delivered. */
	err = mailbox_open(runtime->events, sizeof(struct outcome), 2, on_saved, opened,
			   &opened->outcomes);
	if (err)
		free(opened);
	else
		*requests = opened;
	return err;
}

void registry_requests_close(struct registry_requests *requests)
{
	struct why why = { "the provider is stopping" };

	if (!requests)
		return;
	if (requests->saving) {
		pthread_join(requests->saver, NULL);
		end_call(end_change(requests), -ECANCELED, &why);
	}
	while (requests->waiting)
		end_call(take_waiting(requests), -ECANCELED, &why);
	mailbox_close(requests->outcomes);
	free(requests);
}
