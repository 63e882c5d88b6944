/* SPDX-License-Identifier: MIT */
/* A copy of the kernel's interfaces and their addresses, so that reading them costs nothing. */
#ifndef PROVIDER_HOST_INTERFACE_TABLE_H
#define PROVIDER_HOST_INTERFACE_TABLE_H

#include "provider/host/address_table.h"
#include "provider/host/netlink.h"

/* Starts zeroed. */
struct interface_table {
	struct interface_entry *entries;
	struct address_table addresses;
};

/* What one message did to the table. */
struct interface_change {
	uint32_t ifindex; /* 0 if nothing */
	bool removed;
	/* The kernel may have dropped or revived routes through it, which it does not announce. */
	bool affects_routes;
};

/* Replaces the table, or on failure keeps it. */
int interface_table_load(struct interface_table *table, struct nl_sock *requests);
void interface_table_clear(struct interface_table *table);

/* Takes a link or an address message. After -ENOMEM the table must be loaded again. */
int interface_table_apply(struct interface_table *table, struct nl_msg *message,
			  struct interface_change *change);

const struct interface *interface_table_find(const struct interface_table *table, uint32_t ifindex);
/* The interface after this one, or with NULL the first. */
const struct interface *interface_table_next(const struct interface_table *table,
					     const struct interface *previous);
/* Whether upper's untagged frames go through that interface: it is the same, or lies on top. */
bool interface_table_carries(const struct interface_table *table, uint32_t ifindex,
			     const struct interface *upper);
/* Whether it is in a bond whose frames go through another member. */
bool interface_table_on_standby(const struct interface_table *table, uint32_t ifindex);

/* Asks the kernel, for when a table may be behind. */
int interface_fetch(struct nl_sock *requests, uint32_t ifindex, struct interface *interface);

#endif
