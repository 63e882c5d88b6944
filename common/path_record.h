/* SPDX-License-Identifier: MIT */
/* The packed fields of a path record, and what MTU and rate codes stand for. */
#ifndef COMMON_PATH_RECORD_H
#define COMMON_PATH_RECORD_H

#include <endian.h>

#include <ibat/types.h>

#define PATH_REVERSIBLE 0x80
#define SELECTOR_EXACTLY 0x80
#define SELECTED_CODE 0x3f

static inline uint8_t path_sl(const struct ibat_path_record *path)
{
	return be16toh(path->qos_sl) & 0xf;
}

static inline void path_set_sl(struct ibat_path_record *path, uint8_t sl)
{
	path->qos_sl = htobe16((uint16_t)((be16toh(path->qos_sl) & 0xfff0) | (sl & 0xf)));
}

static inline uint32_t path_flow_label(const struct ibat_path_record *path)
{
	return be32toh(path->flow_hop) >> 8 & 0xfffff;
}

static inline uint8_t path_hop_limit(const struct ibat_path_record *path)
{
	return be32toh(path->flow_hop) & 0xff;
}

/* Linux adds a GRH if the hop limit is above 0, and 1 still keeps a packet within the subnet. */
static inline void path_require_grh(struct ibat_path_record *path)
{
	if (!path_hop_limit(path))
		path->flow_hop |= htobe32(1);
}

static inline uint8_t code_exactly(uint8_t code)
{
	return SELECTOR_EXACTLY | (code & SELECTED_CODE);
}

/* These ignore a selector, and give 0 for a code that they do not know. */
uint32_t mtu_bytes(uint8_t code);
uint32_t rate_mbps(uint8_t code);

/* The code of the largest InfiniBand MTU within bytes; 0 if there is none. */
uint8_t mtu_code(uint32_t bytes);

/* The code of the fastest rate within mbps; 0 if there is none. */
uint8_t rate_code(uint32_t mbps);

#endif
