// SPDX-License-Identifier: MIT
#include "provider/resolve/peer_learn.h"

#define QPN_FIRST_ORDINARY 2
/* A further interface that has only probed or asked for a lease is kept this long. */
#define WITHOUT_ADDRESS_FOR_S 60

static uint32_t seconds_now(const struct peer_table *table)
{
	return (uint32_t)(clock_now(table->time->clock) / MSEC_PER_SEC);
}

static void mark_stale(struct peer_table *table, struct peer_entry *peer)
{
	struct peer_interface *interface;

	peer_table_invalidate(table, &peer->gid);
	LL_FOREACH(peer->interfaces, interface)
		table->events->stale(table, interface);
}

/*
 * Whoever was at a LID that another port has just reached is only stale, because virtual functions,
 * and hosts behind a router, share a LID. If it is then found there again, they do.
 */
static void meet_holder(struct peer_table *table, struct peer_entry *holder, struct peer_entry *now,
			bool arrived)
{
	struct peer_entry changed = *holder;

	if (arrived) {
		changed.displaced = true;
		stamp_mark_stale(&changed.lid_heard);
	} else {
		changed.shares_lid = now->shares_lid = true;
	}
	peer_entry_update(table, holder, &changed);
	if (arrived)
		mark_stale(table, holder);
}

/* Applies now, a changed copy of the peer, together with the word that the peer is at lid. */
static void locate(struct peer_table *table, struct peer_entry *peer, struct peer_entry *now,
		   uint16_t lid)
{
	const struct resolver_config *config = table->config;
	bool arrived = !lids_of_one_port(config, lid, peer->latest_lid);
	bool moved = arrived && peer->latest_lid;
	struct peer_entry *holder = table->by_lid[lid];

	if (arrived)
		now->shares_lid = false;
	if (holder && holder != peer)
		meet_holder(table, holder, now, arrived);
	now->latest_lid = lid;
	now->displaced = false;
	peer_entry_update(table, peer, now);
	if (moved)
		mark_stale(table, peer);
}

void peer_learn_lid_from_sa(struct peer_table *table, struct peer_entry *peer, uint16_t lid)
{
	struct peer_entry now = *peer;

	if (!lids_of_one_port(table->config, lid, peer->lid))
		stamp_mark_stale(&now.lid_heard);
	locate(table, peer, &now, lid);
}

static void note_origin(struct peer_table *table, struct peer_entry *peer,
			const struct ibat_gid *gid, struct peer_origin origin)
{
	struct peer_entry now = *peer;

	/* An old neighbour entry may still have a subnet's former prefix. */
	if (origin.lid || !has_our_prefix(table->self, &peer->gid))
		now.gid = *gid;
	if (origin.unicast) {
		now.heard_by_unicast = true;
		now.unicast_had_grh = origin.global;
	}
	if (!origin.lid) {
		peer_entry_update(table, peer, &now);
		return;
	}
	now.lid = origin.lid;
	now.lid_heard = stamp_now(table->time);
	locate(table, peer, &now, origin.lid);
}

static bool can_be_peer(const struct peer_table *table, const struct ipoib_address *address,
			uint16_t lid)
{
	const struct ipoib_address *ours = &table->self->address;
	uint32_t qpn = ipoib_address_qpn(address);

	return qpn >= QPN_FIRST_ORDINARY && qpn != QPN_MULTICAST && lid <= LID_UNICAST_MAX &&
	       !gid_is_zero(&address->gid) && !gid_is_multicast(&address->gid) &&
	       !(gid_equal(&address->gid, &ours->gid) && qpn == ipoib_address_qpn(ours));
}

static bool is_older(const struct peer_interface *one, const struct peer_interface *other)
{
	while (one && one != other)
		one = one->next;
	return one;
}

/* The interface that has restarted as sender, which is NULL if its QPN is new; or NULL. */
static struct peer_interface *predecessor(const struct peer_entry *peer,
					  const struct peer_interface *sender,
					  const struct peer_address *claimed)
{
	struct peer_interface *owner = claimed ? claimed->interface : NULL;
	struct peer_interface *first = peer->interfaces;

	/* The first has the peer's own MAC, which must not become another's alias. */
	if (sender == first)
		return NULL;
	/* An address that an earlier restart left behind says nothing of its present interface. */
	if (owner && owner->peer == peer && owner != sender && claimed->qpn == owner->qpn &&
	    (!sender || !sender->addresses || (owner->superseded && is_older(owner, sender))))
		return owner;
	/* One that has only probed or asked for a lease must not keep the peer's own MAC. */
	return first->addresses ? NULL : first;
}

static struct peer_interface *identify(struct peer_table *table, const struct ibat_ip *ip,
				       const struct ipoib_address *address)
{
	struct peer_entry *peer = peer_by_port(table, &address->gid);
	uint32_t qpn = ipoib_address_qpn(address);
	struct peer_interface *sender = peer ? peer_by_qpn(peer, qpn) : NULL;
	struct peer_interface *restarted =
		peer && ip ? predecessor(peer, sender, peer_by_ip(table, ip)) : NULL;

	if (!restarted)
		return sender ? sender : peer_interface_add(table, address);
	if (sender)
		peer_interface_merge(table, restarted, sender);
	else
		peer_interface_set_qpn(table, restarted, qpn);
	return restarted;
}

static void supersede_others(struct peer_table *table, const struct peer_interface *newcomer)
{
	struct peer_interface *other;

	LL_FOREACH(newcomer->peer->interfaces, other) {
		if (other == newcomer || other->superseded || !other->addresses)
			continue;
		other->superseded = true;
		answer_writer_invalidate(table->config->answers, &other->mac);
		table->events->stale(table, other);
	}
}

/* One that has lost its last address, or none of whose addresses answers, while the peer lives. */
static bool is_dead(const struct peer_interface *interface)
{
	const struct peer_interface *other;

	if (interface->addresses && !interface->addresses->unanswered)
		return false;
	LL_FOREACH(interface->peer->interfaces, other)
		if (other != interface && other->addresses && !other->addresses->unanswered &&
		    (!interface->addresses || other->heard_at_s >= interface->heard_at_s))
			return true;
	return false;
}

static void take_address(struct peer_table *table, struct peer_interface *interface,
			 const struct ibat_ip *ip)
{
	struct peer_address *address = peer_by_ip(table, ip);
	struct peer_interface *former = address ? address->interface : NULL;
	bool qpn_is_new = !interface->addresses || interface->addresses->qpn != interface->qpn;

	address = peer_address_bind(table, ip, interface);
	if (!address)
		return;
	address->heard = stamp_now(table->time);
	address->qpn = interface->qpn & QPN_MULTICAST;
	address->unanswered = false;
	/* It has an address to be asked by, so those that it has given up can go. */
	while (interface->addresses->prev->unanswered)
		peer_address_remove(table, interface->addresses->prev);
	if (qpn_is_new)
		supersede_others(table, interface);
	if (former && former != interface && is_dead(former))
		peer_interface_remove(table, former);
}

static struct peer_interface *find_abandoned(const struct peer_table *table,
					     const struct peer_entry *peer, uint32_t live_qpn)
{
	struct peer_interface *interface;

	LL_FOREACH(peer->interfaces, interface) {
		if (interface->qpn == live_qpn)
			continue;
		if (interface->addresses
			    ? is_dead(interface)
			    : seconds_now(table) - interface->heard_at_s > WITHOUT_ADDRESS_FOR_S)
			break;
	}
	return interface;
}

struct peer_interface *peer_learn(struct peer_table *table, const struct ibat_ip *ip,
				  const struct ipoib_address *address, struct peer_origin origin)
{
	uint32_t qpn = ipoib_address_qpn(address);
	struct peer_interface *interface, *abandoned;
	struct peer_entry *peer;

	if (!can_be_peer(table, address, origin.lid))
		return NULL;
	if (ip && (ip_is_unspecified(ip) || ip_is_multicast(ip)))
		ip = NULL;
	interface = identify(table, ip, address);
	if (!interface)
		return NULL;
	peer = interface->peer;
	if (interface->superseded)
		peer_table_invalidate(table, &peer->gid);
	interface->superseded = false;
	interface->heard_at_s = seconds_now(table);
	note_origin(table, peer, &address->gid, origin);
	if (ip)
		take_address(table, interface, ip);
	answer_writer_peer_heard(table->config->answers, &interface->mac, &peer->gid, ip);
	while ((abandoned = find_abandoned(table, peer, qpn)))
		peer_interface_remove(table, abandoned);
	/* It may have inherited the peer's own MAC, and with that another record. */
	return peer_by_qpn(peer, qpn);
}

void peer_learn_port(struct peer_table *table, const struct ipoib_address *address,
		     struct peer_origin origin)
{
	struct peer_entry *peer = peer_by_port(table, &address->gid);

	if (!peer)
		peer_learn(table, NULL, address, origin);
	else if (can_be_peer(table, address, origin.lid))
		note_origin(table, peer, &address->gid, origin);
}

void peer_learn_silence(struct peer_table *table, struct peer_address *address)
{
	struct peer_interface *interface = address->interface;

	if (address->qpn != interface->qpn && address != interface->addresses) {
		peer_address_remove(table, address);
		return;
	}
	/* It stays, to be asked for again, but after the interface's other addresses. */
	answer_writer_invalidate(table->config->answers, &interface->mac);
	stamp_mark_stale(&address->heard);
	address->unanswered = true;
	DL_DELETE(interface->addresses, address);
	DL_APPEND(interface->addresses, address);
	if (is_dead(interface))
		peer_interface_remove(table, interface);
}

bool peer_address_confirmed(const struct peer_address *address)
{
	return address->qpn == address->interface->qpn && !address->interface->superseded;
}

size_t peer_unconfirmed_addresses(const struct peer_table *table, const struct peer_entry *peer,
				  struct ibat_ip *ips, size_t capacity)
{
	const struct peer_interface *interface;
	size_t count = 0;

	LL_FOREACH(peer->interfaces, interface) {
		const struct peer_address *first = interface->addresses, *address;

		/* The kernel would answer from an old entry, and so revive the former QPN. */
		if (!first || (table->config->lid_from_sa && !interface->superseded))
			continue;
		/* The unanswered come last; before them, those not heard since a restart. */
		address = interface->superseded ? first : first->prev;
		while (address && count < capacity && !address->unanswered &&
		       !peer_address_confirmed(address)) {
			ips[count++] = address->ip;
			if (interface->superseded)
				address = address->next;
			else
				address = address == first ? NULL : address->prev;
		}
	}
	return count;
}

struct peer_interface *peer_main_interface(const struct peer_entry *peer)
{
	struct peer_interface *interface;

	LL_FOREACH(peer->interfaces, interface)
		if (!interface->superseded && interface->addresses &&
		    !interface->addresses->unanswered)
			return interface;
	return peer->interfaces;
}
