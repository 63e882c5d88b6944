/* SPDX-License-Identifier: MIT */
/* A mistyped key can take whole adapters with it, so no kept value can make up for it. */
#ifndef PROVIDER_REGISTRY_MOVED_VALUES_H
#define PROVIDER_REGISTRY_MOVED_VALUES_H

#include "provider/registry/store.h"

/*
 * -EINVAL, naming the first, if a running setting has left its key and has appeared in one where it
 * has no effect.
 */
int refuse_moved_values(const struct store *store, const struct store *running, struct why *why);

#endif
