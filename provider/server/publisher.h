/* SPDX-License-Identifier: MIT */
/* Shares answers with clients: hands out the table, and keeps its lease running. */
#ifndef PROVIDER_SERVER_PUBLISHER_H
#define PROVIDER_SERVER_PUBLISHER_H

#include "provider/answers/answer_writer.h"
#include "provider/server/server.h"

/* Zeroed, or until the table can be made, it shares nothing, and clients use the socket. */
struct publisher {
	const struct runtime *runtime;
	const struct server *server;
	struct answer_writer *writer;
	struct timer renewal;
	msec_t renewed_at;
};

void publisher_open(struct publisher *publisher, const struct runtime *runtime,
		    const struct server *server, struct answer_writer *writer);
/* Readers stop trusting the table at once. */
void publisher_close(struct publisher *publisher);
/* The same, but only until the next lookup over the socket. */
void publisher_suspend(struct publisher *publisher);

/* OP_ANSWER_TABLE. */
void publisher_serve(struct publisher *publisher, struct request *request);

/* For each lookup that comes over the socket. */
void publisher_renew_if_due(struct publisher *publisher);

#endif
