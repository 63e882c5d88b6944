/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_REGISTRY_REVIEW_H
#define PROVIDER_REGISTRY_REVIEW_H

#include "provider/base/log.h"
#include "provider/registry/store.h"

/* Past this many, warnings are only counted. */
#define REVIEW_WARNINGS_MAX 100

/* Warns, by file and line, of each value that will not do what its writer meant. */
void review_store(const struct store *store, struct logger *log);
/* -EINVAL, naming the first, if any setting has a value that it cannot take. */
int review_values(const struct store *store, struct why *why);

/* The same for a file whose adapters' links are known better from elsewhere. */
void review_store_on(const struct store *store,
		     uint32_t (*link_of)(void *context, uint32_t adapter), void *context,
		     struct logger *log);

#endif
