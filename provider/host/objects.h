/* SPDX-License-Identifier: MIT */
/* Interfaces, addresses and neighbours, as the tables here hold them and their readers see them. */
#ifndef PROVIDER_HOST_OBJECTS_H
#define PROVIDER_HOST_OBJECTS_H

#include "provider/base/runtime.h"
#include "provider/wire/ipoib.h"

#define SOCKET_PRIORITIES 8
#define INTERFACE_ALIAS_KEPT 128

/* Which member is meant follows from the interface's type. Unused bytes are zero. */
union hardware_address {
	struct ibat_mac mac;
	struct ipoib_address ipoib;
};

/* Valid until control returns to the loop. */
struct interface {
	uint32_t ifindex;
	uint32_t parent; /* what a VLAN or a macvlan sits on; 0 if nothing in this namespace */
	uint32_t master; /* the bond, bridge or VRF that it belongs to, or 0 */
	uint32_t flags;	 /* IFF_UP and the like */
	uint32_t mtu;
	uint16_t type; /* ARPHRD_ */
	uint16_t vlan; /* if tagged */
	bool tagged;
	bool bond;
	bool vrf;
	bool active_backup;		       /* a bond's mode */
	uint32_t active_member;		       /* a bond's, or 0 */
	uint8_t egress_pcp[SOCKET_PRIORITIES]; /* a VLAN's egress map */
	char name[IBAT_INTERFACE_NAME_SIZE];
	char alias[INTERFACE_ALIAS_KEPT];
	union hardware_address address;
	union hardware_address broadcast;
};

struct netns_address {
	struct ibat_ip ip;
	uint8_t prefix_length; /* at most 32 for IPv4 */
	bool tentative;	       /* duplicate address detection has not passed it */
};

enum address_filter {
	ADDRESS_ANY,
	ADDRESS_NOT_TENTATIVE,
};

enum neighbour_state {
	NEIGHBOUR_ABSENT,
	NEIGHBOUR_INCOMPLETE,
	NEIGHBOUR_FAILED,
	/* From here on the entry has an address, and the kernel sends to it. */
	NEIGHBOUR_STALE,
	NEIGHBOUR_REACHABLE,
	NEIGHBOUR_STATIC,
};

struct neighbour {
	struct ibat_ip ip;
	uint32_t ifindex;
	enum neighbour_state state;
	msec_t age; /* since the kernel last confirmed it */
	union hardware_address address;
};

static inline bool neighbour_is_usable(const struct neighbour *neighbour)
{
	return neighbour->state >= NEIGHBOUR_STALE;
}

/* Embedded by its owner, who fills in the first two fields. */
struct neighbour_listener {
	uint32_t ifindex; /* 0 for all */
	/* neighbour is NULL if changes were missed. It must not remove any listener. */
	void (*changed)(struct neighbour_listener *listener, const struct neighbour *neighbour);
	struct neighbour_listener *prev, *next;
};

#endif
