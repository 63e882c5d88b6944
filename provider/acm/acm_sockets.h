/* SPDX-License-Identifier: MIT */
/* What ibacm has in the file system: its lock, its port files and its sockets. */
#ifndef PROVIDER_ACM_ACM_SOCKETS_H
#define PROVIDER_ACM_ACM_SOCKETS_H

#include <stdbool.h>

#include "provider/base/handover.h"
#include "provider/base/listener.h"
#include "provider/base/why.h"

/* librdmacm uses one, and ib_acme the other. */
#define ACM_SOCKETS 2

struct acm_sockets {
	int directory, lock;
	struct listener listeners[ACM_SOCKETS];
};

/* -EADDRINUSE, with nothing of its touched, if ibacm is there. Until we leave, it cannot start. */
int acm_sockets_open(struct acm_sockets *sockets, const struct listener_owner *owner,
		     const char *directory, struct handover_section state, struct why *why);
void acm_sockets_save(const struct acm_sockets *sockets, const char *directory,
		      struct handover_writer *writer);
/* Whether other users can connect. If librdmacm cannot, it takes it that there is no ibacm. */
void acm_sockets_admit(const struct acm_sockets *sockets, bool others);
void acm_sockets_close(struct acm_sockets *sockets);

/* Whether a connection was made to librdmacm's socket, and not to ib_acme's. */
bool acm_connection_is_librdmacm(int fd);

#endif
