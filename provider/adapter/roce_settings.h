/* SPDX-License-Identifier: MIT */
/* What an adapter's settings come to on a RoCE port. */
#ifndef PROVIDER_ADAPTER_ROCE_SETTINGS_H
#define PROVIDER_ADAPTER_ROCE_SETTINGS_H

#include "provider/adapter/adapter.h"

/* Warns of settings that have no effect with a GID of these path flags. */
void roce_warn(struct adapter *adapter, uint32_t path_flags);

/*
 * For Link=verbs: picks the GID that our queue pair sends from, and fills in address.gid,
 * gid_index, vlan and path_flags. Call it again after each event of the port.
 */
int roce_pick_own_gid(struct adapter *adapter, struct resolver_self *self, struct why *why);

#endif
