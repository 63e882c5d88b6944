// SPDX-License-Identifier: MIT
#include "provider/port/link_values.h"

#include "common/path_record.h"

struct link_address link_address_from_group(const struct umad_sa_mcmember_record *group)
{
	struct link_address address = {
		.gid = *member_mgid(group),
		.qpn = QPN_MULTICAST,
		.lid = be16toh(group->mlid),
		.rate = group->rate & SELECTED_CODE,
		.traffic_class = group->tclass,
		.global = true,
	};

	umad_sa_mcm_get_sl_flow_hop(group->sl_flow_hop, &address.sl, &address.flow_label,
				    &address.hop_limit);
	return address;
}

struct link_binding link_binding_from_partition(const struct partition *partition,
						const struct ibat_gid *gid, uint16_t gid_index)
{
	return (struct link_binding){
		.gid = *gid,
		.qkey = be32toh(partition->group.qkey),
		.rate_mbps = port_attr(partition->port)->rate_mbps,
		.lid = port_attr(partition->port)->lid,
		.gid_index = gid_index,
		.pkey = partition->pkey,
		.pkey_index = partition->pkey_index,
		.mtu = (uint16_t)mtu_bytes(partition->group.mtu),
	};
}

bool link_binding_equal(const struct link_binding *a, const struct link_binding *b)
{
	return gid_equal(&a->gid, &b->gid) && a->qkey == b->qkey && a->lid == b->lid &&
	       a->gid_index == b->gid_index && a->pkey == b->pkey &&
	       a->pkey_index == b->pkey_index && a->mtu == b->mtu && a->rate_mbps == b->rate_mbps;
}
