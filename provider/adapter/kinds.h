/* SPDX-License-Identifier: MIT */
/* Starting each kind of adapter. On failure these leave nothing behind. */
#ifndef PROVIDER_ADAPTER_KINDS_H
#define PROVIDER_ADAPTER_KINDS_H

#include "provider/adapter/adapter.h"

struct kernel_port;

int tap_adapter_start(struct adapter *adapter, struct why *why);
int kernel_adapter_start(struct adapter *adapter, struct why *why);
int passive_adapter_start(struct adapter *adapter, struct why *why);

/* For kernel_adapter_start(), once the adapter has its port and its ifindex. */
int kernel_ipoib_adapter_start(struct adapter *adapter, const struct kernel_port *port,
			       struct why *why);
int roce_adapter_start(struct adapter *adapter, struct why *why);

#endif
