/* SPDX-License-Identifier: MIT */
/* A namespace's interfaces, as netlink last described them. */
#ifndef PROVIDER_HOST_INTERFACES_H
#define PROVIDER_HOST_INTERFACES_H

#include "provider/host/netns.h"

/* NULL if there is none. */
const struct interface *netns_interface(struct netns *netns, uint32_t ifindex);
const struct interface *netns_interface_named(struct netns *netns, const char *name);
/* As it is now, though its events may still be on their way. -ENODEV if there is none. */
int netns_fetch_interface(struct netns *netns, uint32_t ifindex, struct interface *interface);

/* The interface after this one, or with NULL the first. */
const struct interface *netns_next_interface(struct netns *netns, const struct interface *previous);

/* The VLAN interface that tags this one's frames: itself, one beneath it, or NULL. */
const struct interface *netns_vlan_of(struct netns *netns, const struct interface *interface);

bool netns_has_address(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip);
/* The interface that has had the address longest, or 0. */
uint32_t netns_address_owner(struct netns *netns, const struct ibat_ip *ip);

/* The interface's oldest address whose subnet contains ip, or that is of its family; or NULL. */
const struct netns_address *netns_address_in_subnet(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter);
const struct netns_address *netns_address_in_family(struct netns *netns, uint32_t ifindex,
						    const struct ibat_ip *ip,
						    enum address_filter filter);

#endif
