// SPDX-License-Identifier: MIT
#include "provider/rdma/gid_cache.h"

#include <stdlib.h>

#include "provider/base/limits.h"
#include "provider/base/mailbox.h"
#include "provider/base/shortage.h"
#include "provider/base/thread.h"

static void append(void *context, const char *device, const struct gid_entry *entry)
{
	struct gid_cache *gid_cache = context;
	struct gid_table *table = &gid_cache->next;
	struct gid_entry *entries = reallocarray(table->entries, table->count + 1, sizeof(*entry));

	if (!entries) {
		gid_cache->incomplete = true;
		return;
	}
	entries[table->count++] = *entry;
	table->entries = entries;
}

static void read_next(struct gid_cache *gid_cache)
{
	struct why ignored;

	gid_cache->incomplete = !descriptors_to_spare();
	if (gid_cache->incomplete || is_shortage(gid_tables_visit(append, gid_cache, &ignored)) ||
	    !descriptors_to_spare())
		gid_cache->incomplete = true;
}

static void retry(struct timer *timer)
{
	gid_cache_renew(container_of(timer, struct gid_cache, retry));
}

/* An incomplete table would stop the adapters that it lacks. */
static void take_next(struct gid_cache *gid_cache)
{
	if (gid_cache->incomplete) {
		limit_reached(gid_cache->runtime, LIMIT_SYSTEM, NULL,
			      "new RoCE interfaces have to wait, because there are not enough "
			      "descriptors or memory to read the GID tables");
		gid_table_clear(&gid_cache->next);
		gid_cache->retry.fire = retry;
		timer_arm(gid_cache->runtime->clock, &gid_cache->retry, SHORTAGE_RETRY_MSEC);
		return;
	}
	gid_table_clear(&gid_cache->gids);
	gid_cache->gids = gid_cache->next;
	gid_cache->next = (struct gid_table){ 0 };
}

static void *run(void *context)
{
	struct gid_cache *gid_cache = context;

	read_next(gid_cache);
	mailbox_post(gid_cache->results, "", 1);
	return NULL;
}

static void take_result(void *context, const void *message)
{
	struct gid_cache *gid_cache = context;

	pthread_join(gid_cache->thread, NULL);
	gid_cache->running = false;
	take_next(gid_cache);
	if (gid_cache->outdated)
		gid_cache_renew(gid_cache);
	gid_cache->renewed(gid_cache);
}

const struct gid_table *gid_cache_entries(struct gid_cache *gid_cache)
{
	if (!gid_cache->wanted) {
		read_next(gid_cache);
		take_next(gid_cache);
	}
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
	read_next(gid_cache);
	take_next(gid_cache);
	gid_cache->renewed(gid_cache);
}

void gid_cache_stop(struct gid_cache *gid_cache)
{
	if (gid_cache->running)
		pthread_join(gid_cache->thread, NULL);
	if (gid_cache->retry.fire)
		timer_cancel(gid_cache->runtime->clock, &gid_cache->retry);
	mailbox_close(gid_cache->results);
	gid_table_clear(&gid_cache->gids);
	gid_table_clear(&gid_cache->next);
	*gid_cache =
		(struct gid_cache){ .runtime = gid_cache->runtime, .renewed = gid_cache->renewed };
}
