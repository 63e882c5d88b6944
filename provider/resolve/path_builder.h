/* SPDX-License-Identifier: MIT */
/* Filling in a lookup's path. */
#ifndef PROVIDER_RESOLVE_PATH_BUILDER_H
#define PROVIDER_RESOLVE_PATH_BUILDER_H

#include "provider/resolve/resolver_state.h"

void answer_with_address(const struct resolver *resolver, struct lookup *lookup,
			 const struct peer *peer);
void answer_from_group(const struct resolver *resolver, struct lookup *lookup,
		       const struct peer *peer, const struct umad_sa_mcmember_record *group);
void answer_from_sa(const struct resolver *resolver, struct lookup *lookup, const struct peer *peer,
		    const struct ibat_path_record *record);

#endif
