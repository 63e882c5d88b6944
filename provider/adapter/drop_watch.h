/* SPDX-License-Identifier: MIT */
/* Raises a warning while the host goes on sending frames that cannot be carried. */
#ifndef PROVIDER_ADAPTER_DROP_WATCH_H
#define PROVIDER_ADAPTER_DROP_WATCH_H

#include "provider/adapter/adapter.h"
#include "provider/ipoib/nic_config.h"

/* Embedded by its owner, who gives the listener to the NIC. */
struct drop_watch {
	struct drop_listener listener;

	struct adapter *adapter;
	struct drop_run {
		struct drop_watch *watch;
		unsigned int reports;
		struct timer end;
	} runs[DROP_REASONS];
};

void drop_watch_init(struct drop_watch *watch, struct adapter *adapter);
void drop_watch_stop(struct drop_watch *watch);

#endif
