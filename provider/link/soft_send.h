/* SPDX-License-Identifier: MIT */
/* The soft link's sending half, and the state that it shares with the rest. */
#ifndef PROVIDER_LINK_SOFT_SEND_H
#define PROVIDER_LINK_SOFT_SEND_H

#include <pthread.h>

#include "common/util.h"
#include "provider/base/counters.h"
#include "provider/link/soft_fabric.h"
#include "provider/link/soft_pacer.h"

/* What we assume of a peer until its hello comes: the least that RqDepth allows. */
#define BUFFERS_BEFORE_HELLO 128
#define GROUP_BUFFERS 8

#define SOFT_COUNTERS(X)                                                                      \
	X(soft_tx_waits, "times a peer had no receive buffer, and SoftLossless had us wait")  \
	X(soft_tx_no_buffer, "times a send was refused because a peer had no receive buffer") \
	X(soft_tx_no_peer, "times a send was refused because no queue pair has that number")  \
	X(soft_tx_paced, "datagrams held back to keep to their path's rate")                  \
	X(soft_tx_over_rate, "times a send was refused because too many were held back")      \
	X(soft_tx_too_long, "datagrams dropped for exceeding our MTU")                        \
	X(soft_tx_wakeups, "times we woke a peer")                                            \
	X(soft_rx_wrong_lid, "datagrams dropped for naming a LID or GID that is not ours")    \
	X(soft_rx_wrong_pkey, "datagrams dropped for their P_Key")                            \
	X(soft_rx_wrong_qkey, "datagrams dropped for their Q_Key")                            \
	X(soft_rx_too_long, "datagrams dropped for exceeding the receive buffer")             \
	X(soft_rx_other_group, "multicast datagrams for groups that we are not attached to")  \
	X(soft_rx_corrupt, "times a peer's ring held nonsense")

struct soft_counters {
	SOFT_COUNTERS(ATOMIC_COUNTER_FIELD)
};

struct soft_ah {
	struct link_address address;
	uint32_t peer_hint; /* where in the fabric's peers it was last found */
};

/* Where the last reserve had its buffers from. */
struct soft_offer {
	struct soft_peer *peer; /* that peer's ring */
	struct soft_flow *flow; /* NULL unless the destination is paced */
	bool to_hold;		/* the pacer */
};

/* link.fd is an epoll set of the fabric's wake_fd and the alarm. Times are in nanoseconds. */
struct soft_link {
	struct link link;
	struct link_config config;
	struct soft_fabric fabric;
	struct link_binding binding;
	struct soft_counters counters;

	pthread_mutex_t attachments_lock;
	struct attachment *attachments;

	struct soft_offer offer;
	struct soft_peer *awaited; /* for whose buffers the last reserve answered -EAGAIN */
	uint64_t retry_at;	   /* and when to ask again in any case */
	uint64_t release_at;	   /* when a held datagram is due */
	uint64_t trim_at;	   /* when to give memory back, unless there is another burst */
	uint64_t alarm_at;
	int alarm;
	uint32_t first_reader;
	struct soft_pacer pacer;
	uint8_t group_buffers[GROUP_BUFFERS][LINK_MTU_MAX];
};

static inline struct soft_link *soft_of(struct link *link)
{
	return container_of(link, struct soft_link, link);
}

/* These follow struct link_ops. */
int soft_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
		 unsigned int count);
void soft_send(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
	       unsigned int count);
void soft_flush(struct link *link);

/* Has the link's fd tell when there is more to do for sending. False if there is already. */
bool soft_send_arm(struct soft_link *soft);
/* Drops what is held back, and waits for nothing any more. */
void soft_send_reset(struct soft_link *soft);

#endif
