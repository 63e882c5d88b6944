// SPDX-License-Identifier: MIT
/* From a bare record to the port and table entries that it starts from. */
#include <ibat/ibat.h>

#include <errno.h>
#include <stdlib.h>

#include "common/address.h"
#include "common/path_record.h"
#include "ibat/client/lookup.h"
#include "ibat/native/handle.h"

/* False if the record cannot be this adapter's. Otherwise the answer has the record's local end. */
static bool query_for(const struct ibat_adapter *adapter, const struct ibat_path_record *record,
		      struct ibat_query *query)
{
	*query = (struct ibat_query){ .flags = IBAT_QUERY_ADAPTER, .adapter = adapter->number };
	/* Each address has entries of its own, and the route decides between RoCE v1 and v2. */
	if (adapter->link == IBAT_LINK_KERNEL && adapter->flags & IBAT_ADAPTER_ROCE) {
		memcpy(&query->source, &record->sgid, sizeof(query->source));
		memcpy(&query->destination, &record->dgid, sizeof(query->destination));
		return !record->dlid;
	}
	query->by = IBAT_BY_MAC;
	query->flags |= IBAT_QUERY_ADDRESS_ONLY;
	return gid_equal(&adapter->gid, &record->sgid) &&
	       !(be16toh(adapter->pkey ^ record->pkey) & ~PKEY_FULL_MEMBER);
}

static int find_local_end(struct channel *channel, const struct ibat_path_record *record,
			  struct ibat_path *path)
{
	struct ibat_adapter *adapters;
	int count = lookup_adapters(channel, &adapters);
	int err = -EADDRNOTAVAIL;

	if (count < 0)
		return count;
	for (int i = 0; i < count; i++) {
		struct ibat_query query;

		if (!query_for(&adapters[i], record, &query))
			continue;
		err = lookup_path(channel, &query, path);
		if (!err && !gid_equal(&path->record.sgid, &record->sgid))
			err = -EADDRNOTAVAIL;
		/* VLANs share a link-local address, and the peer may be on the next. */
		if (!err || (err != -EADDRNOTAVAIL && !ip_is_link_local(&query.source)))
			break;
	}
	free(adapters);
	if (err != -EADDRNOTAVAIL)
		return err;
	return failure_set(IBAT_CAUSE_NOT_LOCAL,
			   "no adapter has the record's source GID %s and P_Key 0x%04x",
			   gid_text(&record->sgid).chars, be16toh(record->pkey));
}

int ibat_path_from_record_sized(struct ibat *ibat, const void *record, struct ibat_path *path,
				size_t path_size)
{
	struct ibat_path_record given;
	struct ibat_path found = { 0 };
	int err;

	if (!ibat || !record || !path)
		return failure_set(IBAT_CAUSE_INVALID, "a required argument is NULL");
	memcpy(&given, record, sizeof(given));
	if (!given.pkey || gid_is_zero(&given.dgid))
		return failure_set(IBAT_CAUSE_INVALID, "the record holds no path");
	err = find_local_end(&ibat->channel, &given, &found);
	if (err)
		return err;

	/* An answer by MAC describes the adapter itself, not the record's peer. */
	if (ip_is_unspecified(&found.local)) {
		found.qpn = 0;
		found.mac = (struct ibat_mac){ { 0 } };
		if (!gid_equal(&given.sgid, &given.dgid))
			found.flags &= ~(uint32_t)IBAT_PATH_LOOPBACK;
	}
	found.record = given;
	found.pcp = found.flags & IBAT_PATH_TAGGED ? path_sl(&given) & 7 : 0;
	found.dscp = found.flags & IBAT_PATH_ROCE_V2 ? given.traffic_class >> 2 : 0;
	copy_growable(path, path_size, &found, sizeof(found));
	return 0;
}
