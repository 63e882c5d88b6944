/* SPDX-License-Identifier: MIT */
/* Whole messages on the provider's socket, for one sender and one receiver at a time. */
#ifndef IBAT_CLIENT_STREAM_H
#define IBAT_CLIENT_STREAM_H

#include <stdbool.h>
#include <stddef.h>

#include "common/protocol.h"

/* A provider that says nothing for this long, though asked, is taken to be stopped. */
#define SILENCE_LIMIT_MS 10000

/* These return a plain negative errno: -ETIMEDOUT for silence, -EPIPE if the provider has gone. */

/* An unconnected socket, whose waits are bounded. */
int stream_socket(void);
int stream_connect(int fd, const char *directory);
bool stream_is_closed(int fd);

int stream_send(int fd, uint16_t operation, uint64_t id, const void *body, size_t length);

/*
 * Returns -EAGAIN if no message begins within a fraction of a second. Otherwise the caller frees
 * *body, which has a NUL after its header->length bytes.
 */
int stream_receive(int fd, struct message_header *header, char **body);

/* Adds to *silent_ms how long the call that began at start_ms waited while this process ran. */
void stream_count_silence(uint64_t start_ms, uint64_t *silent_ms);
uint64_t monotonic_ms(void);

#endif
