/* SPDX-License-Identifier: MIT */
/* The subnet administration requests that we make, and their replies. */
#ifndef PROVIDER_WIRE_SA_MAD_H
#define PROVIDER_WIRE_SA_MAD_H

#include <infiniband/umad_sa.h>

#include "provider/wire/ipoib.h"

union sa_record {
	struct ibat_path_record path;
	struct umad_sa_mcmember_record member;
};

/* Has no padding: two queries are the same if their bytes are. */
struct sa_query {
	uint64_t components;
	uint32_t attribute;
	uint32_t method;
	union sa_record record;
};

/* What tells one wanted path from another, from the same port and partition. No padding either. */
struct path_spec {
	struct ibat_gid dgid;
	uint64_t service_id;
	uint32_t given; /* IBAT_QUERY_SERVICE_ID and IBAT_QUERY_QOS_CLASS */
	uint16_t qos_class;
	uint16_t traffic_class;
};

struct sa_query sa_ask_path(const struct ibat_gid *sgid, uint16_t pkey,
			    const struct path_spec *spec);
struct sa_query sa_ask_group(const struct ibat_gid *mgid);
struct sa_query sa_ask_membership(const struct ibat_gid *mgid, const struct ibat_gid *port_gid);

/* with_values: the group must have the template's values, and is created with them if absent. */
struct sa_query sa_ask_join(const struct umad_sa_mcmember_record *template,
			    const struct ibat_gid *port_gid, uint8_t join_state, bool with_values);
struct sa_query sa_ask_leave(const struct umad_sa_mcmember_record *template,
			     const struct ibat_gid *port_gid, uint8_t join_state);

void sa_mad_build(struct umad_sa_packet *mad, const struct sa_query *query, uint32_t tid);

/* Whether this is an SA's reply. The kernel owns the upper half of a TID, so ours is the lower. */
bool sa_mad_reply_tid(const struct umad_sa_packet *mad, size_t length, uint32_t *tid);

/*
 * 0 with the record, -ENOENT (no such record, or too little given to create one), -EBUSY (ask
 * again), -ECONNREFUSED (any other status) or -EBADMSG (it does not answer this query).
 */
int sa_mad_read(const struct umad_sa_packet *mad, size_t length, const struct sa_query *query,
		union sa_record *record);

#endif
