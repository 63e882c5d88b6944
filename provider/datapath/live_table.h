/* SPDX-License-Identifier: MIT */
/*
 * A hash table that the control thread changes while the datapath's thread reads it without a lock.
 * An entry is never changed in place: it is replaced, and released once the reader has moved on.
 */
#ifndef PROVIDER_DATAPATH_LIVE_TABLE_H
#define PROVIDER_DATAPATH_LIVE_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A full subnet makes chains of three. Buckets that are never used take no memory. */
#define LIVE_TABLE_BUCKET_BITS 14
#define LIVE_TABLE_RETIRED_MAX 4096

struct live_key {
	uint32_t words[5];
};

/* Embedded in what the table holds. */
struct live_entry {
	struct live_entry *_Atomic next;
	struct live_key key;
};

/* The reader holds entries only between entering and leaving. */
struct live_reader {
	_Atomic uint64_t phase; /* odd while it is in */
};

/* Zero it, and set the first three. */
struct live_table {
	const struct live_reader *reader;
	void (*release)(struct live_table *table, struct live_entry *entry);
	uint32_t seed;

	uint64_t retired_in; /* the reader's phase when the last of those was taken out */
	unsigned int retired_count;
	struct live_entry *retired[LIVE_TABLE_RETIRED_MAX];
	struct live_entry *_Atomic buckets[1 << LIVE_TABLE_BUCKET_BITS];
};

static inline void live_reader_enter(struct live_reader *reader)
{
	reader->phase++;
}

static inline void live_reader_leave(struct live_reader *reader)
{
	reader->phase++;
}

/* For either thread. */
size_t live_key_hash(const struct live_key *key, uint32_t seed, unsigned int bits);
struct live_entry *live_table_find(struct live_table *table, const struct live_key *key);

/* Adds the entry, or puts it in the place of the one with its key. */
void live_table_set(struct live_table *table, struct live_entry *entry);
void live_table_remove(struct live_table *table, const struct live_key *key);

/* Releases the entries that the reader can no longer hold. False if some have to wait. */
bool live_table_reclaim(struct live_table *table);

/* Releases everything. The reader must have stopped. */
void live_table_clear(struct live_table *table);

#endif
