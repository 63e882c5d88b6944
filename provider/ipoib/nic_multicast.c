// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_multicast.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/base/shortage.h"
#include "provider/ipoib/nic_group.h"
#include "provider/ipoib/nic_listeners.h"
#include "provider/ipoib/nic_to_link.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

/* Beyond GROUPS_MAX, so that an IPv6 address that is added later can still be found. */
#define GROUPS_FOR_ND 64

/* A join that takes longer than this is not waited for by neighbour solicitations. */
#define JOIN_OVERDUE_MSEC 500

/* Lets one reading of the host's groups serve a burst of reports. */
#define FOLLOW_DELAY_MSEC 2
/* The host's list can only be read whole, so a longer one is read less often. */
#define GROUPS_FOLLOWED_PER_MSEC 8

#define IPV6_SCOPE_LINK 2

static struct tx_key key_for_ip(struct nic *nic, const struct ibat_ip *ip)
{
	struct ibat_gid mgid = mgid_for_ip(member_mgid(&nic->broadcast), ip);

	return tx_key_for_mgid(&mgid);
}

static bool reaches_link(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) || (ip->raw[1] & 0xf) >= IPV6_SCOPE_LINK;
}

enum admission {
	ADMIT_JOINED,
	ADMIT_FOR_ND,
	ADMIT_ANY,
};

static void follow_later(struct nic *nic)
{
	out_of_memory(nic->config.runtime, "joining a multicast group has to wait");
	timer_arm(nic->clock, &nic->follow_host, SHORTAGE_RETRY_MSEC);
}

/*
 * Marks groups as listed, from the end because Linux lists the newest first. Returns how many found
 * no room.
 */
static size_t admit(struct nic *nic, const struct ibat_ip *ips, size_t count, enum admission which,
		    size_t *listed)
{
	size_t limit = which == ADMIT_ANY ? GROUPS_MAX : GROUPS_MAX + GROUPS_FOR_ND;
	size_t refused = 0;

	while (count--) {
		const struct ibat_ip *ip = &ips[count];
		struct tx_key key = key_for_ip(nic, ip);
		struct multicast_group *group = nic_group_find(nic, &key);

		if (!reaches_link(ip) || (group && group->listed) ||
		    (which == ADMIT_JOINED && !(group && group->receiver.active)) ||
		    (which == ADMIT_FOR_ND && !group_is_for_nd(ip)))
			continue;
		group = *listed < limit ? nic_group_need(nic, &key, USE_LISTENING) : NULL;
		if (group) {
			group->listed = true;
			++*listed;
		} else if (*listed < limit) {
			follow_later(nic);
		} else {
			refused++;
		}
	}
	return refused;
}

static void listen_to(struct nic *nic, const struct ibat_ip *ips, size_t count)
{
	struct multicast_group *group, *next;
	size_t listed = 0, refused;

	for (group = nic->groups; group; group = group->hh.next)
		group->listed = false;
	admit(nic, ips, count, ADMIT_JOINED, &listed);
	admit(nic, ips, count, ADMIT_FOR_ND, &listed);
	refused = admit(nic, ips, count, ADMIT_ANY, &listed);
	nic->counters.groups_over_limit += refused;
	if (refused)
		limit_reached(nic->config.runtime, LIMIT_GROUPS, nic->config.settings->interface,
			      "the host listens to more than the limit of %u multicast groups, so "
			      "the newest are not joined",
			      GROUPS_MAX);
	HASH_ITER(hh, nic->groups, group, next) {
		if (group->listed && group->attach_failed)
			nic_group_settle(group);
		else if (group->listed && nic_group_join(group, MEMBER_RECEIVER) == -ENOMEM)
			follow_later(nic);
		else if (!group->listed && group->receiver.active)
			nic_group_stop_listening(group);
	}
}

static void follow_host(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, follow_host);
	size_t count;
	struct ibat_ip *ips = listeners_read(nic, &count);

	nic->follow_due = false;
	if (!ips) {
		follow_later(nic);
		return;
	}
	listen_to(nic, ips, count);
	free(ips);
}

void multicast_follow_host(struct nic *nic)
{
	msec_t delay = FOLLOW_DELAY_MSEC;

	if (!nic->up || nic->follow_due)
		return;
	nic->follow_due = true;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's links */
	delay += MAX(HASH_COUNT(nic->groups), nic->host_group_count) / GROUPS_FOLLOWED_PER_MSEC;
	timer_arm(nic->clock, &nic->follow_host, delay);
}

static void arm_rescan(struct nic *nic)
{
	nic->rescan_seconds = nic->config.settings->leave_rescan;
	timer_arm(nic->clock, &nic->rescan, (msec_t)nic->rescan_seconds * MSEC_PER_SEC);
}

static void rescan(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, rescan);
	struct multicast_group *group, *next;

	HASH_ITER(hh, nic->groups, group, next) {
		if (group->listed || group == nic->broadcast_group)
			continue;
		if (group->used) {
			group->used = false;
			nic_group_settle(group);
		} else {
			nic_group_remove(nic, group);
		}
	}
	/* A host can be set to join and leave without a report. */
	multicast_follow_host(nic);
	arm_rescan(nic);
}

void multicast_init(struct nic *nic)
{
	nic->follow_host.fire = follow_host;
	nic->rescan.fire = rescan;
}

/* Whether IP groups joined on the terms of one broadcast record suit the other. */
static bool same_terms(const struct umad_sa_mcmember_record *a,
		       const struct umad_sa_mcmember_record *b)
{
	return gid_equal(member_mgid(a), member_mgid(b)) && a->qkey == b->qkey &&
	       a->mtu == b->mtu && a->rate == b->rate && a->tclass == b->tclass &&
	       a->sl_flow_hop == b->sl_flow_hop;
}

/* The partition holds this membership, so only the attachment and the transmit entry are ours. */
static int use_broadcast_group(struct nic *nic)
{
	struct tx_key key = tx_key_for_mgid(member_mgid(&nic->broadcast));

	nic->broadcast_group = nic_group_need(nic, &key, USE_LISTENING);
	if (!nic->broadcast_group)
		return -ENOMEM;
	return nic_group_use(nic->broadcast_group, &nic->broadcast);
}

int multicast_up(struct nic *nic, struct why *why)
{
	const struct umad_sa_mcmember_record *broadcast = &nic->config.partition->group;
	int err;

	if (!same_terms(&nic->broadcast, broadcast))
		nic_groups_remove(nic);
	nic->broadcast = *broadcast;
	err = use_broadcast_group(nic);
	if (err)
		return fail(why, err, "cannot use the broadcast group %s: %s",
			    gid_text(member_mgid(broadcast)).chars, strerror(-err));

	for (struct multicast_group *group = nic->groups; group; group = group->hh.next)
		if (group != nic->broadcast_group)
			nic_group_settle(group);
	follow_host(&nic->follow_host);
	if (nic->rescan_seconds != nic->config.settings->leave_rescan)
		arm_rescan(nic);
	return 0;
}

void multicast_down(struct nic *nic)
{
	nic_groups_remove(nic);
	timer_cancel(nic->clock, &nic->follow_host);
	timer_cancel(nic->clock, &nic->rescan);
	nic->follow_due = false;
	nic->rescan_seconds = 0;
}

static bool overdue(const struct group_join *join, msec_t now)
{
	return group_join_pending(join) && now - join->started_at >= JOIN_OVERDUE_MSEC;
}

static bool is_neighbour_solicitation(const uint8_t *frame, size_t length)
{
	struct packet packet = packet_of_frame(frame, length);
	struct nd_message nd;

	return wire_classify(packet.ethertype, packet.data, packet.length) == PACKET_ND &&
	       !nd_read(FORM_ETHERNET, packet.data, packet.length, &nd) &&
	       nd.type == ND_NEIGHBOR_SOLICIT;
}

/*
 * Each IPv6 address is asked for in a group of its own, and joining that takes the SA. Without it a
 * solicitation goes where ARP does: every host is in the broadcast group, and IPv6 heeds only the
 * packet's own destination.
 */
static void solicit_by_broadcast(struct nic *nic, const uint8_t *frame, size_t length)
{
	nic->counters.nd_by_broadcast++;
	nic_frame_to_link(nic, &nic->broadcast_group->key, frame, length);
}

static void refuse_new_group(struct nic *nic)
{
	nic->counters.tx_no_group++;
	if (HASH_COUNT(nic->groups) < GROUP_TABLE_MAX) {
		out_of_memory(nic->config.runtime, "a multicast packet was dropped");
		return;
	}
	nic->counters.groups_over_limit++;
	limit_reached(nic->config.runtime, LIMIT_SEND_GROUPS, nic->config.settings->interface,
		      "the adapter is at its limit of %u multicast groups, so packets for further "
		      "groups are dropped",
		      GROUP_TABLE_MAX);
}

static void hold(struct nic *nic, const struct tx_key *key, const uint8_t *frame, size_t length)
{
	bool solicits = nic->broadcast_group && is_neighbour_solicitation(frame, length);
	enum group_use sending = nic_is_guests_frame(nic, frame) ? USE_GUEST_SENDING : USE_SENDING;
	enum group_use use = solicits ? USE_SOLICITING : sending;
	struct multicast_group *group = nic_group_need(nic, key, use);
	msec_t now = clock_now(nic->clock);
	bool refused, without_sa;

	if (!group) {
		if (solicits)
			solicit_by_broadcast(nic, frame, length);
		else
			refuse_new_group(nic);
		return;
	}
	group->used = true;
	group->sent_for = use;
	refused = group == nic->broadcast_group ||
		  (!group_join_pending(&group->receiver) && now < group->refused_until);
	without_sa =
		group->unanswered || overdue(&group->receiver, now) || overdue(&group->sender, now);
	if (solicits && without_sa)
		solicit_by_broadcast(nic, frame, length);
	else if (refused)
		nic->counters.tx_no_group++;
	else
		held_add(nic_held_for(nic, frame), key, frame, length);
	if (refused)
		return;
	if (group->receiver.active || group->sender.active)
		nic_group_settle(group);
	else
		nic_group_join(group, MEMBER_SENDER);
}

bool multicast_can_send(struct nic *nic, const struct tx_key *key)
{
	const struct multicast_group *group = nic_group_find(nic, key);

	return group && group->tx.present;
}

void multicast_transmit(struct nic *nic, const struct tx_key *key, const uint8_t *frame,
			size_t length)
{
	if (multicast_can_send(nic, key))
		nic_frame_to_link(nic, key, frame, length);
	else if (nic->up)
		hold(nic, key, frame, length);
}

void multicast_tx_entry_used(struct nic *nic, const struct tx_key *key)
{
	struct multicast_group *group = nic_group_find(nic, key);

	if (!group)
		return;
	group->used = true;
	group->tx.report_at = MSEC_NEVER;
}
