// SPDX-License-Identifier: MIT
#include "provider/resolve/peer_table.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/util.h"
#include "provider/base/limits.h"
#include "provider/wire/guid_mac.h"

#define INTERFACES_PER_PEER_MAX 64
/* Twice the longest that a busy path goes without a word from the datapath. */
#define IN_USE_FOR 600000
#define VICTIMS_TRIED 1024

/* The same for a GID under any prefix. */
static struct peer_entry **guid_bucket(struct peer_table *table, const struct ibat_gid *gid)
{
	ibat_be64 guid = gid_guid(gid);
	unsigned int hash;

	if (resolver_on_roce(table->config))
		HASH_VALUE(gid, sizeof(*gid), hash);
	else
		HASH_VALUE(&guid, sizeof(guid), hash);
	return &table->by_guid[hash % ARRAY_SIZE(table->by_guid)];
}

static struct peer_interface **mac_bucket(struct peer_table *table, const struct ibat_mac *mac)
{
	unsigned int hash;

	HASH_VALUE(mac, sizeof(*mac), hash);
	return &table->by_mac[hash % ARRAY_SIZE(table->by_mac)];
}

struct peer_entry *peer_by_port(struct peer_table *table, const struct ibat_gid *gid)
{
	bool roce = resolver_on_roce(table->config);
	struct peer_entry *peer;

	LL_FOREACH2(*guid_bucket(table, gid), peer, same_hash)
		if (gid_same_port(&peer->gid, gid, roce))
			break;
	return peer;
}

struct peer_entry *peer_by_gid(struct peer_table *table, const struct ibat_gid *gid)
{
	struct peer_entry *peer = peer_by_port(table, gid);

	return peer && gid_equal(&peer->gid, gid) ? peer : NULL;
}

/* An interface or an alias. */
static struct peer_interface *holder_of(struct peer_table *table, const struct ibat_mac *mac)
{
	struct peer_interface *holder;

	LL_FOREACH2(*mac_bucket(table, mac), holder, same_hash)
		if (mac_equal(&holder->mac, mac))
			break;
	return holder;
}

struct peer_interface *peer_by_mac(struct peer_table *table, const struct ibat_mac *mac)
{
	struct peer_interface *holder = holder_of(table, mac);

	return holder && holder->is_alias ? holder->alias : holder;
}

struct peer_interface *peer_by_qpn(const struct peer_entry *peer, uint32_t qpn)
{
	struct peer_interface *interface;

	LL_SEARCH_SCALAR(peer->interfaces, interface, qpn, qpn);
	return interface;
}

struct peer_address *peer_by_ip(struct peer_table *table, const struct ibat_ip *ip)
{
	struct peer_address *address;

	HASH_FIND(hh, table->addresses, ip, sizeof(*ip), address);
	return address;
}

static struct peer describe(const struct peer_entry *peer, const struct peer_interface *interface)
{
	return (struct peer){ .mac = interface->mac,
			      .lid = peer->lid,
			      .address = ipoib_address_make(interface->qpn, &peer->gid),
			      .needs_grh = peer->unicast_had_grh || peer->shares_lid,
			      .heard_by_unicast = peer->heard_by_unicast };
}

struct peer peer_describe(const struct peer_interface *interface)
{
	return describe(interface->peer, interface);
}

void peer_table_invalidate(struct peer_table *table, const struct ibat_gid *gid)
{
	const struct peer_entry *peer = peer_by_gid(table, gid);
	const struct peer_interface *interface;
	struct ibat_mac stranger = stranger_mac(gid);

	answer_writer_invalidate(table->config->answers, &stranger);
	if (!peer)
		return;
	LL_FOREACH(peer->interfaces, interface)
		answer_writer_invalidate(table->config->answers, &interface->mac);
}

/* qpn is 0 for a peer's own MAC, which must not change with its QPN. */
static struct ibat_mac preferred_mac(const struct peer_table *table, const struct ibat_gid *gid,
				     uint32_t qpn)
{
	const struct resolver_config *config = table->config;

	if (!qpn && pkey_same_partition(config->partition->pkey, PKEY_DEFAULT))
		return mac_from_guid(gid_guid(gid), (uint8_t)config->settings->guid_mask);
	return mac_from_hash(gid, config->partition->pkey, (uint64_t)qpn << 32);
}

static struct ibat_mac choose_mac(struct peer_table *table, const struct ibat_gid *gid,
				  uint32_t qpn, const struct ibat_mac *also_taken)
{
	const struct resolver_config *config = table->config;
	struct ibat_mac mac = preferred_mac(table, gid, qpn);
	uint64_t salt = (uint64_t)qpn << 32;

	while (mac_is_zero(&mac) || mac_equal(&mac, also_taken) || holder_of(table, &mac) ||
	       (config->mac_taken && config->mac_taken(config->context, &mac)))
		mac = mac_from_hash(gid, config->partition->pkey, ++salt);
	return mac;
}

struct ibat_mac peer_table_derive_mac(struct peer_table *table, const struct ibat_gid *gid)
{
	return choose_mac(table, gid, 0, &MAC_BROADCAST);
}

void peer_address_remove(struct peer_table *table, struct peer_address *address)
{
	answer_writer_invalidate(table->config->answers, &address->interface->mac);
	if (table->next_address_victim == address)
		table->next_address_victim = address->hh.next;
	/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
	HASH_DELETE(hh, table->addresses, address);
	DL_DELETE(address->interface->addresses, address);
	free(address);
}

static void remove_addresses(struct peer_table *table, struct peer_interface *interface)
{
	struct peer_address *address, *next;

	DL_FOREACH_SAFE(interface->addresses, address, next)
		peer_address_remove(table, address);
}

static void free_holder(struct peer_table *table, struct peer_interface *holder)
{
	struct peer_interface **bucket = mac_bucket(table, &holder->mac);

	LL_DELETE2(*bucket, holder, same_hash);
	free(holder);
}

static void remove_alias(struct peer_table *table, struct peer_interface *interface)
{
	struct peer_interface *alias = interface->alias;

	if (!alias)
		return;
	answer_writer_invalidate(table->config->answers, &interface->mac);
	table->events->removed(table, alias);
	interface->alias = NULL;
	free_holder(table, alias);
}

/* It stays in the index of MACs. */
static void unlink_interface(struct peer_table *table, struct peer_interface *interface)
{
	answer_writer_invalidate(table->config->answers, &interface->mac);
	remove_alias(table, interface);
	table->events->removed(table, interface);
	LL_DELETE(interface->peer->interfaces, interface);
	table->interface_count--;
}

static void free_interface(struct peer_table *table, struct peer_interface *interface)
{
	remove_addresses(table, interface);
	unlink_interface(table, interface);
	free_holder(table, interface);
}

static void remove_peer(struct peer_table *table, struct peer_entry *peer)
{
	struct peer_entry **bucket = guid_bucket(table, &peer->gid);
	struct peer_interface *interface, *next;

	LL_FOREACH_SAFE(peer->interfaces, interface, next)
		free_interface(table, interface);
	if (table->next_victim == peer)
		table->next_victim = peer->next;
	if (table->by_lid[peer->latest_lid] == peer)
		table->by_lid[peer->latest_lid] = NULL;
	LL_DELETE2(*bucket, peer, same_hash);
	DL_DELETE(table->peers, peer);
	free(peer);
}

void peer_table_clear(struct peer_table *table)
{
	struct peer_entry *peer, *next;

	DL_FOREACH_SAFE(table->peers, peer, next)
		remove_peer(table, peer);
}

void peer_interface_set_qpn(struct peer_table *table, struct peer_interface *interface,
			    uint32_t qpn)
{
	struct peer before = peer_describe(interface);

	interface->qpn = qpn;
	table->counters.peers_moved++;
	peer_table_invalidate(table, &interface->peer->gid);
	table->events->changed(table, interface, &before);
}

void peer_interface_merge(struct peer_table *table, struct peer_interface *kept,
			  struct peer_interface *merged)
{
	struct peer_address *address;

	unlink_interface(table, merged);
	DL_FOREACH(merged->addresses, address)
		address->interface = kept;
	DL_CONCAT(merged->addresses, kept->addresses);
	kept->addresses = merged->addresses;
	kept->superseded = merged->superseded;
	kept->heard_at_s = merged->heard_at_s;
	kept->used_at = MAX(kept->used_at, merged->used_at);

	remove_alias(table, kept);
	merged->is_alias = true;
	merged->alias = kept;
	kept->alias = merged;
	peer_interface_set_qpn(table, kept, merged->qpn);
}

void peer_interface_remove(struct peer_table *table, struct peer_interface *interface)
{
	struct peer_entry *peer = interface->peer;

	if (interface != peer->interfaces) {
		free_interface(table, interface);
	} else if (interface->next) {
		remove_addresses(table, interface);
		peer_interface_merge(table, interface, interface->next);
	} else {
		remove_peer(table, peer);
	}
}

void peer_entry_update(struct peer_table *table, struct peer_entry *peer,
		       const struct peer_entry *now)
{
	struct peer_entry before = *peer;
	struct peer_interface *interface;
	struct peer was = describe(&before, peer->interfaces), is = describe(now, peer->interfaces);
	bool moved = was.lid != is.lid || !gid_equal(&before.gid, &now->gid);

	if (table->by_lid[peer->latest_lid] == peer)
		table->by_lid[peer->latest_lid] = NULL;
	*peer = *now;
	if (peer->latest_lid && !peer->displaced)
		table->by_lid[peer->latest_lid] = peer;
	if (!moved && was.needs_grh == is.needs_grh)
		return;
	table->counters.peers_moved += moved && was.lid;
	peer_table_invalidate(table, &peer->gid);
	LL_FOREACH(peer->interfaces, interface) {
		was = describe(&before, interface);
		table->events->changed(table, interface, &was);
	}
}

static bool in_use(const struct peer_table *table, msec_t used_at)
{
	return used_at && clock_now(table->time->clock) - used_at < IN_USE_FOR;
}

static bool peer_in_use(const struct peer_table *table, const struct peer_entry *peer)
{
	const struct peer_interface *interface;

	LL_FOREACH(peer->interfaces, interface)
		if (in_use(table, interface->used_at))
			return true;
	return false;
}

static void note_full(const struct peer_table *table, unsigned int limit, const char *what)
{
	limit_reached(
		table->config->runtime, LIMIT_PEERS, table->config->settings->interface,
		"the adapter is at its limit of %u %s, so idle ones are forgotten, or else new "
		"ones are refused",
		limit, what);
}

/* Victims are sought in order of arrival, carrying on from where the last search ended. */
static bool room_in_table(struct peer_table *table, const struct peer_entry *spared)
{
	if (table->interface_count < RESOLVER_PEERS_MAX)
		return true;
	note_full(table, RESOLVER_PEERS_MAX, "peers");
	for (int i = 0; i < VICTIMS_TRIED; i++) {
		struct peer_entry *victim = table->next_victim ? table->next_victim : table->peers;

		table->next_victim = victim->next;
		if (victim != spared && !peer_in_use(table, victim)) {
			table->counters.peers_evicted++;
			remove_peer(table, victim);
			return true;
		}
	}
	return false;
}

/* A host that nobody asks for, and that restarts with a new address each time, fills its share. */
static bool room_in_peer(struct peer_table *table, struct peer_entry *peer)
{
	struct peer_interface *interface, *victim = NULL;
	int count = 0;

	LL_FOREACH(peer->interfaces, interface) {
		count++;
		if (!in_use(table, interface->used_at) &&
		    (!victim || interface->heard_at_s < victim->heard_at_s))
			victim = interface;
	}
	if (count < INTERFACES_PER_PEER_MAX)
		return true;
	note_full(table, INTERFACES_PER_PEER_MAX, "interfaces on one GID");
	if (!victim)
		return false;
	table->counters.peers_evicted++;
	peer_interface_remove(table, victim);
	return true;
}

static bool room_for_address(struct peer_table *table)
{
	if (HASH_COUNT(table->addresses) < RESOLVER_ADDRESSES_MAX)
		return true;
	note_full(table, RESOLVER_ADDRESSES_MAX, "addresses of peers");
	for (int i = 0; i < VICTIMS_TRIED; i++) {
		struct peer_address *victim =
			table->next_address_victim ? table->next_address_victim : table->addresses;
		const struct peer_interface *owner = victim->interface;

		table->next_address_victim = victim->hh.next;
		if (!in_use(table, (msec_t)victim->used_at_s * MSEC_PER_SEC) &&
		    !(victim == owner->addresses && in_use(table, owner->used_at))) {
			table->counters.peers_evicted++;
			peer_address_remove(table, victim);
			return true;
		}
	}
	return false;
}

static struct peer_entry *add_peer(struct peer_table *table, const struct ibat_gid *gid)
{
	struct peer_entry **bucket = guid_bucket(table, gid);
	struct peer_entry *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return NULL;
	peer->gid = *gid;
	LL_PREPEND2(*bucket, peer, same_hash);
	DL_APPEND(table->peers, peer);
	return peer;
}

/* The QPN was wrongly taken for another interface's restart, and gets back the MAC that it had. */
static void reclaim_alias(struct peer_table *table, const struct peer_entry *peer, uint32_t qpn)
{
	struct ibat_mac mac = preferred_mac(table, &peer->gid, qpn);
	const struct peer_interface *holder = holder_of(table, &mac);

	if (holder && holder->is_alias && holder->peer == peer)
		remove_alias(table, holder->alias);
}

static void add_holder(struct peer_table *table, struct peer_interface *holder)
{
	struct peer_interface **bucket = mac_bucket(table, &holder->mac);

	LL_PREPEND2(*bucket, holder, same_hash);
}

static void link_interface(struct peer_table *table, struct peer_interface *interface)
{
	add_holder(table, interface);
	LL_APPEND(interface->peer->interfaces, interface);
	table->interface_count++;
	table->events->changed(table, interface, NULL);
}

struct peer_interface *peer_interface_add(struct peer_table *table,
					  const struct ipoib_address *address)
{
	struct peer_entry *peer = peer_by_port(table, &address->gid);
	bool has_room = (!peer || room_in_peer(table, peer)) && room_in_table(table, peer);
	struct peer_interface *interface = has_room ? calloc(1, sizeof(*interface)) : NULL;
	uint32_t qpn = ipoib_address_qpn(address);

	if (interface && !peer)
		peer = add_peer(table, &address->gid);
	if (!interface || !peer) {
		if (has_room)
			out_of_memory(table->config->runtime, "a new peer was ignored");
		table->counters.peers_refused++;
		free(interface);
		return NULL;
	}
	peer_table_invalidate(table, &peer->gid);
	reclaim_alias(table, peer, qpn);
	interface->peer = peer;
	interface->qpn = qpn;
	interface->mac =
		choose_mac(table, &peer->gid, peer->interfaces ? qpn : 0, &table->self->mac);
	table->counters.peers_learned++;
	link_interface(table, interface);
	return interface;
}

static struct peer_entry *restore_peer(struct peer_table *table, const struct peer_entry *saved)
{
	struct peer_entry *peer = add_peer(table, &saved->gid), links;

	if (!peer)
		return NULL;
	links = *peer;
	*peer = *saved;
	peer->same_hash = links.same_hash;
	peer->prev = links.prev;
	peer->next = links.next;
	if (peer->latest_lid && !peer->displaced)
		table->by_lid[peer->latest_lid] = peer;
	return peer;
}

static bool is_vacant(struct peer_table *table, const struct ibat_mac *mac)
{
	return !mac_is_zero(mac) && !mac_is_multicast(mac) && !holder_of(table, mac);
}

static void restore_alias(struct peer_table *table, struct peer_interface *interface,
			  const struct ibat_mac *mac)
{
	struct peer_interface *alias = is_vacant(table, mac) ? malloc(sizeof(*alias)) : NULL;

	if (!alias)
		return;
	*alias = (struct peer_interface){ .mac = *mac,
					  .is_alias = true,
					  .qpn = interface->qpn,
					  .peer = interface->peer,
					  .alias = interface };
	interface->alias = alias;
	add_holder(table, alias);
}

struct peer_interface *peer_interface_restore(struct peer_table *table,
					      const struct peer_entry *saved, uint32_t qpn,
					      const struct ibat_mac *mac,
					      const struct ibat_mac *alias)
{
	struct peer_entry *peer = peer_by_port(table, &saved->gid);
	struct peer_interface *interface = NULL;

	if (is_vacant(table, mac) && !(peer && peer_by_qpn(peer, qpn)) &&
	    table->interface_count < RESOLVER_PEERS_MAX)
		interface = malloc(sizeof(*interface));
	if (interface && !peer)
		peer = restore_peer(table, saved);
	if (!interface || !peer) {
		free(interface);
		return NULL;
	}
	*interface = (struct peer_interface){ .mac = *mac, .qpn = qpn, .peer = peer };
	link_interface(table, interface);
	restore_alias(table, interface, alias);
	return interface;
}

static struct peer_address *add_address(struct peer_table *table, const struct ibat_ip *ip)
{
	bool has_room = room_for_address(table);
	struct peer_address *address = has_room ? calloc(1, sizeof(*address)) : NULL;

	if (address) {
		address->ip = *ip;
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): misled by uthash's links */
		HASH_ADD(hh, table->addresses, ip, sizeof(*ip), address);
		if (HASH_ADDED(address->hh))
			return address;
	}
	if (has_room)
		out_of_memory(table->config->runtime, "a peer's new address was ignored");
	table->counters.peers_refused++;
	free(address);
	return NULL;
}

struct peer_address *peer_address_bind(struct peer_table *table, const struct ibat_ip *ip,
				       struct peer_interface *interface)
{
	struct peer_address *address = peer_by_ip(table, ip);

	if (address) {
		if (address->interface != interface)
			answer_writer_invalidate(table->config->answers, &address->interface->mac);
		DL_DELETE(address->interface->addresses, address);
	} else {
		address = add_address(table, ip);
		if (!address)
			return NULL;
	}
	address->interface = interface;
	DL_PREPEND(interface->addresses, address);
	return address;
}

void peer_table_counters(const struct peer_table *table, struct counter_sink *sink)
{
	const struct peer_table_counters *counters = &table->counters;

	PEER_TABLE_COUNTERS(COUNTER_PUT)
}
