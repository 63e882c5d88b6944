// SPDX-License-Identifier: MIT
#include "provider/wire/guid_mac.h"

#include <endian.h>

#include "common/address.h"
#include "common/util.h"

#define MASK_DEFAULT 0xe7
#define MAC_GROUP_BIT 0x01
#define MAC_LOCAL_BIT 0x02

#define OUI_MELLANOX 0x0002c9
#define OUI_SILVERSTORM 0x00066a
#define OUI_VOLTAIRE 0x0008f1

/* Vendors whose GUIDs take the default mask, whatever GUIDMask says. */
static const uint32_t listed_ouis[] = {
	0x0003ba, 0x0005ad, 0x000d9d, 0x00110a, 0x001185, 0x001279, 0x001321,
	0x001438, 0x001635, 0x001708, 0x0017a4, 0x00188b, 0x0018fe, 0x0019bb,
	0x001a4b, 0x001b78, 0x001e0b, 0x002128, 0x002264, 0x00237d, 0x0024e8,
	0x002590, 0x0025b3, 0x003048, 0x00805f, 0x78e7d1, 0xd8d385, 0xf04da2,
};

static bool is_listed(uint32_t oui)
{
	for (size_t i = 0; i < ARRAY_SIZE(listed_ouis); i++)
		if (listed_ouis[i] == oui)
			return true;
	return false;
}

static struct ibat_mac by_mask(const uint8_t g[8], uint8_t mask)
{
	struct ibat_mac mac = { { 0 } };
	size_t taken = 0;

	for (size_t i = 0; i < 8 && taken < sizeof(mac.raw); i++)
		if (mask & 0x80 >> i)
			mac.raw[taken++] = g[i];
	if (mac.raw[0] & MAC_GROUP_BIT)
		mac.raw[0] = (uint8_t)((mac.raw[0] & ~MAC_GROUP_BIT) | MAC_LOCAL_BIT);
	return mac;
}

struct ibat_mac mac_from_guid(ibat_be64 guid, uint8_t guid_mask)
{
	uint32_t oui = (uint32_t)(be64toh(guid) >> 40);
	uint8_t g[8];

	memcpy(g, &guid, sizeof(g));
	if (oui == OUI_MELLANOX && !g[4] && (g[3] == 2 || g[3] == 3))
		return (struct ibat_mac){ { g[3] == 3 ? MAC_LOCAL_BIT : 0, g[1], g[2], g[5], g[6],
					    g[7] } };
	if (oui == OUI_VOLTAIRE)
		return (struct ibat_mac){ { g[0], g[1], g[2], g[4] ^ g[6], g[5] ^ g[7],
					    (uint8_t)(g[5] + g[6] + g[7]) } };
	if (oui == OUI_SILVERSTORM && !(be64toh(guid) & 0x07800000)) {
		uint32_t serial = be64toh(guid) & 0xffffff;
		uint32_t low = 0xfff000 - 2 * (serial - 0x101) - g[3];

		return (struct ibat_mac){ { g[0], g[1], g[2], (uint8_t)(low >> 16),
					    (uint8_t)(low >> 8), (uint8_t)low } };
	}
	return by_mask(g, !guid_mask || is_listed(oui) ? MASK_DEFAULT : guid_mask);
}

/* The finaliser of splitmix64. */
static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

struct ibat_mac mac_from_hash(const struct ibat_gid *gid, uint16_t pkey, uint64_t salt)
{
	ibat_be64 halves[2];
	uint64_t hash;
	struct ibat_mac mac;

	memcpy(halves, gid, sizeof(halves));
	hash = mix(mix(be64toh(halves[0]) ^ (pkey & PKEY_PARTITION)) ^ be64toh(halves[1]));
	halves[0] = htobe64(mix(hash ^ salt));
	memcpy(&mac, halves, sizeof(mac));
	mac.raw[0] = (uint8_t)((mac.raw[0] & ~MAC_GROUP_BIT) | MAC_LOCAL_BIT);
	return mac;
}
