/* SPDX-License-Identifier: MIT */
/*
 * The verbs link's address handles. The sending thread neither makes nor destroys one. On
 * InfiniBand the control thread makes it at once. On RoCE a worker makes it at its first use, and
 * datagrams are held in order meanwhile. It is destroyed only after its last send has completed.
 */
#ifndef PROVIDER_LINK_VERBS_AH_H
#define PROVIDER_LINK_VERBS_AH_H

#include "provider/link/verbs_queue.h"

/* For each RoCE neighbour that has not answered yet, and how many of those there may be. */
#define HELD_BYTES_MAX (256 * 1024)
#define BACKLOGS_MAX 1024
/* For all of them together, beyond the first 4 KiB of each. */
#define HELD_BYTES_SHARED (8 * 1024 * 1024)

struct verbs_ah_table {
	struct verbs_queue *queue;
	struct clock *clock;
	struct ah_worker *worker; /* NULL on InfiniBand */

	/* The owner's to set while nothing sends. */
	uint32_t port_rate_mbps;
	bool grh_required;
	uint8_t unicast_gid_index, group_gid_index;

	/* The control thread's. */
	struct link_ah *cache, *open, *closed;
	bool started, retry_due;
	struct timer retry_timer;

	/* The sending thread's. */
	struct backlog_pool *pool; /* NULL on InfiniBand */
	struct backlog *backlogs;
};

/* The queue is open. wake_fd is an eventfd, signalled when verbs_ah_table_advance() has work. */
int verbs_ah_table_init(struct verbs_ah_table *ahs, struct verbs_queue *queue, struct clock *clock,
			int wake_fd);
/* Once the queue has started. */
void verbs_ah_table_start(struct verbs_ah_table *ahs);
/* With the queue stopped: drops every ibv_ah and held datagram. Each link_ah stays valid. */
void verbs_ah_table_reset(struct verbs_ah_table *ahs);
void verbs_ah_table_destroy(struct verbs_ah_table *ahs);

/* These follow struct link_ops. */
int verbs_create_ah(struct verbs_ah_table *ahs, const struct link_address *address,
		    struct link_ah **opened);
void verbs_destroy_ah(struct verbs_ah_table *ahs, struct link_ah *ah);
int verbs_ah_reserve(struct verbs_ah_table *ahs, struct link_ah *ah, struct link_buffer *buffers,
		     unsigned int count);
void verbs_ah_send(struct verbs_ah_table *ahs, struct link_ah *ah,
		   const struct link_buffer *buffers, unsigned int count);

/* Sends what was held for handles that are now ready. False: some of it waits for room. */
bool verbs_ah_table_advance(struct verbs_ah_table *ahs);

#endif
