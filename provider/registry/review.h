/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_REGISTRY_REVIEW_H
#define PROVIDER_REGISTRY_REVIEW_H

#include "provider/base/log.h"
#include "provider/registry/store.h"

/* Past this many, warnings are only counted. */
#define REVIEW_WARNINGS_MAX 100

/* Warns, by file and line, of each value that will not do what its writer meant. */
void review_store(const struct store *store, struct logger *log);

/* The same for a file whose adapters' links are known better from elsewhere. */
void review_store_on(const struct store *store,
		     uint32_t (*link_of)(void *context, uint32_t adapter), void *context,
		     struct logger *log);

enum review_faults {
	FAULT_VALUE = 1 << 0, /* one that its setting cannot take */
	FAULT_NAME = 1 << 1,  /* a slip for that of a setting which the key lacks */
	FAULT_PLACE = 1 << 2, /* a setting in a key where it does nothing */
	FAULT_KEPT = 1 << 3,  /* any for which a running value stands in */
	FAULTS_STRICT = FAULT_VALUE | FAULT_NAME | FAULT_PLACE,
};

/* As review_store(), with those faults apart from the values that merely have no effect. */
void review_store_sorted(const struct store *store, struct logger *faults, struct logger *others);

/* -EINVAL, naming the first, if the file has any of those faults. */
int review_refuse(const struct store *store, unsigned int faults, struct why *why);

#endif
