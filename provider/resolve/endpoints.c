// SPDX-License-Identifier: MIT
/* The peers of one adapter, as ARP and ND show them, and the MACs that they are given. */
#include <errno.h>
#include <stdlib.h>

#include "common/util.h"
#include "provider/resolve/internal.h"
#include "provider/wire/guid_mac.h"

#define INTERFACES_PER_GID_MAX 64
#define QPN_FIRST_ORDINARY 2

/* Twice the longest that a busy route goes without a word from the datapath. */
#define IN_USE_FOR 600000
#define VICTIMS_TRIED 1024
/* Linux's locktime, and the longest that RFC 4861 lets a proxy hold back its answer. */
#define CLAIM_STANDS_FOR 1000

struct endpoint *endpoint_by_mac(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct endpoint *endpoint;

	HASH_FIND(by_mac, resolver->by_mac, mac, sizeof(*mac), endpoint);
	return endpoint;
}

static struct endpoint **gid_bucket(struct resolver *resolver, const struct ibat_gid *gid)
{
	unsigned int hash;

	HASH_VALUE(gid, sizeof(*gid), hash);
	return &resolver->by_gid[hash % ARRAY_SIZE(resolver->by_gid)];
}

struct endpoint *endpoint_by_gid(struct resolver *resolver, const struct ibat_gid *gid)
{
	struct endpoint *endpoint = *gid_bucket(resolver, gid);

	while (endpoint && !gid_equal(&endpoint->peer.address.gid, gid))
		endpoint = endpoint->same_hash;
	return endpoint;
}

struct endpoint_ip *endpoint_ip_find(struct resolver *resolver, const struct ibat_ip *ip)
{
	struct endpoint_ip *entry;

	HASH_FIND(hh, resolver->ips, ip, sizeof(*ip), entry);
	return entry;
}

static bool same_interface(const struct ipoib_address *a, const struct ipoib_address *b)
{
	return gid_equal(&a->gid, &b->gid) && ipoib_address_qpn(a) == ipoib_address_qpn(b);
}

static struct endpoint *endpoint_at(struct resolver *resolver, const struct ipoib_address *address)
{
	struct endpoint *endpoint = endpoint_by_gid(resolver, &address->gid);

	while (endpoint && !same_interface(&endpoint->peer.address, address))
		endpoint = endpoint->sibling;
	return endpoint;
}

bool resolver_knows(struct resolver *resolver, const struct ibat_mac *mac)
{
	return mac_equal(mac, &resolver->self.mac) || endpoint_by_mac(resolver, mac);
}

const struct peer *resolver_peer(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct endpoint *endpoint = endpoint_by_mac(resolver, mac);

	return endpoint ? &endpoint->peer : NULL;
}

const struct peer *resolver_peer_at(struct resolver *resolver, const struct ipoib_address *address)
{
	struct endpoint *endpoint = endpoint_at(resolver, address);

	return endpoint ? &endpoint->peer : NULL;
}

const struct peer *resolver_first_peer(struct resolver *resolver, const struct ibat_gid *gid)
{
	struct endpoint *endpoint = endpoint_by_gid(resolver, gid);

	return endpoint ? &endpoint->peer : NULL;
}

/* qpn is 0 for a GID's first interface, whose MAC must not change with its QPN. */
static struct ibat_mac choose_mac(struct resolver *resolver, const struct ibat_gid *gid,
				  uint32_t qpn, const struct ibat_mac *also_taken)
{
	const struct resolver_config *config = &resolver->config;
	uint16_t pkey = config->partition->pkey;
	uint64_t salt = (uint64_t)qpn << 32;
	struct ibat_mac mac =
		!qpn && pkey_same_partition(pkey, PKEY_DEFAULT)
			? mac_from_guid(gid_guid(gid), (uint8_t)config->settings->guid_mask)
			: mac_from_hash(gid, pkey, salt);

	while (mac_is_zero(&mac) || mac_equal(&mac, also_taken) ||
	       endpoint_by_mac(resolver, &mac) ||
	       (config->mac_taken && config->mac_taken(config->context, &mac)))
		mac = mac_from_hash(gid, pkey, ++salt);
	return mac;
}

struct ibat_mac resolver_derive_mac(struct resolver *resolver, const struct ibat_gid *gid)
{
	return choose_mac(resolver, gid, 0, &MAC_BROADCAST);
}

static void tell_backend(struct resolver *resolver, const struct peer *before,
			 const struct peer *after)
{
	struct neighbour_backend *backend = resolver->config.backend;

	if (backend && backend->peer_changed)
		backend->peer_changed(backend, before, after);
}

static void ip_remove(struct resolver *resolver, struct endpoint_ip *entry)
{
	if (resolver->next_ip_victim == entry)
		resolver->next_ip_victim = entry->hh.next;
	HASH_DELETE(hh, resolver->ips, entry);
	DL_DELETE(entry->endpoint->ips, entry);
	free(entry);
}

static void index_by_gid(struct resolver *resolver, struct endpoint *endpoint)
{
	struct endpoint **bucket = gid_bucket(resolver, &endpoint->peer.address.gid);

	LL_PREPEND2(*bucket, endpoint, same_hash);
}

static void unindex_by_gid(struct resolver *resolver, struct endpoint *endpoint)
{
	struct endpoint **bucket = gid_bucket(resolver, &endpoint->peer.address.gid);
	struct endpoint *first = endpoint_by_gid(resolver, &endpoint->peer.address.gid);

	if (first != endpoint) {
		LL_DELETE2(first, endpoint, sibling);
		return;
	}
	LL_DELETE2(*bucket, endpoint, same_hash);
	if (endpoint->sibling)
		index_by_gid(resolver, endpoint->sibling);
}

static void unindex_by_lid(struct resolver *resolver, const struct endpoint *endpoint)
{
	if (resolver->by_latest_lid[endpoint->latest_lid] == endpoint)
		resolver->by_latest_lid[endpoint->latest_lid] = NULL;
}

/* It is only marked stale, because virtual functions, and hosts behind a router, share a LID. */
static void displace(struct resolver *resolver, const struct ibat_gid *gid)
{
	struct endpoint *endpoint;

	LL_FOREACH2(endpoint_by_gid(resolver, gid), endpoint, sibling) {
		endpoint->displaced = true;
		endpoint->lid_heard.epoch = 0;
		resolver_invalidate(resolver, &endpoint->peer.mac);
		route_mark_stale(endpoint);
	}
}

bool endpoint_locate(struct resolver *resolver, struct endpoint *endpoint, uint16_t lid)
{
	uint16_t before = endpoint->latest_lid;
	const struct endpoint *holder;
	bool arrived = !lids_of_one_port(resolver, lid, before);

	if (!lid || lid > LID_UNICAST_MAX)
		return false;
	holder = resolver->by_latest_lid[lid];
	if (arrived && holder && !gid_equal(&holder->peer.address.gid, &endpoint->peer.address.gid))
		displace(resolver, &holder->peer.address.gid);
	unindex_by_lid(resolver, endpoint);
	endpoint->latest_lid = lid;
	endpoint->displaced = false;
	resolver->by_latest_lid[lid] = endpoint;
	return before && arrived;
}

static void endpoint_remove(struct resolver *resolver, struct endpoint *endpoint)
{
	struct endpoint_ip *entry, *next;

	resolver_invalidate(resolver, &endpoint->peer.mac);
	route_free(endpoint);
	tell_backend(resolver, &endpoint->peer, NULL);
	DL_FOREACH_SAFE(endpoint->ips, entry, next)
		ip_remove(resolver, entry);
	if (resolver->next_victim == endpoint)
		resolver->next_victim = endpoint->by_mac.next;
	unindex_by_gid(resolver, endpoint);
	unindex_by_lid(resolver, endpoint);
	HASH_DELETE(by_mac, resolver->by_mac, endpoint);
	free(endpoint);
}

void endpoints_clear(struct resolver *resolver)
{
	struct endpoint *endpoint, *next;

	HASH_ITER(by_mac, resolver->by_mac, endpoint, next)
		endpoint_remove(resolver, endpoint);
}

int resolver_forget(struct resolver *resolver, const struct ibat_mac *mac)
{
	struct endpoint *endpoint = endpoint_by_mac(resolver, mac);

	if (!endpoint)
		return -ENXIO;
	endpoint_remove(resolver, endpoint);
	return 0;
}

void resolver_lose(struct resolver *resolver, const struct ibat_ip *ip)
{
	struct endpoint_ip *entry = endpoint_ip_find(resolver, ip);

	if (!entry || !entry->heard.epoch)
		return;
	/* The entry stays, as the address by which to ask for this peer again. */
	entry->heard.epoch = 0;
	resolver_invalidate(resolver, &entry->endpoint->peer.mac);
}

static bool in_use(const struct resolver *resolver, msec_t used_at)
{
	return used_at && resolver_now(resolver) - used_at < IN_USE_FOR;
}

/* Victims are sought in order of arrival, carrying on from where the last search ended. */
static bool room_for_endpoint(struct resolver *resolver)
{
	if (HASH_CNT(by_mac, resolver->by_mac) < RESOLVER_PEERS_MAX)
		return true;
	for (int i = 0; i < VICTIMS_TRIED; i++) {
		struct endpoint *victim =
			resolver->next_victim ? resolver->next_victim : resolver->by_mac;

		resolver->next_victim = victim->by_mac.next;
		if (!in_use(resolver, victim->used_at)) {
			resolver->counters.peers_evicted++;
			endpoint_remove(resolver, victim);
			return true;
		}
	}
	return false;
}

static bool room_for_ip(struct resolver *resolver)
{
	if (HASH_COUNT(resolver->ips) < RESOLVER_ADDRESSES_MAX)
		return true;
	for (int i = 0; i < VICTIMS_TRIED; i++) {
		struct endpoint_ip *victim =
			resolver->next_ip_victim ? resolver->next_ip_victim : resolver->ips;
		struct endpoint *owner = victim->endpoint;

		resolver->next_ip_victim = victim->hh.next;
		if (!in_use(resolver, victim->used_at) &&
		    !(victim == owner->ips && in_use(resolver, owner->used_at))) {
			resolver->counters.peers_evicted++;
			resolver_invalidate(resolver, &owner->peer.mac);
			ip_remove(resolver, victim);
			return true;
		}
	}
	return false;
}

/* A host that restarts with a new address each time leaves idle interfaces behind. */
static bool room_on_gid(struct resolver *resolver, const struct ibat_gid *gid)
{
	struct endpoint *endpoint, *victim = NULL;
	int count = 0;

	LL_FOREACH2(endpoint_by_gid(resolver, gid), endpoint, sibling) {
		count++;
		if (!in_use(resolver, endpoint->used_at) &&
		    (!victim || endpoint->lid_heard.at < victim->lid_heard.at))
			victim = endpoint;
	}
	if (count < INTERFACES_PER_GID_MAX)
		return true;
	if (!victim)
		return false;
	resolver->counters.peers_evicted++;
	endpoint_remove(resolver, victim);
	return true;
}

static struct endpoint *endpoint_add(struct resolver *resolver, const struct ipoib_address *address)
{
	uint32_t qpn = ipoib_address_qpn(address);
	struct endpoint *endpoint, *first, *other;

	if (!room_on_gid(resolver, &address->gid) || !room_for_endpoint(resolver))
		return NULL;
	endpoint = calloc(1, sizeof(*endpoint));
	if (!endpoint)
		return NULL;
	first = endpoint_by_gid(resolver, &address->gid);
	endpoint->peer.address = ipoib_address_make(qpn, &address->gid);
	endpoint->peer.mac =
		choose_mac(resolver, &address->gid, first ? qpn : 0, &resolver->self.mac);

	HASH_ADD(by_mac, resolver->by_mac, peer.mac, sizeof(struct ibat_mac), endpoint);
	if (!HASH_ADDED(endpoint->by_mac)) {
		free(endpoint);
		return NULL;
	}
	LL_FOREACH2(first, other, sibling)
		other->shadowed = true;
	if (first)
		LL_APPEND2(first, endpoint, sibling);
	else
		index_by_gid(resolver, endpoint);
	resolver_invalidate_stranger(resolver, &address->gid);
	resolver->counters.peers_learned++;
	return endpoint;
}

/* The known peer that a packet from address speaks for, though its QPN may be new; or NULL. */
static struct endpoint *recognise(struct resolver *resolver, const struct ibat_ip *ip,
				  const struct ipoib_address *address)
{
	struct endpoint_ip *entry = ip ? endpoint_ip_find(resolver, ip) : NULL;
	struct endpoint *exact = endpoint_at(resolver, address);
	struct endpoint *first = endpoint_by_gid(resolver, &address->gid);

	if (entry && gid_equal(&entry->endpoint->peer.address.gid, &address->gid)) {
		struct endpoint *owner = entry->endpoint;

		/*
		 * The owner has restarted, even if it spoke first under an address that we did not
		 * know. But if both interfaces are alive, the address has moved between them.
		 */
		if (!exact || owner->shadowed || same_interface(&owner->peer.address, address))
			return owner;
	}
	/* One that has only probed or asked for a lease must not keep the GID's own MAC. */
	if (!exact && ip && first && !first->ips)
		return first;
	return exact;
}

static void bind_ip(struct resolver *resolver, const struct ibat_ip *ip, struct endpoint *endpoint)
{
	struct endpoint_ip *entry = endpoint_ip_find(resolver, ip);

	if (entry) {
		if (entry->endpoint != endpoint)
			resolver_invalidate(resolver, &entry->endpoint->peer.mac);
		DL_DELETE(entry->endpoint->ips, entry);
	} else {
		entry = room_for_ip(resolver) ? calloc(1, sizeof(*entry)) : NULL;
		if (entry) {
			entry->ip = *ip;
			/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): misled by uthash's links */
			HASH_ADD(hh, resolver->ips, ip, sizeof(*ip), entry);
		}
		if (!entry || !HASH_ADDED(entry->hh)) {
			resolver->counters.peers_refused++;
			free(entry);
			return;
		}
	}
	entry->endpoint = endpoint;
	entry->heard = stamp_now(resolver);
	DL_PREPEND(endpoint->ips, entry);
}

static void place(struct resolver *resolver, struct endpoint *endpoint, uint32_t qpn, uint16_t lid,
		  bool is_new)
{
	struct peer before = endpoint->peer;
	bool moved = endpoint_locate(resolver, endpoint, lid);

	endpoint->peer.address = ipoib_address_make(qpn, &before.address.gid);
	if (lid) {
		endpoint->peer.lid = lid;
		endpoint->lid_heard = stamp_now(resolver);
	}
	if (is_new) {
		tell_backend(resolver, NULL, &endpoint->peer);
	} else if (moved || qpn != ipoib_address_qpn(&before.address) ||
		   before.lid != endpoint->peer.lid) {
		resolver->counters.peers_moved++;
		resolver_invalidate(resolver, &before.mac);
		tell_backend(resolver, &before, &endpoint->peer);
		route_follow_peer(endpoint);
	}
}

static bool can_be_peer(const struct resolver *resolver, const struct ipoib_address *address,
			uint16_t lid)
{
	uint32_t qpn = ipoib_address_qpn(address);

	return qpn >= QPN_FIRST_ORDINARY && qpn != QPN_MULTICAST && lid <= LID_UNICAST_MAX &&
	       !gid_is_zero(&address->gid) && !gid_is_multicast(&address->gid) &&
	       !same_interface(address, &resolver->self.address);
}

static struct endpoint *note(struct resolver *resolver, const struct ibat_ip *ip,
			     const struct ipoib_address *address, uint16_t lid)
{
	struct endpoint *endpoint, *other;
	bool is_new;

	if (!can_be_peer(resolver, address, lid))
		return NULL;
	if (ip && (ip_is_unspecified(ip) || ip_is_multicast(ip)))
		ip = NULL;
	endpoint = recognise(resolver, ip, address);
	is_new = !endpoint;
	if (is_new)
		endpoint = endpoint_add(resolver, address);
	if (!endpoint) {
		resolver->counters.peers_refused++;
		return NULL;
	}
	endpoint->shadowed = false;
	place(resolver, endpoint, ipoib_address_qpn(address), lid, is_new);
	/* The LID belongs to the port, and so to all its interfaces. */
	LL_FOREACH2(endpoint_by_gid(resolver, &address->gid), other, sibling)
		if (lid && other != endpoint && !lids_of_one_port(resolver, lid, other->peer.lid))
			place(resolver, other, ipoib_address_qpn(&other->peer.address), lid, false);

	if (ip)
		bind_ip(resolver, ip, endpoint);
	return endpoint;
}

const struct peer *resolver_learn(struct resolver *resolver, const struct ibat_ip *ip,
				  const struct ipoib_address *address, uint16_t lid)
{
	struct endpoint *endpoint = note(resolver, ip, address, lid);

	if (!endpoint)
		return NULL;
	if (ip && (lid || resolver->config.lid_from_sa || resolver_is_roce(resolver)))
		solicitation_answered(resolver, ip);
	return &endpoint->peer;
}

bool resolver_just_claimed(struct resolver *resolver, const struct ibat_ip *ip,
			   const struct ibat_gid *gid)
{
	const struct endpoint_ip *entry = endpoint_ip_find(resolver, ip);

	return entry && stamp_fresh(resolver, entry->heard, CLAIM_STANDS_FOR) &&
	       !gid_equal(&entry->endpoint->peer.address.gid, gid);
}

void resolver_hint(struct resolver *resolver, const struct ibat_ip *ip,
		   const struct ipoib_address *address)
{
	const struct endpoint_ip *entry = endpoint_ip_find(resolver, ip);

	if (entry && same_interface(&entry->endpoint->peer.address, address))
		return;
	if (note(resolver, ip, address, 0))
		resolver_lose(resolver, ip);
}
