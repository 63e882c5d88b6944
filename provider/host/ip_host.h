/* SPDX-License-Identifier: MIT */
/* What a NIC needs to know of the IP stack whose frames it carries. Control thread. */
#ifndef PROVIDER_HOST_IP_HOST_H
#define PROVIDER_HOST_IP_HOST_H

#include "provider/host/address_table.h"

struct ip_host {
	const struct address_table *addresses; /* of all the stack's interfaces */
	uint32_t ifindex;		       /* the NIC's, in that table */
	/* The IP groups that it listens to. Fills in what fits, and returns how many there are. */
	size_t (*groups)(const struct ip_host *host, struct ibat_ip *groups, size_t capacity);
	/* Optional. An address that it believes to be at that MAC, or -ENOENT. */
	int (*neighbour_at)(const struct ip_host *host, const struct ibat_mac *mac,
			    struct ibat_ip *ip);
};

static inline bool ip_host_has_address(const struct ip_host *host, const struct ibat_ip *ip)
{
	return address_table_has(host->addresses, host->ifindex, ip);
}

#endif
