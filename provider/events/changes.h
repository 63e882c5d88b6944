/* SPDX-License-Identifier: MIT */
/* How two descriptions differ, as enum ibat_changes; 0 if they do not. */
#ifndef PROVIDER_EVENTS_CHANGES_H
#define PROVIDER_EVENTS_CHANGES_H

#include <ibat/types.h>

uint32_t adapter_changes(struct ibat_adapter before, const struct ibat_adapter *now);
uint32_t path_changes(struct ibat_path before, const struct ibat_path *now);

#endif
