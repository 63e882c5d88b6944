// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "provider/base/thread.h"
#include "provider/datapath/live_table.h"
#include "test/support/unit.h"

#define FULL_SUBNET 48000

struct item {
	struct live_entry entry;
	uint32_t value; /* 0 once released */
};

static struct live_reader reader;
static struct live_table table;
static size_t live_items;
static _Atomic bool done;
static _Atomic unsigned int searches, misses;

static void release(struct live_table *from, struct live_entry *entry)
{
	struct item *item = container_of(entry, struct item, entry);

	*(volatile uint32_t *)&item->value = 0;
	free(item);
	live_items--;
}

static void start(void)
{
	table.reader = &reader;
	table.release = release;
}

static void finish(void)
{
	live_table_clear(&table);
	CHECK_EQUAL(live_items, 0);
}

static void set(uint32_t key, uint32_t value)
{
	struct item *item = malloc(sizeof(*item));

	REQUIRE(item);
	*item = (struct item){ .entry.key = { { key } }, .value = value };
	live_items++;
	live_table_set(&table, &item->entry);
}

static uint32_t get(uint32_t key)
{
	struct live_entry *entry = live_table_find(&table, &(struct live_key){ { key } });

	return entry ? container_of(entry, struct item, entry)->value : 0;
}

static void it_agrees_with_an_array(void)
{
	static uint32_t model[FULL_SUBNET];
	uint64_t seed = 48;

	start();
	for (uint32_t round = 1; round < 5 * FULL_SUBNET; round++) {
		uint32_t key = unit_random(&seed) % FULL_SUBNET;

		model[key] = unit_random(&seed) % 4 ? round : 0;
		if (model[key])
			set(key, round);
		else
			live_table_remove(&table, &(struct live_key){ { key } });
	}
	for (uint32_t key = 0; key < FULL_SUBNET; key++)
		REQUIRE(get(key) == model[key]);
	finish();
}

static void an_entry_lasts_until_the_reader_moves_on(void)
{
	start();
	set(1, 1);
	live_reader_enter(&reader);
	set(1, 2);
	CU_ASSERT(!live_table_reclaim(&table));
	CHECK_EQUAL(live_items, 2);
	live_reader_leave(&reader);
	live_reader_enter(&reader);
	CU_ASSERT(live_table_reclaim(&table));
	CHECK_EQUAL(live_items, 1);
	live_reader_leave(&reader);
	finish();
}

static void *keep_reading(void *context)
{
	while (!done) {
		live_reader_enter(&reader);
		for (uint32_t key = 0; key < 4; key++)
			misses += get(key) != key + 1;
		live_reader_leave(&reader);
		searches++;
	}
	return NULL;
}

static void replacing_leaves_no_gap(void)
{
	pthread_t thread;

	start();
	for (uint32_t key = 0; key < 4; key++)
		set(key, key + 1);
	REQUIRE(!thread_start(&thread, "reader", keep_reading, NULL));
	for (uint32_t round = 0; round < 100000 || searches < 10000; round++)
		set(round % 4, round % 4 + 1);
	done = true;
	pthread_join(thread, NULL);
	CHECK_EQUAL(misses, 0);
	finish();
}

UNIT_MAIN(TEST(it_agrees_with_an_array), TEST(an_entry_lasts_until_the_reader_moves_on),
	  TEST(replacing_leaves_no_gap))
