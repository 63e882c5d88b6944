/* SPDX-License-Identifier: MIT */
/* The ways to look something up that ibat-rate can time. Any failure ends the program. */
#ifndef TOOLS_RATE_CALLS_H
#define TOOLS_RATE_CALLS_H

#include <netinet/in.h>
#include <stdbool.h>

#include <ibat/ibat.h>

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/*
 * Small, or a full subnet's list would compete for the processor's cache with the table that is
 * being timed.
 */
union peer {
	struct {
		uint32_t given; /* the address that it counts up from */
		ibat_be32 low_word;
	};
	struct ibat_mac mac; /* in its place, once a call by MAC is prepared */
};

struct cache_line {
	_Alignas(64) struct cache_line *volatile next;
};

/* What one thread works on. */
struct workload {
	struct ibat *ibat;
	bool by_gid;
	union socket_address source;
	ibat_be64 port_guid;
	union socket_address *given; /* GIDs too, as if they were IPv6 addresses */
	union peer *peers;
	size_t count;

	struct ibat_queue *queue;
	void *device;
	int socket;
	struct cache_line *lines;
};

static inline ibat_be32 *low_word_of(union socket_address *address)
{
	return address->any.sa_family == AF_INET ? &address->v4.sin_addr.s_addr
						 : &address->v6.sin6_addr.s6_addr32[3];
}

struct call {
	const char *name;
	const char *summary;
	bool takes_gids;
	/* Optional. */
	void (*prepare)(struct workload *work);
	/* Looks every peer up once. */
	void (*pass)(struct workload *work);
};

/* Ends with a NULL name. */
extern const struct call calls[];

#endif
