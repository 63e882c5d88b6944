// SPDX-License-Identifier: MIT
#include "provider/resolve/path_builder.h"

#include "common/path_record.h"

#define FLOW_AND_HOP 0x0fffffff

void answer_with_address(const struct resolver *resolver, struct lookup *lookup,
			 const struct peer *peer)
{
	const struct resolver_self *self = &resolver->self;
	bool roce = resolver_on_roce(&resolver->config);

	lookup->path = (struct ibat_path){
		.record = { .dgid = peer->address.gid, .sgid = self->address.gid },
		.source = roce ? IBAT_SOURCE_ROCE : IBAT_SOURCE_BROADCAST,
		.flags = self->path_flags,
		.qpn = ipoib_address_qpn(&peer->address),
		.mac = peer->mac,
		.gid_index = self->gid_index,
		.pkey_index = resolver->config.partition->pkey_index,
		.vlan = self->vlan,
	};
	if (gid_equal(&peer->address.gid, &self->address.gid))
		lookup->path.flags |= IBAT_PATH_LOOPBACK;
}

/* The query's value, or else the setting, which may be SETTING_UNSET. */
static uint32_t override(const struct ibat_query *query, uint32_t flag, uint32_t given,
			 uint32_t setting)
{
	return query->flags & flag ? given : setting;
}

/* A virtual function shares its LID, so only a GRH tells whom a packet is for, or from. */
static bool needs_grh(const struct resolver *resolver, const struct peer *peer,
		      const struct ibat_path *path)
{
	const struct port_attr *port = resolver_port(&resolver->config);

	return port->grh_required || peer->needs_grh ||
	       (port->lid && be16toh(path->record.dlid) == port->lid &&
		!(path->flags & IBAT_PATH_LOOPBACK));
}

static void apply_local_choices(const struct resolver *resolver, struct lookup *lookup,
				const struct peer *peer)
{
	const struct settings *settings = resolver->config.settings;
	const struct ibat_query *query = &lookup->query;
	struct ibat_path *path = &lookup->path;
	uint32_t sl = override(query, IBAT_QUERY_SERVICE_LEVEL, query->service_level,
			       query->flags & IBAT_QUERY_FABRIC_SL ? SETTING_UNSET
								   : settings->service_level);
	uint32_t traffic_class = override(query, IBAT_QUERY_TRAFFIC_CLASS, query->traffic_class,
					  settings->traffic_class);

	path->record.pkey = htobe16(resolver->config.partition->pkey);
	if (needs_grh(resolver, peer, path))
		path_require_grh(&path->record);
	if (sl != SETTING_UNSET) {
		path_set_sl(&path->record, (uint8_t)sl);
		path->flags |= IBAT_PATH_SERVICE_LEVEL_SET;
	}
	if (traffic_class != SETTING_UNSET) {
		path->record.traffic_class = (uint8_t)traffic_class;
		path->flags |= IBAT_PATH_TRAFFIC_CLASS_SET;
	}
	if (path->flags & IBAT_PATH_TAGGED)
		path->pcp = path_sl(&path->record) & 7;
	if (path->flags & IBAT_PATH_ROCE_V2)
		path->dscp = path->record.traffic_class >> 2;
}

void answer_from_group(const struct resolver *resolver, struct lookup *lookup,
		       const struct peer *peer, const struct umad_sa_mcmember_record *group)
{
	struct ibat_path_record *record = &lookup->path.record;

	answer_with_address(resolver, lookup, peer);
	record->dlid = htobe16(peer->lid);
	record->slid = htobe16(resolver_port(&resolver->config)->lid);
	record->flow_hop = group->sl_flow_hop & htobe32(FLOW_AND_HOP);
	record->traffic_class = group->tclass;
	record->reversible_paths = PATH_REVERSIBLE | 1;
	path_set_sl(record, member_sl(group));
	record->mtu = code_exactly(group->mtu);
	record->rate = code_exactly(group->rate);
	record->packet_life =
		code_exactly(lookup->path.flags & IBAT_PATH_LOOPBACK ? 0 : group->pkt_life);
	apply_local_choices(resolver, lookup, peer);
}

void answer_from_sa(const struct resolver *resolver, struct lookup *lookup, const struct peer *peer,
		    const struct ibat_path_record *record)
{
	answer_with_address(resolver, lookup, peer);
	lookup->path.record = *record;
	lookup->path.source = IBAT_SOURCE_SA;
	apply_local_choices(resolver, lookup, peer);
}
