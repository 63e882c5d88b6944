// SPDX-License-Identifier: MIT
#include "provider/resolve/solicit_limiter.h"

#include "common/util.h"
#include "provider/base/hash.h"

static bool take_place(struct solicit_limiter *limiter)
{
	msec_t now = clock_now(limiter->clock);

	if (!limiter->congested(limiter))
		limiter->stall_ends = 0;
	else if (!limiter->stall_ends)
		limiter->stall_ends = now + SOLICIT_STALL_MAX;
	if (now < limiter->stall_ends)
		return false;
	if (now - limiter->period_began >= SOLICIT_PERIOD) {
		limiter->period_began = now;
		limiter->gone = 0;
	}
	if (limiter->gone == SOLICIT_BURST)
		return false;
	limiter->gone++;
	return true;
}

/* From both ends in turn, so that a lookup that comes after a long sweep need not wait for it. */
static void serve(struct timer *timer)
{
	struct solicit_limiter *limiter = container_of(timer, struct solicit_limiter, timer);

	while (limiter->waiting && take_place(limiter)) {
		struct solicit_turn *turn =
			limiter->gone % 2 ? limiter->waiting->prev : limiter->waiting;

		solicit_limiter_cancel(limiter, turn);
		limiter->go(turn);
	}
	if (limiter->waiting)
		timer_arm(limiter->clock, timer, SOLICIT_PERIOD);
}

void solicit_limiter_request(struct solicit_limiter *limiter, struct solicit_turn *turn,
			     bool repeat)
{
	if (!limiter->waiting) {
		if (take_place(limiter)) {
			limiter->go(turn);
			return;
		}
		limiter->timer.fire = serve;
		timer_arm(limiter->clock, &limiter->timer, SOLICIT_PERIOD);
	}
	if (repeat)
		DL_PREPEND(limiter->waiting, turn);
	else
		DL_APPEND(limiter->waiting, turn);
}

void solicit_limiter_cancel(struct solicit_limiter *limiter, struct solicit_turn *turn)
{
	if (!turn->prev)
		return;
	DL_DELETE(limiter->waiting, turn);
	turn->prev = NULL;
	if (!limiter->waiting)
		timer_cancel(limiter->clock, &limiter->timer);
}
