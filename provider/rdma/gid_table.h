/* SPDX-License-Identifier: MIT */
/* The GID tables of the host's RDMA ports, and which interface each entry stands for. */
#ifndef PROVIDER_RDMA_GID_TABLE_H
#define PROVIDER_RDMA_GID_TABLE_H

#include "provider/host/interfaces.h"

struct ibv_context;

enum gid_type {
	GID_INFINIBAND,
	GID_ROCE_V1,
	GID_ROCE_V2,
};

struct gid_entry {
	struct ibat_gid gid;
	enum gid_type type;
	uint32_t ifindex; /* RoCE; of a namespace that the kernel does not name */
	uint16_t index;
	uint8_t port;
};

/* Starts zeroed. It has no holes: position and index differ. */
struct gid_table {
	struct gid_entry *entries;
	size_t count;
};

/* One port's entries, or with port 0 the whole device's. On failure the table is empty. */
int gid_table_read(struct gid_table *table, struct ibv_context *device, uint8_t port);
void gid_table_clear(struct gid_table *table);
bool gid_table_equal(const struct gid_table *a, const struct gid_table *b);

/* Every entry of every InfiniBand or RoCE device. -EACCES or the like if one had to be left out. */
int gid_tables_visit(void (*visit)(void *context, const char *device,
				   const struct gid_entry *entry),
		     void *context, struct why *why);

/* NULL if that slot is empty. */
const struct gid_entry *gid_table_at(const struct gid_table *table, uint32_t index);

/* NULL unless the entry is a RoCE one that belongs to this namespace. */
const struct interface *gid_entry_interface(const struct gid_entry *entry, struct netns *netns);

/* A RoCE GID is an IP address. */
static inline struct ibat_ip gid_as_ip(const struct ibat_gid *gid)
{
	struct ibat_ip ip;

	memcpy(&ip, gid, sizeof(ip));
	return ip;
}

static inline struct ibat_gid ip_as_gid(const struct ibat_ip *ip)
{
	struct ibat_gid gid;

	memcpy(&gid, ip, sizeof(gid));
	return gid;
}

#endif
