/* SPDX-License-Identifier: MIT */
/* Which adapter a query is for. */
#ifndef PROVIDER_QUERY_CHOOSE_H
#define PROVIDER_QUERY_CHOOSE_H

#include "provider/adapter/adapter_set.h"

/* For a query by IP it also fills in the lookup's source, kind and gateway. */
int choose_adapter(struct adapter_set *set, struct lookup *lookup, struct adapter **adapter,
		   struct why *why);

/* By MAC or GID: the next adapter that the query allows, to try if this one knows no such peer. */
struct adapter *choose_next_adapter(struct adapter *adapter, const struct ibat_query *query);

/* Whether the query would still go to that adapter, and be filled in as that lookup was. */
bool choice_holds(struct adapter_set *set, const struct ibat_query *query,
		  const struct lookup *lookup, struct adapter *adapter);

#endif
