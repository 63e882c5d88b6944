// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_group.h"

#include <stdlib.h>

#include "provider/base/shortage.h"
#include "provider/ipoib/nic_to_link.h"
#include "provider/port/link_values.h"

/* How long a refused send-only join is remembered: this at first, doubling up to the second. */
#define REFUSAL_MSEC_MIN 500
#define REFUSAL_MSEC_MAX 4000

static struct ibat_gid mgid_of(const struct multicast_group *group)
{
	struct ibat_gid mgid;

	memcpy(&mgid, &group->key, sizeof(mgid));
	return mgid;
}

struct multicast_group *nic_group_find(struct nic *nic, const struct tx_key *key)
{
	struct multicast_group *group;

	HASH_FIND(hh, nic->groups, key, sizeof(*key), group);
	return group;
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

void nic_group_settle(struct multicast_group *group)
{
	const struct group_join *join =
		joined(&group->receiver) ? &group->receiver : &group->sender;
	struct nic *nic = group->nic;
	int err = 0;

	if (joined(&group->receiver)) {
		leave(&group->sender);
		err = attach(group, &join->membership.record);
	} else if (!group_join_pending(&group->receiver)) {
		attach(group, NULL);
	}
	if (err && !group->attach_failed) {
		struct ibat_gid mgid = mgid_of(group);

		log_at(nic->config.runtime->log, LOG_WARNING,
		       "%s: cannot receive from the group %s: %s", nic->config.settings->interface,
		       gid_text(&mgid).chars, strerror(-err));
	}
	group->attach_failed = err;
	if (is_shortage(err))
		timer_arm(nic->clock, &nic->follow_host, SHORTAGE_RETRY_MSEC);

	if (joined(join)) {
		group->refusal_span = 0;
		install_tx_entry(group, &join->membership.record);
	} else if (!group_join_pending(&group->receiver) && !group_join_pending(&group->sender)) {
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
	nic_group_settle(join->group);
}

int nic_group_join(struct multicast_group *group, enum member_role role)
{
	struct group_join *join = role == MEMBER_RECEIVER ? &group->receiver : &group->sender;
	struct nic *nic = group->nic;
	struct umad_sa_mcmember_record template = nic->broadcast;
	int err;

	if (join->active)
		return 0;
	member_set_mgid(&template, mgid_of(group));
	join->group = group;
	join->started_at = clock_now(nic->clock);
	join->membership = (struct membership){
		.role = role,
		.settings = nic->config.settings,
		.changed = on_membership,
	};
	err = groups_join(port_groups(nic->config.partition->port), &join->membership, &template);
	join->active = !err;
	if (err) {
		nic->counters.groups_over_limit++;
		group->unanswered = true;
	}
	nic_group_settle(group);
	return err;
}

void nic_group_stop_listening(struct multicast_group *group)
{
	leave(&group->receiver);
	nic_group_settle(group);
}

int nic_group_use(struct multicast_group *group, const struct umad_sa_mcmember_record *record)
{
	int err = attach(group, record);

	return err ? err : install_tx_entry(group, record);
}

static void free_group(struct multicast_group *group)
{
	leave(&group->receiver);
	leave(&group->sender);
	nic_group_settle(group);
	free(group);
}

void nic_group_remove(struct nic *nic, struct multicast_group *group)
{
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
	HASH_DEL(nic->groups, group);
	free_group(group);
}

void nic_groups_remove(struct nic *nic)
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
	return group_join_pending(&group->sender) ? USE_SOLICITING : USE_NONE;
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
		nic_group_remove(nic, victim);
	return victim;
}

struct multicast_group *nic_group_need(struct nic *nic, const struct tx_key *key,
				       enum group_use use)
{
	struct multicast_group *group = nic_group_find(nic, key);

	if (group || !make_room(nic, use))
		return group;
	group = calloc(1, sizeof(*group));
	if (!group)
		return NULL;
	group->key = *key;
	group->nic = nic;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's links */
	HASH_ADD(hh, nic->groups, key, sizeof(*key), group);
	if (HASH_ADDED(group->hh))
		return group;
	free(group);
	return NULL;
}
