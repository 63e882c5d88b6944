// SPDX-License-Identifier: MIT
#include "provider/events/changes.h"

#include <string.h>

/* Copies what differs, so that each difference is counted once. */
static uint32_t catch_up(void *before, const void *now, size_t size, enum ibat_changes change)
{
	if (!memcmp(before, now, size))
		return 0;
	memcpy(before, now, size);
	return change;
}

#define CATCH_UP(field, change) catch_up(&before.field, &now->field, sizeof(now->field), change)

uint32_t adapter_changes(struct ibat_adapter before, const struct ibat_adapter *now)
{
	uint32_t toggled = (before.flags ^ now->flags) & IBAT_ADAPTER_UP;
	uint32_t changes = CATCH_UP(lid, IBAT_CHANGED_LID) | CATCH_UP(gid, IBAT_CHANGED_GID) |
			   CATCH_UP(pkey, IBAT_CHANGED_PKEY) | CATCH_UP(qpn, IBAT_CHANGED_QPN) |
			   CATCH_UP(mtu, IBAT_CHANGED_MTU) | (toggled ? IBAT_CHANGED_STATE : 0);

	before.flags ^= toggled;
	return changes | catch_up(&before, now, sizeof(before), IBAT_CHANGED_OTHER);
}

uint32_t path_changes(struct ibat_path before, const struct ibat_path *now)
{
	uint32_t changes =
		CATCH_UP(record.slid, IBAT_CHANGED_LID) | CATCH_UP(record.dlid, IBAT_CHANGED_LID) |
		CATCH_UP(record.sgid, IBAT_CHANGED_GID) | CATCH_UP(record.dgid, IBAT_CHANGED_GID) |
		CATCH_UP(gid_index, IBAT_CHANGED_GID) | CATCH_UP(record.pkey, IBAT_CHANGED_PKEY) |
		CATCH_UP(pkey_index, IBAT_CHANGED_PKEY) | CATCH_UP(qpn, IBAT_CHANGED_QPN) |
		CATCH_UP(record.mtu, IBAT_CHANGED_MTU) | CATCH_UP(record.qos_sl, IBAT_CHANGED_SL) |
		CATCH_UP(record.rate, IBAT_CHANGED_RATE);

	return changes | catch_up(&before, now, sizeof(before), IBAT_CHANGED_OTHER);
}
