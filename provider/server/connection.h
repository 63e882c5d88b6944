/* SPDX-License-Identifier: MIT */
/* The clients of our socket: reading their requests, and sending the replies. */
#ifndef PROVIDER_SERVER_CONNECTION_H
#define PROVIDER_SERVER_CONNECTION_H

#include "provider/base/counters.h"
#include "provider/base/fair_share.h"
#include "provider/base/handover.h"
#include "provider/server/request.h"

#define USER_REQUESTS_MAX 131072
/* Replies that a user has yet to read. Past this, only short ones are made. */
#define USER_BACKLOG_MAX (256U << 20)

#define SERVER_COUNTERS(X)                                    \
	X(clients_accepted, "connections accepted")           \
	X(clients_refused, "connections refused, at a limit") \
	X(requests, "requests received over the socket")      \
	X(requests_failed, "requests answered with an error") \
	X(requests_malformed, "requests of another version, or too long")

struct server_counters {
	SERVER_COUNTERS(COUNTER_FIELD)
};

struct connections {
	void (*handle)(void *context, struct request *request);
	void *context;
	struct client *clients;
	struct fair_share share;
	size_t limit;
	struct server_counters counters;
};

void connections_init(struct connections *connections, const struct runtime *runtime,
		      void (*handle)(void *context, struct request *request), void *context);
/* Takes the descriptor. A client that cannot be served is told why. */
void connections_add(struct connections *connections, int fd, uid_t user);
void connections_close_all(struct connections *connections);

/* Requests that have no answer yet are served anew after the restore, as if they had just come. */
void connections_save(const struct connections *connections, struct handover_writer *writer);
void connections_restore(struct connections *connections, struct handover_section server);

#endif
