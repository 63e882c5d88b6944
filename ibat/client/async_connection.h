/* SPDX-License-Identifier: MIT */
/* A connection that never waits: requests are buffered and sent in batches, and replies likewise.
 */
#ifndef IBAT_CLIENT_ASYNC_CONNECTION_H
#define IBAT_CLIENT_ASYNC_CONNECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "common/protocol.h"

#define ASYNC_OUTPUT_SIZE \
	(CLIENT_REQUESTS_MAX * (sizeof(struct message_header) + sizeof(struct ibat_query)))
/* The longest reply that comes this way is the list of adapters. */
#define ASYNC_INPUT_SIZE (256U << 10)

/* Closed when zeroed. Errors are as in stream.h. */
struct async_connection {
	bool open, awaits_room;
	int fd, epoll;
	size_t input_start, input_end, output_length;
	char input[ASYNC_INPUT_SIZE];
	char output[ASYNC_OUTPUT_SIZE];
};

/* From now on epoll is readable whenever a flush or a receive would do something. */
int async_connection_open(struct async_connection *connection, const char *directory, int epoll);
/* Drops whatever is buffered. */
void async_connection_close(struct async_connection *connection);

/* False if there is no room. */
bool async_connection_add(struct async_connection *connection, uint16_t operation, uint64_t id,
			  const void *body, size_t length);
int async_connection_flush(struct async_connection *connection);

/* -EAGAIN if no whole reply has come. The body is unaligned, and lasts until the next call. */
int async_connection_receive(struct async_connection *connection, struct message_header *header,
			     const char **body);

#endif
