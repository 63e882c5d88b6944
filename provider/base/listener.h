/* SPDX-License-Identifier: MIT */
/* A Unix stream socket that any user may connect to. */
#ifndef PROVIDER_BASE_LISTENER_H
#define PROVIDER_BASE_LISTENER_H

#include <stdbool.h>
#include <sys/types.h>

#include "provider/base/runtime.h"

struct listener_owner {
	const struct runtime *runtime;
	/* The descriptor, which does not block, is now the owner's. */
	void (*accepted)(void *context, int fd, uid_t user);
	void *context;
};

/* Closed when zeroed. */
struct listener {
	struct listener_owner owner;
	int directory;
	const char *name;
	struct evconnlistener *acceptor;
	struct timer resume;
};

/*
 * Replaces whatever has that name. The directory and the name must last until the close. inherited,
 * which it takes, is -1 or the listener_fd() of the provider before this one.
 */
int listener_open(struct listener *listener, const struct listener_owner *owner, int directory,
		  const char *name, int inherited);
int listener_fd(const struct listener *listener);
/* Removes the socket. Connections already accepted go on. */
void listener_close(struct listener *listener);

/* Whether users other than root and ours can connect. */
int listener_admit_others(const struct listener *listener, bool admit);

#endif
