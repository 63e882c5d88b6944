/* SPDX-License-Identifier: MIT */
/* The subnet administration requests that we make, and their replies. */
#ifndef PROVIDER_WIRE_SA_MAD_H
#define PROVIDER_WIRE_SA_MAD_H

#include <infiniband/umad_sa.h>

#include "provider/wire/ipoib.h"

/* The paths to every port of a full subnet take 3.1 MB. */
#define SA_REPLY_MAX (16 << 20)

union sa_record {
	struct ibat_path_record path;
	struct umad_sa_mcmember_record member;
};

/* The records of a reply, where they lie in it. */
struct sa_records {
	const uint8_t *data;
	size_t stride, count;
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
	uint16_t given; /* IBAT_QUERY_SERVICE_ID and IBAT_QUERY_QOS_CLASS */
	uint16_t dlid;	/* if not 0, this names the destination, and dgid is zero */
	uint16_t qos_class;
	uint16_t traffic_class;
};

struct sa_query sa_ask_path(const struct ibat_gid *sgid, uint16_t pkey,
			    const struct path_spec *spec);
/* A table of one path to each port of the partition, whatever the spec's destination. */
struct sa_query sa_ask_all_paths(const struct ibat_gid *sgid, uint16_t pkey,
				 const struct path_spec *spec);

/* These two ask for a table, because with SR-IOV mlx4 drops a Get of a member record. */
struct sa_query sa_ask_group(const struct ibat_gid *mgid);
struct sa_query sa_ask_membership(const struct ibat_gid *mgid, const struct ibat_gid *port_gid);

enum sa_join_kind {
	SA_JOIN_EXISTING, /* on the group's own terms */
	SA_JOIN_MATCHING, /* the group must have the template's values, or is created with them */
	SA_JOIN_CREATING, /* likewise, down to the packet lifetime: for a group known to be absent
			   */
};

struct sa_query sa_ask_join(const struct umad_sa_mcmember_record *template,
			    const struct ibat_gid *port_gid, uint8_t join_state,
			    enum sa_join_kind kind);
struct sa_query sa_ask_leave(const struct umad_sa_mcmember_record *template,
			     const struct ibat_gid *port_gid, uint8_t join_state);

void sa_mad_build(struct umad_sa_packet *mad, const struct sa_query *query, uint32_t tid);

/* Whether this is an SA's reply. The kernel owns the upper half of a TID, so ours is the lower. */
bool sa_mad_reply_tid(const struct umad_sa_packet *mad, size_t length, uint32_t *tid);

/*
 * 0 with at least one record. Otherwise there are none, and the result is -ENOENT (no such record,
 * or too little given to create one), -EBUSY (ask again), -ECONNREFUSED (any other status),
 * -EOVERFLOW (a table that was cut short, or is above SA_REPLY_MAX) or -EBADMSG (it does not answer
 * this query).
 */
int sa_mad_read(const struct umad_sa_packet *mad, size_t length, const struct sa_query *query,
		struct sa_records *records);
union sa_record sa_record_at(const struct sa_records *records, size_t index);

/* Undoes the kernel's reassembly: the packets that carried a MAD of that length, padded. */
size_t sa_mad_segment_count(size_t length);
void sa_mad_segment(const struct umad_sa_packet *mad, size_t length, size_t index,
		    struct umad_sa_packet *segment);

/* Whether the packet begins a table that has a record. */
bool sa_mad_starts_table(const struct umad_sa_packet *mad);

#endif
