/* SPDX-License-Identifier: MIT */
/* The adapters and their addresses as they were last seen, and the events that lead from there. */
#ifndef PROVIDER_EVENTS_INVENTORY_H
#define PROVIDER_EVENTS_INVENTORY_H

#include "provider/adapter/adapter.h"

/* Empty when zeroed. Both arrays are sorted. */
struct inventory {
	struct ibat_adapter *adapters;
	struct ibat_address *addresses;
	size_t adapter_count, address_count;
};

typedef void event_callback(void *context, struct ibat_event *event);

/* Reports how the set differs, unless it is empty, and takes it over. -ENOMEM does neither. */
int inventory_update(struct inventory *inventory, struct adapter_set *set, event_callback *report,
		     void *context);
void inventory_clear(struct inventory *inventory);

#endif
