/* SPDX-License-Identifier: MIT */
/* Neighbour entries by IP address and by MAC. libnl's cache has only the first of these indexes. */
#ifndef PROVIDER_HOST_NEIGHBOUR_TABLE_H
#define PROVIDER_HOST_NEIGHBOUR_TABLE_H

#include "provider/host/objects.h"

/* Starts zeroed. */
struct neighbour_table {
	struct neighbour_entry *by_ip;
	struct mac_list *by_mac;
};

/* Replaces the entry, or removes it if it is absent. 0 or -ENOMEM. */
int neighbour_table_put(struct neighbour_table *table, const struct neighbour *neighbour,
			msec_t now);
void neighbour_table_clear(struct neighbour_table *table);

struct neighbour neighbour_table_find(const struct neighbour_table *table, uint32_t ifindex,
				      const struct ibat_ip *ip, msec_t now);

/*
 * The address of a usable entry with that MAC, of like's family unless that is NULL; or -ENOENT.
 * IPv4 comes first and link-local last, the order in which RoCE GIDs are of use. Among equals it
 * is the lowest, so that the answer does not depend on the order of events.
 */
int neighbour_table_find_mac(struct neighbour_table *table, uint32_t ifindex,
			     const struct ibat_mac *mac, const struct ibat_ip *like,
			     struct ibat_ip *ip);

#endif
