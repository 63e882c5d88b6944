/* SPDX-License-Identifier: MIT */
/* Lookups that are made again whenever their answer may have changed. */
#ifndef PROVIDER_EVENTS_PATH_WATCH_H
#define PROVIDER_EVENTS_PATH_WATCH_H

#include "provider/query/dispatch.h"

#define WATCH_BUCKETS 4096

enum watch_state {
	WATCH_DUE,
	WATCH_LOOKING,
	WATCH_RESTING,
};

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct path_watch {
	struct ibat_query query;
	uid_t user;
	/* The last answer: a path, with IBAT_OK. A value that is no cause differs from any. */
	uint32_t cause;
	struct ibat_path path;
	/* changes is 0 if there is no path now. It must not stop any watch. */
	void (*changed)(struct path_watch *watch, uint32_t changes);

	struct path_watches *watches;
	enum watch_state state;
	struct dispatch dispatch;
	struct ibat_mac key; /* what wakes it from its rest */
	struct timer rest;
	msec_t looked_at, retry_delay;
	struct path_watch *prev, *next; /* among the due, or in its key's bucket */
};

/* Embed it zeroed, with adapters set. It is idle once it has no watch. */
struct path_watches {
	struct adapter_set *adapters;
	struct path_watch *due, *resting[WATCH_BUCKETS];
	size_t count;
	bool all_due, scheduled;
	struct timer turn;
};

void path_watch_start(struct path_watches *watches, struct path_watch *watch);
void path_watch_stop(struct path_watch *watch);

/* What a struct answer_listener is told. */
void path_watches_invalidate(struct path_watches *watches, const struct ibat_mac *mac);
void path_watches_hear(struct path_watches *watches, const struct ibat_mac *mac,
		       const struct ibat_gid *gid, const struct ibat_ip *ip);

#endif
