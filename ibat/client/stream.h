/* SPDX-License-Identifier: MIT */
/* Whole messages on the provider's socket, for one sender and one receiver at a time. */
#ifndef IBAT_CLIENT_STREAM_H
#define IBAT_CLIENT_STREAM_H

#include <stdbool.h>
#include <stddef.h>

#include "common/protocol.h"

/* A provider that says nothing for this long, though asked, is taken to be stopped. */
#define SILENCE_LIMIT_MS 10000

enum stream_mode {
	STREAM_NO_WAIT,
	STREAM_WAIT,
};

struct stream {
	int fd;

	char *output; /* NULL while nothing is unsent */
	size_t output_length, output_size;

	struct message_header header; /* of the message that is arriving */
	char *body;		      /* NULL until its header is whole */
	size_t received;	      /* of the header, and then of the body */
	size_t input_start, input_end;
	char input[];
};

/* These return a plain negative errno: -ETIMEDOUT for silence, -EPIPE if the provider has gone. */

/* Not yet connected. */
int stream_open(struct stream **stream);
int stream_connect(struct stream *stream, const char *directory);
bool stream_is_closed(const struct stream *stream);
void stream_close(struct stream *stream);
/* For the child of a fork(), if other threads may have been sending or receiving. */
void stream_disown(struct stream *stream);

/* Buffers a request. -ENOBUFS if too many are unsent. */
int stream_add(struct stream *stream, uint16_t operation, uint64_t id, const void *body,
	       size_t length);
/* Without waiting, it may leave some in output. */
int stream_flush(struct stream *stream, enum stream_mode mode);
/* Both of those, and it waits. */
int stream_send(struct stream *stream, uint16_t operation, uint64_t id, const void *body,
		size_t length);

/*
 * -EAGAIN if no whole message has come; a wait ends after a fraction of a second of silence.
 * Otherwise the caller frees *body, which has a NUL after its header->length bytes.
 */
int stream_receive(struct stream *stream, enum stream_mode mode, struct message_header *header,
		   char **body);

/* Adds to *silent_ms how long the call that began at start_ms waited while this process ran. */
void stream_count_silence(uint64_t start_ms, uint64_t *silent_ms);
uint64_t monotonic_ms(void);

#endif
