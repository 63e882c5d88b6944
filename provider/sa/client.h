/* SPDX-License-Identifier: MIT */
/* Asks the subnet administrator: deadlines, retries, merging, and a cap on what is in flight. */
#ifndef PROVIDER_SA_CLIENT_H
#define PROVIDER_SA_CLIENT_H

#include <sys/types.h>

#include "provider/base/clock.h"
#include "provider/base/counters.h"
#include "provider/wire/sa_mad.h"

/* Twice as many gain under a tenth against OpenSM, and 512 hang ibsim. */
#define SA_IN_FLIGHT_MAX 64
/* Three quarters of the path queries that an adapter can have under way. */
#define SA_QUEUED_PER_USER_MAX 98304

/* These take turns at the SA as users do. No user has their IDs. */
#define SA_USER_DATAPATH ((uid_t)-1)
#define SA_USER_RECEIVERS ((uid_t)-2)
#define SA_USER_SENDERS ((uid_t)-3)
#define SA_USER_KERNEL ((uid_t)-4)

struct sa_client;

struct sa_transport {
	/* A reply must be let through until timeout. A failure counts as a lost packet. */
	int (*send)(struct sa_transport *transport, const struct umad_sa_packet *mad,
		    msec_t timeout);
};

/*
 * A request has timeout_ms * (retries + 1) from its first try, and a reply to any try ends it.
 * Tries are at least timeout_ms apart, and further while the SA is slow or silent. For a long
 * table, timeout_ms should cover the transfer.
 */
struct sa_retry_policy {
	uint32_t timeout_ms; /* at least 250 */
	uint32_t retries;
};

/* Embedded, zeroed, by its owner. */
struct sa_request {
	/*
	 * Never from inside sa_submit(). err is 0, -ETIMEDOUT (silence, or busy to the last),
	 * -ENOENT, -EOVERFLOW or -ECONNREFUSED, as from sa_mad_read(). record is the first in the
	 * reply. It may submit and cancel any request.
	 */
	void (*done)(struct sa_request *request, int err, const union sa_record *record);
	struct sa_records records; /* all of the reply's, until done returns */

	struct sa_transaction *transaction; /* NULL unless under way */
	struct sa_request *prev, *next;
};

struct sa_client *sa_client_create(struct clock *clock, struct sa_transport *transport);
/* Every request must have ended or been cancelled. */
void sa_client_destroy(struct sa_client *sa);

/* For what a link waits on. It goes before every user's. */
int sa_submit(struct sa_client *sa, struct sa_request *request, const struct sa_query *query,
	      struct sa_retry_policy retry);
/* Users take turns at the SA. -ENOBUFS: this one has too many queued. */
int sa_submit_for(struct sa_client *sa, uid_t user, struct sa_request *request,
		  const struct sa_query *query, struct sa_retry_policy retry);
/* Harmless if the request is not under way. */
void sa_cancel(struct sa_request *request);

/* length may exceed a packet's, for a table. */
void sa_client_receive(struct sa_client *sa, const struct umad_sa_packet *mad, size_t length);

/* The fabric changed: ask again what is in flight, and discard the answers to earlier tries. */
void sa_client_restart(struct sa_client *sa);

/* Whether no question is waiting for its answer. */
bool sa_client_idle(const struct sa_client *sa);

/* Whether the SA has said nothing since a request was given up, or for several tries. */
bool sa_client_unanswered(const struct sa_client *sa);

/* The time of the last answer, or of the last change of the fabric. */
msec_t sa_client_heard_at(const struct sa_client *sa);

#define SA_LATENCY_BOUNDS 13
extern const msec_t sa_latency_bounds[SA_LATENCY_BOUNDS];

/* From a request's first try to its answer, or refusal. */
struct sa_latency {
	/* Each under the first bound that it does not exceed; the last is past them all. */
	uint64_t counts[SA_LATENCY_BOUNDS + 1];
	msec_t sum;
};

const struct sa_latency *sa_client_latency(const struct sa_client *sa);
void sa_client_counters(const struct sa_client *sa, struct counter_sink *sink);

#endif
