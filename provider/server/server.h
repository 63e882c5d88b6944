/* SPDX-License-Identifier: MIT */
/* The socket that clients reach us by: framing, credentials and each user's share. */
#ifndef PROVIDER_SERVER_SERVER_H
#define PROVIDER_SERVER_SERVER_H

#include "provider/base/counters.h"
#include "provider/base/runtime.h"
#include "provider/server/request.h"

/* Other users together get at most three quarters of the places, and each of them half. */
#define SERVER_CLIENTS_MAX 16384
#define USER_REQUESTS_MAX 131072
/* Replies that a user has yet to read. Past this, only short ones are made. */
#define USER_BACKLOG_MAX (256U << 20)

struct server;

/* Fails if another provider has the directory. */
int server_open(const struct runtime *runtime, const char *directory,
		void (*handle)(void *context, struct request *request), void *context,
		struct server **server, struct why *why);
/* Turns every client away, but keeps other providers out of the directory until the close. */
void server_stop(struct server *server);
void server_close(struct server *server);

bool server_has_clients(const struct server *server);
void server_counters(const struct server *server, struct counter_sink *sink);

#endif
