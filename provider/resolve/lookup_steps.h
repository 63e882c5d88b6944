/* SPDX-License-Identifier: MIT */
/*
 * From a query to a path. A lookup holds no pointer into the tables while it waits: each time it
 * wakes it starts over, so whatever changed meanwhile is taken into account.
 */
#ifndef PROVIDER_RESOLVE_LOOKUP_STEPS_H
#define PROVIDER_RESOLVE_LOOKUP_STEPS_H

#include "provider/resolve/resolver_state.h"

/* The lookup may be done before any of these returns. */
void lookup_start(struct resolver *resolver, struct lookup *lookup);
/* fetched is the SA path that it waited for, if it did. */
void lookup_resume(struct resolver *resolver, struct lookup *lookup,
		   const struct cached_path *fetched);
/* The solicitation that it waited for has ended so. */
void lookup_resume_solicited(struct resolver *resolver, struct lookup *lookup, int err);
void lookup_finish(struct resolver *resolver, struct lookup *lookup, int err);

#endif
