// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_multicast.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/base/shortage.h"
#include "provider/ipoib/nic_listeners.h"
#include "provider/ipoib/nic_to_link.h"
#include "provider/port/link_values.h"
#include "provider/wire/classify.h"
#include "provider/wire/nd.h"

/* Beyond GROUPS_MAX, so that an IPv6 address that is added later can still be found. */
#define GROUPS_FOR_ND 64
/* With the groups that are only sent to, which may also use what the listeners leave. */
#define GROUP_TABLE_MAX (GROUPS_MAX + 256)

/* A join that takes longer than this is not waited for by neighbour solicitations. */
#define JOIN_OVERDUE_MSEC 500

/* How long a refused send-only join is remembered: this at first, doubling up to the second. */
#define REFUSAL_MSEC_MIN 500
#define REFUSAL_MSEC_MAX 4000

/* Lets one reading of the host's groups serve a burst of reports. */
#define FOLLOW_DELAY_MSEC 2
/* The host's list can only be read whole, so a longer one is read less often. */
#define GROUPS_FOLLOWED_PER_MSEC 8

#define IPV6_SCOPE_LINK 2

/* A transmit entry that the datapath has, so that setting it again unchanged costs nothing. */
struct installed_tx_entry {
	bool present;
	struct link_address address;
	msec_t report_at; /* MSEC_NEVER once it has been reported */
};

/* What a group is wanted for, from the least to the most. */
enum group_use {
	USE_NONE,
	USE_SOLICITING,
	USE_GUEST_SENDING,
	USE_SENDING,
	USE_LISTENING,
};

struct group_join {
	struct membership membership;
	struct multicast_group *group;
	bool active;
	int last_status;
	msec_t started_at;
};

struct multicast_group {
	struct tx_key key; /* the MGID */
	struct nic *nic;
	struct group_join receiver; /* active while the host listens */
	struct group_join sender;   /* active while it sends, unless the other serves */
	struct installed_tx_entry tx;
	bool attached, attach_failed;
	uint16_t attached_mlid;
	bool listed;		 /* among the host's groups when they were last read */
	bool used;		 /* sent to since the last rescan */
	enum group_use sent_for; /* by the frame that was last held for it */
	bool unanswered;	 /* the last join got no answer, or the port had no room for it */
	msec_t refused_until;
	msec_t refusal_span;
	UT_hash_handle hh;
};

static struct ibat_gid mgid_of(const struct multicast_group *group)
{
	struct ibat_gid mgid;

	memcpy(&mgid, &group->key, sizeof(mgid));
	return mgid;
}

static struct multicast_group *find_group(struct nic *nic, const struct tx_key *key)
{
	struct multicast_group *group;

	HASH_FIND(hh, nic->groups, key, sizeof(*key), group);
	return group;
}

static struct tx_key key_for_ip(struct nic *nic, const struct ibat_ip *ip)
{
	struct ibat_gid mgid = mgid_for_ip(member_mgid(&nic->broadcast), ip);

	return tx_key_for_mgid(&mgid);
}

static struct link_address address_of(struct nic *nic, const struct umad_sa_mcmember_record *record)
{
	const struct settings *settings = nic->config.settings;
	struct link_address address = link_address_from_group(record);

	if (!nic_on_roce(nic))
		return address;
	if (settings->service_level != SETTING_UNSET)
		address.sl = (uint8_t)settings->service_level;
	if (settings->traffic_class != SETTING_UNSET)
		address.traffic_class = (uint8_t)settings->traffic_class;
	/* RoCE v2 makes it the time to live. */
	if (!address.hop_limit)
		address.hop_limit = 1;
	return address;
}

static bool address_equal(const struct link_address *a, const struct link_address *b)
{
	return gid_equal(&a->gid, &b->gid) && a->qpn == b->qpn && a->flow_label == b->flow_label &&
	       a->lid == b->lid && a->sl == b->sl && a->rate == b->rate &&
	       a->traffic_class == b->traffic_class && a->hop_limit == b->hop_limit &&
	       a->global == b->global;
}

static void remove_tx_entry(struct nic *nic, const struct tx_key *key,
			    struct installed_tx_entry *tx)
{
	if (tx->present)
		datapath_remove_tx_entry(nic->datapath, key);
	tx->present = false;
}

static int set_tx_entry(struct nic *nic, const struct tx_key *key, struct installed_tx_entry *tx,
			const struct link_address *address, msec_t report_at)
{
	int err;

	if (tx->present && tx->report_at == report_at && address_equal(&tx->address, address))
		return 0;
	err = datapath_set_tx_entry(nic->datapath, key, address, report_at);
	if (err) {
		/* The old one is wrong now, and without any the next frame has us try again. */
		remove_tx_entry(nic, key, tx);
		return err;
	}
	*tx = (struct installed_tx_entry){ true, *address, report_at };
	return 0;
}

/* NULL detaches. */
static int attach(struct multicast_group *group, const struct umad_sa_mcmember_record *record)
{
	struct link *link = group->nic->config.link;
	struct ibat_gid mgid = mgid_of(group);
	int err;

	if (group->attached && (!record || be16toh(record->mlid) != group->attached_mlid)) {
		link->ops->detach(link, &mgid, group->attached_mlid);
		group->attached = false;
	}
	if (!record || group->attached)
		return 0;
	group->attached_mlid = be16toh(record->mlid);
	err = link->ops->attach(link, &mgid, group->attached_mlid);
	group->attached = !err;
	return err;
}

static int install_tx_entry(struct multicast_group *group,
			    const struct umad_sa_mcmember_record *record)
{
	struct link_address address = address_of(group->nic, record);
	/* One report in each period tells the rescan that the group is not idle. */
	bool watched = !group->used && group != group->nic->broadcast_group;
	int err = set_tx_entry(group->nic, &group->key, &group->tx, &address,
			       watched ? 0 : MSEC_NEVER);

	if (!err)
		nic_release(group->nic, &group->key);
	return err;
}

static bool joined(const struct group_join *join)
{
	return join->active && !join->membership.status;
}

static bool joining(const struct group_join *join)
{
	return join->active && join->membership.status == -EINPROGRESS;
}

static void leave(struct group_join *join)
{
	if (join->active)
		groups_leave(&join->membership);
	join->active = false;
}

/* Nobody listening is the usual cause, and no fault, so it is counted but not logged. */
static void remember_refusal(struct multicast_group *group)
{
	msec_t span = group->refusal_span ? 2 * group->refusal_span : REFUSAL_MSEC_MIN;

	group->refusal_span = span < REFUSAL_MSEC_MAX ? span : REFUSAL_MSEC_MAX;
	group->refused_until = clock_now(group->nic->clock) + group->refusal_span;
}

static void settle(struct multicast_group *group)
{
	const struct group_join *join =
		joined(&group->receiver) ? &group->receiver : &group->sender;
	struct nic *nic = group->nic;
	int err = 0;

	if (joined(&group->receiver)) {
		leave(&group->sender);
		err = attach(group, &join->membership.record);
	} else if (!joining(&group->receiver)) {
		attach(group, NULL);
	}
	if (err && !group->attach_failed) {
		struct ibat_gid mgid = mgid_of(group);

		log_at(nic->config.runtime->log, LOG_WARNING,
		       "%s: cannot receive from the group %s: %s", nic->config.settings->interface,
		       gid_text(&mgid).chars, strerror(-err));
	}
	group->attach_failed = err;

	if (joined(join)) {
		group->refusal_span = 0;
		install_tx_entry(group, &join->membership.record);
	} else if (!joining(&group->receiver) && !joining(&group->sender)) {
		if (group->sender.active)
			remember_refusal(group);
		leave(&group->sender);
		remove_tx_entry(nic, &group->key, &group->tx);
		nic->counters.tx_no_group += nic_drop_held(nic, &group->key);
	}
}

/* NULL unless the SA refused. A port that is down or an SA that is silent affects every group. */
static const char *refusal_text(int status)
{
	switch (status) {
	case -EMSGSIZE:
		return "its MTU is above the port's";
	case -ERANGE:
		return "its rate is above the port's";
	case -ENOENT:
		return "the SA would not create it";
	case -ECONNREFUSED:
		return "the SA refused; its values may differ from the broadcast group's";
	default:
		return NULL;
	}
}

/* The host's socket call has succeeded, so nothing else tells why it hears nothing. */
static void log_refusal(struct group_join *join)
{
	const struct nic_config *config = &join->group->nic->config;
	struct ibat_gid mgid = mgid_of(join->group);
	int status = join->membership.status;

	if (refusal_text(status) && status != join->last_status)
		log_at(config->runtime->log, LOG_WARNING, "%s: cannot join the group %s: %s",
		       config->settings->interface, gid_text(&mgid).chars, refusal_text(status));
	join->last_status = status;
}

static void on_membership(struct membership *membership)
{
	struct group_join *join = container_of(membership, struct group_join, membership);

	if (membership->role == MEMBER_RECEIVER)
		log_refusal(join);
	join->group->unanswered = membership->status == -ETIMEDOUT;
	settle(join->group);
}

static void start_join(struct multicast_group *group, struct group_join *join,
		       enum member_role role)
{
	struct nic *nic = group->nic;
	struct umad_sa_mcmember_record template = nic->broadcast;

	if (join->active)
		return;
	member_set_mgid(&template, mgid_of(group));
	join->group = group;
	join->started_at = clock_now(nic->clock);
	join->membership = (struct membership){
		.role = role,
		.settings = nic->config.settings,
		.changed = on_membership,
	};
	join->active = !groups_join(port_groups(nic->config.partition->port), &join->membership,
				    &template);
	if (!join->active) {
		nic->counters.groups_over_limit++;
		group->unanswered = true;
	}
	settle(group);
}

static void free_group(struct multicast_group *group)
{
	leave(&group->receiver);
	leave(&group->sender);
	settle(group);
	free(group);
}

static void remove_group(struct nic *nic, struct multicast_group *group)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
	HASH_DEL(nic->groups, group);
	free_group(group);
}

static void remove_groups(struct nic *nic)
{
	struct multicast_group *group;

	HASH_DRAIN(hh, nic->groups, group, free_group(group));
	nic->broadcast_group = NULL;
}

static enum group_use use_of(const struct multicast_group *group)
{
	if (group->listed || group == group->nic->broadcast_group)
		return USE_LISTENING;
	if (!group->sender.active || !group->used)
		return USE_NONE;
	if (group->sent_for != USE_SOLICITING)
		return group->sent_for;
	return joining(&group->sender) ? USE_SOLICITING : USE_NONE;
}

/* The oldest of the least use gives way, if the newcomer's use is greater. */
static bool make_room(struct nic *nic, enum group_use use)
{
	struct multicast_group *victim = NULL;

	if (HASH_COUNT(nic->groups) < GROUP_TABLE_MAX)
		return true;
	for (struct multicast_group *group = nic->groups; group && use != USE_NONE;
	     group = group->hh.next) {
		if (use_of(group) < use) {
			victim = group;
			use = use_of(group);
		}
	}
	if (victim)
		remove_group(nic, victim);
	return victim;
}

static struct multicast_group *need_group(struct nic *nic, const struct tx_key *key,
					  enum group_use use)
{
	struct multicast_group *group = find_group(nic, key);

	if (group || !make_room(nic, use))
		return group;
	group = calloc(1, sizeof(*group));
	if (!group)
		return NULL;
	group->key = *key;
	group->nic = nic;
	HASH_ADD(hh, nic->groups, key, sizeof(*key), group);
	if (HASH_ADDED(group->hh))
		return group;
	free(group);
	return NULL;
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
		struct multicast_group *group = find_group(nic, &key);

		if (!reaches_link(ip) || (group && group->listed) ||
		    (which == ADMIT_JOINED && !(group && group->receiver.active)) ||
		    (which == ADMIT_FOR_ND && !group_is_for_nd(ip)))
			continue;
		group = *listed < limit ? need_group(nic, &key, USE_LISTENING) : NULL;
		if (group) {
			group->listed = true;
			++*listed;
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
		if (group->listed && group->attach_failed) {
			settle(group);
		} else if (group->listed) {
			start_join(group, &group->receiver, MEMBER_RECEIVER);
		} else if (group->receiver.active) {
			leave(&group->receiver);
			settle(group);
		}
	}
}

static void follow_host(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, follow_host);
	size_t count;
	struct ibat_ip *ips = listeners_read(nic, &count);

	nic->follow_due = false;
	if (!ips) {
		timer_arm(nic->clock, timer, SHORTAGE_RETRY_MSEC);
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
			settle(group);
		} else {
			remove_group(nic, group);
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
	int err;

	nic->broadcast_group = need_group(nic, &key, USE_LISTENING);
	if (!nic->broadcast_group)
		return -ENOMEM;
	err = attach(nic->broadcast_group, &nic->broadcast);
	return err ? err : install_tx_entry(nic->broadcast_group, &nic->broadcast);
}

int multicast_up(struct nic *nic, struct why *why)
{
	const struct umad_sa_mcmember_record *broadcast = &nic->config.partition->group;
	int err;

	if (!same_terms(&nic->broadcast, broadcast))
		remove_groups(nic);
	nic->broadcast = *broadcast;
	err = use_broadcast_group(nic);
	if (err)
		return fail(why, err, "cannot use the broadcast group %s: %s",
			    gid_text(member_mgid(broadcast)).chars, strerror(-err));

	for (struct multicast_group *group = nic->groups; group; group = group->hh.next)
		if (group != nic->broadcast_group)
			settle(group);
	follow_host(&nic->follow_host);
	if (nic->rescan_seconds != nic->config.settings->leave_rescan)
		arm_rescan(nic);
	return 0;
}

void multicast_down(struct nic *nic)
{
	remove_groups(nic);
	timer_cancel(nic->clock, &nic->follow_host);
	timer_cancel(nic->clock, &nic->rescan);
	nic->follow_due = false;
	nic->rescan_seconds = 0;
}

static bool overdue(const struct group_join *join, msec_t now)
{
	return joining(join) && now - join->started_at >= JOIN_OVERDUE_MSEC;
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
	nic->counters.groups_over_limit++;
	nic->counters.tx_no_group++;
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
	struct multicast_group *group = need_group(nic, key, use);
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
		  (!joining(&group->receiver) && now < group->refused_until);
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
		settle(group);
	else
		start_join(group, &group->sender, MEMBER_SENDER);
}

bool multicast_can_send(struct nic *nic, const struct tx_key *key)
{
	const struct multicast_group *group = find_group(nic, key);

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
	struct multicast_group *group = find_group(nic, key);

	if (!group)
		return;
	group->used = true;
	group->tx.report_at = MSEC_NEVER;
}
