/* SPDX-License-Identifier: MIT */
/*
 * The limits that were reached lately. Whoever refuses or drops something for want of room says so
 * here, and that makes both the line in the log and the doctor's finding. Control thread.
 */
#ifndef PROVIDER_BASE_LIMITS_H
#define PROVIDER_BASE_LIMITS_H

#include <net/if.h>
#include <stdbool.h>

#include "provider/base/runtime.h"

/* A limit is reported for this long after it was last reached, and logged once in this time. */
#define LIMIT_REPORTED_MSEC 300000
/* Further interfaces that reach a limit at the same time are left out. */
#define LIMIT_INTERFACES_MAX 8

enum limit {
	LIMIT_CLIENTS,
	LIMIT_REQUESTS,
	LIMIT_REQUEST_SIZE,
	LIMIT_UNREAD_REPLIES,
	LIMIT_WATCHES,
	LIMIT_CHANGES,
	LIMIT_CAPTURES,
	LIMIT_IBACM_CLIENTS,
	LIMIT_IBACM_NAMES,
	LIMIT_IBACM_LOOKUPS,
	LIMIT_KERNEL_QUERIES,
	LIMIT_ADAPTERS,
	LIMIT_PATH_QUERIES,
	LIMIT_PATH_TABLES,
	LIMIT_TABLE_SIZE,
	LIMIT_CACHED_PATHS,
	LIMIT_PEERS,
	LIMIT_SOLICITATIONS,
	LIMIT_GROUPS,
	LIMIT_SEND_GROUPS,
	LIMIT_PORT_GROUPS,
	LIMIT_GUEST_ADDRESSES,
	LIMIT_GUEST_GROUPS,
	LIMIT_HELD_FRAMES,
	LIMIT_CONTROL_PACKETS,
	LIMIT_SOFT_PEERS,
	LIMIT_SYSTEM,
	LIMIT_KINDS,
};

struct limit_record {
	char interface[IFNAMSIZ]; /* empty if the limit is not an adapter's */
	char cause[200];
	uint64_t times; /* 0 if the record is unused */
	msec_t logged_at, reached_at;
};

/* Embed it zeroed, and point the runtime at it. */
struct limits {
	struct limit_record records[LIMIT_KINDS][LIMIT_INTERFACES_MAX];
};

/*
 * The sentence names the limit and what was lost. interface may be NULL. Most calls only count, so
 * this may be called for each packet.
 */
void limit_reached(const struct runtime *runtime, enum limit limit, const char *interface,
		   const char *format, ...) PRINTF_LIKE(4, 5);

/* Reports LIMIT_SYSTEM, and returns -ENOMEM. lost is a clause, such as "a lookup was refused". */
int out_of_memory(const struct runtime *runtime, const char *lost);

struct limit_view {
	const char *name, *remedy;
	bool harmless; /* a healthy node reaches it too, and nobody is refused */
	const struct limit_record *record;
	msec_t age;
};

const char *limit_name(enum limit limit);
bool limit_is_harmless(enum limit limit);
/* Whether any interface has reached it lately. */
bool limit_is_reported(const struct runtime *runtime, enum limit limit);
void limits_visit(const struct runtime *runtime,
		  void (*visit)(void *context, const struct limit_view *limit), void *context);

#endif
