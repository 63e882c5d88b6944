// SPDX-License-Identifier: MIT
#include "provider/rdma/gid_table.h"

#include <errno.h>
#include <stdlib.h>

#include "provider/rdma/verbs_device.h"

#define ENTRIES_FIRST_TRY 64
#define ENTRIES_MAX 65536

void gid_table_clear(struct gid_table *table)
{
	free(table->entries);
	*table = (struct gid_table){ 0 };
}

static bool entry_equal(const struct gid_entry *a, const struct gid_entry *b)
{
	return gid_equal(&a->gid, &b->gid) && a->type == b->type && a->ifindex == b->ifindex &&
	       a->index == b->index && a->port == b->port;
}

bool gid_table_equal(const struct gid_table *a, const struct gid_table *b)
{
	if (a->count != b->count)
		return false;
	for (size_t i = 0; i < a->count; i++)
		if (!entry_equal(&a->entries[i], &b->entries[i]))
			return false;
	return true;
}

static struct gid_entry convert(const struct ibv_gid_entry *raw)
{
	struct gid_entry entry = {
		.type = GID_INFINIBAND,
		.ifindex = raw->ndev_ifindex,
		.index = (uint16_t)raw->gid_index,
		.port = (uint8_t)raw->port_num,
	};

	if (raw->gid_type == IBV_GID_TYPE_ROCE_V2)
		entry.type = GID_ROCE_V2;
	/* The kernel gives RoCE v1 InfiniBand's type; the interface tells them apart. */
	else if (raw->gid_type == IBV_GID_TYPE_ROCE_V1 || raw->ndev_ifindex)
		entry.type = GID_ROCE_V1;
	memcpy(&entry.gid, &raw->gid, sizeof(entry.gid));
	return entry;
}

static int read_up_to(struct gid_table *table, struct ibv_context *device, uint8_t port,
		      size_t capacity)
{
	struct ibv_gid_entry *raw = calloc(capacity, sizeof(*raw));
	ssize_t count = raw ? ibv_query_gid_table(device, raw, capacity, 0) : -ENOMEM;

	if (count > 0) {
		table->entries = calloc((size_t)count, sizeof(*table->entries));
		if (!table->entries)
			count = -ENOMEM;
	}
	for (ssize_t i = 0; i < count; i++)
		if (!port || raw[i].port_num == port)
			table->entries[table->count++] = convert(&raw[i]);
	free(raw);
	return count < 0 ? (int)count : 0;
}

int gid_table_read(struct gid_table *table, struct ibv_context *device, uint8_t port)
{
	int err = -EINVAL;

	gid_table_clear(table);
	/* An array that is too small gets EINVAL, with no word of the size needed. */
	for (size_t size = ENTRIES_FIRST_TRY; err == -EINVAL && size <= ENTRIES_MAX; size *= 4)
		err = read_up_to(table, device, port, size);
	return err;
}

int gid_tables_visit(void (*visit)(void *context, const char *device,
				   const struct gid_entry *entry),
		     void *context, struct why *why)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct gid_table table = { 0 };
	int last_err = 0;

	if (!list)
		return 0;
	for (size_t i = 0; list[i]; i++) {
		struct device_name name = verbs_device_name(list[i]);
		struct ibv_context *device;
		int err;

		/* RoCE has this transport type too; iWARP does not. */
		if (list[i]->transport_type != IBV_TRANSPORT_IB)
			continue;
		err = verbs_device_open_listed(list[i], &device, why);
		if (err) {
			last_err = err;
			continue;
		}
		err = gid_table_read(&table, device, 0);
		ibv_close_device(device);
		if (err)
			last_err = fail(why, err, "cannot read the GID table of %s: %s", name.chars,
					strerror(-err));
		for (size_t n = 0; n < table.count; n++)
			visit(context, name.chars, &table.entries[n]);
	}
	gid_table_clear(&table);
	ibv_free_device_list(list);
	return last_err;
}

const struct gid_entry *gid_table_at(const struct gid_table *table, uint32_t index)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->entries[i].index == index)
			return &table->entries[i];
	return NULL;
}

/* What the kernel makes of a port's MAC, whether or not the interface has that address. */
static struct ibat_gid default_gid(const struct ibat_mac *mac)
{
	const uint8_t *raw = mac->raw;

	return (struct ibat_gid){ { 0xfe, 0x80, [8] = raw[0] ^ 2, raw[1], raw[2], 0xff, 0xfe,
				    raw[3], raw[4], raw[5] } };
}

/* Another namespace's interface may have the same index, but hardly the same address too. */
const struct interface *gid_entry_interface(const struct gid_entry *entry, struct netns *netns)
{
	const struct interface *interface = netns_interface(netns, entry->ifindex);
	struct ibat_ip ip = gid_as_ip(&entry->gid);
	struct ibat_gid own;

	if (!interface || entry->type == GID_INFINIBAND)
		return NULL;
	own = default_gid(&interface->address.mac);
	if (gid_equal(&entry->gid, &own) || netns_has_address(netns, entry->ifindex, &ip))
		return interface;
	return NULL;
}
