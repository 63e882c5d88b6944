/* SPDX-License-Identifier: MIT */
/* The ways to look something up that ibat-rate can time. Any failure ends the program. */
#ifndef SAMPLES_RATE_CALLS_H
#define SAMPLES_RATE_CALLS_H

#include <netinet/in.h>
#include <stdbool.h>

#include <ibat/ibat.h>

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Small, so that walking a full subnet's list does not itself fill the processor's cache. */
struct peer {
	union socket_address address; /* a GID too, as if it were an IPv6 address */
	struct ibat_mac mac;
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
	struct peer *peers;
	size_t count;

	struct ibat_queue *queue;
	void *device;
	int socket;
	struct cache_line *lines;
};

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
