/* SPDX-License-Identifier: MIT */
/*
 * Routes and their address handles. A handle is made on first use and destroyed only after the last
 * send that names it has completed. On RoCE, datagrams are held in order while it is being made.
 */
#ifndef PROVIDER_LINK_VERBS_ROUTES_H
#define PROVIDER_LINK_VERBS_ROUTES_H

#include "provider/link/verbs_queue.h"

/* For each RoCE neighbour that has not answered yet, and how many of those there may be. */
#define HELD_BYTES_MAX (256 * 1024)
#define BACKLOGS_MAX 1024

struct verbs_routes {
	struct verbs_queue *queue;
	struct clock *clock;
	struct ah_worker *worker; /* NULL on InfiniBand */

	/* The owner's to set while nothing sends. */
	uint32_t port_rate_mbps;
	bool grh_required;
	uint8_t unicast_gid_index, group_gid_index;

	/* The control thread's. */
	struct link_route *cache, *open, *closed;

	/* The sending thread's. */
	struct backlog *backlogs;
	unsigned int backlog_count;
};

/* The queue is open. wake_fd is an eventfd, signalled when verbs_routes_advance() has work. */
int verbs_routes_init(struct verbs_routes *routes, struct verbs_queue *queue, struct clock *clock,
		      int wake_fd);
/* With the queue stopped: drops every handle and held datagram, or the routes too. */
void verbs_routes_reset(struct verbs_routes *routes);
void verbs_routes_destroy(struct verbs_routes *routes);

/* These follow struct link_ops. */
int verbs_route_open(struct verbs_routes *routes, const struct link_address *address,
		     struct link_route **opened);
void verbs_route_close(struct verbs_routes *routes, struct link_route *route);
int verbs_route_reserve(struct verbs_routes *routes, struct link_route *route,
			struct link_buffer *buffers, unsigned int count);
void verbs_route_send(struct verbs_routes *routes, struct link_route *route,
		      const struct link_buffer *buffers, unsigned int count);

/* Sends what was held for handles that are now ready. False: some of it waits for room. */
bool verbs_routes_advance(struct verbs_routes *routes);

#endif
