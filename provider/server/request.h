/* SPDX-License-Identifier: MIT */
/* A client's request, as its handler sees it. */
#ifndef PROVIDER_SERVER_REQUEST_H
#define PROVIDER_SERVER_REQUEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "provider/base/limits.h"
#include "provider/base/why.h"

/* An unanswered request with a longer body fails if the provider restarts. */
#define REQUEST_KEPT_MAX 512

struct client;

/* Exactly one of request_reply() and request_fail() ends it, now or later. */
struct request {
	uint16_t operation;
	uid_t user;
	bool privileged;     /* from root or our own user */
	const uint8_t *body; /* unaligned, and gone when the handler returns */
	size_t length;

	/* A handler that answers later sets these. After abandon, the client gone, it must not. */
	void (*abandon)(struct request *request);
	void *context;

	uint64_t id;
	struct client *client;
	struct request *prev, *next;
	/* The body that the next provider gets, should there be a restart before the answer. */
	uint8_t kept[];
};

/* Copies the part of the body that fits, and zeroes the rest of the structure. */
void request_read(const struct request *request, void *structure, size_t size);

void request_reply(struct request *request, const void *body, size_t length);
/* The descriptor, which stays the caller's, arrives no later than the reply's first byte. */
void request_reply_with_fd(struct request *request, const void *body, size_t length, int fd);
/* A reply after which the request stays open. */
void request_notify(struct request *request, const void *body, size_t length);
/* With a NULL why, the client uses the cause's own sentence. */
void request_fail(struct request *request, int err, const struct why *why);

/* The bytes of replies that its client's socket has no room for yet. */
size_t request_backlog(const struct request *request);
struct fair_user *request_user(const struct request *request);

/* Tells the log and the doctor that the request is refused at a limit. Returns -ENOBUFS. */
int request_over_limit(const struct request *request, enum limit limit, const struct why *why);

#endif
