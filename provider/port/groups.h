/* SPDX-License-Identifier: MIT */
/*
 * A port's multicast memberships. The SA keeps one for each port and group and does not count, so
 * the counting is done here. A membership is kept up, through refusals and SM restarts, until left.
 */
#ifndef PROVIDER_PORT_GROUPS_H
#define PROVIDER_PORT_GROUPS_H

#include "provider/base/runtime.h"
#include "provider/port/port_attr.h"
#include "provider/registry/settings.h"

#define PORT_GROUPS_MAX 2048

enum member_role {
	/* Never joins, leaves or creates: it reads the record of a group that the kernel is in. */
	MEMBER_OBSERVER,
	/* Joins an existing group, to send only. */
	MEMBER_SENDER,
	/* Joins with the template's values, so creating the group if there is none. */
	MEMBER_RECEIVER,
	/* Joins on the group's own terms; only if it does not exist, creates it from the template.
	 */
	MEMBER_BROADCAST,
};

struct group;
struct group_table;
struct sa_client;

/* Embedded by its owner, who fills in the first three fields. */
struct membership {
	enum member_role role;
	const struct settings *settings; /* read at each request */
	/*
	 * After each attempt, and when a membership is lost; never from inside groups_join(). It
	 * may join and leave, this membership included.
	 */
	void (*changed)(struct membership *membership);

	/*
	 * 0 when joined. Otherwise -EINPROGRESS (no outcome yet), -ENETDOWN (port), -ETIMEDOUT (SA
	 * silent), -ENOENT (no such group), -EMSGSIZE (the port's MTU is too small), -ERANGE (the
	 * port is too slow), -EOVERFLOW (its record came in a table that was cut) or -ECONNREFUSED.
	 * A silent SA does not end a membership once held.
	 */
	int status;
	/* The SA's record: when joined, with a lifetime; and with -EMSGSIZE and -ERANGE. */
	struct umad_sa_mcmember_record record;

	struct group *group;
	bool event_due;
	struct membership *prev, *next;
};

/*
 * template gives the MGID, the P_Key and the values to create the group with: for an IP group, the
 * broadcast group's record with the MGID replaced. A port with no SA answers with the template.
 * A membership that was handed over is joined by the time that this returns.
 */
int groups_join(struct group_table *table, struct membership *membership,
		const struct umad_sa_mcmember_record *template);
void groups_leave(struct membership *membership);

/* For reports. */
struct group_view {
	const struct umad_sa_mcmember_record *record;
	int status;
	uint8_t join_state; /* the bits that we hold at the SA */
	unsigned int members;
};

void groups_visit(struct group_table *table,
		  void (*visit)(void *context, const struct group_view *group), void *context);

/* The record of a joined group that this MAC stands for in that partition, or NULL. mgid is
 * optional. */
const struct umad_sa_mcmember_record *groups_find_mac(struct group_table *table, uint16_t pkey,
						      const struct ibat_mac *mac,
						      const struct ibat_gid *mgid);

/*
 * When a group's last full member leaves, OpenSM drops the non-members without a word, even from a
 * permanent group. This has ours renewed a few times over the next seconds.
 */
void groups_recheck(struct group_table *table);

/* For a port that other processes may use: we never leave, and undo their leaves by renewing. */
void groups_share_port(struct group_table *table);

/* Whether a leave is still on its way, which a clean stop waits for. */
bool groups_leaving(const struct group_table *table);

/* The port that a table belongs to, embedded by it. */
struct group_port {
	const struct port_identity *identity;
	const struct port_attr *attr;
	struct sa_client *sa; /* NULL on a port that has no SA */
	bool eventless;	      /* it cannot tell when an SM restarts, so a membership is polled */
	/* Whether the kernel has an IPoIB interface in that partition. */
	bool (*kernel_uses)(struct group_port *port, uint16_t pkey);
	/* A poll found that the SA has forgotten us. */
	void (*memberships_lost)(struct group_port *port);
};

struct group_table *group_table_create(const struct runtime *runtime, struct group_port *port);
void group_table_destroy(struct group_table *table);
/* The SA may have forgotten us: join everything again, or fail everything if the port is down. */
void group_table_restart(struct group_table *table);

#endif
