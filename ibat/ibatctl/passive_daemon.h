/* SPDX-License-Identifier: MIT */
/* A passive ibatd of our own, so that a command works in one way, daemon or none. */
#ifndef IBAT_IBATCTL_PASSIVE_DAEMON_H
#define IBAT_IBATCTL_PASSIVE_DAEMON_H

#include <sys/types.h>

#include "ibat/client/channel.h"

struct passive_daemon {
	struct channel channel;
	char directory[32];
	pid_t pid;
};

/* config_file may be NULL. -EINVAL: ibatd refused to start, and the sentence is what it said. */
int passive_daemon_start(struct passive_daemon *passive, const char *config_file);
/* Likewise, but this one opens no port, and serves only to read and change the file. */
int passive_daemon_start_editor(struct passive_daemon *passive, const char *config_file);
/* Also after a start that failed. */
void passive_daemon_stop(struct passive_daemon *passive);

#endif
