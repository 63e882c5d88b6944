// SPDX-License-Identifier: MIT
#include "provider/port/port_attr.h"

#include <errno.h>

bool port_attr_equal(const struct port_attr *a, const struct port_attr *b)
{
	return a->state == b->state && gid_equal(&a->gid, &b->gid) && a->mtu == b->mtu &&
	       a->rate_mbps == b->rate_mbps && a->lid == b->lid && a->sm_lid == b->sm_lid &&
	       a->lmc == b->lmc && a->sm_sl == b->sm_sl && a->grh_required == b->grh_required &&
	       a->pkey_count == b->pkey_count &&
	       !memcmp(a->pkeys, b->pkeys, a->pkey_count * sizeof(*a->pkeys));
}

int port_attr_find_pkey(const struct port_attr *attr, uint16_t pkey)
{
	int found = -ENOENT;

	if (!(pkey & PKEY_PARTITION)) /* 0x0000 and 0x8000 mark empty entries */
		return found;
	for (int i = 0; i < attr->pkey_count; i++) {
		if (attr->pkeys[i] == (pkey | PKEY_FULL_MEMBER))
			return i;
		if (found < 0 && pkey_same_partition(attr->pkeys[i], pkey))
			found = i;
	}
	return found;
}
