/* SPDX-License-Identifier: MIT */
/* The MACs of next hops: the kernel resolves them, and this waits for it and watches for changes.
 */
#ifndef PROVIDER_KERNEL_ROCE_HOPS_H
#define PROVIDER_KERNEL_ROCE_HOPS_H

#include "provider/answers/answer_writer.h"
#include "provider/host/neighbours.h"
#include "provider/resolve/lookup.h"

#define ROCE_HOPS_MAX 65536

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct roce_hops {
	const struct runtime *runtime;
	struct netns *netns;
	struct answer_writer *answers;
	/* The wait is over. Unless err is set, roce_hops_find() is worth another try. */
	void (*resume)(struct roce_hops *hops, struct lookup *lookup, int err);

	struct neighbour_listener listener;
	struct roce_hop *table;
};

int roce_hops_open(struct roce_hops *hops);
/* Waiting lookups are resumed with -ECANCELED. */
void roce_hops_close(struct roce_hops *hops);

size_t roce_hops_count(const struct roce_hops *hops);

/* Sets the lookup's MAC; or -EAGAIN, and the lookup waits; or a cause's errno. */
int roce_hops_find(struct roce_hops *hops, uint32_t ifindex, const struct ibat_ip *ip,
		   struct lookup *lookup);

#endif
