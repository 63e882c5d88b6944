/* SPDX-License-Identifier: MIT */
/* What a port is, and what its subnet manager has made of it. */
#ifndef PROVIDER_PORT_PORT_ATTR_H
#define PROVIDER_PORT_PORT_ATTR_H

#include <stdbool.h>

#include "provider/wire/ipoib.h"

#define PORT_PKEYS_MAX 256

/* PortInfo's numbering, which is also that of enum ibv_port_state. */
enum port_state {
	PORT_UNKNOWN = 0, /* not read yet */
	PORT_DOWN = 1,
	PORT_INIT = 2,
	PORT_ARMED = 3,
	PORT_ACTIVE = 4,
};

/* What never changes, unless the device is renamed. */
struct port_identity {
	char device[IBAT_DEVICE_NAME_SIZE];
	char uverbs[IBAT_DEVICE_NAME_SIZE]; /* its node in /dev/infiniband, or "" */
	ibat_be64 ca_guid;
	ibat_be64 port_guid;
	uint8_t number;
	bool roce;
};

struct port_attr {
	enum port_state state;
	struct ibat_gid gid; /* index 0 */
	uint32_t mtu;	     /* bytes */
	uint32_t rate_mbps;
	uint16_t lid;
	uint16_t sm_lid;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t subnet_timeout; /* 4.096 us times two to this power */
	bool grh_required;	/* a virtual function, which shares its LID */
	uint16_t pkey_count;
	uint16_t pkeys[PORT_PKEYS_MAX];
};

bool port_attr_equal(const struct port_attr *a, const struct port_attr *b);

/* The packet lifetime, with its selector, for a group that has none. */
uint8_t port_attr_packet_life(const struct port_attr *attr);

/* The index of the partition's key, a full one before a limited one, or -ENOENT. */
int port_attr_find_pkey(const struct port_attr *attr, uint16_t pkey);

#endif
