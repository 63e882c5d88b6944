// SPDX-License-Identifier: MIT
#include "provider/server/publisher.h"

#include <errno.h>

#include "common/protocol.h"
#include "provider/base/shortage.h"

#define LEASE (MSEC_PER_SEC - 2 * COARSE_CLOCK_LAG)
#define RENEWAL_INTERVAL 300

/*
 * With no client connected the lease runs out, and the provider sleeps. A reader that is left, a
 * forked child say, then connects to ask, and so starts it again.
 */
static void renew(struct publisher *publisher)
{
	struct clock *clock = publisher->runtime->clock;

	if (!server_has_clients(publisher->server))
		return;
	publisher->renewed_at = clock_now(clock);
	answer_writer_lease(publisher->writer, publisher->renewed_at + LEASE);
	timer_arm(clock, &publisher->renewal, RENEWAL_INTERVAL);
}

static void on_renewal(struct timer *timer)
{
	renew(container_of(timer, struct publisher, renewal));
}

void publisher_renew_if_due(struct publisher *publisher)
{
	if (publisher->writer &&
	    clock_now(publisher->runtime->clock) - publisher->renewed_at >= RENEWAL_INTERVAL)
		renew(publisher);
}

void publisher_open(struct publisher *publisher, const struct runtime *runtime,
		    const struct server *server, struct answer_writer *writer)
{
	*publisher = (struct publisher){ runtime, server, writer, .renewal.fire = on_renewal };
}

void publisher_suspend(struct publisher *publisher)
{
	if (!publisher->writer)
		return;
	timer_cancel(publisher->runtime->clock, &publisher->renewal);
	answer_writer_lease(publisher->writer, 0);
	publisher->renewed_at = 0;
}

void publisher_close(struct publisher *publisher)
{
	publisher_suspend(publisher);
	publisher->writer = NULL;
}

void publisher_serve(struct publisher *publisher, struct request *request)
{
	struct answer_table_offer offer = { .version = ANSWER_TABLE_VERSION };
	/* Clients keep asking, so a table that could not be made at the start is made here. */
	int err = publisher->writer ? answer_writer_make_table(publisher->writer) : -EOPNOTSUPP;

	if (is_shortage(err))
		limit_reached(publisher->runtime, LIMIT_SYSTEM, NULL,
			      "lookups are slower, because the shared table cannot be made yet: %s",
			      strerror(-err));
	if (err) {
		request_fail(request, -EOPNOTSUPP, NULL);
		return;
	}
	renew(publisher);
	offer.now_ms = clock_now(publisher->runtime->clock);
	request_reply_with_fd(request, &offer, sizeof(offer), answer_writer_fd(publisher->writer));
}
