/* SPDX-License-Identifier: MIT */
/*
 * A copy of the kernel's neighbours, from its first use on. It has a socket of its own, so that a
 * reader can take in the events that a packet has overtaken. Listeners hear of them later, from
 * the loop.
 */
#ifndef PROVIDER_HOST_NEIGHBOUR_MIRROR_H
#define PROVIDER_HOST_NEIGHBOUR_MIRROR_H

#include "provider/host/interface_table.h"
#include "provider/host/neighbour_table.h"

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct neighbour_mirror {
	const struct runtime *runtime;
	struct nl_sock *requests;
	const struct interface_table *interfaces;
	struct neighbour_listener *listeners;

	struct nl_sock *events;
	struct event *readable; /* NULL until it is started */
	struct timer reload_timer;
	struct neighbour_table table;
	struct neighbour_item *undelivered;
	bool in_step, reload_due;
};

/* Call it inside the namespace. */
int neighbour_mirror_open(struct neighbour_mirror *mirror);
int neighbour_mirror_start(struct neighbour_mirror *mirror);
void neighbour_mirror_close(struct neighbour_mirror *mirror);

/* These are described with their namesakes in neighbours.h. */
struct neighbour neighbour_mirror_find(struct neighbour_mirror *mirror, uint32_t ifindex,
				       const struct ibat_ip *ip);
int neighbour_mirror_find_mac(struct neighbour_mirror *mirror, uint32_t ifindex,
			      const struct ibat_mac *mac, const struct ibat_ip *like,
			      struct ibat_ip *ip);
int neighbour_mirror_visit(struct neighbour_mirror *mirror, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context);

/* Asks the kernel for one entry, and keeps the answer. */
struct neighbour neighbour_mirror_reread(struct neighbour_mirror *mirror, uint32_t ifindex,
					 const struct ibat_ip *ip);

/* A request about one entry. */
struct nl_msg *neighbour_message(const struct neighbour *neighbour, int type, int flags,
				 uint8_t neighbour_flags);

#endif
