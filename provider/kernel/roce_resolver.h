/* SPDX-License-Identifier: MIT */
/* Answers lookups for one of the kernel's RoCE interfaces. */
#ifndef PROVIDER_KERNEL_ROCE_RESOLVER_H
#define PROVIDER_KERNEL_ROCE_RESOLVER_H

#include "provider/base/counters.h"
#include "provider/kernel/roce_hops.h"
#include "provider/kernel/roce_path.h"

#define ROCE_COUNTERS(X)                                                \
	X(roce_paths, "lookups answered")                               \
	X(roce_waits, "lookups that waited for the kernel's ARP or ND") \
	X(roce_no_neighbour, "lookups whose next hop did not answer")   \
	X(roce_no_gid, "lookups that no entry of the GID table fitted")

struct roce_counters {
	ROCE_COUNTERS(COUNTER_FIELD)
};

/* Embedded, zeroed, by its owner, who fills in the first part and keeps up current. */
struct roce_resolver {
	const struct settings *settings;
	uint32_t ifindex;
	bool up;
	/* Brings port up to date, for each lookup: one may overtake the event for a new GID. */
	void (*read_port)(struct roce_resolver *resolver);

	struct roce_port port;
	struct roce_hops hops;
	struct roce_counters counters;
};

int roce_resolver_open(struct roce_resolver *resolver, const struct runtime *runtime,
		       struct netns *netns, struct answer_writer *answers);
/* Lookups still waiting end with -ECANCELED. */
void roce_resolver_close(struct roce_resolver *resolver);

/* The lookup may be done before this returns. */
void roce_resolver_lookup(struct roce_resolver *resolver, struct lookup *lookup);

/* The entry that GidIndex names, or without it the interface's best; NULL if there is none. */
const struct gid_entry *roce_resolver_own_gid(struct roce_resolver *resolver);

void roce_resolver_counters(struct roce_resolver *resolver, struct counter_sink *sink);

#endif
