// SPDX-License-Identifier: MIT
#include "provider/resolve/duplicates.h"

/* Our own address has a record for each rival, because some may be this host's other ports. */
static bool is_same(const struct duplicate *a, const struct duplicate *b)
{
	return ip_equal(&a->ip, &b->ip) && a->ours == b->ours &&
	       (!a->ours || gid_equal(&a->rival, &b->rival));
}

void duplicates_note(struct duplicates *duplicates, struct duplicate duplicate, msec_t now)
{
	struct duplicate *place = duplicates->records;

	for (size_t i = 0; i < DUPLICATES_MAX; i++) {
		struct duplicate *record = &duplicates->records[i];

		if (is_same(record, &duplicate)) {
			place = record;
			break;
		}
		if (record->until < place->until)
			place = record;
	}
	duplicate.heard_at = now;
	duplicate.until = now + DUPLICATE_REPORTED_MSEC;
	*place = duplicate;
}
