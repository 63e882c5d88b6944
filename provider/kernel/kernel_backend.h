/* SPDX-License-Identifier: MIT */
/* Reaches the neighbours of one of Linux's IPoIB interfaces: through the kernel. */
#ifndef PROVIDER_KERNEL_KERNEL_BACKEND_H
#define PROVIDER_KERNEL_KERNEL_BACKEND_H

#include "provider/host/neighbours.h"
#include "provider/kernel/kernel_probe.h"
#include "provider/resolve/resolver.h"

#define KERNEL_BACKEND_COUNTERS(X)                                   \
	X(probes_sent, "ARP probes sent to learn a LID")             \
	X(probes_unanswered, "addresses whose probes got no answer") \
	X(arp_heard, "ARP packets that showed their sender's LID")   \
	X(kernel_solicits, "addresses that the kernel was asked to resolve")

struct kernel_backend_counters {
	KERNEL_BACKEND_COUNTERS(COUNTER_FIELD)
};

/* Embedded by its owner, who starts and stops the probe. It works without one too. */
struct kernel_backend {
	struct neighbour_backend backend;
	struct kernel_probe probe;

	const struct settings *settings; /* read at each use */
	struct netns *netns;
	struct resolver *resolver;
	struct neighbour_listener listener;
	struct solicitation *solicitations;
	struct kernel_backend_counters counters;
};

void kernel_backend_init(struct kernel_backend *kernel, const struct runtime *runtime,
			 const struct settings *settings, struct netns *netns, uint32_t ifindex);

/* Tells the resolver of the kernel's entries, from now on. */
int kernel_backend_start(struct kernel_backend *kernel, struct resolver *resolver);
void kernel_backend_stop(struct kernel_backend *kernel);

void kernel_backend_counters(struct kernel_backend *kernel, struct counter_sink *sink);

#endif
