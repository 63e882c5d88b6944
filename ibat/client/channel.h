/* SPDX-License-Identifier: MIT */
/*
 * Requests to the provider. Any number of threads share a channel's one socket, and none waits for
 * another's answer. A channel connects when first used, and again after fork() or a restart of the
 * provider.
 *
 * Every function returns 0 or a cause's negative errno, and explains in failure_sentence().
 */
#ifndef IBAT_CLIENT_CHANNEL_H
#define IBAT_CLIENT_CHANNEL_H

#include <stddef.h>

#include "common/protocol.h"
#include "ibat/client/answer_reader.h"
#include "ibat/client/failure.h"

/* Ready for use when zeroed. */
struct channel {
	const char *directory; /* NULL: IBAT_RUNTIME_DIR, or the default */
	struct connection *connection;
	struct answer_reader answers;
};

/* The caller frees body. A NUL follows its length bytes. */
struct reply {
	char *body;
	size_t length;
};

/* For callers that have no handle of their own. It is never closed. */
extern struct channel process_channel;

const char *channel_directory(const struct channel *channel);

/* Connects now, to learn whether there is a provider. */
int channel_connect(struct channel *channel);

/* No call may be under way. */
void channel_close(struct channel *channel);

/* Waits for as long as the provider shows signs of life. reply may be NULL. */
int channel_call(struct channel *channel, uint16_t operation, const void *body, size_t length,
		 struct reply *reply);

/* The same, but fails with IBAT_CAUSE_DEADLINE after timeout_ms, unless that is 0. */
int channel_call_within(struct channel *channel, uint64_t timeout_ms, uint16_t operation,
			const void *body, size_t length, struct reply *reply);

/* Turns an error of stream.h into a cause and a sentence. */
int channel_explain(const struct channel *channel, int err);

/* Copies as much of a structure as both sides know, and zeroes the rest. */
void copy_growable(void *to, size_t to_size, const void *from, size_t from_size);

#endif
