/* SPDX-License-Identifier: MIT */
/* A slip in new settings must not put a default in place of a value that works. */
#ifndef PROVIDER_REGISTRY_KEPT_VALUES_H
#define PROVIDER_REGISTRY_KEPT_VALUES_H

#include "provider/base/log.h"
#include "provider/registry/store.h"

/* Fills store->kept with the running value of each setting whose value or name has a slip. */
int keep_running_values(struct store *store, const struct store *running, struct why *why);

/* Before a key is imported: its invalid values give way to the valid ones of the target key. */
int keep_present_values(struct store *imported, struct store_key *key,
			const struct store_key *target, struct logger *log, struct why *why);

#endif
