/* SPDX-License-Identifier: MIT */
/* From an answer to what libibverbs takes. All inline, so that libibat does not depend on it. */
#ifndef IBAT_VERBS_H
#define IBAT_VERBS_H

#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <string.h>

#include <ibat/types.h>

/*
 * Fills attr for ibv_create_ah(), or for the IBV_QP_AV of a connected queue pair. port is from
 * ibv_query_port() on path->device and path->port_number; give the queue pair path->pkey_index.
 * Returns 0, or -EINVAL for an answer to IBAT_QUERY_ADDRESS_ONLY, which holds no path.
 */
static inline int ibat_path_to_ah_attr(const struct ibat_path *path,
				       const struct ibv_port_attr *port, struct ibv_ah_attr *attr)
{
	const struct ibat_path_record *record = &path->record;
	uint32_t flow_hop = ntohl(record->flow_hop);
	uint8_t hop_limit = flow_hop & 0xff;

	memset(attr, 0, sizeof(*attr));
	if (!record->pkey)
		return -EINVAL;
	attr->port_num = path->port_number;
	attr->sl = ntohs(record->qos_sl) & 0xf;
	/* A RoCE path's rate is only the port's, rounded down, and must not become a limit. */
	if (path->source != IBAT_SOURCE_ROCE) {
		attr->static_rate = record->rate & 0x3f;
		attr->dlid = ntohs(record->dlid);
		attr->src_path_bits = (uint8_t)(ntohs(record->slid) & ((1U << port->lmc) - 1));
	}

	/* Unicast within a subnet needs no GRH, except from a virtual function. */
	attr->is_global = path->source == IBAT_SOURCE_ROCE || record->dgid.raw[0] == 0xff ||
			  hop_limit > 0 || (port->flags & IBV_QPF_GRH_REQUIRED);
	if (attr->is_global) {
		memcpy(attr->grh.dgid.raw, record->dgid.raw, sizeof(record->dgid.raw));
		attr->grh.sgid_index = (uint8_t)path->gid_index;
		attr->grh.flow_label = flow_hop >> 8 & 0xfffff;
		attr->grh.hop_limit = hop_limit;
		attr->grh.traffic_class = record->traffic_class;
	}
	return 0;
}

/* For IBV_QP_PATH_MTU. It also bounds a UD message: 128 << mtu bytes. */
static inline enum ibv_mtu ibat_path_ibv_mtu(const struct ibat_path *path)
{
	return (enum ibv_mtu)(path->record.mtu & 0x3f);
}

#endif
