/* SPDX-License-Identifier: MIT */
/* An adapter's partition on its port: from port state and P_Key to the broadcast group. */
#ifndef PROVIDER_PORT_PARTITION_H
#define PROVIDER_PORT_PARTITION_H

#include "provider/port/groups.h"
#include "provider/port/port.h"

enum partition_state {
	PARTITION_UP,
	PARTITION_PORT_DOWN,
	PARTITION_NO_SM,
	PARTITION_NO_PKEY,
	PARTITION_JOINING,
	PARTITION_SA_SILENT,
	PARTITION_NO_GROUP,
	PARTITION_MTU_MISMATCH,
	PARTITION_RATE_MISMATCH,
	PARTITION_REFUSED,
};

/* Embedded by its owner, who reads the first part. */
struct partition {
	enum partition_state state;
	struct why why; /* unless up */
	uint16_t pkey;	/* as the port's table holds it, once it is there */
	uint16_t pkey_index;
	struct umad_sa_mcmember_record group; /* when up, and after a mismatch */

	struct port *port;
	const struct settings *settings;
	uint32_t wanted_pkey;
	void (*changed)(struct partition *partition, bool stale);
	struct umad_sa_mcmember_record template;
	bool rejoining;
	struct port_listener listener;
	struct membership membership;
	struct timer retry; /* of a join that the port had no room for */
};

/*
 * pkey may be SETTING_UNSET, for the port's first. role is MEMBER_BROADCAST or MEMBER_OBSERVER.
 * changed follows every change of the partition or the port, but is not called from here.
 */
void partition_open(struct partition *partition, struct port *port, uint32_t pkey,
		    enum member_role role, const struct settings *settings,
		    void (*changed)(struct partition *partition, bool stale));
void partition_close(struct partition *partition);

/* Judges it anew, as after a change of settings, and calls changed. */
void partition_review(struct partition *partition, bool stale);

#endif
