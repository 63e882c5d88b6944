/* SPDX-License-Identifier: MIT */
/* The program that is to replace this one: trying it out in a child, and then becoming it. */
#ifndef PROVIDER_DAEMON_SUCCESSOR_H
#define PROVIDER_DAEMON_SUCCESSOR_H

#include <sys/stat.h>
#include <sys/types.h>

#include "provider/base/handover.h"

/* Embedded, zeroed, by its owner, who fills in the first part. */
struct successor {
	const char *program;
	char *const *arguments;

	pid_t trial; /* 0 unless one is running */
	int trial_output;
	struct stat tried;
};

int successor_start_trial(struct successor *successor, struct why *why);
/* -EINPROGRESS until the trial has ended, and then whether the program can take over. */
int successor_trial_result(struct successor *successor, struct why *why);
/* Harmless if none is running. */
void successor_cancel_trial(struct successor *successor);

/* Returns only after a failure, and then this program can go on. */
int successor_exec(const struct successor *successor, const struct handover_writer *state,
		   struct why *why);

#endif
