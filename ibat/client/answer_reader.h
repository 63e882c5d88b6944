/* SPDX-License-Identifier: MIT */
/* A client's view of the answers that the provider shares. Any thread may use it, with no lock. */
#ifndef IBAT_CLIENT_ANSWER_READER_H
#define IBAT_CLIENT_ANSWER_READER_H

#include <time.h>

#include "common/answer_table.h"

/* Ready for use when zeroed. */
struct answer_reader {
	/* Once set it stays: a later provider's table is mapped over the earlier one. */
	const struct answer_table *_Atomic table;
	_Atomic uint64_t next_attempt_ms;
};

/* The vDSO gives this clock without a system call, whatever the machine's clock source. */
static ALWAYS_INLINE uint64_t coarse_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint32_t)now.tv_nsec / 1000000;
}

/* As answer_table_find(). */
static ALWAYS_INLINE bool answer_reader_find(struct answer_reader *reader, struct answer_key key,
					     void *answer, size_t size)
{
	const struct answer_table *table =
		atomic_load_explicit(&reader->table, memory_order_acquire);
	uint64_t now_ms = coarse_ms();

	return table &&
	       now_ms < atomic_load_explicit(&table->lease_until_ms, memory_order_relaxed) &&
	       answer_table_find(table, key, now_ms, answer, size);
}

/*
 * Fetches the table of the provider in directory, unless the present one is in force. It waits a
 * second at most. A failure only means that lookups go on using the socket.
 */
void answer_reader_attach(struct answer_reader *reader, const char *directory);

/* The same in two steps, for a caller that must not wait. Ready for use when zeroed. */
struct table_request {
	struct stream *stream; /* NULL unless an offer is awaited */
	uint64_t asked_ms;
};

void answer_reader_request(struct answer_reader *reader, const char *directory,
			   struct table_request *request);
void answer_reader_receive(struct answer_reader *reader, struct table_request *request,
			   int wait_ms);
void table_request_abandon(struct table_request *request);

/* No other call may be under way. */
void answer_reader_close(struct answer_reader *reader);

#endif
