/* SPDX-License-Identifier: MIT */
/*
 * The state that a provider leaves to the program that replaces it: descriptors, and a tree of
 * sections. A section has a type, a body, and the sections inside it. Each part of the provider
 * saves and restores its own.
 *
 * The two programs may be of different releases. So, as on the socket, types are only ever added
 * and bodies only grow at their end: a reader skips the types that it does not know, and takes
 * missing fields as zero. A body is a structure made for the purpose, with no implicit padding,
 * and never one that the provider works with. Any other change needs a new HANDOVER_VERSION.
 */
#ifndef PROVIDER_BASE_HANDOVER_H
#define PROVIDER_BASE_HANDOVER_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "provider/base/why.h"

#define HANDOVER_MAGIC "ibatstat"
#define HANDOVER_VERSION 1

enum handover_type {
	HANDOVER_SERVER = 1,
	HANDOVER_CLIENT = 2,	    /* in a server */
	HANDOVER_CLIENT_INPUT = 3,  /* in a client: bytes to serve, in any number of parts */
	HANDOVER_CLIENT_OUTPUT = 4, /* in a client: bytes to send */
	HANDOVER_ACM_SOCKETS = 5,
	HANDOVER_ACM_CLIENT = 6,
	HANDOVER_ACM_REQUEST = 7, /* in an ibacm client: the one being served */
	HANDOVER_PORT = 8,
	HANDOVER_PKEYS = 9,  /* in a port */
	HANDOVER_GROUP = 10, /* in a port */
	HANDOVER_ADAPTER = 11,
	HANDOVER_TAP = 12,	      /* in an adapter */
	HANDOVER_RESOLVER = 13,	      /* in an adapter */
	HANDOVER_PATH = 14,	      /* in a resolver */
	HANDOVER_PEER = 15,	      /* in a resolver */
	HANDOVER_PEER_INTERFACE = 16, /* in a peer */
	HANDOVER_PEER_ADDRESS = 17,   /* in a peer's interface */
	HANDOVER_PEER_PATH = 18,      /* in a peer's interface */
	HANDOVER_NIC = 19,	      /* in an adapter */
	HANDOVER_NAME = 20,	      /* in anything that is known by a path: its text */
	HANDOVER_PORT_EVENTS = 21,    /* in a port */
	HANDOVER_LS_SOCKET = 22,
	HANDOVER_LS_REQUEST = 23,  /* in that socket: one that has no reply yet */
	HANDOVER_GUEST_CLAIM = 24, /* in an adapter */
};

/*
 * The state begins with this, the descriptors' numbers as int32_t, and then the sections. The first
 * two are the same in every version, so that any reader can close what it cannot use.
 */
struct handover_header {
	char magic[8];
	uint32_t version;
	uint32_t fd_count;
	uint64_t length; /* of the sections */
};

struct handover_section_header {
	uint32_t type;
	uint32_t body_length;
	uint32_t inner_length;
};

/* A descriptor, as a body holds it. 0 is none. */
typedef uint32_t handover_fd_t;

/* Saving changes nothing, so the provider can go on if it is not replaced after all. */

/* Ready when zeroed. It remembers a failure until handover_write(). */
struct handover_writer {
	uint8_t *sections;
	size_t length, capacity;
	int32_t *fds;
	size_t fd_count, fd_capacity;
	int err;
};

void handover_put(struct handover_writer *writer, enum handover_type type, const void *body,
		  size_t size);
/* What is put from now on is inside it, until handover_end() with the result. */
size_t handover_begin(struct handover_writer *writer, enum handover_type type, const void *body,
		      size_t size);
void handover_end(struct handover_writer *writer, size_t begun);
void handover_put_name(struct handover_writer *writer, const char *name);
/* It stays the caller's, and may be -1. Each may be put only once. */
handover_fd_t handover_put_fd(struct handover_writer *writer, int fd);

/* Returns the descriptor of a file in memory, or a negative errno. */
int handover_write(const struct handover_writer *writer);
void handover_writer_free(struct handover_writer *writer);

struct handover;

/* Zeroed, it stands for one that is absent: it has no body, and nothing inside. */
struct handover_section {
	struct handover *handover;
	const uint8_t *body, *inner; /* unaligned */
	size_t body_length, inner_length;
};

/* Empty when zeroed. */
struct handover {
	uint8_t *bytes;
	int32_t *fds; /* -1 once taken */
	size_t fd_count;
	struct handover_section top;
};

/* Reads the file, and closes it if it is a state. After a failure the handover is empty. */
int handover_open(struct handover *handover, int fd, struct why *why);
/* Closes the descriptors that nobody has taken. */
void handover_close(struct handover *handover);

/* Takes the next section of that type from inside rest. */
bool handover_next(struct handover_section *rest, enum handover_type type,
		   struct handover_section *found);
/* The first of that type, which may be absent. */
struct handover_section handover_find(struct handover_section outer, enum handover_type type);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares the section */
#define HANDOVER_FOREACH(section, outer, type)                          \
	for (struct handover_section section##_rest = (outer), section; \
	     handover_next(&section##_rest, type, &section);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Copies the part of the body that fits, and zeroes the rest. False if the section is absent. */
bool handover_read(struct handover_section section, void *structure, size_t size);
/* Whether handover_put_name() put that name inside it. */
bool handover_has_name(struct handover_section section, const char *name);
/* The descriptor is now the caller's. -1 if there is none, or it has been taken. */
int handover_take_fd(struct handover_section section, handover_fd_t fd);

#endif
