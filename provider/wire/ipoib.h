/* SPDX-License-Identifier: MIT */
/* IPoIB's layouts (RFC 4391), and the group record that its link parameters come from. */
#ifndef PROVIDER_WIRE_IPOIB_H
#define PROVIDER_WIRE_IPOIB_H

#include <endian.h>
#include <infiniband/umad_sa_mcm.h>

#include "common/lladdr.h"

#define IPOIB_QKEY_DEFAULT 0x0b1b
#define QPN_MULTICAST 0xffffff
#define LINK_MTU_MAX 4096

struct ipoib_header {
	ibat_be16 ethertype;
	ibat_be16 reserved;
};

static inline const struct ibat_gid *member_mgid(const struct umad_sa_mcmember_record *group)
{
	return (const struct ibat_gid *)group->mgid;
}

static inline void member_set_mgid(struct umad_sa_mcmember_record *group, struct ibat_gid mgid)
{
	memcpy(group->mgid, &mgid, sizeof(mgid));
}

static inline uint8_t member_sl(const struct umad_sa_mcmember_record *group)
{
	uint8_t sl;

	umad_sa_mcm_get_sl_flow_hop(group->sl_flow_hop, &sl, NULL, NULL);
	return sl;
}

/* ff12:401b:P::ffff:ffff. An MGID always carries the P_Key with the full-member bit. */
static inline struct ibat_gid mgid_broadcast(uint16_t pkey)
{
	pkey |= PKEY_FULL_MEMBER;
	return (struct ibat_gid){ { 0xff, 0x12, 0x40, 0x1b, (uint8_t)(pkey >> 8),
				    (uint8_t)pkey, [12] = 0xff, 0xff, 0xff, 0xff } };
}

/* An IP group's MGID: its low 28 or 80 bits, under the broadcast group's scope and P_Key. */
static inline struct ibat_gid mgid_for_ip(const struct ibat_gid *broadcast,
					  const struct ibat_ip *group)
{
	struct ibat_gid mgid = *broadcast;

	if (ip_is_v4(group)) {
		memcpy(mgid.raw + 12, group->raw + 12, 4);
		mgid.raw[12] &= 0x0f;
	} else {
		mgid.raw[2] = 0x60;
		memcpy(mgid.raw + 6, group->raw + 6, 10);
	}
	return mgid;
}

/* The Ethernet address of the IP group, or the broadcast, that an MGID stands for. */
static inline struct ibat_mac mac_for_mgid(const struct ibat_gid *mgid)
{
	const uint8_t *low = mgid->raw + 12;

	if (mgid->raw[2] == 0x60)
		return (struct ibat_mac){ { 0x33, 0x33, low[0], low[1], low[2], low[3] } };
	if (low[0] == 0xff)
		return MAC_BROADCAST;
	return (struct ibat_mac){ { 0x01, 0x00, 0x5e, low[1] & 0x7f, low[2], low[3] } };
}

#endif
