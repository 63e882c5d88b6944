/* SPDX-License-Identifier: MIT */
/* What ibatd does under systemd, by the protocols of systemd.exec(5) and sd_notify(3). */
#ifndef PROVIDER_DAEMON_SYSTEMD_H
#define PROVIDER_DAEMON_SYSTEMD_H

#include <stdbool.h>

bool systemd_journal_is_stderr(void);

/* Returns 0, also if no service manager is listening, or a negative errno. */
int systemd_notify(const char *state);

#endif
