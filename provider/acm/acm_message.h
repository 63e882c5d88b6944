/* SPDX-License-Identifier: MIT */
/* The messages of ibacm's socket, which librdmacm and ib_acme send. */
#ifndef PROVIDER_ACM_ACM_MESSAGE_H
#define PROVIDER_ACM_ACM_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

#include <ibat/types.h>

#define ACM_VERSION 1
#define ACM_ENTRIES_MAX 8

enum acm_operation {
	ACM_RESOLVE = 1,
	ACM_COUNTERS = 2,
	ACM_REPLY = 0x80,
};

enum acm_status {
	ACM_OK = 0,
	ACM_NO_MEMORY = 1,
	ACM_INVALID = 2,
	ACM_NO_DATA = 3,
	ACM_NOT_CONNECTED = 5,
	ACM_TIMED_OUT = 6,
	ACM_BAD_SOURCE = 7,
	ACM_BAD_SOURCE_TYPE = 8,
	ACM_BAD_DESTINATION = 9,
	ACM_BAD_DESTINATION_TYPE = 10,
};

/* The first three of ibacm's, in its order. */
struct acm_counters {
	uint64_t errors, resolves, no_data;
};

struct acm_header {
	uint8_t version;
	uint8_t operation;
	uint8_t status;
	uint8_t data[3];
	uint16_t length; /* of the whole message; in network order unless it is a resolve */
	uint64_t id;
};

struct acm_entry {
	uint32_t flags;
	uint16_t type;
	uint16_t reserved;
	union {
		ibat_be32 ipv4;
		struct ibat_ip ipv6;
		struct ibat_path_record path;
	};
};

struct acm_message {
	struct acm_header header;
	union {
		struct acm_entry entries[ACM_ENTRIES_MAX];
		ibat_be64 counters[3];
	};
};

/* What a resolve asks for. */
struct acm_question {
	struct ibat_query query;
	struct ibat_gid sgid; /* this and pkey: what the path must have, unless zero */
	uint16_t pkey;
	bool no_delay; /* answer from what is known, and find out for next time */
};

size_t acm_length(const struct acm_header *header);

enum acm_status acm_read_question(const struct acm_message *request, struct acm_question *question);
enum acm_status acm_status_for(int err);

/* Each turns a request's header into a whole reply. The second refuses a path that does not fit. */
void acm_reply_status(struct acm_message *message, enum acm_status status);
void acm_reply_path(struct acm_message *message, const struct acm_question *question,
		    const struct ibat_path *path);
void acm_reply_counters(struct acm_message *message, const struct acm_counters *counters);

#endif
