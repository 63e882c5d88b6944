/* SPDX-License-Identifier: MIT */
/* A passive ibatd of our own, so that the doctor has one way to examine a node, daemon or none. */
#ifndef IBAT_IBATCTL_STAND_IN_H
#define IBAT_IBATCTL_STAND_IN_H

#include <sys/types.h>

#include "ibat/client/channel.h"

struct stand_in {
	struct channel channel;
	char directory[32];
	pid_t pid;
};

/* config_file may be NULL. -EINVAL: ibatd refused to start, and the sentence is what it said. */
int stand_in_start(struct stand_in *stand_in, const char *config_file);
/* Also after a start that failed. */
void stand_in_stop(struct stand_in *stand_in);

#endif
