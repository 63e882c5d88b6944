/* SPDX-License-Identifier: MIT */
/* What a NIC needs to know of the IP stack whose frames it carries. Control thread. */
#ifndef PROVIDER_HOST_IP_HOST_H
#define PROVIDER_HOST_IP_HOST_H

#include "provider/host/address_table.h"

struct interface_table;

struct ip_host {
	const struct address_table *addresses; /* of all the stack's interfaces */
	uint32_t ifindex;		       /* the NIC's, in that table */
	/* The IP groups that it listens to. Fills in what fits, and returns how many there are. */
	size_t (*groups)(const struct ip_host *host, struct ibat_ip *groups, size_t capacity);
	/* Optional. An address that it believes to be at that MAC, or -ENOENT. */
	int (*neighbour_at)(const struct ip_host *host, const struct ibat_mac *mac,
			    struct ibat_ip *ip);

	/* These two are NULL if nothing can be put on top of the NIC's interface. */
	const struct interface_table *interfaces;
	/* As netns_port_of_mac(). */
	int (*port_of_mac)(const struct ip_host *host, const struct ibat_mac *mac);
};

/* In all of these, host may be NULL, and then has nothing. */

/* The stack's interface after this one, or with NULL the first. */
const struct interface *ip_host_next_interface(const struct ip_host *host,
					       const struct interface *previous);
/* The same among those on top of the NIC's: its bond or bridge, and macvlans on any of these. */
const struct interface *ip_host_next_upper(const struct ip_host *host,
					   const struct interface *previous);

/* Whether the address is on the NIC's interface, or on one on top of that. */
bool ip_host_has_address(const struct ip_host *host, const struct ibat_ip *ip);
/* Whether it is on one of Linux's own IPoIB interfaces. */
bool ip_host_has_ipoib_address(const struct ip_host *host, const struct ibat_ip *ip);
/* Whether it is on any interface. A link-local one counts only in those two cases. */
bool ip_host_owns_address(const struct ip_host *host, const struct ibat_ip *ip);
/* The best address to ask for target from, or NULL. */
const struct netns_address *ip_host_source_for(const struct ip_host *host,
					       const struct ibat_ip *target);

/* The bond or bridge that the NIC's interface belongs to, or 0. */
uint32_t ip_host_master(const struct ip_host *host);
/* Whether that is a bond whose frames go through another member. */
bool ip_host_on_standby(const struct ip_host *host);
/* Whether the MAC is the bond's or bridge's, or in turn its master's. */
bool ip_host_is_master_mac(const struct ip_host *host, const struct ibat_mac *mac);
/* Whether any interface has it. */
bool ip_host_owns_mac(const struct ip_host *host, const struct ibat_mac *mac);

#endif
