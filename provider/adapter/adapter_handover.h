/* SPDX-License-Identifier: MIT */
/* What the ports and adapters leave to the next provider, and how each adapter finds its part. */
#ifndef PROVIDER_ADAPTER_ADAPTER_HANDOVER_H
#define PROVIDER_ADAPTER_ADAPTER_HANDOVER_H

#include "provider/adapter/adapter.h"

/* Whether no leave or question is under way, which the next provider would have to repeat. */
bool adapter_set_settled(const struct adapter_set *set);
void adapter_set_save(const struct adapter_set *set, struct handover_writer *writer);
/* The section in set->inherited of the adapter with the same link, interface and namespace. */
struct handover_section adapter_find_saved(const struct adapter *adapter);

#endif
