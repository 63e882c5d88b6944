// SPDX-License-Identifier: MIT
#include "provider/server/prefetch_requests.h"

#include <errno.h>
#include <stdlib.h>

#include "common/cause.h"
#include "common/protocol.h"
#include "provider/query/choose.h"
#include "provider/query/dispatch.h"
#include "provider/resolve/path_tables.h"

struct prefetch_call {
	struct prefetch prefetch;
	struct request *request;
	struct adapter *adapter;
	struct timer deadline;
};

/* Returns the errno of the cause. */
static int explain(const struct adapter *adapter, int err, struct why *why)
{
	switch (-err) {
	case ENETDOWN:
		return fail(why, err, "the link is down: %s", adapter->why.text);
	case EINVAL:
		return fail(why, err, "PathCacheTimeout is 0, so no path would be kept");
	case ENOBUFS:
		return fail(why, err,
			    "an adapter asks for at most %u tables at once, and %u for one user",
			    PATH_TABLES_MAX, PATH_TABLES_PER_USER_MAX);
	case EDQUOT:
		return fail(
			why, -ENOBUFS,
			"an unprivileged user may ask the SA for at most %u tables a minute, and "
			"all of them together for %u",
			PATH_TABLES_A_MINUTE_PER_USER, PATH_TABLES_A_MINUTE);
	case ENOMEM:
		return fail(why, err, "the provider is out of memory");
	case EOVERFLOW:
		return fail(why, -ENOBUFS, "the SA's table was cut short, or has over %u paths",
			    RESOLVER_PATHS_MAX);
	case EBADMSG:
		return fail(why, -EHOSTUNREACH, "the SA's table has a path that leads to no port");
	case ENOENT:
		return fail(why, -EHOSTUNREACH,
			    "the SA has no path from this port in partition 0x%04x",
			    adapter->partition->pkey | PKEY_FULL_MEMBER);
	case ECONNREFUSED:
		return fail(why, -EHOSTUNREACH, "the SA refuses to give a table of paths");
	default:
		return fail(why, err, "%s", cause_sentence(cause_from_errno(err)));
	}
}

static void call_free(struct prefetch_call *call)
{
	timer_cancel(call->adapter->runtime->clock, &call->deadline);
	free(call);
}

static void on_done(struct lookup *lookup, int err)
{
	struct prefetch_call *call = container_of(lookup, struct prefetch_call, prefetch.lookup);
	const struct adapter *adapter = call->adapter;
	struct prefetch_reply reply = { .paths = call->prefetch.paths,
					.flags = call->prefetch.reused ? PREFETCH_REUSED : 0 };
	msec_t now = clock_now(adapter->runtime->clock);
	struct why why;

	if (lookup->valid_until > now)
		reply.valid_for_ms = lookup->valid_until - now;
	if (err) {
		err = explain(adapter, err, &why);
		why_set(&why, "cannot prefetch on %s: %s", adapter->settings.interface, why.text);
		request_fail(call->request, err, &why);
	} else {
		request_reply(call->request, &reply, sizeof(reply));
	}
	call_free(call);
}

/* The SA has the work already, so its table is still taken when it comes. */
static void on_deadline(struct timer *timer)
{
	struct prefetch_call *call = container_of(timer, struct prefetch_call, deadline);

	lookup_cancel(&call->prefetch.lookup);
	on_done(&call->prefetch.lookup, -ETIME);
}

static void abandon(struct request *request)
{
	struct prefetch_call *call = request->context;

	lookup_cancel(&call->prefetch.lookup);
	call_free(call);
}

static void start(struct prefetch_call *call)
{
	struct lookup *lookup = &call->prefetch.lookup;

	call->request->context = call;
	call->request->abandon = abandon;
	if (lookup->query.timeout_ms)
		timer_arm(call->adapter->runtime->clock, &call->deadline, lookup->query.timeout_ms);
	if (call->adapter->resolver)
		resolver_prefetch(call->adapter->resolver, &call->prefetch);
	else
		on_done(lookup, -ENOLINK);
}

void serve_prefetch(struct adapter_set *set, struct request *request)
{
	struct lookup lookup = { .user = request->user, .done = on_done };
	struct prefetch_request asked;
	struct prefetch_call *call;
	struct adapter *adapter;
	struct why why;
	int err;

	request_read(request, &asked, sizeof(asked));
	lookup.query = asked.query;
	lookup.query.by = IBAT_BY_GID;
	err = dispatch_check_options(&lookup.query, &why);
	if (!err)
		err = choose_adapter(set, &lookup, &adapter, &why);
	if (err) {
		request_fail(request, err, &why);
		return;
	}
	call = malloc(sizeof(*call));
	if (!call) {
		request_fail(request, -ENOMEM, NULL);
		return;
	}
	*call = (struct prefetch_call){ .prefetch = { .lookup = lookup, .peers = asked.peers },
					.request = request,
					.adapter = adapter,
					.deadline.fire = on_deadline };
	start(call);
}
