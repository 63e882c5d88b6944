// SPDX-License-Identifier: MIT
#include "provider/host/address_table.h"

#include <errno.h>

#include "provider/base/hash.h"

/* An address is on one list of each kind. All but the first are for one interface. */
enum list_kind {
	BY_IP_ANYWHERE,
	BY_IP,
	BY_SUBNET,
	BY_FAMILY,
	BY_INTERFACE,
	LIST_KINDS,
};

struct list_key {
	struct ibat_ip ip;
	uint32_t ifindex;
	uint16_t kind;
	uint16_t bits;
};

struct address_link {
	struct address_entry *entry;
	struct address_list *list;
	struct address_link *prev, *next;
};

struct address_list {
	struct list_key key;
	struct address_link *links; /* oldest first */
	UT_hash_handle hh;
};

struct address_entry {
	struct netns_address address;
	uint32_t ifindex;
	uint64_t serial;
	struct address_link links[LIST_KINDS];
};

static struct list_key key_for(enum list_kind kind, uint32_t ifindex, const struct ibat_ip *ip,
			       unsigned int prefix_length)
{
	struct list_key key = { .kind = (uint16_t)kind,
				.ifindex = kind == BY_IP_ANYWHERE ? 0 : ifindex };

	if (kind == BY_SUBNET || kind == BY_FAMILY) {
		struct prefix subnet = prefix_make(ip, kind == BY_SUBNET ? prefix_length : 0);

		key.ip = subnet.ip;
		key.bits = subnet.bits;
	} else if (kind != BY_INTERFACE) {
		key.ip = *ip;
	}
	return key;
}

static struct address_list *find_list(const struct address_table *table, struct list_key key)
{
	struct address_list *list;

	HASH_FIND(hh, table->lists, &key, sizeof(key), list);
	return list;
}

static struct address_link *first_link(const struct address_table *table, struct list_key key)
{
	struct address_list *list = find_list(table, key);

	return list ? list->links : NULL;
}

static struct address_list *need_list(struct address_table *table, struct list_key key)
{
	struct address_list *list = find_list(table, key);

	if (list)
		return list;
	list = calloc(1, sizeof(*list));
	if (!list)
		return NULL;
	list->key = key;
	HASH_ADD(hh, table->lists, key, sizeof(key), list);
	if (HASH_ADDED(list->hh))
		return list;
	free(list);
	return NULL;
}

static void remove_entry(struct address_table *table, struct address_entry *entry)
{
	for (unsigned int kind = 0; kind < LIST_KINDS && entry->links[kind].list; kind++) {
		struct address_link *link = &entry->links[kind];
		struct address_list *list = link->list;

		DL_DELETE(list->links, link);
		if (list->links)
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): misled by uthash's links */
		HASH_DEL(table->lists, list);
		free(list);
	}
	table->with_prefix_length[entry->address.prefix_length]--;
	free(entry);
}

static int add_entry(struct address_table *table, uint32_t ifindex,
		     const struct netns_address *address)
{
	struct address_entry *entry = malloc(sizeof(*entry));

	if (!entry)
		return -ENOMEM;
	*entry = (struct address_entry){ .address = *address,
					 .ifindex = ifindex,
					 .serial = table->added++ };
	table->with_prefix_length[address->prefix_length]++;
	for (enum list_kind kind = 0; kind < LIST_KINDS; kind++) {
		struct address_link *link = &entry->links[kind];

		link->entry = entry;
		link->list = need_list(
			table, key_for(kind, ifindex, &address->ip, address->prefix_length));
		if (!link->list) {
			remove_entry(table, entry);
			return -ENOMEM;
		}
		DL_APPEND(link->list->links, link);
	}
	return 1;
}

/* An interface can have one IPv4 address twice, with different prefixes. */
static struct address_entry *find_entry(const struct address_table *table, uint32_t ifindex,
					const struct netns_address *address)
{
	struct address_link *link = first_link(table, key_for(BY_IP, ifindex, &address->ip, 0));

	while (link && link->entry->address.prefix_length != address->prefix_length)
		link = link->next;
	return link ? link->entry : NULL;
}

int address_table_put(struct address_table *table, uint32_t ifindex,
		      const struct netns_address *address)
{
	struct address_entry *entry = find_entry(table, ifindex, address);

	if (!entry)
		return add_entry(table, ifindex, address);
	if (entry->address.tentative == address->tentative)
		return 0;
	entry->address = *address;
	return 1;
}

bool address_table_remove(struct address_table *table, uint32_t ifindex,
			  const struct netns_address *address)
{
	struct address_entry *entry = find_entry(table, ifindex, address);

	if (!entry)
		return false;
	remove_entry(table, entry);
	return true;
}

void address_table_remove_interface(struct address_table *table, uint32_t ifindex)
{
	struct address_link *link = first_link(table, key_for(BY_INTERFACE, ifindex, NULL, 0));

	for (struct address_link *next; link; link = next) {
		next = link->next;
		remove_entry(table, link->entry);
	}
}

size_t address_table_list(const struct address_table *table, uint32_t ifindex,
			  struct netns_address *addresses, size_t capacity)
{
	const struct address_link *link;
	size_t count = 0;

	DL_FOREACH(first_link(table, key_for(BY_INTERFACE, ifindex, NULL, 0)), link) {
		if (count < capacity)
			addresses[count] = link->entry->address;
		count++;
	}
	return count;
}

struct netns_address *address_table_copy(const struct address_table *table, uint32_t ifindex,
					 size_t *count)
{
	size_t capacity = address_table_list(table, ifindex, NULL, 0);
	struct netns_address *addresses = calloc(capacity + 1, sizeof(*addresses));

	*count = addresses ? address_table_list(table, ifindex, addresses, capacity) : 0;
	return addresses;
}

bool address_table_has(const struct address_table *table, uint32_t ifindex,
		       const struct ibat_ip *ip)
{
	return find_list(table, key_for(BY_IP, ifindex, ip, 0));
}

uint32_t address_table_owner(const struct address_table *table, const struct ibat_ip *ip)
{
	const struct address_link *link = first_link(table, key_for(BY_IP_ANYWHERE, 0, ip, 0));

	return link ? link->entry->ifindex : 0;
}

static const struct address_entry *oldest(const struct address_table *table, struct list_key key,
					  enum address_filter filter)
{
	const struct address_link *link = first_link(table, key);

	while (link && filter == ADDRESS_NOT_TENTATIVE && link->entry->address.tentative)
		link = link->next;
	return link ? link->entry : NULL;
}

const struct netns_address *address_table_in_subnet(const struct address_table *table,
						    uint32_t ifindex, const struct ibat_ip *ip,
						    enum address_filter filter)
{
	const struct address_entry *best = NULL;

	for (unsigned int length = 0; length <= IP_BITS; length++) {
		const struct address_entry *entry;

		if (!table->with_prefix_length[length])
			continue;
		entry = oldest(table, key_for(BY_SUBNET, ifindex, ip, length), filter);
		if (entry && (!best || entry->serial < best->serial))
			best = entry;
	}
	return best ? &best->address : NULL;
}

const struct netns_address *address_table_in_family(const struct address_table *table,
						    uint32_t ifindex, const struct ibat_ip *ip,
						    enum address_filter filter)
{
	const struct address_entry *entry =
		oldest(table, key_for(BY_FAMILY, ifindex, ip, 0), filter);

	return entry ? &entry->address : NULL;
}
