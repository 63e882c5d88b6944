/* SPDX-License-Identifier: MIT */
/* The runtime directory, and the socket in it that clients reach us by. */
#ifndef PROVIDER_SERVER_SERVER_H
#define PROVIDER_SERVER_SERVER_H

#include "provider/base/listener.h"
#include "provider/server/connection.h"

struct server {
	int directory, lock;
	struct listener listener;
	struct connections connections;
};

/* Fails if another provider has the directory. Clients in the state are served from now on. */
int server_open(const struct runtime *runtime, const char *directory,
		void (*handle)(void *context, struct request *request), void *context,
		struct handover_section state, struct server **server, struct why *why);
void server_save(const struct server *server, struct handover_writer *writer);
/* Turns every client away, but keeps other providers out of the directory until the close. */
void server_stop(struct server *server);
void server_close(struct server *server);

bool server_has_clients(const struct server *server);
void server_counters(const struct server *server, struct counter_sink *sink);

#endif
