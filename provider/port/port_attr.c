// SPDX-License-Identifier: MIT
#include "provider/port/port_attr.h"

#include <errno.h>

#include "common/path_record.h"

/* OpenSM's: about a second. */
#define SUBNET_TIMEOUT_DEFAULT 18
/* Over two hours. ibsim's ports have it, whatever the SM sets. */
#define SUBNET_TIMEOUT_UNSET 31

bool port_attr_equal(const struct port_attr *a, const struct port_attr *b)
{
	return a->state == b->state && gid_equal(&a->gid, &b->gid) && a->mtu == b->mtu &&
	       a->rate_mbps == b->rate_mbps && a->lid == b->lid && a->sm_lid == b->sm_lid &&
	       a->lmc == b->lmc && a->sm_sl == b->sm_sl && a->subnet_timeout == b->subnet_timeout &&
	       a->grh_required == b->grh_required && a->pkey_count == b->pkey_count &&
	       !memcmp(a->pkeys, b->pkeys, a->pkey_count * sizeof(*a->pkeys));
}

uint8_t port_attr_packet_life(const struct port_attr *attr)
{
	if (!attr->subnet_timeout || attr->subnet_timeout >= SUBNET_TIMEOUT_UNSET)
		return code_exactly(SUBNET_TIMEOUT_DEFAULT);
	return code_exactly(attr->subnet_timeout);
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
