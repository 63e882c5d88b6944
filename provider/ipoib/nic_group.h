/* SPDX-License-Identifier: MIT */
/* An adapter's multicast groups: each one's memberships, its attachment and its transmit entry. */
#ifndef PROVIDER_IPOIB_NIC_GROUP_H
#define PROVIDER_IPOIB_NIC_GROUP_H

#include <errno.h>

#include "provider/base/hash.h"
#include "provider/ipoib/nic_listeners.h"
#include "provider/ipoib/nic_state.h"

/* With the groups that are only sent to, which may also use what the listeners leave. */
#define GROUP_TABLE_MAX (GROUPS_MAX + 256)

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

static inline bool group_join_pending(const struct group_join *join)
{
	return join->active && join->membership.status == -EINPROGRESS;
}

struct multicast_group *nic_group_find(struct nic *nic, const struct tx_key *key);
/* Finds or adds it. NULL without memory, or if the table is full of groups of as much use. */
struct multicast_group *nic_group_need(struct nic *nic, const struct tx_key *key,
				       enum group_use use);
void nic_group_remove(struct nic *nic, struct multicast_group *group);
void nic_groups_remove(struct nic *nic);

/* Does nothing if the group is joined, or being joined, in that role. */
int nic_group_join(struct multicast_group *group, enum member_role role);
void nic_group_stop_listening(struct multicast_group *group);
/* Brings the attachment and the transmit entry into line with the memberships. */
void nic_group_settle(struct multicast_group *group);
/* Receives and sends on a membership that is held elsewhere. */
int nic_group_use(struct multicast_group *group, const struct umad_sa_mcmember_record *record);

#endif
