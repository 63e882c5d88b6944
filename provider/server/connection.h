/* SPDX-License-Identifier: MIT */
/* What server.c, which accepts clients, shares with connection.c, which talks to one. */
#ifndef PROVIDER_SERVER_CONNECTION_H
#define PROVIDER_SERVER_CONNECTION_H

#include <sys/types.h>

#include "provider/base/hash.h"
#include "provider/server/server.h"

#define SERVER_COUNTERS(X)                                    \
	X(clients_accepted, "connections accepted")           \
	X(clients_refused, "connections refused, at a limit") \
	X(requests, "requests received over the socket")      \
	X(requests_failed, "requests answered with an error") \
	X(requests_malformed, "requests of another version, or too long")

struct server_counters {
	SERVER_COUNTERS(COUNTER_FIELD)
};

/* What the clients of one user hold. */
struct account {
	struct server *server;
	uid_t user;
	bool privileged;
	size_t clients, requests, backlog;
	unsigned int served; /* requests, in this round */
	struct client *line; /* those that wait for the next */
	struct timer round;
	UT_hash_handle hh;
};

struct server {
	const struct runtime *runtime;
	void (*handle)(void *context, struct request *request);
	void *context;
	int directory, lock;
	struct evconnlistener *listener;
	struct timer resume;
	struct client *clients;
	struct account *accounts;
	size_t client_count, client_limit;
	struct server_counters counters;
};

/* Takes the descriptor if it succeeds. */
int client_open(struct server *server, struct account *account, int fd);
void clients_close_all(struct server *server);

/* Tells a client that will not be served why, under request ID 0. */
void client_refuse(int fd, const char *sentence);

/* In server.c: a client of that account has gone. */
void account_release(struct server *server, struct account *account);

#endif
