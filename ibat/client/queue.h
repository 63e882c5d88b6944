/* SPDX-License-Identifier: MIT */
/*
 * Many lookups at once, with no waiting: what is behind ibat_queue_*(), where each function is
 * described. Errors are as in channel.h.
 */
#ifndef IBAT_CLIENT_QUEUE_H
#define IBAT_CLIENT_QUEUE_H

#include "ibat/client/channel.h"

struct ibat_queue;

int queue_open(struct channel *channel, struct ibat_queue **queue);
void queue_close(struct ibat_queue *queue);
int queue_fd(const struct ibat_queue *queue);

int queue_submit(struct ibat_queue *queue, const struct ibat_query *queries, size_t count,
		 uint64_t first_tag);
int queue_collect(struct ibat_queue *queue, int wait_ms, uint64_t *tag, struct ibat_path *path);

#endif
