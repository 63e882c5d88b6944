/* SPDX-License-Identifier: MIT */
/* A connection that never waits: requests are buffered and sent in batches, and replies likewise.
 */
#ifndef IBAT_CLIENT_LANE_H
#define IBAT_CLIENT_LANE_H

#include <stdbool.h>
#include <stddef.h>

#include "common/protocol.h"

#define LANE_OUTPUT_SIZE \
	(CLIENT_REQUESTS_MAX * (sizeof(struct message_header) + sizeof(struct ibat_query)))
/* The longest reply that comes this way is the list of adapters. */
#define LANE_INPUT_SIZE (256U << 10)

/* Closed when zeroed. Errors are as in stream.h. */
struct lane {
	bool open, awaits_room;
	int fd, epoll;
	size_t input_start, input_end, output_length;
	char input[LANE_INPUT_SIZE];
	char output[LANE_OUTPUT_SIZE];
};

/* From now on epoll is readable whenever a flush or a receive would do something. */
int lane_open(struct lane *lane, const char *directory, int epoll);
/* Drops whatever is buffered. */
void lane_close(struct lane *lane);

/* False if there is no room. */
bool lane_add(struct lane *lane, uint16_t operation, uint64_t id, const void *body, size_t length);
int lane_flush(struct lane *lane);

/* -EAGAIN if no whole reply has come. The body is unaligned, and lasts until the next call. */
int lane_receive(struct lane *lane, struct message_header *header, const char **body);

#endif
