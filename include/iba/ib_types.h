/* SPDX-License-Identifier: MIT */
/* The InfiniBand records that IBAT's callers use, under WinOF's names. */
#include <iba/ibat_base.h>

/* A full one, such as OpenSM's, has the same records and the same guard, and replaces ours. */
#if !defined(IBAT_WIN32_OWN_IB_TYPES) && __has_include(<complib/cl_types.h>)
#if __has_include_next(<iba/ib_types.h>)
#include_next <iba/ib_types.h>
#endif
#endif

#ifndef __IB_TYPES_H__
#define __IB_TYPES_H__

#include <stdint.h>
#include <string.h>

/* Network byte order. */
typedef UINT16 net16_t, ib_net16_t;
typedef uint32_t net32_t, ib_net32_t;
typedef UINT64 net64_t, ib_net64_t;
typedef int boolean_t;

/* Constant expressions, when their arguments are. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define CL_NTOH16(value) ((UINT16)__builtin_bswap16(value))
#define CL_NTOH32(value) ((uint32_t)__builtin_bswap32(value))
#define CL_NTOH64(value) ((UINT64)__builtin_bswap64(value))
#else
#define CL_NTOH16(value) ((UINT16)(value))
#define CL_NTOH32(value) ((uint32_t)(value))
#define CL_NTOH64(value) ((UINT64)(value))
#endif
#define CL_HTON16 CL_NTOH16
#define CL_HTON32 CL_NTOH32
#define CL_HTON64 CL_NTOH64
#define cl_ntoh16 CL_NTOH16
#define cl_ntoh32 CL_NTOH32
#define cl_ntoh64 CL_NTOH64
#define cl_hton16 CL_NTOH16
#define cl_hton32 CL_NTOH32
#define cl_hton64 CL_NTOH64

#define IB_DEFAULT_PKEY 0xFFFF
#define IB_DEFAULT_SUBNET_PREFIX CL_HTON64(0xFE80000000000000ULL)

#define IB_PATH_REC_SELECTOR_MASK 0xC0
#define IB_PATH_REC_BASE_MASK 0x3F

#define IB_PATH_SELECTOR_GREATER_THAN 0
#define IB_PATH_SELECTOR_LESS_THAN 1
#define IB_PATH_SELECTOR_EXACTLY 2
#define IB_PATH_SELECTOR_LARGEST 3

#define IB_MTU_LEN_256 1
#define IB_MTU_LEN_512 2
#define IB_MTU_LEN_1024 3
#define IB_MTU_LEN_2048 4
#define IB_MTU_LEN_4096 5

#define IB_PATH_RECORD_RATE_2_5_GBS 2
#define IB_PATH_RECORD_RATE_10_GBS 3
#define IB_PATH_RECORD_RATE_30_GBS 4
#define IB_PATH_RECORD_RATE_5_GBS 5
#define IB_PATH_RECORD_RATE_20_GBS 6
#define IB_PATH_RECORD_RATE_40_GBS 7
#define IB_PATH_RECORD_RATE_60_GBS 8
#define IB_PATH_RECORD_RATE_80_GBS 9
#define IB_PATH_RECORD_RATE_120_GBS 10
#define IB_PATH_RECORD_RATE_14_GBS 11
#define IB_PATH_RECORD_RATE_56_GBS 12
#define IB_PATH_RECORD_RATE_112_GBS 13
#define IB_PATH_RECORD_RATE_168_GBS 14
#define IB_PATH_RECORD_RATE_25_GBS 15
#define IB_PATH_RECORD_RATE_100_GBS 16
#define IB_PATH_RECORD_RATE_200_GBS 17
#define IB_PATH_RECORD_RATE_300_GBS 18

/* Programs cast byte arrays to these, which Microsoft's compiler never held against them. */
#define IBAT_RECORD __attribute__((may_alias))

#pragma pack(push, 1)

typedef union IBAT_RECORD _ib_gid {
	uint8_t raw[16];
	struct _ib_gid_unicast {
		ib_net64_t prefix;
		ib_net64_t interface_id;
	} unicast;
	struct _ib_gid_multicast {
		uint8_t header[2];
		uint8_t raw_group_id[14];
	} multicast;
} ib_gid_t;

typedef struct _ib_gid_pair {
	ib_gid_t src_gid;
	ib_gid_t dest_gid;
} ib_gid_pair_t;

typedef struct IBAT_RECORD IBAT_ALIGN8 _ib_path_rec {
	ib_net64_t service_id;
	ib_gid_t dgid;
	ib_gid_t sgid;
	ib_net16_t dlid;
	ib_net16_t slid;
	ib_net32_t hop_flow_raw; /* raw 1, reserved 3, flow label 20, hop limit 8 */
	uint8_t tclass;
	uint8_t num_path; /* reversible 1, count 7 */
	ib_net16_t pkey;
	ib_net16_t qos_class_sl; /* QoS class 12, SL 4 */
	uint8_t mtu;		 /* this and the next two: selector 2, code 6 */
	uint8_t rate;
	uint8_t pkt_life;
	uint8_t preference;
	uint8_t resv2[6];
} ib_path_rec_t;

typedef struct IBAT_RECORD _ib_member_rec {
	ib_gid_t mgid;
	ib_gid_t port_gid;
	ib_net32_t qkey;
	ib_net16_t mlid;
	uint8_t mtu;
	uint8_t tclass;
	ib_net16_t pkey;
	uint8_t rate;
	uint8_t pkt_life;
	ib_net32_t sl_flow_hop; /* SL 4, flow label 20, hop limit 8 */
	uint8_t scope_state;	/* scope 4, join state 4 */
	uint8_t proxy_join;
	uint8_t reserved[2];
	uint8_t pad[4];
} ib_member_rec_t;

#pragma pack(pop)

static inline void ib_gid_set_default(ib_gid_t *gid, ib_net64_t guid)
{
	gid->unicast.prefix = IB_DEFAULT_SUBNET_PREFIX;
	gid->unicast.interface_id = guid;
}

static inline uint8_t ib_path_rec_num_path(const ib_path_rec_t *path)
{
	return path->num_path & 0x7F;
}

static inline uint8_t ib_path_rec_sl(const ib_path_rec_t *path)
{
	return cl_ntoh16(path->qos_class_sl) & 0xF;
}

static inline uint16_t ib_path_rec_qos_class(const ib_path_rec_t *path)
{
	return cl_ntoh16(path->qos_class_sl) >> 4;
}

static inline uint8_t ib_path_rec_mtu(const ib_path_rec_t *path)
{
	return path->mtu & IB_PATH_REC_BASE_MASK;
}

static inline uint8_t ib_path_rec_mtu_sel(const ib_path_rec_t *path)
{
	return path->mtu >> 6;
}

static inline uint8_t ib_path_rec_rate(const ib_path_rec_t *path)
{
	return path->rate & IB_PATH_REC_BASE_MASK;
}

static inline uint8_t ib_path_rec_rate_sel(const ib_path_rec_t *path)
{
	return path->rate >> 6;
}

static inline uint8_t ib_path_rec_pkt_life(const ib_path_rec_t *path)
{
	return path->pkt_life & IB_PATH_REC_BASE_MASK;
}

static inline uint8_t ib_path_rec_pkt_life_sel(const ib_path_rec_t *path)
{
	return path->pkt_life >> 6;
}

static inline uint8_t ib_path_rec_hop_limit(const ib_path_rec_t *path)
{
	return (uint8_t)cl_ntoh32(path->hop_flow_raw);
}

static inline ib_net32_t ib_path_rec_flow_lbl(const ib_path_rec_t *path)
{
	return cl_hton32(cl_ntoh32(path->hop_flow_raw) >> 8 & 0xFFFFF);
}

static inline void ib_path_rec_set_sl(ib_path_rec_t *path, uint8_t sl)
{
	path->qos_class_sl = cl_hton16((uint16_t)(ib_path_rec_qos_class(path) << 4 | (sl & 0xF)));
}

static inline void ib_path_rec_set_qos_class(ib_path_rec_t *path, uint16_t qos_class)
{
	path->qos_class_sl = cl_hton16((uint16_t)(qos_class << 4 | ib_path_rec_sl(path)));
}

static inline void ib_path_rec_set_hop_flow_raw(ib_path_rec_t *path, uint8_t hop_limit,
						ib_net32_t flow_label, boolean_t raw)
{
	path->hop_flow_raw = cl_hton32((raw ? 0x80000000U : 0) |
				       (cl_ntoh32(flow_label) & 0xFFFFF) << 8 | hop_limit);
}

static inline void ib_path_rec_init_local(ib_path_rec_t *path, const ib_gid_t *dgid,
					  const ib_gid_t *sgid, ib_net16_t dlid, ib_net16_t slid,
					  uint8_t num_path, ib_net16_t pkey, uint8_t sl,
					  uint16_t qos_class, uint8_t mtu_selector, uint8_t mtu,
					  uint8_t rate_selector, uint8_t rate,
					  uint8_t pkt_life_selector, uint8_t pkt_life,
					  uint8_t preference)
{
	ib_path_rec_t built;

	memset(&built, 0, sizeof(built));
	built.dgid = *dgid;
	built.sgid = *sgid;
	built.dlid = dlid;
	built.slid = slid;
	built.num_path = num_path; /* with its reversible bit */
	built.pkey = pkey;
	ib_path_rec_set_sl(&built, sl);
	ib_path_rec_set_qos_class(&built, qos_class);
	built.mtu = (uint8_t)(mtu_selector << 6 | (mtu & IB_PATH_REC_BASE_MASK));
	built.rate = (uint8_t)(rate_selector << 6 | (rate & IB_PATH_REC_BASE_MASK));
	built.pkt_life = (uint8_t)(pkt_life_selector << 6 | (pkt_life & IB_PATH_REC_BASE_MASK));
	built.preference = preference;
	*path = built;
}

/* Any of the results may be NULL. */
static inline void ib_member_get_sl_flow_hop(ib_net32_t sl_flow_hop, uint8_t *sl,
					     ib_net32_t *flow_label, uint8_t *hop_limit)
{
	uint32_t bits = cl_ntoh32(sl_flow_hop);

	if (sl)
		*sl = (uint8_t)(bits >> 28);
	if (flow_label)
		*flow_label = cl_hton32(bits >> 8 & 0xFFFFF);
	if (hop_limit)
		*hop_limit = bits & 0xFF;
}

static inline ib_net32_t ib_member_set_sl_flow_hop(uint8_t sl, ib_net32_t flow_label,
						   uint8_t hop_limit)
{
	return cl_hton32((uint32_t)sl << 28 | (cl_ntoh32(flow_label) & 0xFFFFF) << 8 | hop_limit);
}

static inline uint8_t ib_member_get_scope(uint8_t scope_state)
{
	return scope_state >> 4;
}

static inline uint8_t ib_member_get_state(uint8_t scope_state)
{
	return scope_state & 0xF;
}

static inline uint8_t ib_member_set_scope_state(uint8_t scope, uint8_t state)
{
	return (uint8_t)(scope << 4 | (state & 0xF));
}

static inline void ib_member_set_state(uint8_t *scope_state, uint8_t state)
{
	*scope_state = ib_member_set_scope_state(ib_member_get_scope(*scope_state), state);
}

#endif
