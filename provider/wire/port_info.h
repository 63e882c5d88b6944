/* SPDX-License-Identifier: MIT */
/* The PortInfo attribute of subnet management, as far as we read it. */
#ifndef PROVIDER_WIRE_PORT_INFO_H
#define PROVIDER_WIRE_PORT_INFO_H

#include <assert.h>

#include <ibat/types.h>

#define PKEYS_PER_BLOCK 32

/* A name with two parts is a byte of two nibbles, the high one first. */
struct port_info {
	ibat_be64 m_key;
	ibat_be64 gid_prefix;
	ibat_be16 lid;
	ibat_be16 sm_lid;
	uint8_t unread1[11];
	uint8_t width_active;
	uint8_t speeds_state;
	uint8_t unread2;
	uint8_t protection_lmc; /* the LMC is the low 3 bits */
	uint8_t speed_enabled;
	uint8_t mtu_sm_sl;
	uint8_t unread3[14];
	uint8_t reregister_subnet_timeout; /* the timeout is the low 5 bits */
	uint8_t unread4[10];
	uint8_t extended_speed_supported;
	uint8_t unread5;
};

static_assert(sizeof(struct port_info) == 64, "an SMP's data");

static inline uint32_t port_info_rate_mbps(const struct port_info *info)
{
	static const uint8_t lanes[32] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
	static const uint32_t basic[16] = { [1] = 2500, [2] = 5000, [4] = 10000 };
	static const uint32_t extended[16] = {
		[1] = 14000, [2] = 25000, [4] = 50000, [8] = 100000
	};
	uint32_t lane = extended[info->extended_speed_supported >> 4];

	return lanes[info->width_active & 31] * (lane ? lane : basic[info->speed_enabled >> 4]);
}

#endif
