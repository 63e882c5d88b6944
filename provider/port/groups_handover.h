/* SPDX-License-Identifier: MIT */
/* Takes a port's memberships across a restart of the provider, without a word to the SA. */
#ifndef PROVIDER_PORT_GROUPS_HANDOVER_H
#define PROVIDER_PORT_GROUPS_HANDOVER_H

#include "provider/base/handover.h"

struct group_table;

void group_table_save(const struct group_table *table, struct handover_writer *writer);
/* A membership that nobody joins again is left within a minute. */
void group_table_restore(struct group_table *table, struct handover_section port);
/* Has those left now. */
void groups_leave_inherited(struct group_table *table);

#endif
