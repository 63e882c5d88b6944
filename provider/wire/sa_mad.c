// SPDX-License-Identifier: MIT
#include "provider/wire/sa_mad.h"

#include <assert.h>
#include <errno.h>
#include <infiniband/umad_sa_mcm.h>
#include <stddef.h>
#include <sys/param.h>

#include "common/path_record.h"

#define SA_HEADER_SIZE offsetof(struct umad_sa_packet, data)
/* The part of it that RMPP repeats in each segment, and counts as payload. */
#define SA_CLASS_HEADER_SIZE (UMAD_LEN_RMPP_DATA - UMAD_LEN_SA_DATA)
#define ATTRIBUTE_OFFSET_UNIT 8
#define MEMBER_RECORD_SIZE 52 /* without the padding that it has in a table */

#define RMPP_FLAG_FIRST 2
#define RMPP_FLAG_LAST 4
/* ibsim has no RMPP. It cuts a table to one packet, with a good status, and spoils the rest of
 * that. */
#define INTACT_WITHOUT_RMPP 224

/* rdma-core's headers name the components of a member record, but not those of a path. */
enum {
	PATH_SERVICE_ID = 3 << 0,
	PATH_DGID = 1 << 2,
	PATH_SGID = 1 << 3,
	PATH_DLID = 1 << 4,
	PATH_TRAFFIC_CLASS = 1 << 10,
	PATH_REVERSIBLE_ONLY = 1 << 11,
	PATH_NUMB_PATH = 1 << 12,
	PATH_PKEY = 1 << 13,
	PATH_QOS_CLASS = 1 << 14,
};

enum {
	MEMBER_IDENTITY = UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID,
	MEMBER_JOIN =
		MEMBER_IDENTITY | UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_JOIN_STATE,
	MEMBER_VALUES = UMAD_SA_MCM_COMP_MASK_QKEY | UMAD_SA_MCM_COMP_MASK_MTU_SEL |
			UMAD_SA_MCM_COMP_MASK_MTU | UMAD_SA_MCM_COMP_MASK_TCLASS |
			UMAD_SA_MCM_COMP_MASK_RATE_SEL | UMAD_SA_MCM_COMP_MASK_RATE |
			UMAD_SA_MCM_COMP_MASK_SL | UMAD_SA_MCM_COMP_MASK_FLOW_LABEL |
			UMAD_SA_MCM_COMP_MASK_HOP_LIMIT,
	MEMBER_LIFETIME = UMAD_SA_MCM_COMP_MASK_LIFE_TIME_SEL | UMAD_SA_MCM_COMP_MASK_LIFE_TIME,
};

static_assert(sizeof(struct sa_query) == 80 && sizeof(struct path_spec) == 32, "no padding");

static struct sa_query query_of(uint32_t method, uint32_t attribute, uint64_t components)
{
	return (struct sa_query){ .components = components,
				  .attribute = attribute,
				  .method = method };
}

struct sa_query sa_ask_all_paths(const struct ibat_gid *sgid, uint16_t pkey,
				 const struct path_spec *spec)
{
	struct sa_query query = query_of(UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_PATH_REC,
					 PATH_SGID | PATH_TRAFFIC_CLASS | PATH_REVERSIBLE_ONLY |
						 PATH_NUMB_PATH | PATH_PKEY);
	struct ibat_path_record *path = &query.record.path;

	path->sgid = *sgid;
	path->reversible_paths = PATH_REVERSIBLE | 1;
	path->pkey = htobe16(pkey);
	path->traffic_class = (uint8_t)spec->traffic_class;
	if (spec->given & IBAT_QUERY_SERVICE_ID) {
		query.components |= PATH_SERVICE_ID;
		path->service_id = htobe64(spec->service_id);
	}
	if (spec->given & IBAT_QUERY_QOS_CLASS) {
		query.components |= PATH_QOS_CLASS;
		path->qos_sl = htobe16((uint16_t)(spec->qos_class << 4));
	}
	return query;
}

struct sa_query sa_ask_path(const struct ibat_gid *sgid, uint16_t pkey,
			    const struct path_spec *spec)
{
	struct sa_query query = sa_ask_all_paths(sgid, pkey, spec);

	query.method = UMAD_METHOD_GET;
	query.components |= spec->dlid ? PATH_DLID : PATH_DGID;
	query.record.path.dgid = spec->dgid;
	query.record.path.dlid = htobe16(spec->dlid);
	return query;
}

struct sa_query sa_ask_group(const struct ibat_gid *mgid)
{
	struct sa_query query = query_of(UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_MCMEMBER_REC,
					 UMAD_SA_MCM_COMP_MASK_MGID);

	member_set_mgid(&query.record.member, *mgid);
	return query;
}

struct sa_query sa_ask_membership(const struct ibat_gid *mgid, const struct ibat_gid *port_gid)
{
	struct sa_query query = sa_ask_group(mgid);

	query.components = MEMBER_IDENTITY;
	memcpy(query.record.member.portgid, port_gid, sizeof(*port_gid));
	return query;
}

struct sa_query sa_ask_join(const struct umad_sa_mcmember_record *template,
			    const struct ibat_gid *port_gid, uint8_t join_state,
			    enum sa_join_kind kind)
{
	struct sa_query query = sa_ask_membership(member_mgid(template), port_gid);
	struct umad_sa_mcmember_record *member = &query.record.member;

	query.method = UMAD_METHOD_SET;
	query.components = MEMBER_JOIN;
	member->pkey = template->pkey;
	member->scope_state = join_state;
	if (kind != SA_JOIN_EXISTING) {
		query.components |= MEMBER_VALUES;
		member->qkey = template->qkey;
		member->mtu = code_exactly(template->mtu);
		member->rate = code_exactly(template->rate);
		member->tclass = template->tclass;
		member->sl_flow_hop = template->sl_flow_hop;
		member->pkt_life = code_exactly(template->pkt_life);
	}
	/*
	 * OpenSM gives a new group the lifetime even if the mask leaves it out. With it in the
	 * mask, mlx4 would refuse us a group that Linux has created, whose lifetime is 0.
	 */
	if (kind == SA_JOIN_CREATING)
		query.components |= MEMBER_LIFETIME;
	return query;
}

struct sa_query sa_ask_leave(const struct umad_sa_mcmember_record *template,
			     const struct ibat_gid *port_gid, uint8_t join_state)
{
	struct sa_query query = sa_ask_join(template, port_gid, join_state, SA_JOIN_EXISTING);

	query.method = UMAD_SA_METHOD_DELETE;
	return query;
}

void sa_mad_build(struct umad_sa_packet *mad, const struct sa_query *query, uint32_t tid)
{
	*mad = (struct umad_sa_packet){
		.mad_hdr = { .base_version = UMAD_BASE_VERSION,
			     .mgmt_class = UMAD_CLASS_SUBN_ADM,
			     .class_version = UMAD_SA_CLASS_VERSION,
			     .method = (uint8_t)query->method,
			     .tid = htobe64(tid),
			     .attr_id = htobe16((uint16_t)query->attribute) },
		.comp_mask = htobe64(query->components),
	};
	memcpy(mad->data, &query->record, sizeof(query->record));
}

bool sa_mad_reply_tid(const struct umad_sa_packet *mad, size_t length, uint32_t *tid)
{
	if (length < sizeof(mad->mad_hdr) || mad->mad_hdr.mgmt_class != UMAD_CLASS_SUBN_ADM ||
	    !(mad->mad_hdr.method & UMAD_METHOD_RESP_MASK))
		return false;
	*tid = (uint32_t)be64toh(mad->mad_hdr.tid);
	return true;
}

static int status_errno(uint16_t status)
{
	if (status & UMAD_STATUS_BUSY)
		return -EBUSY;
	switch (status >> 8) {
	case UMAD_SA_STATUS_NO_RESOURCES:
		return -EBUSY;
	case UMAD_SA_STATUS_NO_RECORDS:
	case UMAD_SA_STATUS_INSUF_COMPS:
		return -ENOENT;
	default:
		return -ECONNREFUSED;
	}
}

static size_t record_size(const struct sa_query *query)
{
	return query->attribute == UMAD_SA_ATTR_PATH_REC ? sizeof(struct ibat_path_record)
							 : MEMBER_RECORD_SIZE;
}

/* The kernel hands over a table under the header of its first segment. */
static bool was_reassembled(const struct umad_sa_packet *mad)
{
	return mad->rmpp_hdr.rmpp_rtime_flags & UMAD_RMPP_FLAG_ACTIVE &&
	       mad->rmpp_hdr.rmpp_rtime_flags & RMPP_FLAG_FIRST;
}

/* The count comes from the length, since RMPP's own includes the headers of the segments. */
static int measure_table(const struct umad_sa_packet *mad, size_t length, size_t size,
			 struct sa_records *records)
{
	size_t stride = (size_t)be16toh(mad->attr_offset) * ATTRIBUTE_OFFSET_UNIT;

	if (mad->mad_hdr.method != UMAD_SA_METHOD_GET_TABLE_RESP)
		return -EBADMSG;
	if (!stride || length == SA_HEADER_SIZE)
		return -ENOENT;
	if (length > (was_reassembled(mad) ? SA_REPLY_MAX : INTACT_WITHOUT_RMPP))
		return -EOVERFLOW;
	if (stride < size)
		return -EBADMSG;
	records->stride = stride;
	records->count = (length - SA_HEADER_SIZE) / stride;
	return 0;
}

static bool answers(const union sa_record *record, const struct sa_query *query)
{
	if (query->attribute == UMAD_SA_ATTR_MCMEMBER_REC)
		return gid_equal(member_mgid(&record->member), member_mgid(&query->record.member));
	/* Asked for a GID with the default prefix, OpenSM answers with the subnet's. */
	if (query->components & PATH_DGID)
		return gid_guid(&record->path.dgid) == gid_guid(&query->record.path.dgid);
	if (query->components & PATH_DLID)
		return record->path.dlid == query->record.path.dlid;
	return gid_guid(&record->path.sgid) == gid_guid(&query->record.path.sgid);
}

int sa_mad_read(const struct umad_sa_packet *mad, size_t length, const struct sa_query *query,
		struct sa_records *records)
{
	struct sa_records found = { (const uint8_t *)mad + SA_HEADER_SIZE, record_size(query), 1 };
	int err = 0;

	*records = (struct sa_records){ 0 };
	if (length < sizeof(mad->mad_hdr) || be16toh(mad->mad_hdr.attr_id) != query->attribute)
		return -EBADMSG;
	if (mad->mad_hdr.status)
		return status_errno(be16toh(mad->mad_hdr.status));
	if (length < SA_HEADER_SIZE)
		return -EBADMSG;
	if (query->method == UMAD_SA_METHOD_GET_TABLE)
		err = measure_table(mad, length, record_size(query), &found);
	if (err)
		return err;
	if (length < SA_HEADER_SIZE + found.stride)
		return -EBADMSG;

	for (size_t i = 0; i < found.count; i++) {
		union sa_record record = sa_record_at(&found, i);

		if (!answers(&record, query))
			return -EBADMSG;
	}
	*records = found;
	return 0;
}

union sa_record sa_record_at(const struct sa_records *records, size_t index)
{
	union sa_record record = { 0 };

	memcpy(&record, records->data + index * records->stride,
	       MIN(records->stride, sizeof(record)));
	return record;
}

size_t sa_mad_segment_count(size_t length)
{
	if (length <= SA_HEADER_SIZE)
		return 1;
	return howmany(length - SA_HEADER_SIZE, UMAD_LEN_SA_DATA);
}

void sa_mad_segment(const struct umad_sa_packet *mad, size_t length, size_t index,
		    struct umad_sa_packet *segment)
{
	size_t offset = SA_HEADER_SIZE + index * UMAD_LEN_SA_DATA, part;
	struct umad_rmpp_hdr *rmpp = &segment->rmpp_hdr;

	*segment = (struct umad_sa_packet){ 0 };
	if (!index) {
		memcpy(segment, mad, MIN(length, sizeof(*segment)));
		return;
	}
	part = MIN(length - offset, UMAD_LEN_SA_DATA);
	memcpy(segment, mad, SA_HEADER_SIZE);
	memcpy(segment->data, (const uint8_t *)mad + offset, part);
	rmpp->rmpp_rtime_flags &= (uint8_t) ~(RMPP_FLAG_FIRST | RMPP_FLAG_LAST);
	rmpp->seg_num = htobe32((uint32_t)index + 1);
	rmpp->paylen_newwin = 0;
	if (offset + part == length) {
		rmpp->rmpp_rtime_flags |= RMPP_FLAG_LAST;
		rmpp->paylen_newwin = htobe32((uint32_t)(SA_CLASS_HEADER_SIZE + part));
	}
}

bool sa_mad_starts_table(const struct umad_sa_packet *mad)
{
	return mad->mad_hdr.method == UMAD_SA_METHOD_GET_TABLE_RESP && mad->attr_offset &&
	       be32toh(mad->rmpp_hdr.seg_num) <= 1;
}
