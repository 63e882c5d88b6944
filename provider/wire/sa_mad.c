// SPDX-License-Identifier: MIT
#include "provider/wire/sa_mad.h"

#include <assert.h>
#include <errno.h>
#include <infiniband/umad_sa_mcm.h>
#include <stddef.h>

#include "common/path_record.h"

/* rdma-core's headers name the components of a member record, but not those of a path. */
enum {
	PATH_SERVICE_ID = 3 << 0,
	PATH_DGID = 1 << 2,
	PATH_SGID = 1 << 3,
	PATH_TRAFFIC_CLASS = 1 << 10,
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
};

static_assert(sizeof(struct umad_sa_mcmember_record) == sizeof(struct umad_sa_mcmember_record),
	      "same record");
static_assert(sizeof(struct sa_query) == 80 && sizeof(struct path_spec) == 32, "no padding");

static struct sa_query query_of(uint32_t method, uint32_t attribute, uint64_t components)
{
	return (struct sa_query){ .components = components,
				  .attribute = attribute,
				  .method = method };
}

struct sa_query sa_ask_path(const struct ibat_gid *sgid, uint16_t pkey,
			    const struct path_spec *spec)
{
	struct sa_query query =
		query_of(UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC,
			 PATH_DGID | PATH_SGID | PATH_TRAFFIC_CLASS | PATH_NUMB_PATH | PATH_PKEY);
	struct ibat_path_record *path = &query.record.path;

	path->dgid = spec->dgid;
	path->sgid = *sgid;
	path->traffic_class = (uint8_t)spec->traffic_class;
	path->reversible_paths = 1;
	path->pkey = htobe16(pkey);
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

struct sa_query sa_ask_group(const struct ibat_gid *mgid)
{
	struct sa_query query =
		query_of(UMAD_METHOD_GET, UMAD_SA_ATTR_MCMEMBER_REC, UMAD_SA_MCM_COMP_MASK_MGID);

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
			    const struct ibat_gid *port_gid, uint8_t join_state, bool with_values)
{
	struct sa_query query = sa_ask_membership(member_mgid(template), port_gid);
	struct umad_sa_mcmember_record *member = &query.record.member;

	query.method = UMAD_METHOD_SET;
	query.components = MEMBER_JOIN;
	member->pkey = template->pkey;
	member->scope_state = join_state;
	if (with_values) {
		query.components |= MEMBER_VALUES;
		member->qkey = template->qkey;
		member->mtu = code_exactly(template->mtu);
		member->rate = code_exactly(template->rate);
		member->tclass = template->tclass;
		member->sl_flow_hop = template->sl_flow_hop;
	}
	return query;
}

struct sa_query sa_ask_leave(const struct umad_sa_mcmember_record *template,
			     const struct ibat_gid *port_gid, uint8_t join_state)
{
	struct sa_query query = sa_ask_join(template, port_gid, join_state, false);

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

int sa_mad_read(const struct umad_sa_packet *mad, size_t length, const struct sa_query *query,
		union sa_record *record)
{
	bool is_path = query->attribute == UMAD_SA_ATTR_PATH_REC;
	size_t size = is_path ? sizeof(record->path) : sizeof(record->member);

	if (length < sizeof(mad->mad_hdr) || be16toh(mad->mad_hdr.attr_id) != query->attribute)
		return -EBADMSG;
	if (mad->mad_hdr.status)
		return status_errno(be16toh(mad->mad_hdr.status));
	if (length < offsetof(struct umad_sa_packet, data) + size)
		return -EBADMSG;

	memset(record, 0, sizeof(*record));
	memcpy(record, mad->data, size);
	if (is_path)
		return gid_equal(&record->path.dgid, &query->record.path.dgid) ? 0 : -EBADMSG;
	return gid_equal(member_mgid(&record->member), member_mgid(&query->record.member))
		       ? 0
		       : -EBADMSG;
}
