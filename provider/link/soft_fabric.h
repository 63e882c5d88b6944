/* SPDX-License-Identifier: MIT */
/*
 * How soft links find each other. Each listens on a socket named after its QPN, and on opening
 * connects to all the others. Over a connection the two exchange rings and doorbells, once; after
 * that it serves only to tell when the peer has gone.
 */
#ifndef PROVIDER_LINK_SOFT_FABRIC_H
#define PROVIDER_LINK_SOFT_FABRIC_H

#include "provider/base/runtime.h"
#include "provider/link/soft_ring.h"

#define SOFT_PEERS_MAX 127

/* What a link says of itself. */
struct soft_hello {
	uint32_t version;
	uint32_t qpn;
	uint32_t buffers;  /* that one sender may fill */
	uint32_t low_mark; /* free buffers at which a waiting sender goes on */
};

/* The control thread makes it and marks it gone, and frees it once the datapath has forgotten it.
 */
struct soft_peer {
	uint32_t qpn;
	bool duplicate; /* both ends connected at once, and we send on the other connection */
	_Atomic bool has_hello; /* then hello, wake_fd and reader are set */
	_Atomic bool gone;
	struct soft_hello hello;
	int wake_fd;

	/* The rest is the datapath's. */
	bool unflushed;
	uint64_t wait_until; /* ns; 0 unless it ran out of buffers and is under its low mark */
	struct soft_reader reader;
	struct soft_writer writer;
};

struct soft_connection;

struct soft_fabric {
	const struct runtime *runtime;
	struct soft_hello self;
	uint32_t buffers; /* that one sender may fill now, if more than self says */
	int directory, listener, wake_fd;
	struct event *incoming;
	struct timer resume; /* after a shortage of descriptors or memory */
	bool peer_missed;    /* one was turned away in it, and will not try again */
	struct soft_connection *connections;
	struct mailbox *forgotten;   /* peers for the control thread to free */
	_Atomic uint32_t peer_limit; /* no peer is at or beyond this index */
	struct soft_peer *_Atomic peers[SOFT_PEERS_MAX];
};

/* Takes a new QPN. After a failure there is nothing to close. */
int soft_fabric_open(struct soft_fabric *fabric, const struct runtime *runtime, const char *path,
		     uint32_t buffers, uint32_t low_mark, struct why *why);
void soft_fabric_close(struct soft_fabric *fabric);

/* Lets each sender fill that many buffers, but no fewer than it was told in our hello. */
void soft_fabric_set_buffers(struct soft_fabric *fabric, uint32_t buffers);

/* For the datapath: gives up the peer at that index, which must be marked gone. */
void soft_fabric_forget(struct soft_fabric *fabric, uint32_t index);

#endif
