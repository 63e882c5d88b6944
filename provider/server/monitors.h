/* SPDX-License-Identifier: MIT */
/* Serves OP_MONITOR, OP_WATCH and OP_UNWATCH. */
#ifndef PROVIDER_SERVER_MONITORS_H
#define PROVIDER_SERVER_MONITORS_H

#include "provider/events/inventory.h"
#include "provider/events/path_watch.h"
#include "provider/server/request.h"

#define USER_WATCHES_MAX 131072

/* It holds nothing, and costs nothing, while no client monitors. */
struct monitors {
	struct adapter_set *adapters;
	struct monitor *by_client;
	struct answer_listener listener;
	struct inventory inventory;
	struct timer comparison;
	struct path_watches watches;
};

void monitors_init(struct monitors *monitors, struct adapter_set *adapters);
void monitors_handle(struct monitors *monitors, struct request *request);

#endif
