// SPDX-License-Identifier: MIT
#include "provider/server/capture_requests.h"

#include <errno.h>
#include <stdlib.h>

#include "provider/base/hash.h"

#define SESSIONS_MAX 4

/* A read that finds nothing looks again this often, and in the end is answered empty. */
#define POLL_MSEC 10
#define READ_MSEC 200

/* A client that is killed between two reads cannot say that it has finished. */
#define LEASE_MSEC 60000

struct capture_session {
	struct capture_reader reader;
	struct capture_requests *requests;
	uint64_t number;
	struct request *read; /* the one that waits, if any */
	msec_t read_deadline;
	struct timer timer;
	struct capture_session *prev, *next;
};

static void end_session(struct capture_session *session)
{
	struct capture_requests *requests = session->requests;

	timer_cancel(requests->clock, &session->timer);
	capture_stop(&requests->capture, &session->reader);
	DL_DELETE(requests->sessions, session);
	free(session);
}

static void answer(struct capture_session *session, struct request *request)
{
	struct capture_requests *requests = session->requests;
	size_t length;
	struct capture_reply *reply = capture_take(&requests->capture, &session->reader, &length);

	session->read = NULL;
	timer_arm(requests->clock, &session->timer, LEASE_MSEC);
	if (!reply) {
		request_fail(request, -ENOMEM, NULL);
		return;
	}
	reply->session = session->number;
	request_reply(request, reply, length);
	free(reply);
}

static void on_timer(struct timer *timer)
{
	struct capture_session *session = container_of(timer, struct capture_session, timer);
	struct capture_requests *requests = session->requests;

	if (!session->read)
		end_session(session);
	else if (capture_has_records(&requests->capture, &session->reader) ||
		 clock_now(requests->clock) >= session->read_deadline)
		answer(session, session->read);
	else
		timer_arm(requests->clock, timer, POLL_MSEC);
}

static void abandon(struct request *request)
{
	end_session(request->context);
}

static int choose_adapter(const struct adapter *adapter, uint32_t number,
			  struct capture_reader *reader, struct why *why)
{
	while (adapter && adapter->number != number)
		adapter = adapter->next;
	if (!adapter)
		return fail(why, -ENOENT, "there is no adapter %u", number);
	reader->one_adapter = true;
	reader->adapter = number;
	if (adapter->port)
		reader->port_guid = port_identity(adapter->port)->port_guid;
	return 0;
}

static int start_session(struct capture_requests *requests, const struct adapter *adapters,
			 const struct capture_request *asked, struct capture_session **started,
			 struct why *why)
{
	struct capture_reader reader = { .format = asked->format };
	struct capture_session *session;
	int count, err;

	if (asked->format != CAPTURE_ERF && asked->format != CAPTURE_IPOIB)
		return fail(why, -EOPNOTSUPP, "ibatd cannot capture as link type %u",
			    asked->format);
	DL_COUNT(requests->sessions, session, count);
	if (count >= SESSIONS_MAX)
		return fail(why, -ENOBUFS, "%d captures are running already, which is the limit",
			    count);
	if (asked->flags & CAPTURE_ONE_ADAPTER) {
		err = choose_adapter(adapters, asked->adapter, &reader, why);
		if (err)
			return err;
	}

	session = malloc(sizeof(*session));
	if (session)
		*session = (struct capture_session){
			.reader = reader,
			.requests = requests,
			/* Not a count, or one from before a restart could name another's. */
			.number = (uint64_t)requests->clock->random(requests->clock) << 32 |
				  requests->clock->random(requests->clock) | 1,
			.timer.fire = on_timer,
		};
	if (!session || capture_start(&requests->capture, &session->reader)) {
		free(session);
		return fail(why, -ENOMEM, "out of memory");
	}
	DL_APPEND(requests->sessions, session);
	*started = session;
	return 0;
}

static int find_session(struct capture_requests *requests, uint64_t number,
			struct capture_session **session, struct why *why)
{
	DL_SEARCH_SCALAR(requests->sessions, *session, number, number);
	if (!*session)
		return fail(why, -ENOENT,
			    "the capture has ended: ibatd restarted, or nothing was read for %d s",
			    LEASE_MSEC / MSEC_PER_SEC);
	if ((*session)->read)
		return fail(why, -EINVAL, "the capture is being read already");
	return 0;
}

void capture_requests_handle(struct capture_requests *requests, const struct adapter *adapters,
			     struct request *request)
{
	struct capture_session *session = NULL;
	struct capture_request asked;
	struct why why;
	int err;

	request_read(request, &asked, sizeof(asked));
	if (!request->privileged)
		err = fail(&why, -EACCES, "only root and the user that ibatd runs as may capture");
	else if (asked.session)
		err = find_session(requests, asked.session, &session, &why);
	else
		err = start_session(requests, adapters, &asked, &session, &why);

	if (err) {
		if (err == -ENOBUFS)
			request_over_limit(request, LIMIT_CAPTURES, &why);
		request_fail(request, err, &why);
	} else if (asked.flags & CAPTURE_LAST) {
		answer(session, request);
		end_session(session);
	} else if (!asked.session || capture_has_records(&requests->capture, &session->reader)) {
		answer(session, request);
	} else {
		request->abandon = abandon;
		request->context = session;
		session->read = request;
		session->read_deadline = clock_now(requests->clock) + READ_MSEC;
		timer_arm(requests->clock, &session->timer, POLL_MSEC);
	}
}

void capture_requests_init(struct capture_requests *requests, struct clock *clock)
{
	*requests = (struct capture_requests){ .clock = clock };
	capture_init(&requests->capture);
}

void capture_requests_finish(struct capture_requests *requests)
{
	struct capture_session *session, *next;

	DL_FOREACH_SAFE(requests->sessions, session, next)
		end_session(session);
}
