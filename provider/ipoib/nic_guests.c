// SPDX-License-Identifier: MIT
#include "provider/ipoib/nic_guests.h"

#include <stdlib.h>

#include "provider/ipoib/nic_guest_probe.h"
#include "provider/ipoib/nic_multicast.h"

/* Lets one review serve a burst of changes. It reads everything, so it comes later for more. */
#define REVIEW_DELAY_MSEC 2
#define ADDRESSES_REVIEWED_PER_MSEC 64

/* One of the host's addresses that has a receiver in the datapath. */
struct host_receiver {
	struct ibat_ip ip;
	bool current;
	UT_hash_handle hh;
};

static struct nic *nic_of(struct guest_table *table)
{
	return container_of(table, struct nic, guests.table);
}

static int port_of(struct guest_table *table, const struct ibat_mac *mac)
{
	struct nic *nic = nic_of(table);
	const struct ip_host *host = nic->config.ip;

	return host && host->port_of_mac && !nic_is_host_mac(nic, mac)
		       ? host->port_of_mac(host, mac)
		       : 0;
}

static void on_address_removed(struct guest_table *table, const struct ibat_ip *ip)
{
	datapath_remove_receiver(nic_of(table)->datapath, ip);
}

static void on_groups_changed(struct guest_table *table)
{
	multicast_follow_host(nic_of(table));
}

static void keep_for_host(struct nic *nic, const struct ibat_ip *ip, const struct ibat_mac *mac,
			  bool overrides)
{
	struct host_receiver *receiver;

	HASH_FIND(hh, nic->guests.host_receivers, ip, sizeof(*ip), receiver);
	if (!receiver) {
		receiver = calloc(1, sizeof(*receiver));
		if (!receiver)
			return;
		receiver->ip = *ip;
		HASH_ADD(hh, nic->guests.host_receivers, ip, sizeof(*ip), receiver);
		if (!HASH_ADDED(receiver->hh)) {
			free(receiver);
			return;
		}
	}
	if (overrides || !receiver->current)
		datapath_set_receiver(nic->datapath, ip, mac);
	receiver->current = true;
}

/* A bridge or a bond takes frames for the NIC's own MAC, but a macvlan needs its own. */
static void keep_addresses(struct nic *nic, const struct interface *interface, bool on_macvlan)
{
	const struct ip_host *host = nic->config.ip;
	size_t count;
	struct netns_address *addresses =
		address_table_copy(host->addresses, interface->ifindex, &count);

	for (const struct netns_address *at = addresses; count--; at++) {
		if (on_macvlan)
			keep_for_host(nic, &at->ip, &interface->address.mac, true);
		else if (guest_routes_find(&nic->guests.routes, &at->ip) &&
			 ip_host_owns_address(host, &at->ip))
			keep_for_host(nic, &at->ip, &nic->self.mac, false);
	}
	free(addresses);
}

/* Drops those that have not been kept since the last call. */
static void sweep_host_receivers(struct nic *nic)
{
	struct host_receiver *receiver, *next;

	HASH_ITER(hh, nic->guests.host_receivers, receiver, next) {
		if (receiver->current) {
			receiver->current = false;
			continue;
		}
		if (!guest_find_address(&nic->guests.table, &receiver->ip))
			datapath_remove_receiver(nic->datapath, &receiver->ip);
		/* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash's links */
		HASH_DEL(nic->guests.host_receivers, receiver);
		free(receiver);
	}
}

/* An address that the host has is the host's, whichever guest had it or has a route to it. */
static void review(struct timer *timer)
{
	struct nic *nic = container_of(timer, struct nic, guests.review);
	const struct ip_host *host = nic->config.ip;
	const struct interface *interface = NULL;
	struct guest_claim *claim, *next;

	nic->guests.review_due = false;
	HASH_ITER(hh, nic->guests.table.claims[CLAIM_ADDRESS], claim, next)
		if (ip_host_owns_address(host, &claim->key.ip))
			guest_release(&nic->guests.table, claim);
	while ((interface = ip_host_next_upper(host, interface)))
		if (interface->parent)
			keep_addresses(nic, interface, true);
	while (nic->guests.routes.count && (interface = ip_host_next_interface(host, interface)))
		keep_addresses(nic, interface, false);
	sweep_host_receivers(nic);

	/* A bridge may come with guests that have long been quiet. */
	if (nic->guests.master != ip_host_master(host))
		probe_search(nic);
	nic->guests.master = ip_host_master(host);
}

void guests_follow_host(struct nic *nic)
{
	size_t addresses = HASH_COUNT(nic->guests.table.claims[CLAIM_ADDRESS]);

	if (!nic->up || !nic->identity.guests || nic->guests.review_due)
		return;
	nic->guests.review_due = true;
	timer_arm(nic->clock, &nic->guests.review,
		  REVIEW_DELAY_MSEC + addresses / ADDRESSES_REVIEWED_PER_MSEC);
}

void guests_init(struct nic *nic)
{
	nic->guests.table = (struct guest_table){
		.port_of = port_of,
		.address_removed = on_address_removed,
		.groups_changed = on_groups_changed,
	};
	nic->guests.review.fire = review;
	probe_init(nic);
}

void guests_down(struct nic *nic)
{
	probe_stop(nic);
	timer_cancel(nic->clock, &nic->guests.review);
	nic->guests.review_due = false;
}

void guests_clear(struct nic *nic)
{
	guests_down(nic);
	guest_table_clear(&nic->guests.table);
	sweep_host_receivers(nic);
	nic->guests.routes.count = 0;
	datapath_set_guest_routes(nic->datapath, &nic->guests.routes);
}

void guests_up(struct nic *nic, bool restarted)
{
	if (!nic->identity.guests) {
		guests_clear(nic);
		return;
	}
	/* The registry has checked the text. */
	guest_routes_parse(nic->config.settings->guest_routes, &nic->guests.routes);
	/* The host's addresses first, or a new route would take them for a moment. */
	timer_cancel(nic->clock, &nic->guests.review);
	review(&nic->guests.review);
	datapath_set_guest_routes(nic->datapath, &nic->guests.routes);
	if (restarted)
		probe_search(nic);
}
