// SPDX-License-Identifier: MIT
#include "provider/base/limits.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define FIND_THE_CLIENT "find that user's programs with \"ss -xp\", and "
#define CHECK_THE_SM                                                                           \
	"check with \"sminfo\" that the subnet manager answers, and use \"ibatctl prefetch\" " \
	"before a large job"
#define SPREAD_THE_GUESTS                                                                      \
	"find the guest that has the most with \"ibatctl guests\", or spread the guests over " \
	"more adapters"

static const struct {
	const char *name, *remedy;
} kinds[LIMIT_KINDS] = {
	[LIMIT_CLIENTS] = { "clients", FIND_THE_CLIENT "have them close the handles that they do "
						       "not use; or raise ibatd's \"ulimit -n\"" },
	[LIMIT_REQUESTS] = { "requests", FIND_THE_CLIENT "have them ask for less at a time" },
	[LIMIT_REQUEST_SIZE] = { "request-size", "make large changes of settings as root" },
	[LIMIT_UNREAD_REPLIES] = { "unread-replies",
				   FIND_THE_CLIENT "end those that have stopped reading" },
	[LIMIT_WATCHES] = { "watches", FIND_THE_CLIENT "have them watch fewer paths" },
	[LIMIT_CHANGES] = { "changes", "check the disk that holds the settings file, and make many "
				       "changes with one \"ibatctl reg import\"" },
	[LIMIT_CAPTURES] = { "captures", "end an \"ibatctl capture\" that is no longer needed" },
	[LIMIT_IBACM_CLIENTS] = { "ibacm-clients",
				  "raise ibatd's \"ulimit -n\", or find with \"ss -xp\" who "
				  "holds so many connections to ibacm.sock" },
	[LIMIT_IBACM_NAMES] = { "ibacm-names", "check that the name server answers" },
	[LIMIT_IBACM_LOOKUPS] = { "ibacm-lookups", CHECK_THE_SM },
	[LIMIT_KERNEL_QUERIES] = { "kernel-queries", CHECK_THE_SM },
	[LIMIT_ADAPTERS] = { "adapters", "remove or disable the adapters that are not needed" },
	[LIMIT_PATH_QUERIES] = { "path-queries", CHECK_THE_SM },
	[LIMIT_PATH_TABLES] = { "path-tables",
				"run fewer different prefetches, and leave out --fresh" },
	[LIMIT_TABLE_SIZE] = { "table-size", "name the job's hosts to \"ibatctl prefetch\", which "
					     "then asks for their paths one by one" },
	[LIMIT_CACHED_PATHS] = { "cached-paths", "ask for fewer different service IDs and classes, "
						 "or accept more queries at the SA" },
	[LIMIT_PEERS] = { "peers", "see with \"ibatctl neighbours\" which port claims so many" },
	[LIMIT_SOLICITATIONS] = { "solicitations",
				  FIND_THE_CLIENT "stop the one that looks up absent addresses" },
	[LIMIT_GROUPS] = { "groups", "list the groups with \"ip maddress\", and stop the program "
				     "that joins so many" },
	[LIMIT_SEND_GROUPS] = { "send-groups", "list the groups with \"ibatctl groups\", and stop "
					       "the program that sends to so many" },
	[LIMIT_PORT_GROUPS] = { "port-groups", "list the groups with \"ibatctl groups\", and join "
					       "fewer, or move an adapter to another port" },
	[LIMIT_GUEST_ADDRESSES] = { "guest-addresses", SPREAD_THE_GUESTS },
	[LIMIT_GUEST_GROUPS] = { "guest-groups", SPREAD_THE_GUESTS },
	[LIMIT_HELD_FRAMES] = { "held-frames",
				"if it goes on, check that the peers and the subnet manager "
				"answer; "
				"a burst to a new peer does this once, and needs no remedy" },
	[LIMIT_CONTROL_PACKETS] = { "control-packets",
				    "see with \"ibatctl capture\" who sends so many" },
	[LIMIT_SOFT_PEERS] = { "soft-peers", "give some of the hosts another SoftFabric" },
	[LIMIT_SYSTEM] = { "system", "free some memory or disk space, or raise ibatd's "
				     "\"ulimit -n\"; ibatd recovers without a restart" },
};

const char *limit_name(enum limit limit)
{
	return kinds[limit].name;
}

bool limit_is_harmless(enum limit limit)
{
	return limit == LIMIT_CACHED_PATHS || limit == LIMIT_HELD_FRAMES ||
	       limit == LIMIT_IBACM_LOOKUPS;
}

static bool is_recent(const struct limit_record *record, msec_t now)
{
	return record->times && now - record->reached_at < LIMIT_REPORTED_MSEC;
}

/* The interface's recent record, or a cleared one, or NULL. */
static struct limit_record *record_for(struct limit_record records[LIMIT_INTERFACES_MAX],
				       const char *interface, msec_t now)
{
	struct limit_record *spare = NULL;

	for (size_t i = 0; i < LIMIT_INTERFACES_MAX; i++) {
		if (!is_recent(&records[i], now))
			spare = spare ? spare : &records[i];
		else if (!strcmp(records[i].interface, interface))
			return &records[i];
	}
	if (spare) {
		spare->times = 0;
		snprintf(spare->interface, sizeof(spare->interface), "%s", interface);
	}
	return spare;
}

void limit_reached(const struct runtime *runtime, enum limit limit, const char *interface,
		   const char *format, ...)
{
	struct limit_record *record;
	va_list arguments;
	msec_t now;

	if (!runtime->limits)
		return;
	now = clock_now(runtime->clock);
	record = record_for(runtime->limits->records[limit], interface ? interface : "", now);
	if (!record)
		return;
	record->reached_at = now;
	if (record->times++ && now - record->logged_at < LIMIT_REPORTED_MSEC)
		return;
	record->logged_at = now;
	va_start(arguments, format);
	vsnprintf(record->cause, sizeof(record->cause), format, arguments);
	va_end(arguments);
	log_at(runtime->log, LOG_WARNING, "%s%s%s", record->interface,
	       *record->interface ? ": " : "", record->cause);
}

int out_of_memory(const struct runtime *runtime, const char *lost)
{
	limit_reached(runtime, LIMIT_SYSTEM, NULL, "%s, because there is not enough memory", lost);
	return -ENOMEM;
}

bool limit_is_reported(const struct runtime *runtime, enum limit limit)
{
	for (size_t i = 0; runtime->limits && i < LIMIT_INTERFACES_MAX; i++)
		if (is_recent(&runtime->limits->records[limit][i], clock_now(runtime->clock)))
			return true;
	return false;
}

void limits_visit(const struct runtime *runtime,
		  void (*visit)(void *context, const struct limit_view *limit), void *context)
{
	msec_t now = clock_now(runtime->clock);

	for (size_t limit = 0; runtime->limits && limit < LIMIT_KINDS; limit++) {
		for (size_t i = 0; i < LIMIT_INTERFACES_MAX; i++) {
			const struct limit_record *record = &runtime->limits->records[limit][i];

			if (is_recent(record, now))
				visit(context,
				      &(struct limit_view){ kinds[limit].name, kinds[limit].remedy,
							    limit_is_harmless((enum limit)limit),
							    record, now - record->reached_at });
		}
	}
}
