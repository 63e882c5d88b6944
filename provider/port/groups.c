// SPDX-License-Identifier: MIT
#include "provider/port/groups.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/base/limits.h"
#include "provider/base/shortage.h"
#include "provider/port/groups_private.h"

#define BACKOFF_FIRST 500
#define BACKOFF_LONGEST 16000
/* Once BCJoinRetry attempts have been refused. */
#define BACKOFF_RESIGNED 300000

/* With jitter at most 22.5 s apart, and 500 queries a second from 10,000 nodes. */
#define POLL_PERIOD 20000
#define POLLS_PER_RENEWAL 3

/* After something that may make Linux's IPoIB leave, and then at doubling intervals. */
#define RECHECK_FIRST 600
#define RECHECKS 3

#define MLID_FIRST 0xc000
#define MLID_COUNT 0x3fff

/* These keep a group in existence, and they are the ones that Linux's IPoIB may hold too. */
#define JOIN_OWNING \
	(UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER | UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER)

#define ROLE(role) (1U << (role))
#define ROLES_RECEIVING (ROLE(MEMBER_RECEIVER) | ROLE(MEMBER_BROADCAST))

static const struct ibat_gid *port_gid(const struct group *group)
{
	return &group->table->port->attr->gid;
}

static unsigned int roles(const struct group *group)
{
	const struct membership *member;
	unsigned int all = 0;

	DL_FOREACH(group->members, member)
		all |= ROLE(member->role);
	return all;
}

static bool shared_with_kernel(const struct group *group)
{
	struct group_port *port = group->table->port;

	return port->kernel_uses(port, be16toh(group->template.pkey));
}

/* Beside the kernel's IPoIB we use bits that it does not, so that neither's leave ends the other.
 */
static uint8_t wanted_state(const struct group *group)
{
	if (roles(group) & ROLES_RECEIVING)
		return shared_with_kernel(group) ? UMAD_SA_MCM_JOIN_STATE_NON_MEMBER
						 : UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
	if (roles(group) & ROLE(MEMBER_SENDER))
		return group->old_sa || shared_with_kernel(group)
			       ? UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_NON_MEMBER
			       : UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER;
	return 0;
}

/* A callback may change the list in any way, so the search starts over after each. */
static void notify_members(struct group *group)
{
	for (;;) {
		struct membership *member;

		DL_SEARCH_SCALAR(group->members, member, event_due, true);
		if (!member)
			return;
		member->event_due = false;
		member->status = group->status;
		member->record = group->record;
		member->changed(member);
	}
}

static void set_status(struct group *group, int status)
{
	struct membership *member;

	group->status = status;
	DL_FOREACH(group->members, member)
		member->event_due = true;
	notify_members(group);
}

static void succeed(struct group *group, const struct umad_sa_mcmember_record *record)
{
	group->record = *record;
	/* Linux and Windows create groups with none, and an ACK timeout made from 0 is 8 us. */
	if (!(record->pkt_life & SELECTED_CODE))
		group->record.pkt_life = port_attr_packet_life(group->table->port->attr);
	group->held |= group->asked;
	group->confirmed = true;
	group->confirmed_at = clock_now(group->table->clock);
	group->failures = group->refusals = 0;
	schedule(group, 0);
	set_status(group, 0);
}

static void back_off(struct group *group, int status)
{
	msec_t delay = MIN((msec_t)BACKOFF_FIRST << MIN(group->failures, 8), BACKOFF_LONGEST);
	bool silent = status == -ETIMEDOUT;

	group->failures++;
	if (silent)
		group->unsure |= group->asked;
	if (!silent && ++group->refusals >= group->join_retries)
		delay = BACKOFF_RESIGNED;
	schedule(group, group->members ? clock_jitter(group->table->clock, delay) : 0);
	/* The switches go on forwarding without their manager. */
	if (!silent || group->status)
		set_status(group, status);
}

/* A link waits for its broadcast group. Any user can make us ask for others, so those take turns.
 */
static int submit(struct group *group, const struct sa_query *query)
{
	struct sa_client *sa = group->table->port->sa;
	unsigned int all = roles(group);

	if (all & (ROLE(MEMBER_BROADCAST) | ROLE(MEMBER_OBSERVER)))
		return sa_submit(sa, &group->request, query, group->retry);
	return sa_submit_for(sa, all & ROLE(MEMBER_RECEIVER) ? SA_USER_RECEIVERS : SA_USER_SENDERS,
			     &group->request, query, group->retry);
}

static void ask(struct group *group, struct sa_query query,
		void (*done)(struct sa_request *request, int err, const union sa_record *record))
{
	group->request.done = done;
	/* A port's groups cannot fill a queue, so only memory can be short. */
	if (submit(group, &query)) {
		out_of_memory(group->table->runtime, "a multicast join or leave has to wait");
		schedule(group, SHORTAGE_RETRY_MSEC);
	}
}

static struct group *group_of(struct sa_request *request)
{
	return container_of(request, struct group, request);
}

/* For the last request of an attempt: any refusal means that there is no such group. */
static void on_last_resort(struct sa_request *request, int err, const union sa_record *record)
{
	if (!err)
		succeed(group_of(request), &record->member);
	else
		back_off(group_of(request), err == -ETIMEDOUT || err == -EOVERFLOW ? err : -ENOENT);
}

/* Every host of the partition is now held to our modest guess, and only the SM can lift that. */
static void on_created(struct sa_request *request, int err, const union sa_record *record)
{
	struct group *group = group_of(request);

	if (!err && roles(group) & ROLE(MEMBER_BROADCAST))
		log_at(group->table->runtime->log, LOG_NOTICE,
		       "partition 0x%04x had no IPoIB broadcast group, so one was created at MTU "
		       "%u "
		       "and %g Gb/s; for other values, define it in the subnet manager",
		       be16toh(group->template.pkey), mtu_bytes(record->member.mtu),
		       rate_mbps(record->member.rate) / 1000.0);
	on_last_resort(request, err, record);
}

/* The SA refuses for many reasons with one status. The group's record tells them apart. */
static void on_diagnosis(struct sa_request *request, int err, const union sa_record *record)
{
	struct group *group = group_of(request);
	const struct port_attr *port = group->table->port->attr;

	if (err == -ENOENT && roles(group) & ROLES_RECEIVING) {
		group->asked |= UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER;
		ask(group,
		    sa_ask_join(&group->template, port_gid(group), group->asked, SA_JOIN_CREATING),
		    on_created);
		return;
	}
	if (!err) {
		group->record = record->member;
		if (mtu_bytes(group->record.mtu) > port->mtu)
			err = -EMSGSIZE;
		else if (rate_mbps(group->record.rate) > port->rate_mbps)
			err = -ERANGE;
		else
			err = -ECONNREFUSED;
	}
	back_off(group, err);
}

static void on_joined(struct sa_request *request, int err, const union sa_record *record)
{
	struct group *group = group_of(request);

	if (err == -ECONNREFUSED && group->asked == UMAD_SA_MCM_JOIN_STATE_SEND_ONLY_FULL_MEMBER) {
		group->old_sa = true;
		schedule(group, 0);
	} else if (err && err != -ETIMEDOUT && roles(group) & ROLES_RECEIVING) {
		ask(group, sa_ask_group(member_mgid(&group->template)), on_diagnosis);
	} else {
		on_last_resort(request, err, record);
	}
}

static void on_left(struct sa_request *request, int err, const union sa_record *record)
{
	schedule(group_of(request), 0);
}

/* Without an SA, the links of one fabric must agree on an MLID from the MGID alone. */
static void join_unmanaged(struct group *group)
{
	struct umad_sa_mcmember_record record = group->template;
	uint32_t sum = 0;

	for (size_t i = 0; i < sizeof(record.mgid); i++)
		sum = sum * 31 + record.mgid[i];
	memcpy(record.portgid, port_gid(group), sizeof(record.portgid));
	record.mlid = group->table->port->identity->roce
			      ? 0
			      : htobe16((uint16_t)(MLID_FIRST + sum % MLID_COUNT));
	succeed(group, &record);
}

static void ask_to_join(struct group *group, enum sa_join_kind kind)
{
	ask(group, sa_ask_join(&group->template, port_gid(group), group->asked, kind), on_joined);
}

/*
 * A sender joins only a group that it has seen to exist. OpenSM logs an error for a join that lacks
 * the values to create one, and with them each unheard destination would take one of the few MLIDs.
 */
static void on_group_read(struct sa_request *request, int err, const union sa_record *record)
{
	struct group *group = group_of(request);

	if (roles(group) & ROLES_RECEIVING) {
		schedule(group, 0);
	} else if (!err && roles(group) & ROLE(MEMBER_SENDER)) {
		group->asked = wanted_state(group);
		ask_to_join(group, SA_JOIN_EXISTING);
	} else {
		on_last_resort(request, err, record);
	}
}

static void join(struct group *group, uint8_t state)
{
	group->asked = state;
	if (!group->table->port->sa) {
		join_unmanaged(group);
	} else if (roles(group) & ROLE(MEMBER_BROADCAST)) {
		ask_to_join(group, SA_JOIN_EXISTING);
	} else if (roles(group) & ROLE(MEMBER_RECEIVER)) {
		ask_to_join(group, SA_JOIN_MATCHING);
	} else {
		group->asked = 0;
		ask(group, sa_ask_group(member_mgid(&group->template)), on_group_read);
	}
}

/* Gives up one unwanted bit, since the SA refuses a leave that names any that it has forgotten. */
static bool leave_surplus(struct group *group, uint8_t wanted)
{
	uint8_t surplus = (group->held | group->unsure) & (uint8_t)~wanted;

	if (!group->table->port->sa || group->table->shares_port)
		return false;
	if (surplus & JOIN_OWNING && shared_with_kernel(group))
		surplus &= (uint8_t)~JOIN_OWNING;
	if (!surplus)
		return false;
	surplus &= (uint8_t)-surplus;
	group->held &= (uint8_t)~surplus;
	group->unsure &= (uint8_t)~surplus;
	group->asked = surplus;
	ask(group, sa_ask_leave(&group->template, port_gid(group), surplus), on_left);
	return true;
}

static void group_free(struct group *group)
{
	sa_cancel(&group->request);
	timer_cancel(group->table->clock, &group->timer);
	free(group);
}

static void reconcile(struct timer *timer)
{
	struct group *group = container_of(timer, struct group, timer);
	uint8_t wanted;

	group->inherited = false;
	/* A mere reading leaves nothing at the SA that would have to be undone. */
	if (!group->members && group->request.done == on_group_read)
		sa_cancel(&group->request);
	if (group->request.transaction)
		return;
	if (group->table->port->attr->state != PORT_ACTIVE) {
		group->held = group->unsure = 0;
		if (group->members) {
			set_status(group, -ENETDOWN);
			return;
		}
	}
	wanted = wanted_state(group);
	if (group->members) {
		const struct settings *settings = group->members->settings;

		group->retry =
			(struct sa_retry_policy){ settings->sa_timeout, settings->sa_retries };
		group->join_retries = settings->join_retries;
		if (!group->confirmed || wanted & ~group->held) {
			group->confirmed = false;
			join(group, wanted);
			return;
		}
	}
	if (leave_surplus(group, wanted))
		return;
	if (group->members) {
		notify_members(group);
		return;
	}
	HASH_DELETE(hh, group->table->groups, group);
	group_free(group);
}

int group_add(struct group_table *table, const struct umad_sa_mcmember_record *template,
	      struct group **added)
{
	struct group *group;

	if (HASH_COUNT(table->groups) >= PORT_GROUPS_MAX) {
		limit_reached(table->runtime, LIMIT_PORT_GROUPS, NULL,
			      "the port %s is at its limit of %u multicast groups, so no more are "
			      "joined",
			      gid_text(&table->port->attr->gid).chars, PORT_GROUPS_MAX);
		return -ENOBUFS;
	}
	group = malloc(sizeof(*group));
	if (!group)
		return out_of_memory(table->runtime, "a multicast group was not joined");
	*group = (struct group){ .template = *template,
				 .table = table,
				 .status = -EINPROGRESS,
				 .timer.fire = reconcile };
	member_set_mgid(&group->record, *member_mgid(template));
	HASH_ADD(hh, table->groups, template.mgid, sizeof(template->mgid), group);
	if (!HASH_ADDED(group->hh)) {
		free(group);
		return out_of_memory(table->runtime, "a multicast group was not joined");
	}
	*added = group;
	return 0;
}

int groups_join(struct group_table *table, struct membership *membership,
		const struct umad_sa_mcmember_record *template)
{
	struct group *group;
	bool kept_up;

	HASH_FIND(hh, table->groups, member_mgid(template), sizeof(template->mgid), group);
	if (!group) {
		int err = group_add(table, template, &group);

		if (err)
			return err;
	}
	if (memcmp(&group->template, template, sizeof(*template)) != 0) {
		group->template = *template;
		group->confirmed = group->inherited = false;
	}
	kept_up = group->inherited && !group->status;
	if (!group->members && !kept_up) {
		group->confirmed = false;
		group->status = -EINPROGRESS;
	}
	membership->status = kept_up ? 0 : -EINPROGRESS;
	if (kept_up)
		membership->record = group->record;
	membership->group = group;
	membership->event_due = true;
	DL_APPEND(group->members, membership);
	schedule(group, 0);
	return 0;
}

void groups_leave(struct membership *membership)
{
	struct group *group = membership->group;

	if (!group)
		return;
	DL_DELETE(group->members, membership);
	membership->group = NULL;
	schedule(group, 0);
}

void groups_visit(struct group_table *table,
		  void (*visit)(void *context, const struct group_view *group), void *context)
{
	for (struct group *group = table->groups; group; group = group->hh.next) {
		struct group_view view = { &group->record, group->status, group->held, 0 };
		const struct membership *member;

		DL_COUNT(group->members, member, view.members);
		if (view.members)
			visit(context, &view);
	}
}

const struct umad_sa_mcmember_record *groups_find_mac(struct group_table *table, uint16_t pkey,
						      const struct ibat_mac *mac,
						      const struct ibat_gid *mgid)
{
	for (struct group *group = table->groups; group; group = group->hh.next) {
		struct ibat_mac its = mac_for_mgid(member_mgid(&group->template));

		if (group->members && !group->status && mac_equal(&its, mac) &&
		    (!mgid || gid_equal(mgid, member_mgid(&group->template))) &&
		    pkey_same_partition(be16toh(group->template.pkey), pkey))
			return &group->record;
	}
	return NULL;
}

void groups_share_port(struct group_table *table)
{
	table->shares_port = true;
}

bool groups_leaving(const struct group_table *table)
{
	for (const struct group *group = table->groups; group; group = group->hh.next)
		if (!group->members && !group->inherited)
			return true;
	return false;
}

static void arm_recheck(struct group_table *table)
{
	timer_arm(table->clock, &table->recheck_timer,
		  clock_jitter(table->clock, (msec_t)RECHECK_FIRST << table->rechecks));
}

static void on_recheck_timer(struct timer *timer)
{
	struct group_table *table = container_of(timer, struct group_table, recheck_timer);

	for (struct group *group = table->groups; group; group = group->hh.next) {
		if (group->confirmed && group->members &&
		    group->held & UMAD_SA_MCM_JOIN_STATE_NON_MEMBER) {
			group->confirmed = false;
			schedule(group, 0);
		}
	}
	if (++table->rechecks < RECHECKS)
		arm_recheck(table);
}

void groups_recheck(struct group_table *table)
{
	table->rechecks = 0;
	arm_recheck(table);
}

void group_table_restart(struct group_table *table)
{
	/* What restarts us makes Linux's IPoIB leave and join again, perhaps after we have joined.
	 */
	groups_recheck(table);
	sa_cancel(&table->poll_request);
	for (struct group *group = table->groups; group; group = group->hh.next) {
		/* A join that is cut short may have been granted, and a leave may not. */
		if (group->request.transaction)
			group->unsure |= group->asked;
		sa_cancel(&group->request);
		group->confirmed = false;
		group->failures = group->refusals = 0;
		schedule(group, 0);
	}
}

static void on_polled(struct sa_request *request, int err, const union sa_record *record)
{
	struct group_table *table = container_of(request, struct group_table, poll_request);
	struct group *group = NULL;

	if (err == -ENOENT)
		table->port->memberships_lost(table->port);
	if (!err)
		HASH_FIND(hh, table->groups, member_mgid(&record->member),
			  sizeof(record->member.mgid), group);
	if (group)
		group->confirmed_at = clock_now(table->clock);
}

/* A poll lasts until the next, so that an SM which returns meanwhile is found out at once. */
static void poll_membership(struct group_table *table, const struct group *group)
{
	struct sa_query query = sa_ask_membership(member_mgid(&group->template), port_gid(group));
	struct sa_retry_policy retry = { POLL_PERIOD / 4, 3 };

	sa_submit(table->port->sa, &table->poll_request, &query, retry);
}

static void on_poll_timer(struct timer *timer)
{
	struct group_table *table = container_of(timer, struct group_table, poll_timer);
	bool renew = ++table->polls % POLLS_PER_RENEWAL == 0;
	const struct group *oldest = NULL;

	sa_cancel(&table->poll_request);
	for (struct group *group = table->groups; group; group = group->hh.next) {
		if (!group->confirmed || !group->members)
			continue;
		/* One confirmed since an SM restarted would not show that it has. */
		if (group->held && (!oldest || group->confirmed_at < oldest->confirmed_at))
			oldest = group;
		/*
		 * Nothing announces that a group which we do not keep alive has vanished, that the
		 * kernel has made an interface and so changed the bits that we want, or that
		 * another process has left on the port's behalf.
		 */
		if (renew && (!(group->held & JOIN_OWNING) || shared_with_kernel(group) ||
			      table->shares_port)) {
			group->confirmed = false;
			schedule(group, 0);
		}
	}
	if (table->port->eventless && oldest)
		poll_membership(table, oldest);
	timer_arm(table->clock, timer, clock_jitter(table->clock, POLL_PERIOD));
}

struct group_table *group_table_create(const struct runtime *runtime, struct group_port *port)
{
	struct group_table *table = malloc(sizeof(*table));

	if (!table)
		return NULL;
	*table = (struct group_table){ .clock = runtime->clock,
				       .runtime = runtime,
				       .port = port,
				       .poll_timer.fire = on_poll_timer,
				       .recheck_timer.fire = on_recheck_timer,
				       .poll_request.done = on_polled };
	if (port->sa)
		timer_arm(table->clock, &table->poll_timer,
			  clock_jitter(table->clock, POLL_PERIOD));
	return table;
}

void group_table_destroy(struct group_table *table)
{
	struct group *group;

	HASH_DRAIN(hh, table->groups, group, group_free(group));
	sa_cancel(&table->poll_request);
	timer_cancel(table->clock, &table->poll_timer);
	timer_cancel(table->clock, &table->recheck_timer);
	free(table);
}
