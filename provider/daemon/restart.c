// SPDX-License-Identifier: MIT
#include "provider/daemon/restart.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "common/protocol.h"

#define POLL_PERIOD 5
#define STEP_WITHIN 30000
#define SETTLING_WAIT 1000

static msec_t time_in_step(const struct restart *restart)
{
	return clock_now(restart->runtime->clock) - restart->step_began;
}

static void begin_step(struct restart *restart, enum restart_step step)
{
	restart->step = step;
	restart->step_began = clock_now(restart->runtime->clock);
}

static void give_up(struct restart *restart, const struct why *cause)
{
	struct why why;

	why_set(&why, "not restarted, and still serving: %s", cause->text);
	log_at(restart->runtime->log, LOG_ERR, "%s", why.text);
	if (restart->request)
		request_fail(restart->request, -ECANCELED, &why);
	restart_cancel(restart);
}

/* A signal that comes from here on waits for the next program, which has the handlers. */
static int hand_over(struct restart *restart, struct why *why)
{
	struct handover_writer writer = { 0 };
	sigset_t signals, before;
	int err;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, &before);
	log_at(restart->runtime->log, LOG_INFO, "handing over to %s", restart->successor.program);
	err = restart->ops->save(restart, &writer, why);
	if (!err)
		err = successor_exec(&restart->successor, &writer, why);
	handover_writer_free(&writer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

/*
 * The settings are reloaded first, because only this program can undo what it has set up: the next
 * one would not know of an adapter that has gone from the file.
 */
static int advance(struct restart *restart, struct why *why)
{
	int err;

	if (restart->step == RESTART_TRYING) {
		err = successor_trial_result(&restart->successor, why);
		if (err)
			return err;
		begin_step(restart, RESTART_RELOADING);
	}
	if (restart->ops->busy(restart))
		return -EINPROGRESS;
	if (restart->step == RESTART_RELOADING) {
		err = restart->ops->reload(restart, why);
		if (err)
			return err;
		begin_step(restart, RESTART_SETTLING);
	}
	if (restart->ops->settling(restart) && time_in_step(restart) < SETTLING_WAIT)
		return -EINPROGRESS;
	return hand_over(restart, why);
}

static void on_poll(struct timer *timer)
{
	struct restart *restart = container_of(timer, struct restart, poll);
	struct why why;
	int err = advance(restart, &why);

	if (err == -EINPROGRESS && time_in_step(restart) < STEP_WITHIN) {
		timer_arm(restart->runtime->clock, timer, POLL_PERIOD);
		return;
	}
	if (err == -EINPROGRESS)
		why_set(&why, "%s did not finish within %d seconds",
			restart->step == RESTART_TRYING ? "the trial run of the new program"
							: "saving the settings",
			STEP_WITHIN / MSEC_PER_SEC);
	give_up(restart, &why);
}

static void abandon(struct request *request)
{
	((struct restart *)request->context)->request = NULL;
}

static void start(struct restart *restart, struct request *request)
{
	const struct restart_request done = { .flags = RESTART_DONE };
	struct why why;

	/* Like any request that has no answer yet, it goes to the next provider. */
	memcpy(request->kept, &done, sizeof(done));
	request->abandon = abandon;
	request->context = restart;
	restart->request = request;
	restart->poll.fire = on_poll;
	begin_step(restart, RESTART_TRYING);
	if (successor_start_trial(&restart->successor, &why))
		give_up(restart, &why);
	else
		timer_arm(restart->runtime->clock, &restart->poll, POLL_PERIOD);
}

static int admit(const struct restart *restart, const struct request *request, struct why *why)
{
	if (!request->privileged)
		return fail(why, -EACCES, "only root or the provider's own user may restart it");
	if (request->length < sizeof(struct restart_request) || request->length > REQUEST_KEPT_MAX)
		return fail(why, -EINVAL, "the restart request is malformed");
	if (!restart->successor.program)
		return fail(why, -EOPNOTSUPP, "this provider cannot be restarted in place");
	if (restart->step != RESTART_IDLE)
		return fail(why, -ENOBUFS, "a restart is under way already");
	return 0;
}

void restart_serve(struct restart *restart, struct request *request)
{
	struct restart_request asked;
	struct why why;
	int err = admit(restart, request, &why);

	request_read(request, &asked, sizeof(asked));
	if (asked.flags & RESTART_DONE)
		request_reply(request, IBAT_VERSION, strlen(IBAT_VERSION));
	else if (err)
		request_fail(request, err, &why);
	else
		start(restart, request);
}

void restart_cancel(struct restart *restart)
{
	if (restart->step == RESTART_IDLE)
		return;
	timer_cancel(restart->runtime->clock, &restart->poll);
	successor_cancel_trial(&restart->successor);
	restart->step = RESTART_IDLE;
	restart->request = NULL;
}
