/* SPDX-License-Identifier: MIT */
/* The messages of ibacm's socket, which librdmacm and ib_acme send. */
#ifndef PROVIDER_ACM_ACM_MESSAGE_H
#define PROVIDER_ACM_ACM_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

#include <ibat/types.h>

#define ACM_VERSION 1
#define ACM_ENTRIES_MAX 8
#define ACM_NAME_SIZE 64

enum acm_operation {
	ACM_RESOLVE = 1,
	ACM_COUNTERS = 2,
	ACM_ENDPOINT = 3,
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

/* ibacm's, in its order. */
struct acm_counters {
	uint64_t errors, resolves, no_data;
	uint64_t address_queries, address_hits; /* whether the peer had to be asked */
	uint64_t route_queries, route_hits;	/* whether the SA had to be */
};

struct acm_header {
	uint8_t version;
	uint8_t operation;
	uint8_t status;
	union { /* endpoints count from 1; any other 0 means all */
		uint8_t data[3];
		struct {
			uint8_t unused, endpoint;
		} counters_request;
		struct {
			uint8_t endpoint, port;
		} endpoint_request;
		uint8_t counter_count; /* in a reply */
	};
	uint16_t length; /* of the whole message; in network order unless it is a resolve */
	uint64_t id;
};

struct acm_entry {
	uint32_t flags;
	uint16_t type;
	uint16_t reserved;
	union {
		char name[ACM_NAME_SIZE];
		ibat_be32 ipv4;
		struct ibat_ip ipv6;
		struct ibat_path_record path;
	};
};

struct acm_endpoint {
	ibat_be64 ca_guid;
	uint8_t port, port_count, reserved[2];
	ibat_be16 pkey, address_count;
	char provider[ACM_NAME_SIZE];
	char addresses[7][ACM_NAME_SIZE]; /* as many as a message has room for */
};

struct acm_message {
	struct acm_header header;
	union {
		struct acm_entry entries[ACM_ENTRIES_MAX];
		ibat_be64 counters[sizeof(struct acm_counters) / sizeof(uint64_t)];
		struct acm_endpoint endpoint;
	};
};

/* What a resolve asks for. A request for counters may have the source. */
struct acm_question {
	struct ibat_query query;
	/* Unless empty, these stand for the query's addresses. */
	char source_name[ACM_NAME_SIZE + 1], destination_name[ACM_NAME_SIZE + 1];
	struct ibat_gid sgid; /* these three: what the path must have, unless zero */
	uint16_t pkey, slid;
	uint16_t dlid; /* if nothing else names the destination */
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
void acm_reply_endpoint(struct acm_message *message, const struct acm_endpoint *endpoint);

#endif
