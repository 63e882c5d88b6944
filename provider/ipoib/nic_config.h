/* SPDX-License-Identifier: MIT */
#ifndef PROVIDER_IPOIB_NIC_CONFIG_H
#define PROVIDER_IPOIB_NIC_CONFIG_H

#include "provider/datapath/types.h"
#include "provider/host/frames.h"
#include "provider/host/ip_host.h"
#include "provider/link/link.h"
#include "provider/resolve/resolver.h"

/* Embedded by its owner, to hear of packets that only WinOFED's IPoIB driver sends. */
struct winofed_listener {
	void (*heard)(struct winofed_listener *listener, const struct ibat_gid *sender);
};

/* Embedded by its owner, to hear what datapath_events.frames_dropped reports. */
struct drop_listener {
	void (*dropped)(struct drop_listener *listener, enum drop_reason reason);
};

/* All of it outlives the NIC. */
struct nic_config {
	const struct runtime *runtime;
	const struct settings *settings; /* read at each use */
	const struct partition *partition;
	struct link *link;
	struct frame_port *host;
	const struct ip_host *ip;	  /* NULL if nothing is known of the host */
	struct winofed_listener *winofed; /* optional */
	struct drop_listener *drops;	  /* optional */
};

#endif
