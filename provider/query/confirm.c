// SPDX-License-Identifier: MIT
#include "provider/query/confirm.h"

#include <errno.h>
#include <sys/param.h>

#define PAUSE_MIN 2
#define PAUSE_MAX 500
/* By default the kernel gives up after 3 s of unicast, and again after 3 s of broadcast. */
#define WAIT_MAX (15 * MSEC_PER_SEC)

bool kernel_next_hop(const struct adapter *adapter, const struct lookup *lookup,
		     struct neighbour *neighbour)
{
	/* Only RoCE, which has no resolver, goes through a gateway. */
	bool routed = lookup->kind == DESTINATION_BEHIND_GATEWAY && !adapter->resolver;

	if (adapter->settings.link != IBAT_LINK_KERNEL || adapter->state != ADAPTER_UP ||
	    lookup->query.by != IBAT_BY_IP || ip_is_multicast(&lookup->query.destination) ||
	    (lookup->kind != DESTINATION_ON_LINK && !routed))
		return false;
	*neighbour = netns_neighbour_reread(adapter->netns, adapter->ifindex,
					    routed ? &lookup->gateway : &lookup->query.destination);
	return true;
}

/* False if the kernel cannot be made to ask. The entry's age then shows that it has not. */
static bool ask(struct confirmation *confirmation, struct netns *netns,
		const struct neighbour *neighbour)
{
	bool known = neighbour_is_usable(neighbour);

	confirmation->stage = known ? CONFIRM_BY_UNICAST : CONFIRM_BY_BROADCAST;
	return !(known ? netns_probe(netns, neighbour) : netns_solicit(netns, neighbour));
}

int confirmation_step(struct confirmation *confirmation, const struct adapter *adapter,
		      const struct lookup *lookup)
{
	msec_t pause = MIN(confirmation->waited + PAUSE_MIN, PAUSE_MAX);
	struct neighbour neighbour;
	bool lost;

	if (!(lookup->query.flags & IBAT_QUERY_CONFIRM) || confirmation->stage == CONFIRM_DONE ||
	    !kernel_next_hop(adapter, lookup, &neighbour) || neighbour.state == NEIGHBOUR_STATIC)
		return 0;
	lost = neighbour.state == NEIGHBOUR_FAILED || neighbour.state == NEIGHBOUR_ABSENT;
	/* A peer with a new QPN or MAC hears no unicast, so it gets a second chance. */
	if (confirmation->stage == CONFIRM_START ||
	    (confirmation->stage == CONFIRM_BY_UNICAST && lost)) {
		if (!ask(confirmation, adapter->netns, &neighbour))
			return 0;
	} else if (neighbour.state == NEIGHBOUR_REACHABLE) {
		/* One more turn of the loop, in which the adapter hears of the entry too. */
		confirmation->stage = CONFIRM_DONE;
		return PAUSE_MIN;
	} else if (lost || confirmation->waited >= WAIT_MAX) {
		return -EHOSTDOWN;
	}
	confirmation->waited += pause;
	return (int)pause;
}
