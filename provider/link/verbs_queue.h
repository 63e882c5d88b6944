/* SPDX-License-Identifier: MIT */
/* The queue pair itself: its registered buffers, its two rings and its states. */
#ifndef PROVIDER_LINK_VERBS_QUEUE_H
#define PROVIDER_LINK_VERBS_QUEUE_H

#include <infiniband/verbs.h>
#include <stdatomic.h>

#include "provider/base/counters.h"
#include "provider/base/event_clock.h"
#include "provider/base/log.h"
#include "provider/link/link.h"

#define VERBS_POLL_BATCH 64
#define GRH_SIZE sizeof(struct ibv_grh)

#define VERBS_COUNTERS(X)                                                               \
	X(link_send_queue_full, "times that sending had to wait for the adapter")       \
	X(link_send_errors, "sends that failed, or were flushed after one that did")    \
	X(link_receive_errors, "receives that failed")                                  \
	X(link_recoveries, "times that the queue pair was taken out of an error state") \
	X(link_address_failures, "address handles that could not be made")              \
	X(link_held_dropped, "datagrams held for a RoCE neighbour that never answered")

struct verbs_counters {
	VERBS_COUNTERS(ATOMIC_COUNTER_FIELD)
};

enum queue_health {
	QUEUE_STOPPED,
	QUEUE_RUNNING,
	QUEUE_SUSPECT, /* a completion failed: ask the adapter for the state */
	QUEUE_BROKEN,  /* only a reset will do */
};

/* Which send completion will raise an event. */
enum send_notice {
	NOTICE_NONE,
	NOTICE_FAILURE,
	NOTICE_ANY,
};

struct send_slot {
	struct ibv_send_wr request;
	struct ibv_sge part;
};

struct receive_slot {
	struct ibv_recv_wr request;
	struct ibv_sge part;
};

/* Buffers that are registered together. */
struct verbs_memory {
	uint8_t *bytes;
	size_t size;
	struct ibv_mr *region;
};

struct verbs_queue {
	/* The owner's to fill in before opening. */
	struct ibv_context *context;
	struct logger *log;
	struct event_base *events;
	uint8_t port_number;
	bool roce, moderated, offloads_checksums;
	uint32_t send_depth, receive_depth;
	uint32_t receive_capacity; /* how far receive_depth may grow */

	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *receive_cq;
	struct ibv_qp *qp;
	uint32_t inline_max;
	struct verbs_memory memory; /* the buffers that it opens with */
	struct verbs_memory added;  /* the receive buffers that the port's rate has called for */
	uint32_t added_count, buffers_wanted;

	struct link_binding binding;
	struct ibat_gid group_source;
	enum queue_health health;
	msec_t next_repair;

	struct mailbox *warnings; /* for the control thread to log, since a logger may allocate */
	_Atomic msec_t next_warning;

	/* Sends are numbered from 0, and completed <= posted <= queued. */
	struct send_slot *sends;
	uint64_t queued, posted;
	_Atomic uint64_t completed;
	uint32_t signal_interval;
	enum send_notice send_notice;

	struct receive_slot *receives;
	struct ibv_recv_wr *lent; /* to the caller, until release */
	struct ibv_wc polled[VERBS_POLL_BATCH];
	unsigned int polled_count, polled_next;
	bool receive_notice;

	struct verbs_counters counters;
};

/* These three are in verbs_setup.c. Close it even if opening fails. */
int verbs_queue_open(struct verbs_queue *queue, struct why *why);
void verbs_queue_close(struct verbs_queue *queue);
/* While it is stopped: adds receive buffers, towards that many in all. */
void verbs_queue_grow(struct verbs_queue *queue, uint32_t wanted);

/* group_source is the GID that our multicast comes from. Stopping ends every send. */
int verbs_queue_start(struct verbs_queue *queue, const struct link_binding *binding,
		      const struct ibat_gid *group_source, struct why *why);
void verbs_queue_stop(struct verbs_queue *queue);

/* These follow struct link_ops. */
int verbs_queue_reserve(struct verbs_queue *queue, struct link_buffer *buffers, unsigned int count);
void verbs_queue_send(struct verbs_queue *queue, struct ibv_ah *handle, uint32_t qpn,
		      const struct link_buffer *buffer);
void verbs_queue_flush(struct verbs_queue *queue);
unsigned int verbs_queue_receive(struct verbs_queue *queue, struct link_datagram *datagrams,
				 unsigned int count);
void verbs_queue_release(struct verbs_queue *queue);

bool verbs_queue_is_full(const struct verbs_queue *queue);

/* Has the channel report a datagram, a failure or, if wanted, room. False: no need to wait. */
bool verbs_queue_arm(struct verbs_queue *queue, bool want_room);
/* Takes an event from the channel. -EAGAIN: there is none. Otherwise the device is gone. */
int verbs_queue_event(struct verbs_queue *queue);

/* For any thread. Logs a fault that may recur with every packet, and so not every time. */
void verbs_queue_warn(struct verbs_queue *queue, const char *what, const char *cause);

#endif
