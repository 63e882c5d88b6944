/* SPDX-License-Identifier: MIT */
/* Filling the path cache with every path of the partition, from one table of the SA's. */
#ifndef PROVIDER_RESOLVE_PATH_TABLES_H
#define PROVIDER_RESOLVE_PATH_TABLES_H

#include "provider/resolve/path_cache.h"
#include "provider/resolve/peer_table.h"

/* Under way at once. Each holds the SA up for as long as a query for every port would. */
#define PATH_TABLES_MAX 16
#define PATH_TABLES_PER_USER_MAX 4
/* For unprivileged users, who could otherwise keep the SA busy with one table after another. */
#define PATH_TABLES_A_MINUTE 32
#define PATH_TABLES_A_MINUTE_PER_USER 8

#define PATH_TABLE_COUNTERS(X)                                        \
	X(path_tables, "tables of paths that prefetches have cached") \
	X(paths_prefetched, "paths in those tables")

struct path_table_counters {
	PATH_TABLE_COUNTERS(COUNTER_FIELD)
};

/* There is one for each service ID and class that is asked for. */
struct path_table {
	struct path_spec spec; /* with no DGID */
	struct path_tables *tables;
	uid_t user;
	msec_t asked_at;
	struct stamp answered; /* stale unless the latest outcome was a table */
	uint32_t paths;
	struct sa_request request;
	struct lookup *waiters;
};

struct table_charge {
	uid_t user;
	msec_t until;
};

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct path_tables {
	struct path_cache *cache;
	struct peer_table *peers;

	struct path_table slots[PATH_TABLES_MAX];
	struct table_charge charges[PATH_TABLES_A_MINUTE];
	uint32_t partition_size; /* the paths in the last table; 0 before the first */
	struct path_table_counters counters;
};

/* The prefetch may be done before this returns. -EDQUOT: too many tables in the last minute. */
void path_tables_prefetch(struct path_tables *tables, struct prefetch *prefetch);
/* This also cancels every query, and forgets which tables are in the cache. */
void path_tables_take_waiters(struct path_tables *tables, struct lookup **waiters);
void path_tables_counters(const struct path_tables *tables, struct counter_sink *sink);

#endif
