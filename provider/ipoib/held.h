/* SPDX-License-Identifier: MIT */
/* Frames that wait for a peer, a path or a join. Past a limit the oldest gives way, as in Linux. */
#ifndef PROVIDER_IPOIB_HELD_H
#define PROVIDER_IPOIB_HELD_H

#include "provider/datapath/datapath.h"

/* One destination has room for two 64 KB sends at an MTU of 1K. */
#define HELD_PER_DESTINATION_MAX 160
#define HELD_MAX 2048
#define HELD_MSEC 3000

struct held_frames {
	const struct runtime *runtime;
	const char *interface;
	struct timer expiry;
	struct held_frame *by_age;
	struct held_queue *queues;
	size_t count;
	uint64_t overflowed; /* dropped to make room */
	uint64_t expired;
};

typedef void held_sender(void *context, const struct tx_key *key, const uint8_t *frame,
			 size_t length);

void held_init(struct held_frames *held, const struct runtime *runtime, const char *interface);
void held_clear(struct held_frames *held);

void held_add(struct held_frames *held, const struct tx_key *key, const uint8_t *frame,
	      size_t length);
bool held_any(const struct held_frames *held, const struct tx_key *key);

/* Whether frames wait there, and this has not been true for them within the interval. */
bool held_ask_due(struct held_frames *held, const struct tx_key *key, msec_t interval);

/* Hands them over in order. send may add frames, which stay. */
void held_release(struct held_frames *held, const struct tx_key *key, held_sender *send,
		  void *context);
/* Returns how many there were. */
size_t held_drop(struct held_frames *held, const struct tx_key *key);

#endif
