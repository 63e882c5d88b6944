/* SPDX-License-Identifier: MIT */
/* MACs, GIDs, IP addresses and P_Keys: tests and text. */
#ifndef COMMON_ADDRESS_H
#define COMMON_ADDRESS_H

#include <stdbool.h>
#include <string.h>

#include <ibat/types.h>

#define PKEY_FULL_MEMBER 0x8000
#define PKEY_PARTITION 0x7fff
#define PKEY_DEFAULT 0xffff

#define MAC_BROADCAST ((struct ibat_mac){ { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff } })

static inline bool pkey_same_partition(uint16_t a, uint16_t b)
{
	return !((a ^ b) & PKEY_PARTITION);
}

static inline bool mac_equal(const struct ibat_mac *a, const struct ibat_mac *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool mac_is_zero(const struct ibat_mac *mac)
{
	return mac_equal(mac, &(struct ibat_mac){ { 0 } });
}

/* The broadcast address included. */
static inline bool mac_is_multicast(const struct ibat_mac *mac)
{
	return mac->raw[0] & 1;
}

static inline bool gid_equal(const struct ibat_gid *a, const struct ibat_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool gid_is_zero(const struct ibat_gid *gid)
{
	return gid_equal(gid, &(struct ibat_gid){ { 0 } });
}

static inline bool gid_is_multicast(const struct ibat_gid *gid)
{
	return gid->raw[0] == 0xff;
}

static inline ibat_be64 gid_guid(const struct ibat_gid *gid)
{
	ibat_be64 guid;

	memcpy(&guid, gid->raw + 8, sizeof(guid));
	return guid;
}

/* An InfiniBand port keeps its GUID under a new subnet prefix. A RoCE GID is an IP address. */
static inline bool gid_same_port(const struct ibat_gid *a, const struct ibat_gid *b, bool roce)
{
	return roce ? gid_equal(a, b) : gid_guid(a) == gid_guid(b);
}

static inline struct ibat_gid gid_make(ibat_be64 prefix, ibat_be64 guid)
{
	struct ibat_gid gid;

	memcpy(gid.raw, &prefix, sizeof(prefix));
	memcpy(gid.raw + 8, &guid, sizeof(guid));
	return gid;
}

static inline bool ip_equal(const struct ibat_ip *a, const struct ibat_ip *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline struct ibat_ip ip_from_v4(ibat_be32 address)
{
	struct ibat_ip ip = { { [10] = 0xff, [11] = 0xff } };

	memcpy(ip.raw + 12, &address, sizeof(address));
	return ip;
}

static inline ibat_be32 ip_to_v4(const struct ibat_ip *ip)
{
	ibat_be32 address;

	memcpy(&address, ip->raw + 12, sizeof(address));
	return address;
}

static inline bool ip_is_v4(const struct ibat_ip *ip)
{
	return !memcmp(ip, &(struct ibat_ip){ { [10] = 0xff, [11] = 0xff } }, 12);
}

/* :: or 0.0.0.0 */
static inline bool ip_is_unspecified(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) ? !ip_to_v4(ip) : ip_equal(ip, &(struct ibat_ip){ { 0 } });
}

static inline bool ip_is_multicast(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) ? (ip->raw[12] & 0xf0) == 0xe0 : ip->raw[0] == 0xff;
}

/* fe80::/10, which means nothing without an interface. */
static inline bool ip_is_link_local(const struct ibat_ip *ip)
{
	return ip->raw[0] == 0xfe && (ip->raw[1] & 0xc0) == 0x80;
}

static inline bool ip_is_loopback(const struct ibat_ip *ip)
{
	return ip_is_v4(ip) ? ip->raw[12] == 127 : ip_equal(ip, &(struct ibat_ip){ { [15] = 1 } });
}

/* Returned by value, so that ip_text(&ip).chars can be an argument of printf. */
struct address_text {
	char chars[48];
};

struct address_text mac_text(const struct ibat_mac *mac);
struct address_text gid_text(const struct ibat_gid *gid);
struct address_text ip_text(const struct ibat_ip *ip);
struct address_text guid_text(ibat_be64 guid);

/* 0 or -EINVAL. A MAC's bytes are joined by colons, by hyphens or by nothing. */
int mac_parse(const char *text, struct ibat_mac *mac);
int gid_parse(const char *text, struct ibat_gid *gid);
int ip_parse(const char *text, struct ibat_ip *ip);

#endif
