// SPDX-License-Identifier: MIT
#include "provider/datapath/busy_poll.h"

#include <sys/param.h>

#define SKIP_AFTER_BURST 16U
#define PENALTY_MAX 1024U

bool busy_poll_continue(struct busy_poll *busy_poll, uint64_t now, uint64_t sent, uint64_t received)
{
	if (received || sent > 1) {
		if (busy_poll->until && received == 1)
			busy_poll->penalty /= 2;
		if (received + sent > 2)
			busy_poll->skip = MAX(busy_poll->skip, SKIP_AFTER_BURST);
		busy_poll->until = 0;
	} else if (busy_poll->until) {
		if (now < busy_poll->until)
			return true;
		busy_poll->until = 0;
		busy_poll->skip = busy_poll->penalty;
		busy_poll->penalty = MIN(2 * busy_poll->penalty + 1, PENALTY_MAX);
	} else if (sent && busy_poll->skip) {
		busy_poll->skip--;
	} else if (sent) {
		busy_poll->until = now + BUSY_POLL_USEC;
	}
	return busy_poll->until;
}
