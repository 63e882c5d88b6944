/* SPDX-License-Identifier: MIT */
/* Takes a query to the adapter that can answer it, and sees that it ends by its deadline. */
#ifndef PROVIDER_QUERY_DISPATCH_H
#define PROVIDER_QUERY_DISPATCH_H

#include "provider/adapter/adapter_set.h"
#include "provider/query/confirm.h"

/* Embedded by the caller. */
struct dispatch {
	struct lookup lookup; /* has the answer */
	/* Once, unless cancelled, and perhaps before the start returns. why is NULL on success. */
	void (*done)(struct dispatch *dispatch, int err, const struct why *why);

	struct ibat_query asked; /* before a source was chosen for it */
	uint16_t dlid;
	struct adapter_set *set;
	struct adapter *adapter;
	uint64_t generation; /* the set's, when the adapter was chosen */
	unsigned int choices;
	bool for_watch;
	struct timer deadline;
	struct confirmation confirmation;
	struct timer confirmation_timer; /* while it runs, adapter is NULL */
};

void dispatch_start(struct dispatch *dispatch, struct adapter_set *set,
		    const struct ibat_query *query, uid_t user,
		    void (*done)(struct dispatch *dispatch, int err, const struct why *why));

/* The query has been checked. Its timeout and the flags FRESH, CONFIRM and NO_WAIT are ignored. */
void dispatch_start_for_watch(struct dispatch *dispatch, struct adapter_set *set,
			      const struct ibat_query *query, uid_t user,
			      void (*done)(struct dispatch *dispatch, int err,
					   const struct why *why));
int dispatch_check_query(const struct ibat_query *query, struct why *why);

/* For the SA's path to a LID. The query is by GID, names an InfiniBand adapter, and has no GID. */
void dispatch_start_by_lid(struct dispatch *dispatch, struct adapter_set *set,
			   const struct ibat_query *query, uint16_t dlid, uid_t user,
			   void (*done)(struct dispatch *dispatch, int err, const struct why *why));

void dispatch_cancel(struct dispatch *dispatch);

/* Whether the query is valid, but for its destination. */
int dispatch_check_options(const struct ibat_query *query, struct why *why);

/* Forgets the peer that a query by MAC names. */
int dispatch_forget(struct adapter_set *set, const struct ibat_query *query, struct why *why);

#endif
