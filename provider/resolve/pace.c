// SPDX-License-Identifier: MIT
#include "provider/resolve/pace.h"

#include "common/util.h"
#include "provider/base/hash.h"

static bool take_place(struct pace *pace)
{
	msec_t now = clock_now(pace->clock);

	if (!pace->congested(pace))
		pace->stall_ends = 0;
	else if (!pace->stall_ends)
		pace->stall_ends = now + PACE_STALL_MAX;
	if (now < pace->stall_ends)
		return false;
	if (now - pace->period_began >= PACE_PERIOD) {
		pace->period_began = now;
		pace->gone = 0;
	}
	if (pace->gone == PACE_BURST)
		return false;
	pace->gone++;
	return true;
}

/* From both ends in turn, so that a lookup that comes after a long sweep need not wait for it. */
static void serve(struct timer *timer)
{
	struct pace *pace = container_of(timer, struct pace, timer);

	while (pace->waiting && take_place(pace)) {
		struct pace_turn *turn = pace->gone % 2 ? pace->waiting->prev : pace->waiting;

		pace_cancel(pace, turn);
		pace->go(turn);
	}
	if (pace->waiting)
		timer_arm(pace->clock, timer, PACE_PERIOD);
}

void pace_request(struct pace *pace, struct pace_turn *turn, bool repeat)
{
	if (!pace->waiting) {
		if (take_place(pace)) {
			pace->go(turn);
			return;
		}
		pace->timer.fire = serve;
		timer_arm(pace->clock, &pace->timer, PACE_PERIOD);
	}
	if (repeat)
		DL_PREPEND(pace->waiting, turn);
	else
		DL_APPEND(pace->waiting, turn);
}

void pace_cancel(struct pace *pace, struct pace_turn *turn)
{
	if (!turn->prev)
		return;
	DL_DELETE(pace->waiting, turn);
	turn->prev = NULL;
	if (!pace->waiting)
		timer_cancel(pace->clock, &pace->timer);
}
