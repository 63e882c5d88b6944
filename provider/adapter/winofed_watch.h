/* SPDX-License-Identifier: MIT */
/*
 * WinOFED keeps one QPN for each GID, so it cannot tell our interface from the kernel's on the same
 * port and partition. This raises a warning while there are both, and a sign of such a peer.
 */
#ifndef PROVIDER_ADAPTER_WINOFED_WATCH_H
#define PROVIDER_ADAPTER_WINOFED_WATCH_H

#include <net/if.h>

#include "provider/adapter/adapter.h"
#include "provider/ipoib/nic_config.h"

/* Embedded by its owner, who gives the listener to the NIC. */
struct winofed_watch {
	struct winofed_listener listener;

	struct adapter *adapter;
	char kernel_interface[IF_NAMESIZE]; /* empty if there is none */
	bool client_heard;
	struct ibat_gid client;
	bool group_exists;
	struct ibat_gid mgid;
	struct membership observer;
	struct timer recheck;
};

void winofed_watch_init(struct winofed_watch *watch, struct adapter *adapter);
/* Call when the adapter's partition or the kernel's IPoIB interfaces may have changed. */
void winofed_watch_review(struct winofed_watch *watch);
void winofed_watch_stop(struct winofed_watch *watch);

#endif
