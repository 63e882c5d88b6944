/* SPDX-License-Identifier: MIT */
/* What the settings of a Link=verbs or Link=soft adapter come to, whether or not it has a TAP. */
#ifndef PROVIDER_ADAPTER_ADAPTER_LINK_H
#define PROVIDER_ADAPTER_ADAPTER_LINK_H

#include "provider/adapter/adapter.h"
#include "provider/host/tap.h"
#include "provider/link/link.h"

struct link_config link_config_from_settings(const struct settings *settings);
struct tap_config tap_config_from_settings(const struct settings *settings);

/* Sets adapter->port, which the rest need. */
int adapter_link_use_port(struct adapter *adapter, struct why *why);
int adapter_link_open(struct adapter *adapter, struct link **link, struct why *why);

/* Fills in what follows from the GID. -ENODATA if a RoCE port has none that fits. */
int adapter_link_choose_gid(struct adapter *adapter, struct resolver_self *self, struct why *why);

/* While the partition is up. */
uint32_t adapter_link_ip_mtu(struct adapter *adapter);

#endif
