// SPDX-License-Identifier: MIT
/*
 * Links and the reader's phase are sequentially consistent. So if the phase is even after an entry
 * was unlinked, or has changed since, no later search can find the entry and no earlier one lives.
 */
#include "provider/datapath/live_table.h"

#include <sched.h>
#include <string.h>

#include "common/util.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15

typedef struct live_entry *_Atomic live_link;

size_t live_key_hash(const struct live_key *key, uint32_t seed, unsigned int bits)
{
	uint64_t hash = seed;

	for (size_t i = 0; i < ARRAY_SIZE(key->words); i++)
		hash = (hash ^ (hash >> 32) ^ key->words[i]) * GOLDEN_RATIO;
	return (size_t)(hash >> (64 - bits));
}

static live_link *bucket_of(struct live_table *table, const struct live_key *key)
{
	return &table->buckets[live_key_hash(key, table->seed, LIVE_TABLE_BUCKET_BITS)];
}

/* Returns the entry or NULL, and the link that led there. */
static struct live_entry *search(struct live_table *table, const struct live_key *key,
				 live_link **link)
{
	struct live_entry *entry;

	for (*link = bucket_of(table, key); (entry = **link); *link = &entry->next)
		if (!memcmp(&entry->key, key, sizeof(*key)))
			break;
	return entry;
}

struct live_entry *live_table_find(struct live_table *table, const struct live_key *key)
{
	live_link *link;

	return search(table, key, &link);
}

bool live_table_reclaim(struct live_table *table)
{
	if (table->retired_in % 2 && table->retired_in == table->reader->phase)
		return !table->retired_count;
	while (table->retired_count)
		table->release(table, table->retired[--table->retired_count]);
	return true;
}

static void retire(struct live_table *table, struct live_entry *entry)
{
	/* The reader never blocks while it is in, so this wait is short as well as rare. */
	while (!live_table_reclaim(table) && table->retired_count == LIVE_TABLE_RETIRED_MAX)
		sched_yield();
	table->retired[table->retired_count++] = entry;
	table->retired_in = table->reader->phase;
	live_table_reclaim(table);
}

void live_table_set(struct live_table *table, struct live_entry *entry)
{
	live_link *link;
	struct live_entry *old = search(table, &entry->key, &link);

	entry->next = old ? old->next : NULL;
	*link = entry;
	if (old)
		retire(table, old);
}

void live_table_remove(struct live_table *table, const struct live_key *key)
{
	live_link *link;
	struct live_entry *old = search(table, key, &link);

	if (!old)
		return;
	*link = old->next;
	retire(table, old);
}

void live_table_clear(struct live_table *table)
{
	live_table_reclaim(table);
	for (size_t i = 0; i < ARRAY_SIZE(table->buckets); i++) {
		struct live_entry *entry;

		while ((entry = table->buckets[i])) {
			table->buckets[i] = entry->next;
			table->release(table, entry);
		}
	}
}
