// SPDX-License-Identifier: MIT
#include "provider/datapath/vigil.h"

#include <sys/param.h>

#define ABSTAIN_AFTER_BURST 16U
#define PENALTY_MAX 1024U

bool vigil_keep(struct vigil *vigil, uint64_t now, uint64_t sent, uint64_t received)
{
	if (received || sent > 1) {
		if (vigil->until && received == 1)
			vigil->penalty /= 2;
		if (received + sent > 2)
			vigil->abstain = MAX(vigil->abstain, ABSTAIN_AFTER_BURST);
		vigil->until = 0;
	} else if (vigil->until) {
		if (now < vigil->until)
			return true;
		vigil->until = 0;
		vigil->abstain = vigil->penalty;
		vigil->penalty = MIN(2 * vigil->penalty + 1, PENALTY_MAX);
	} else if (sent && vigil->abstain) {
		vigil->abstain--;
	} else if (sent) {
		vigil->until = now + VIGIL_USEC;
	}
	return vigil->until;
}
