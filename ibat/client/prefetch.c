// SPDX-License-Identifier: MIT
#include "ibat/client/prefetch.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/cause.h"
#include "ibat/client/lookup.h"

/* The worst so far is the result. */
enum outcome {
	NOTHING_TRIED,
	HAS_NO_SA,
	IS_DOWN,
	SUCCEEDED,
	FAILED,
};

struct tally {
	enum outcome outcome;
	int err, paths;
	char sentence[FAILURE_SENTENCE_SIZE];
};

static int ask_provider(struct channel *channel, const struct prefetch_request *request,
			struct prefetch_reply *answer)
{
	struct reply reply;
	int err = channel_call_within(channel, lookup_timeout_ms(&request->query), OP_PREFETCH,
				      request, sizeof(*request), &reply);

	if (err)
		return err;
	copy_growable(answer, sizeof(*answer), reply.body, reply.length);
	free(reply.body);
	return 0;
}

/* An unused second port, or a RoCE interface, is no reason for a node's prefetch to fail. */
static enum outcome outcome_of(int err)
{
	if (err == -ENOLINK)
		return HAS_NO_SA;
	if (err == -ENETDOWN)
		return IS_DOWN;
	return err ? FAILED : SUCCEEDED;
}

static void prefetch_on(struct channel *channel, struct prefetch_request request,
			const struct ibat_adapter *adapter,
			const struct prefetch_observer *observer, struct tally *tally)
{
	struct prefetch_reply reply = { 0 };
	int err;

	request.query.flags |= IBAT_QUERY_ADAPTER;
	request.query.adapter = adapter->number;
	if (observer->starting)
		observer->starting(observer->context, adapter);
	err = ask_provider(channel, &request, &reply);
	/* The query's source address is another adapter's. */
	if (err == -EADDRNOTAVAIL)
		return;
	tally->paths += (int)reply.paths;
	if (outcome_of(err) > tally->outcome) {
		tally->outcome = outcome_of(err);
		tally->err = err;
		snprintf(tally->sentence, sizeof(tally->sentence), "%s", failure_sentence());
	}
	if (observer->ended)
		observer->ended(observer->context, adapter, err ? NULL : &reply);
}

static bool is_named(const struct ibat_adapter *adapter, const struct ibat_query *query)
{
	return (!(query->flags & IBAT_QUERY_ADAPTER) || adapter->number == query->adapter) &&
	       (!query->port_guid || adapter->port_guid == query->port_guid);
}

int prefetch_paths(struct channel *channel, const struct ibat_query *query, uint32_t peers,
		   const struct prefetch_observer *observer)
{
	struct prefetch_request request = { .peers = peers, .query = *query };
	struct tally tally = { .outcome = NOTHING_TRIED };
	struct prefetch_reply reply;
	struct ibat_adapter *adapters;
	int count = lookup_adapters(channel, &adapters);

	if (count < 0)
		return count;
	for (int i = 0; i < count; i++)
		if (is_named(&adapters[i], query))
			prefetch_on(channel, request, &adapters[i], observer, &tally);
	free(adapters);
	if (tally.err)
		return failure_set(cause_from_errno(tally.err), "%s", tally.sentence);
	if (tally.outcome != NOTHING_TRIED)
		return tally.paths;
	/* The provider knows why no adapter fits. */
	count = ask_provider(channel, &request, &reply);
	return count ? count : (int)reply.paths;
}
