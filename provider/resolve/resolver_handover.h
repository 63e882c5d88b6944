/* SPDX-License-Identifier: MIT */
/* Takes a resolver's peers and paths, with their ages, across a restart of the provider. */
#ifndef PROVIDER_RESOLVE_RESOLVER_HANDOVER_H
#define PROVIDER_RESOLVE_RESOLVER_HANDOVER_H

#include "provider/base/handover.h"

struct resolver;

void resolver_save(const struct resolver *resolver, struct handover_writer *writer);
/*
 * Between resolver_create() and the first resolver_update(), which then judges what has changed
 * since the save as it would any other change.
 */
void resolver_restore(struct resolver *resolver, struct handover_section adapter);

#endif
