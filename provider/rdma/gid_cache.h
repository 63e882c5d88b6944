/* SPDX-License-Identifier: MIT */
/*
 * A copy of every device's GID table. Opening a device takes firmware commands, and a host may have
 * dozens, so after the first time a thread does the reading.
 */
#ifndef PROVIDER_RDMA_GID_CACHE_H
#define PROVIDER_RDMA_GID_CACHE_H

#include <pthread.h>

#include "provider/rdma/gid_table.h"

/* Embedded, zeroed, by its owner, who fills in the first two fields. */
struct gid_cache {
	const struct runtime *runtime;
	void (*renewed)(struct gid_cache *gid_cache);

	struct gid_table gids;
	struct gid_table next; /* the thread's */
	bool incomplete;       /* next is, because of a shortage */
	struct timer retry;
	struct mailbox *results;
	pthread_t thread;
	bool wanted, running, outdated;
};

/* The entries of all devices as last read. Valid until control returns to the loop. */
const struct gid_table *gid_cache_entries(struct gid_cache *gid_cache);

/* Has the tables read again, unless nobody has asked for them yet. */
void gid_cache_renew(struct gid_cache *gid_cache);
void gid_cache_stop(struct gid_cache *gid_cache);

#endif
