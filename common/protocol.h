/* SPDX-License-Identifier: MIT */
/*
 * What clients and the provider say over the stream socket: a header, then a body, in host byte
 * order. A reply repeats its request's id and operation, and replies come in any order.
 *
 * Operations are only ever added, and bodies only grow at their end. A reader takes the part it
 * knows and treats missing fields as zero. A failed request's reply has a cause, and a sentence
 * with the particulars as its body. Text is UTF-8, with no final NUL unless stated.
 */
#ifndef COMMON_PROTOCOL_H
#define COMMON_PROTOCOL_H

#include <assert.h>

#include <ibat/types.h>

#define RUNTIME_DIR_VARIABLE "IBAT_RUNTIME_DIR"
#define RUNTIME_DIR_DEFAULT "/run/ibat"
#define SOCKET_NAME "ibatd.sock"

#define PROTOCOL_VERSION 1

/* The longest bodies. Only those who may change settings may send more than the first. */
#define REQUEST_BODY_MAX 4096
#define PRIVILEGED_BODY_MAX (16U << 20)
#define REPLY_BODY_MAX (256U << 20)

/* Past this many unanswered requests the provider stops reading from a client. */
#define CLIENT_REQUESTS_MAX 4096

struct message_header {
	uint32_t length; /* of the body */
	uint16_t version;
	uint16_t operation;
	uint64_t id;
	uint32_t cause; /* enum ibat_cause; 0 in a request */
	uint32_t reserved;
};

enum operation {
	/* Nothing -> a list of struct ibat_adapter, by number. */
	OP_ADAPTERS = 1,
	/* Nothing -> a list of struct ibat_address, by adapter. */
	OP_ADDRESSES = 2,
	/* struct ibat_query -> struct ibat_path. */
	OP_RESOLVE = 3,
	/* struct ibat_query, by MAC -> nothing. Privileged. */
	OP_FORGET = 4,
	/* "ports", "neighbours", "groups", "guests", "stats" or "warnings" -> JSON. */
	OP_REPORT = 5,
	/* Nothing -> struct answer_table_offer, and the descriptor of common/answer_table.h. */
	OP_ANSWER_TABLE = 6,
	/* struct restart_request -> the version of the provider that has taken over. Privileged. */
	OP_RESTART = 7,
	/* struct ibat_query -> struct trace_reply. */
	OP_TRACE = 0x0c,
	/* struct capture_request -> struct capture_reply, then records. Privileged. */
	OP_CAPTURE = 0x10,
	/* struct prefetch_request -> struct prefetch_reply. */
	OP_PREFETCH = 0x18,

	/*
	 * Nothing -> an empty reply, and then one with a struct ibat_event for each change, for as
	 * long as the connection lasts. None follows a failure or IBAT_EVENT_LOOK_AGAIN. After a
	 * restart the empty reply comes again, and the new provider has no watches.
	 */
	OP_MONITOR = 0x20,
	/* struct watch_request -> nothing. These two need OP_MONITOR on the same connection. */
	OP_WATCH = 0x21,
	OP_UNWATCH = 0x22,

	/* These belong to common/protocol_registry.h. */
	OP_REGISTRY_FIRST = 0x100,
	OP_REGISTRY_LAST = 0x1ff,
};

/* A list is this, then its items. */
struct list_header {
	uint32_t count;
	uint32_t item_size;
};

struct answer_table_offer {
	uint32_t version;
	uint32_t reserved;
	uint64_t now_ms; /* the provider's CLOCK_MONOTONIC */
};

/* It replaces the connection's earlier watch of that number. OP_UNWATCH reads only the number. */
struct watch_request {
	uint32_t number;
	/* Of the answer that the client holds, which is path with IBAT_OK; or WATCH_KNOWS_NOTHING.
	 */
	uint32_t cause;
	uint64_t tag;
	struct ibat_query query;
	struct ibat_path path;
};

#define WATCH_KNOWS_NOTHING UINT32_MAX

#define AGE_UNKNOWN UINT64_MAX

enum trace_flags {
	TRACE_STATIC_ENTRY = 1 << 0, /* the address is from a permanent neighbour entry */
};

/* An answer, and how long ago its parts were learned. A part that it lacks has AGE_UNKNOWN. */
struct trace_reply {
	uint64_t address_age_ms; /* since the peer spoke for its IP address */
	uint64_t lid_age_ms;	 /* since a packet or the SA showed the LID, in a group's path */
	uint64_t path_age_ms;	 /* since the SA gave the path */
	uint32_t flags;		 /* enum trace_flags */
	uint32_t reserved;
	struct ibat_path path;
};

enum restart_flags {
	RESTART_DONE = 1 << 0, /* set by the provider that hands the request over */
};

struct restart_request {
	uint32_t flags; /* enum restart_flags */
};

/* It is for one adapter: the first that the query allows. The rest is as for ibat_prefetch(). */
struct prefetch_request {
	uint32_t peers;
	uint32_t reserved;
	struct ibat_query query;
};

enum prefetch_flags {
	PREFETCH_REUSED = 1 << 0, /* the SA was not asked again */
};

struct prefetch_reply {
	uint32_t paths;
	uint32_t flags; /* enum prefetch_flags */
	uint64_t valid_for_ms;
};

/* These are pcap's link types. */
enum capture_format {
	CAPTURE_ERF = 197,
	CAPTURE_IPOIB = 242,
};

enum capture_flags {
	CAPTURE_ONE_ADAPTER = 1 << 0,
	CAPTURE_LAST = 1 << 1, /* end the capture with this reply */
};

/* Session 0 starts a capture. Each later request fetches what is new, waiting briefly for some. */
struct capture_request {
	uint64_t session;
	uint32_t flags;	 /* enum capture_flags */
	uint32_t format; /* enum capture_format */
	uint32_t adapter;
	uint32_t reserved;
};

struct capture_reply {
	uint64_t session;
	uint64_t dropped; /* since the start */
	uint32_t size;	  /* of this structure, and so where the records begin */
	uint32_t reserved;
};

/* Each is followed by its bytes, with no padding. */
struct capture_record {
	uint64_t seconds;
	uint32_t nanoseconds;
	uint32_t length;
};

static_assert(sizeof(struct message_header) == 24, "fixed layout");
static_assert(sizeof(struct ibat_query) == 96, "fixed layout");
static_assert(sizeof(struct ibat_path) == 184, "fixed layout");
static_assert(sizeof(struct ibat_adapter) == 152, "fixed layout");
static_assert(sizeof(struct ibat_address) == 32, "fixed layout");
static_assert(sizeof(struct trace_reply) == 216, "fixed layout");
static_assert(sizeof(struct ibat_event) == 216, "fixed layout");
static_assert(sizeof(struct watch_request) == 296, "fixed layout");

#endif
