/* SPDX-License-Identifier: MIT */
/* The ibat_monitor functions of <ibat/ibat.h>, on a channel. Errors are as in channel.h. */
#ifndef IBAT_CLIENT_MONITOR_H
#define IBAT_CLIENT_MONITOR_H

#include "ibat/client/channel.h"

struct ibat_monitor;

int monitor_open(const struct channel *channel, struct ibat_monitor **monitor);
void monitor_close(struct ibat_monitor *monitor);
int monitor_fd(const struct ibat_monitor *monitor);

int monitor_watch(struct ibat_monitor *monitor, const struct ibat_query *query,
		  const struct ibat_path *known, uint64_t tag);
int monitor_unwatch(struct ibat_monitor *monitor, int number);

/* For an event that has a cause, it sets failure_sentence(). */
int monitor_read(struct ibat_monitor *monitor, int wait_ms, struct ibat_event *event);

#endif
