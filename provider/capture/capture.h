/* SPDX-License-Identifier: MIT */
/* Copies of what crosses the links and goes to the SA, kept until their readers fetch them. */
#ifndef PROVIDER_CAPTURE_CAPTURE_H
#define PROVIDER_CAPTURE_CAPTURE_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/protocol.h"
#include "provider/wire/ud_packet.h"

/* What one reader may fall behind by. Past it, packets are counted and not recorded. */
#define CAPTURE_BUFFER_SIZE (4U << 20)

/* Embedded by its owner, who fills in the first part. */
struct capture_reader {
	enum capture_format format;
	bool one_adapter;
	uint32_t adapter; /* this and its port: only with one_adapter */
	ibat_be64 port_guid;

	uint8_t *buffer; /* a struct capture_reply, then the records */
	size_t used;
	uint64_t dropped;
	struct capture_reader *prev, *next;
};

/* One for all links and ports, which it outlives. */
struct capture {
	atomic_bool on;
	pthread_mutex_t lock; /* never held for longer than the copying of a batch */
	struct capture_reader *readers;
};

void capture_init(struct capture *capture);

/* The control thread's. */

int capture_start(struct capture *capture, struct capture_reader *reader);
void capture_stop(struct capture *capture, struct capture_reader *reader);
bool capture_has_records(struct capture *capture, const struct capture_reader *reader);
/* Gives up the reader's buffer, with only the reply's session left to fill in. NULL: no memory. */
struct capture_reply *capture_take(struct capture *capture, struct capture_reader *reader,
				   size_t *length);
void capture_mad(struct capture *capture, ibat_be64 port_guid, const struct ud_packet *packet);

/* For any thread. */

static inline bool capture_on(const struct capture *capture)
{
	return __builtin_expect(atomic_load_explicit(&capture->on, memory_order_relaxed), false);
}

/* With the lock held. */
void capture_datagram(struct capture *capture, uint32_t adapter, const struct ud_packet *packet);

#endif
