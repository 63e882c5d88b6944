/* SPDX-License-Identifier: MIT */
/* One question on its way to an answer, whichever kind of adapter works on it. */
#ifndef PROVIDER_RESOLVE_LOOKUP_H
#define PROVIDER_RESOLVE_LOOKUP_H

#include <stdbool.h>
#include <sys/types.h>

#include <ibat/types.h>

#include "provider/base/clock.h"

/* What the host's routing table says of a destination IP address. */
enum destination_kind {
	DESTINATION_ON_LINK,
	DESTINATION_SELF,
	DESTINATION_BROADCAST,
	DESTINATION_BEHIND_GATEWAY,
};

/* Embedded, zeroed, by the caller, who fills in the first part. */
struct lookup {
	struct ibat_query query; /* by IP, source is filled in */
	uid_t user;		 /* whose turn at the SA it takes */
	bool for_watch;		 /* it repeats by itself, and its answer is not published */
	enum destination_kind kind;
	struct ibat_ip gateway;
	uint16_t dlid; /* in place of the GID, in a query by GID that is for the SA */
	/* By GID: only the SA is asked for a LID, since ARP or ND may be waiting for this path. */
	bool never_solicits;
	/* Once, unless cancelled. err is a cause's errno. It may free this lookup, but no other. */
	void (*done)(struct lookup *lookup, int err);

	/* The answer; the caller completes what describes the adapter and its port. */
	struct ibat_path path;
	msec_t valid_until; /* 0 if it must not be reused */
	struct lookup_times {
		msec_t address, lid, path; /* 0 for a part that the answer does not rest on */
	} learned_at;

	/* Set by whoever makes the lookup wait. */
	void (*cancel)(struct lookup *lookup);
	void *waiting_on;
	msec_t started_at;
	bool neighbour_confirmed;
	bool waited_for_sa;
	bool for_datapath;
	bool bulk; /* the datapath's, for much traffic: Broadcast then acts as Auto */
	unsigned int solicitations; /* that it has waited for */
	struct lookup *prev, *next;
};

/* A question for every path of the partition. Its lookup has no destination, and gets no path. */
struct prefetch {
	struct lookup lookup;
	uint32_t peers; /* that the caller wants; 0 for all */

	uint32_t paths; /* 0 if a table is not worth it for so few peers */
	bool reused;	/* the table had come a short while ago */
};

/* For the caller, while a lookup waits. done is not called. */
static inline void lookup_cancel(struct lookup *lookup)
{
	lookup->cancel(lookup);
}

#endif
