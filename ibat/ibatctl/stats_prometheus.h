/* SPDX-License-Identifier: MIT */
#ifndef IBAT_IBATCTL_STATS_PROMETHEUS_H
#define IBAT_IBATCTL_STATS_PROMETHEUS_H

#include "ibat/client/channel.h"

/* As write_output(). If ibatd does not answer, it fails after writing that ibat_up is 0. */
int write_prometheus(struct channel *channel, const char *path);

#endif
