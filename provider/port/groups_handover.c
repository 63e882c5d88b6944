// SPDX-License-Identifier: MIT
#include "provider/port/groups_handover.h"

#include <errno.h>

#include "provider/port/groups_private.h"

/* A membership from before a restart waits this long for its sender, and up to as long again. */
#define INHERITED_FOR 30000

struct saved_group {
	struct umad_sa_mcmember_record template, record;
	uint8_t held, unsure, joined, confirmed, old_sa;
	uint8_t reserved[3];
};

static_assert(sizeof(struct saved_group) == 120, "fixed layout");

void group_table_save(const struct group_table *table, struct handover_writer *writer)
{
	for (const struct group *group = table->groups; group; group = group->hh.next) {
		struct saved_group saved = {
			.template = group->template,
			.record = group->record,
			.held = group->held,
			.unsure = group->unsure | (group->request.transaction ? group->asked : 0),
			.joined = !group->status && (group->members || group->inherited),
			.confirmed = group->confirmed,
			.old_sa = group->old_sa,
		};

		handover_put(writer, HANDOVER_GROUP, &saved, sizeof(saved));
	}
}

void group_table_restore(struct group_table *table, struct handover_section port)
{
	HANDOVER_FOREACH(section, port, HANDOVER_GROUP) {
		struct saved_group saved;
		struct group *group;

		handover_read(section, &saved, sizeof(saved));
		HASH_FIND(hh, table->groups, saved.template.mgid, sizeof(saved.template.mgid),
			  group);
		if (group || group_add(table, &saved.template, &group))
			continue;
		group->record = saved.record;
		group->held = saved.held;
		group->unsure = saved.unsure;
		group->status = saved.joined ? 0 : -EINPROGRESS;
		group->confirmed = saved.confirmed;
		group->old_sa = saved.old_sa;
		group->retry = (struct sa_retry_policy){ MSEC_PER_SEC, 1 };
		group->inherited = true;
		schedule(group, INHERITED_FOR + table->clock->random(table->clock) % INHERITED_FOR);
	}
}

void groups_leave_inherited(struct group_table *table)
{
	for (struct group *group = table->groups; group; group = group->hh.next) {
		if (group->inherited)
			schedule(group, 0);
		group->inherited = false;
	}
}
