// SPDX-License-Identifier: MIT
#include "provider/rdma/gid_cache.h"

#include <stdlib.h>

#include "provider/base/mailbox.h"
#include "provider/base/thread.h"

static void append(void *context, const char *device, const struct gid_entry *entry)
{
	struct gid_table *table = context;
	struct gid_entry *entries = reallocarray(table->entries, table->count + 1, sizeof(*entry));

	if (!entries)
		return;
	entries[table->count++] = *entry;
	table->entries = entries;
}

static void read_all(struct gid_table *table)
{
	struct why ignored;

	gid_table_clear(table);
	gid_tables_visit(append, table, &ignored);
}

static void *run(void *context)
{
	struct gid_cache *gid_cache = context;

	read_all(&gid_cache->next);
	mailbox_post(gid_cache->results, "", 1);
	return NULL;
}

static void take_result(void *context, const void *message)
{
	struct gid_cache *gid_cache = context;

	pthread_join(gid_cache->thread, NULL);
	gid_cache->running = false;
	gid_table_clear(&gid_cache->gids);
	gid_cache->gids = gid_cache->next;
	gid_cache->next = (struct gid_table){ 0 };
	if (gid_cache->outdated)
		gid_cache_renew(gid_cache);
	gid_cache->renewed(gid_cache);
}

const struct gid_table *gid_cache_entries(struct gid_cache *gid_cache)
{
	if (!gid_cache->wanted)
		read_all(&gid_cache->gids);
	gid_cache->wanted = true;
	return &gid_cache->gids;
}

void gid_cache_renew(struct gid_cache *gid_cache)
{
	gid_cache->outdated = gid_cache->running;
	if (gid_cache->running || !gid_cache->wanted)
		return;
	/* Room for two: a message keeps its place while its delivery starts the next thread. */
	if (gid_cache->results || !mailbox_open(gid_cache->runtime->events, 1, 2, take_result,
						gid_cache, &gid_cache->results))
		gid_cache->running = !thread_start(&gid_cache->thread, "ibat-gids", run, gid_cache);
	if (gid_cache->running)
		return;
	read_all(&gid_cache->gids);
	gid_cache->renewed(gid_cache);
}

void gid_cache_stop(struct gid_cache *gid_cache)
{
	if (gid_cache->running)
		pthread_join(gid_cache->thread, NULL);
	mailbox_close(gid_cache->results);
	gid_table_clear(&gid_cache->gids);
	gid_table_clear(&gid_cache->next);
	*gid_cache =
		(struct gid_cache){ .runtime = gid_cache->runtime, .renewed = gid_cache->renewed };
}
