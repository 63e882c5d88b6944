/* SPDX-License-Identifier: MIT */
/* A namespace's interfaces, as netlink last described them. */
#ifndef PROVIDER_HOST_INTERFACES_H
#define PROVIDER_HOST_INTERFACES_H

#include "provider/host/netns.h"
#include "provider/wire/ipoib.h"

#define SOCKET_PRIORITIES 8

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
	uint8_t egress_pcp[SOCKET_PRIORITIES]; /* a VLAN's egress map */
	char name[IBAT_INTERFACE_NAME_SIZE];
	union hardware_address address;
	union hardware_address broadcast;
};

/* NULL if there is none. */
const struct interface *netns_interface(struct netns *netns, uint32_t ifindex);
const struct interface *netns_interface_named(struct netns *netns, const char *name);

/* The interface after this one, or with NULL the first. */
const struct interface *netns_next_interface(struct netns *netns, const struct interface *previous);

/* The VLAN interface that tags this one's frames: itself, one beneath it, or NULL. */
const struct interface *netns_vlan_of(struct netns *netns, const struct interface *interface);

bool netns_has_address(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip);
/* The interface that has had the address longest, or 0. */
uint32_t netns_address_owner(struct netns *netns, const struct ibat_ip *ip);

enum address_filter {
	ADDRESS_ANY,
	ADDRESS_NOT_TENTATIVE,
};

/* The interface's oldest address whose subnet contains ip, or that is of its family; or NULL. */
const struct netns_address *netns_address_in_subnet(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter);
const struct netns_address *netns_address_in_family(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter);

#endif
