// SPDX-License-Identifier: MIT
#include "provider/host/neighbour_table.h"

#include <errno.h>

#include "common/address.h"
#include "provider/base/hash.h"

enum ip_kind {
	KIND_IPV4,
	KIND_IPV6,
	KIND_LINK_LOCAL,
	IP_KINDS,
};

struct ip_key {
	struct ibat_ip ip;
	uint32_t ifindex;
};

struct mac_key {
	uint32_t ifindex;
	struct ibat_mac mac;
	uint16_t kind;
};

struct neighbour_entry {
	struct ip_key key;
	struct neighbour neighbour;
	msec_t read_at;
	struct mac_list *list; /* NULL unless it can be found by MAC */
	struct neighbour_entry *prev, *next;
	UT_hash_handle hh;
};

struct mac_list {
	struct mac_key key;
	struct neighbour_entry *entries;
	struct neighbour_entry *lowest; /* NULL until it is next needed */
	UT_hash_handle hh;
};

static struct neighbour_entry *find_entry(const struct neighbour_table *table, struct ip_key key)
{
	struct neighbour_entry *entry;

	HASH_FIND(hh, table->by_ip, &key, sizeof(key), entry);
	return entry;
}

static struct mac_list *find_list(const struct neighbour_table *table, struct mac_key key)
{
	struct mac_list *list;

	HASH_FIND(hh, table->by_mac, &key, sizeof(key), list);
	return list;
}

static enum ip_kind kind_of(const struct ibat_ip *ip)
{
	if (ip_is_v4(ip))
		return KIND_IPV4;
	return ip_is_link_local(ip) ? KIND_LINK_LOCAL : KIND_IPV6;
}

static bool is_lower(const struct neighbour_entry *a, const struct neighbour_entry *b)
{
	return memcmp(&a->key.ip, &b->key.ip, sizeof(a->key.ip)) < 0;
}

static int link_to_mac(struct neighbour_table *table, struct neighbour_entry *entry)
{
	struct mac_key key = { entry->key.ifindex, entry->neighbour.address.mac,
			       (uint16_t)kind_of(&entry->key.ip) };
	struct mac_list *list = find_list(table, key);

	if (!list) {
		list = calloc(1, sizeof(*list));
		if (!list)
			return -ENOMEM;
		list->key = key;
		HASH_ADD(hh, table->by_mac, key, sizeof(key), list);
		if (!HASH_ADDED(list->hh)) {
			free(list);
			return -ENOMEM;
		}
	}
	DL_APPEND(list->entries, entry);
	entry->list = list;
	if (list->lowest && is_lower(entry, list->lowest))
		list->lowest = entry;
	return 0;
}

static void unlink_from_mac(struct neighbour_table *table, struct neighbour_entry *entry)
{
	struct mac_list *list = entry->list;

	DL_DELETE(list->entries, entry);
	entry->list = NULL;
	if (list->lowest == entry)
		list->lowest = NULL;
	if (list->entries)
		return;
	HASH_DEL(table->by_mac, list);
	free(list);
}

static struct neighbour_entry *add_entry(struct neighbour_table *table, struct ip_key key)
{
	struct neighbour_entry *entry = calloc(1, sizeof(*entry));

	if (!entry)
		return NULL;
	entry->key = key;
	HASH_ADD(hh, table->by_ip, key, sizeof(key), entry);
	if (HASH_ADDED(entry->hh))
		return entry;
	free(entry);
	return NULL;
}

int neighbour_table_put(struct neighbour_table *table, const struct neighbour *neighbour,
			msec_t now)
{
	struct ip_key key = { neighbour->ip, neighbour->ifindex };
	struct neighbour_entry *entry = find_entry(table, key);
	bool has_mac = neighbour_is_usable(neighbour);

	if (entry && entry->list &&
	    !(has_mac && mac_equal(&entry->list->key.mac, &neighbour->address.mac)))
		unlink_from_mac(table, entry);
	if (neighbour->state == NEIGHBOUR_ABSENT) {
		if (entry)
			HASH_DEL(table->by_ip, entry);
		free(entry);
		return 0;
	}
	if (!entry)
		entry = add_entry(table, key);
	if (!entry)
		return -ENOMEM;
	entry->neighbour = *neighbour;
	entry->read_at = now;
	return has_mac && !entry->list ? link_to_mac(table, entry) : 0;
}

void neighbour_table_clear(struct neighbour_table *table)
{
	struct neighbour_entry *entry;
	struct mac_list *list;

	HASH_DRAIN(hh, table->by_ip, entry, free(entry));
	HASH_DRAIN(hh, table->by_mac, list, free(list));
}

struct neighbour neighbour_table_find(const struct neighbour_table *table, uint32_t ifindex,
				      const struct ibat_ip *ip, msec_t now)
{
	const struct neighbour_entry *entry = find_entry(table, (struct ip_key){ *ip, ifindex });
	struct neighbour neighbour = { .ip = *ip, .ifindex = ifindex };

	if (entry) {
		neighbour = entry->neighbour;
		neighbour.age += now - entry->read_at;
	}
	return neighbour;
}

static const struct neighbour_entry *lowest(struct mac_list *list)
{
	struct neighbour_entry *entry;

	if (list->lowest)
		return list->lowest;
	list->lowest = list->entries;
	DL_FOREACH(list->entries, entry)
		if (is_lower(entry, list->lowest))
			list->lowest = entry;
	return list->lowest;
}

int neighbour_table_find_mac(struct neighbour_table *table, uint32_t ifindex,
			     const struct ibat_mac *mac, const struct ibat_ip *like,
			     struct ibat_ip *ip)
{
	for (enum ip_kind kind = 0; kind < IP_KINDS; kind++) {
		struct mac_list *list =
			find_list(table, (struct mac_key){ ifindex, *mac, (uint16_t)kind });

		if (list && (!like || ip_is_v4(like) == (kind == KIND_IPV4))) {
			*ip = lowest(list)->key.ip;
			return 0;
		}
	}
	return -ENOENT;
}
