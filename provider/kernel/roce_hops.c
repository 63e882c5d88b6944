// SPDX-License-Identifier: MIT
#include "provider/kernel/roce_hops.h"

#include <errno.h>

#include "provider/base/hash.h"
#include "provider/base/limits.h"

/* The kernel normally gives up first, after three tries a second apart. */
#define RESOLUTION_TIMEOUT (10 * MSEC_PER_SEC)

struct hop_key {
	struct ibat_ip ip;
	uint32_t ifindex;
};

/* Either lookups wait for it, or answers have been given with its MAC. */
struct roce_hop {
	struct hop_key key;
	struct ibat_mac mac;
	bool resolved;
	struct lookup *waiting;
	struct timer timer;
	struct roce_hops *hops;
	UT_hash_handle hh;
};

static struct roce_hop *find(struct roce_hops *hops, const struct neighbour *neighbour)
{
	struct roce_hop *hop;
	struct hop_key key;

	memset(&key, 0, sizeof(key));
	key.ip = neighbour->ip;
	key.ifindex = neighbour->ifindex;
	HASH_FIND(hh, hops->table, &key, sizeof(key), hop);
	return hop;
}

static void finish(struct roce_hops *hops, struct roce_hop *hop, int err)
{
	HASH_DEL(hops->table, hop);
	timer_cancel(hops->runtime->clock, &hop->timer);
	if (hop->resolved)
		answer_writer_invalidate(hops->answers, &hop->mac);
	while (hop->waiting) {
		struct lookup *lookup = hop->waiting;

		DL_DELETE(hop->waiting, lookup);
		hops->resume(hops, lookup, err);
	}
	free(hop);
}

static void time_out(struct timer *timer)
{
	struct roce_hop *hop = container_of(timer, struct roce_hop, timer);

	finish(hop->hops, hop, -EHOSTDOWN);
}

static struct roce_hop *add(struct roce_hops *hops, const struct neighbour *neighbour)
{
	struct roce_hop *hop;

	if (HASH_COUNT(hops->table) >= ROCE_HOPS_MAX) {
		limit_reached(
			hops->runtime, LIMIT_SOLICITATIONS, NULL,
			"a RoCE adapter is at its limit of %u next hops, so lookups of further "
			"ones are refused",
			ROCE_HOPS_MAX);
		return NULL;
	}
	hop = calloc(1, sizeof(*hop));
	if (!hop)
		return NULL;
	hop->key = (struct hop_key){ neighbour->ip, neighbour->ifindex };
	hop->timer.fire = time_out;
	hop->hops = hops;
	HASH_ADD(hh, hops->table, key, sizeof(hop->key), hop);
	if (HASH_ADDED(hop->hh))
		return hop;
	free(hop);
	return NULL;
}

static bool still_holds(const struct roce_hop *hop, const struct neighbour *now)
{
	return neighbour_is_usable(now) && mac_equal(&hop->mac, &now->address.mac);
}

/* An event may be older than what a lookup has since read, so the entry itself decides. */
static void check(struct roce_hops *hops, struct roce_hop *hop)
{
	struct neighbour now = netns_neighbour(hops->netns, hop->key.ifindex, &hop->key.ip);

	if (hop->resolved ? still_holds(hop, &now) : now.state == NEIGHBOUR_INCOMPLETE)
		return;
	finish(hops, hop, now.state == NEIGHBOUR_FAILED ? -EHOSTDOWN : 0);
}

static void neighbour_changed(struct neighbour_listener *listener,
			      const struct neighbour *neighbour)
{
	struct roce_hops *hops = container_of(listener, struct roce_hops, listener);
	struct roce_hop *hop, *next;

	if (neighbour) {
		hop = find(hops, neighbour);
		if (hop)
			check(hops, hop);
		return;
	}
	/* Resumed lookups add hops at the end, which need no check. */
	hop = hops->table;
	for (unsigned int left = HASH_COUNT(hops->table); hop && left--; hop = next) {
		next = hop->hh.next;
		check(hops, hop);
	}
}

size_t roce_hops_count(const struct roce_hops *hops)
{
	return HASH_COUNT(hops->table);
}

int roce_hops_open(struct roce_hops *hops)
{
	hops->listener.changed = neighbour_changed;
	return netns_listen_neighbours(hops->netns, &hops->listener);
}

void roce_hops_close(struct roce_hops *hops)
{
	struct roce_hop *hop, *next;

	netns_unlisten_neighbours(hops->netns, &hops->listener);
	HASH_ITER(hh, hops->table, hop, next) {
		hop->resolved = false;
		finish(hops, hop, -ECANCELED);
	}
}

static void cancel(struct lookup *lookup)
{
	struct roce_hop *hop = lookup->waiting_on;

	DL_DELETE(hop->waiting, lookup);
}

static int wait_for(struct roce_hops *hops, struct roce_hop *hop, const struct neighbour *neighbour,
		    struct lookup *lookup)
{
	if (hop && lookup->query.flags & IBAT_QUERY_NO_WAIT && !lookup->waiting_on)
		return -EINPROGRESS;
	if (!hop) {
		hop = add(hops, neighbour);
		if (!hop)
			return -ENOBUFS;
		timer_arm(hops->runtime->clock, &hop->timer, RESOLUTION_TIMEOUT);
	}
	lookup->cancel = cancel;
	lookup->waiting_on = hop;
	DL_APPEND(hop->waiting, lookup);
	return -EAGAIN;
}

static int hand_out(struct roce_hops *hops, struct roce_hop *hop, const struct neighbour *neighbour,
		    struct lookup *lookup)
{
	if (!hop) {
		hop = add(hops, neighbour);
		if (!hop)
			return -ENOBUFS;
		hop->mac = neighbour->address.mac;
		hop->resolved = true;
	}
	/* RDMA bypasses the IP stack, so nothing else would make the kernel confirm the entry. */
	if (neighbour->state == NEIGHBOUR_STALE)
		netns_solicit(hops->netns, neighbour);
	lookup->path.mac = neighbour->address.mac;
	return 0;
}

int roce_hops_find(struct roce_hops *hops, uint32_t ifindex, const struct ibat_ip *ip,
		   struct lookup *lookup)
{
	struct neighbour now = netns_neighbour(hops->netns, ifindex, ip);
	struct roce_hop *hop = find(hops, &now);

	if (hop && hop->resolved && !still_holds(hop, &now)) {
		finish(hops, hop, 0);
		hop = NULL;
	}
	if (lookup->query.flags & IBAT_QUERY_KNOWN_ONLY && !neighbour_is_usable(&now))
		return hop ? -EINPROGRESS : -ENXIO;
	if (!hop && !neighbour_is_usable(&now)) {
		int err = netns_solicit(hops->netns, &now);

		if (err)
			return err == -ENOBUFS || err == -ENOMEM ? -ENOBUFS : -EHOSTDOWN;
		/* On an interface without ARP the entry is complete at once, with no event. */
		now = netns_neighbour(hops->netns, ifindex, ip);
	}
	return neighbour_is_usable(&now) ? hand_out(hops, hop, &now, lookup)
					 : wait_for(hops, hop, &now, lookup);
}
