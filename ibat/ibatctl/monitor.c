// SPDX-License-Identifier: MIT
/* ibatctl monitor: a line for each event. */
#include "ibat/client/monitor.h"

#include <stdio.h>
#include <time.h>

#include "common/address.h"
#include "common/wall_clock.h"
#include "ibat/client/lookup.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/host_lookup.h"
#include "ibat/ibatctl/host_names.h"
#include "ibat/ibatctl/query.h"

struct session {
	const struct invocation *invocation;
	struct ibat_monitor *monitor;
	struct host_set set;
	int *watches;	    /* for each host */
	json_t *interfaces; /* by adapter number */
};

static const char *const type_names[] = {
	[IBAT_EVENT_LOOK_AGAIN] = "look-again",
	[IBAT_EVENT_PROVIDER_LOST] = "provider-lost",
	[IBAT_EVENT_ADAPTER_ADDED] = "adapter-added",
	[IBAT_EVENT_ADAPTER_CHANGED] = "adapter-changed",
	[IBAT_EVENT_ADAPTER_REMOVED] = "adapter-removed",
	[IBAT_EVENT_ADDRESS_ADDED] = "address-added",
	[IBAT_EVENT_ADDRESS_REMOVED] = "address-removed",
	[IBAT_EVENT_PATH_CHANGED] = "path-changed",
	[IBAT_EVENT_PATH_LOST] = "path-lost",
	[IBAT_EVENT_WATCH_REFUSED] = "watch-refused",
};

/* By bit of enum ibat_changes. */
static const char *const change_names[] = { "state", "lid", "gid",  "pkey", "qpn",
					    "mtu",   "sl",  "rate", "other" };

/* A line of text has these bare, and then those with their names. */
static const char *const bare_fields[] = { "time",	  "event", "interface", "address",
					   "destination", "state", "error" };
static const char *const named_fields[] = { "lid", "gid", "dgid",      "slid",	"dlid",
					    "sl",  "mtu", "rate_gbps", "source" };

static json_t *time_json(uint64_t time_ms)
{
	time_t seconds = (time_t)(time_ms / 1000);
	char text[32] = "";
	struct tm fields;

	if (gmtime_r(&seconds, &fields))
		strftime(text, sizeof(text), "%FT%T", &fields);
	return json_sprintf("%s.%03uZ", text, (unsigned int)(time_ms % 1000));
}

static json_t *changes_json(uint32_t changes)
{
	json_t *names = json_array();

	for (size_t bit = 0; bit < ARRAY_SIZE(change_names); bit++)
		if (changes >> bit & 1)
			json_array_append_new(names, json_string(change_names[bit]));
	return names;
}

struct number_text {
	char chars[12];
};

static struct number_text number_text(uint32_t number)
{
	struct number_text text;

	snprintf(text.chars, sizeof(text.chars), "%u", number);
	return text;
}

static void note_interface(struct session *session, const struct ibat_adapter *adapter)
{
	json_object_set_new(session->interfaces, number_text(adapter->number).chars,
			    text_json(adapter->interface));
}

static void note_interfaces(struct session *session)
{
	struct ibat_adapter *adapters = NULL;
	int count = lookup_adapters(session->invocation->channel, &adapters);

	for (int i = 0; i < count; i++)
		note_interface(session, &adapters[i]);
	free(adapters);
}

static json_t *adapter_json(const struct ibat_adapter *adapter)
{
	return json_pack("{sI so ss so si si ss si sI sI}", "adapter", (json_int_t)adapter->number,
			 "interface", text_json(adapter->interface), "state",
			 adapter->flags & IBAT_ADAPTER_UP ? "up" : "down", "device",
			 text_json(adapter->device), "port", adapter->port_number, "lid",
			 adapter->lid, "gid", gid_text(&adapter->gid).chars, "pkey",
			 be16toh(adapter->pkey), "qpn", (json_int_t)adapter->qpn, "mtu",
			 (json_int_t)adapter->mtu);
}

static json_t *address_json(const struct session *session, const struct ibat_address *address)
{
	return json_pack(
		"{sI sO? so}", "adapter", (json_int_t)address->adapter, "interface",
		json_object_get(session->interfaces, number_text(address->adapter).chars),
		"address",
		json_sprintf("%s/%u", ip_text(&address->ip).chars, address->prefix_length));
}

static json_t *subject_json(struct session *session, const struct ibat_event *event)
{
	json_t *fields;

	switch (event->type) {
	case IBAT_EVENT_ADAPTER_ADDED ... IBAT_EVENT_ADAPTER_REMOVED:
		note_interface(session, &event->is.adapter);
		return adapter_json(&event->is.adapter);
	case IBAT_EVENT_ADDRESS_ADDED ... IBAT_EVENT_ADDRESS_REMOVED:
		return address_json(session, &event->is.address);
	case IBAT_EVENT_PATH_CHANGED ... IBAT_EVENT_WATCH_REFUSED:
		fields = json_pack("{so}", "destination",
				   text_json(session->set.hosts[event->tag].text));
		if (!event->cause)
			json_object_update_new(fields, path_json(&event->is.path));
		return fields;
	default:
		return json_object();
	}
}

static void print_value(const json_t *value)
{
	if (json_is_string(value))
		fputs(json_string_value(value), stdout);
	else
		printf("%g", json_number_value(value));
}

static void print_text(const json_t *line)
{
	const json_t *changes = json_object_get(line, "changes"), *value;

	for (size_t i = 0; i < ARRAY_SIZE(bare_fields); i++)
		if (*text_of(line, bare_fields[i]))
			printf("%s%s", i ? " " : "", text_of(line, bare_fields[i]));
	for (size_t i = 0; i < ARRAY_SIZE(named_fields); i++) {
		value = json_object_get(line, named_fields[i]);
		if (!value)
			continue;
		printf(" %s=", named_fields[i]);
		print_value(value);
	}
	for (size_t i = 0; i < json_array_size(changes); i++)
		printf("%s%s",
		       i ? "," : " changes=", json_string_value(json_array_get(changes, i)));
}

/* Takes the fields. */
static int print_line(const struct session *session, uint64_t time_ms, const char *name,
		      json_t *fields)
{
	json_t *line = json_pack("{so ss}", "time", time_json(time_ms), "event", name);

	if (json_object_update_new(line, fields)) {
		json_decref(line);
		return print_json(NULL);
	}
	if (session->invocation->json)
		json_dumpf(line, stdout, JSON_COMPACT);
	else
		print_text(line);
	json_decref(line);
	if (putchar('\n') == EOF || fflush(stdout))
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot write the output: %m");
	return 0;
}

static int print_event(struct session *session, const struct ibat_event *event)
{
	json_t *fields = subject_json(session, event);

	if (event->changes)
		json_object_set_new(fields, "changes", changes_json(event->changes));
	if (event->cause)
		json_object_set_new(fields, "error", failure_json());
	return print_line(session, event->time_ms, type_names[event->type], fields);
}

static int watch(struct session *session, size_t index)
{
	const struct host *host = &session->set.hosts[index];

	if (host->error)
		return failure_set(IBAT_CAUSE_INVALID, "%s", host->error);
	session->watches[index] = monitor_watch(session->monitor, &host->query, NULL, index);
	return session->watches[index] < 0 ? session->watches[index] : 0;
}

static int handle(struct session *session, const struct ibat_event *event)
{
	if (event->type >= ARRAY_SIZE(type_names) || !type_names[event->type])
		return 0;
	if (event->type == IBAT_EVENT_LOOK_AGAIN)
		note_interfaces(session);
	/* An address that has had a path stays the host's, even while it is off the link. */
	if (event->type == IBAT_EVENT_PATH_CHANGED)
		session->set.hosts[event->tag].untried = NULL;
	if (event->cause == IBAT_CAUSE_OFF_LINK &&
	    host_take_next_address(&session->set.hosts[event->tag])) {
		monitor_unwatch(session->monitor, session->watches[event->tag]);
		return watch(session, (size_t)event->tag);
	}
	return print_event(session, event);
}

static int follow(struct session *session)
{
	struct ibat_event event;
	int err = monitor_open(session->invocation->channel, &session->monitor);

	if (err)
		return err;
	note_interfaces(session);
	for (size_t i = 0; i < session->set.count && !err; i++)
		err = watch(session, i);
	if (!err)
		err = print_line(session, wall_clock_ms(), "started", json_object());
	while (!err && !monitor_read(session->monitor, -1, &event))
		err = handle(session, &event);
	monitor_close(session->monitor);
	return err;
}

static int find_hosts(const struct invocation *invocation, struct host_set *set)
{
	struct query_options options;
	int result =
		query_parse_options(invocation, OPTIONS_FOR_LOOKUP | OPTIONS_HOSTS | OPTIONS_GID,
				    &set->model, &options);

	if (result)
		return result;
	if (set->model.timeout_ms || set->model.flags & IBAT_QUERY_FRESH)
		return usage_error("--fresh and --timeout are not for monitor");
	return hosts_gather(invocation, &options, set);
}

static int run(const struct invocation *invocation)
{
	struct session session = { .invocation = invocation,
				   .set = { .model.by = IBAT_BY_IP, .limit = IBAT_WATCHES_MAX } };
	int result = find_hosts(invocation, &session.set);

	session.watches = calloc(session.set.count + 1, sizeof(*session.watches));
	session.interfaces = json_object();
	if (!result)
		result = session.watches ? follow(&session)
					 : failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	json_decref(session.interfaces);
	free(session.watches);
	host_set_free(&session.set);
	return result;
}

const struct command command_monitor = {
	.name = "monitor",
	.arguments = "[OPTION]... [HOST]...",
	.summary = "print changes to adapters, addresses and paths as they happen",
	.help = "The command runs until you interrupt it. It prints a line, or a JSON object, for\n"
		"each change to an adapter, to a local address, or to the path to a HOST.\n\n"
		"These options work as in \"ibatctl resolve\":\n"
		"  --source IP, --adapter ADAPTER, --port-guid GUID, --from SOURCE\n"
		"  --service-id N, --qos-class N, --traffic-class N, --sl N, --gid-index N\n"
		"  --gid, --hosts FILE, --suffix TEXT\n"
		"\nExamples:\n"
		"  ibatctl monitor\n"
		"  ibatctl monitor --suffix -ib 'node[01-16]'\n"
		"  ibatctl monitor --json 192.0.2.2 | jq --unbuffered .dlid\n",
	.run = run,
};
