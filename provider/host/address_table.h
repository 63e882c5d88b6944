/* SPDX-License-Identifier: MIT */
/* A namespace's IP addresses, indexed so that no search takes longer when there are more. */
#ifndef PROVIDER_HOST_ADDRESS_TABLE_H
#define PROVIDER_HOST_ADDRESS_TABLE_H

#include "provider/host/objects.h"
#include "provider/host/prefix.h"

/* Starts zeroed, and is empty again when each interface's addresses have been removed. */
struct address_table {
	struct address_list *lists;
	uint64_t added;
	uint32_t with_prefix_length[IP_BITS + 1];
};

/* 1 if the table has changed, 0 if not, or -ENOMEM. */
int address_table_put(struct address_table *table, uint32_t ifindex,
		      const struct netns_address *address);
/* Whether it was there. */
bool address_table_remove(struct address_table *table, uint32_t ifindex,
			  const struct netns_address *address);
void address_table_remove_interface(struct address_table *table, uint32_t ifindex);

/* An interface's addresses, to be freed. count is 0 if there is no memory. */
struct netns_address *address_table_copy(const struct address_table *table, uint32_t ifindex,
					 size_t *count);

/* These are described with their namesakes in interfaces.h. */
size_t address_table_list(const struct address_table *table, uint32_t ifindex,
			  struct netns_address *addresses, size_t capacity);
bool address_table_has(const struct address_table *table, uint32_t ifindex,
		       const struct ibat_ip *ip);
uint32_t address_table_owner(const struct address_table *table, const struct ibat_ip *ip);
const struct netns_address *address_table_in_subnet(const struct address_table *table,
						    uint32_t ifindex, const struct ibat_ip *ip,
						    enum address_filter filter);
const struct netns_address *address_table_in_family(const struct address_table *table,
						    uint32_t ifindex, const struct ibat_ip *ip,
						    enum address_filter filter);

#endif
