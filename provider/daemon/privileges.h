/* SPDX-License-Identifier: MIT */
/* ibatd's own. A program that embeds the provider decides for itself what to keep. */
#ifndef PROVIDER_DAEMON_PRIVILEGES_H
#define PROVIDER_DAEMON_PRIVILEGES_H

/* Capabilities belong to a thread, so call this while there is only one. */
int drop_privileges(void);

#endif
