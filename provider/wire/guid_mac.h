/* SPDX-License-Identifier: MIT */
/* The MAC addresses that stand for GIDs. They never cross the wire: each host derives its own. */
#ifndef PROVIDER_WIRE_GUID_MAC_H
#define PROVIDER_WIRE_GUID_MAC_H

#include <ibat/types.h>

/* As Windows derives it, by vendor or else by guid_mask (0 means 0xe7), but always unicast. */
struct ibat_mac mac_from_guid(ibat_be64 guid, uint8_t guid_mask);

/* Locally administered, and the same on every machine and in every release. */
struct ibat_mac mac_from_hash(const struct ibat_gid *gid, uint16_t pkey, uint64_t salt);

#endif
