// SPDX-License-Identifier: MIT
#include "provider/datapath/forwarding.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define RECLAIM_MSEC 100

struct sender {
	struct live_entry entry;
	struct ibat_mac mac;
};

struct route_list {
	struct live_entry entry;
	struct guest_routes routes;
};

/* An address leaves the last word zero. */
static const struct live_key routes_key = { .words[4] = 1 };

static struct live_key key_of_tx(const struct tx_key *tx)
{
	struct live_key key = { { 0 } };

	memcpy(key.words, tx, sizeof(*tx));
	return key;
}

static struct live_key key_of_sender(const struct link_origin *origin)
{
	struct live_key key = { { origin->qpn, origin->lid } };

	if (!origin->lid)
		memcpy(key.words + 1, &origin->sgid, sizeof(origin->sgid));
	return key;
}

static void put_tx_entry(struct forwarding *forwarding, struct tx_entry *tx)
{
	if (--tx->users)
		return;
	forwarding->link->ops->destroy_ah(forwarding->link, tx->link_ah);
	free(tx);
}

static void release_tx_entry(struct live_table *table, struct live_entry *entry)
{
	put_tx_entry(container_of(table, struct forwarding, tx_entries),
		     container_of(entry, struct tx_entry, entry));
}

/* For what begins with its entry, and holds nothing else. */
static void free_entry(struct live_table *table, struct live_entry *entry)
{
	free(entry);
}

static void free_sent_datagrams(struct forwarding *forwarding)
{
	while (forwarding->freed != forwarding->sent) {
		struct queued_datagram *datagram =
			forwarding->queue[forwarding->freed++ % FORWARDING_QUEUE_MAX];

		put_tx_entry(forwarding, datagram->tx);
		free(datagram);
	}
}

/* Frees what the datapath is done with, and comes back later for the rest. */
static void reclaim(struct forwarding *forwarding)
{
	bool entries_done = live_table_reclaim(&forwarding->tx_entries);
	bool senders_done = live_table_reclaim(&forwarding->senders);
	bool receivers_done = live_table_reclaim(&forwarding->receivers);

	free_sent_datagrams(forwarding);
	if (forwarding->reclaim_due || (entries_done && senders_done && receivers_done &&
					forwarding->freed == forwarding->queued))
		return;
	forwarding->reclaim_due = true;
	timer_arm(forwarding->clock, &forwarding->reclaim_timer, RECLAIM_MSEC);
}

static void on_reclaim_timer(struct timer *timer)
{
	struct forwarding *forwarding = container_of(timer, struct forwarding, reclaim_timer);

	forwarding->reclaim_due = false;
	reclaim(forwarding);
}

void forwarding_init(struct forwarding *forwarding, struct clock *clock, struct link *link,
		     uint32_t queue_depth)
{
	forwarding->link = link;
	forwarding->clock = clock;
	forwarding->reclaim_timer.fire = on_reclaim_timer;
	forwarding->queue_depth = MIN(queue_depth, FORWARDING_QUEUE_MAX);
	forwarding->tx_entries.reader = &forwarding->reader;
	forwarding->tx_entries.release = release_tx_entry;
	forwarding->tx_entries.seed = clock->random(clock);
	forwarding->senders.reader = &forwarding->reader;
	forwarding->senders.release = free_entry;
	forwarding->senders.seed = clock->random(clock);
	forwarding->receivers.reader = &forwarding->reader;
	forwarding->receivers.release = free_entry;
	forwarding->receivers.seed = forwarding->senders.seed;
}

void forwarding_destroy(struct forwarding *forwarding)
{
	timer_cancel(forwarding->clock, &forwarding->reclaim_timer);
	forwarding_discard_queue(forwarding);
	live_table_clear(&forwarding->tx_entries);
	live_table_clear(&forwarding->senders);
	live_table_clear(&forwarding->receivers);
}

struct tx_entry *forwarding_tx_entry(struct forwarding *forwarding, const struct tx_key *key)
{
	struct live_key wanted = key_of_tx(key);
	struct live_entry *entry = live_table_find(&forwarding->tx_entries, &wanted);

	return entry ? container_of(entry, struct tx_entry, entry) : NULL;
}

int forwarding_set_tx_entry(struct forwarding *forwarding, const struct tx_key *key,
			    const struct link_address *address, msec_t report_at)
{
	struct tx_entry *tx = malloc(sizeof(*tx));
	int err;

	if (!tx)
		return -ENOMEM;
	*tx = (struct tx_entry){ .entry.key = key_of_tx(key), .report_at = report_at, .users = 1 };
	tx->bulk_since = clock_now(forwarding->clock);
	err = forwarding->link->ops->create_ah(forwarding->link, address, &tx->link_ah);
	if (err) {
		free(tx);
		return err;
	}
	live_table_set(&forwarding->tx_entries, &tx->entry);
	reclaim(forwarding);
	return 0;
}

void forwarding_remove_tx_entry(struct forwarding *forwarding, const struct tx_key *key)
{
	struct live_key unwanted = key_of_tx(key);

	live_table_remove(&forwarding->tx_entries, &unwanted);
	reclaim(forwarding);
}

const struct ibat_mac *forwarding_sender(struct forwarding *forwarding,
					 const struct link_origin *origin)
{
	struct live_key wanted = key_of_sender(origin);
	struct live_entry *entry = live_table_find(&forwarding->senders, &wanted);

	return entry ? &container_of(entry, struct sender, entry)->mac : NULL;
}

int forwarding_set_sender(struct forwarding *forwarding, const struct link_origin *origin,
			  const struct ibat_mac *mac)
{
	const struct ibat_mac *known = forwarding_sender(forwarding, origin);
	struct sender *sender;

	if (known && mac_equal(known, mac))
		return 0;
	sender = malloc(sizeof(*sender));
	if (!sender)
		return -ENOMEM;
	*sender = (struct sender){ .entry.key = key_of_sender(origin), .mac = *mac };
	live_table_set(&forwarding->senders, &sender->entry);
	reclaim(forwarding);
	return 0;
}

void forwarding_remove_sender(struct forwarding *forwarding, const struct link_origin *origin,
			      const struct ibat_mac *mac)
{
	const struct ibat_mac *known = forwarding_sender(forwarding, origin);
	struct live_key unwanted = key_of_sender(origin);

	if (!known || !mac_equal(known, mac))
		return;
	live_table_remove(&forwarding->senders, &unwanted);
	reclaim(forwarding);
}

struct receiver *forwarding_receiver(struct forwarding *forwarding, const struct ibat_ip *ip)
{
	struct live_key wanted = live_key_for_ip(ip);
	struct live_entry *entry = live_table_find(&forwarding->receivers, &wanted);

	return entry ? container_of(entry, struct receiver, entry) : NULL;
}

struct receiver *forwarding_next_hop(struct forwarding *forwarding, const struct ibat_ip **ip)
{
	const struct guest_route *route = NULL;
	struct receiver *receiver;
	struct live_entry *entry;

	if (!forwarding->has_receivers)
		return NULL;
	receiver = forwarding_receiver(forwarding, *ip);
	if (receiver)
		return receiver;
	entry = live_table_find(&forwarding->receivers, &routes_key);
	if (entry)
		route = guest_routes_find(&container_of(entry, struct route_list, entry)->routes,
					  *ip);
	if (!route)
		return NULL;
	*ip = &route->gateway;
	return forwarding_receiver(forwarding, *ip);
}

static void add_to_receivers(struct forwarding *forwarding, struct live_entry *entry)
{
	forwarding->has_receivers = true;
	live_table_set(&forwarding->receivers, entry);
	reclaim(forwarding);
}

int forwarding_set_receiver(struct forwarding *forwarding, const struct ibat_ip *ip,
			    const struct ibat_mac *mac)
{
	struct receiver *receiver = forwarding_receiver(forwarding, ip);

	if (receiver && mac_equal(&receiver->mac, mac))
		return 0;
	receiver = malloc(sizeof(*receiver));
	if (!receiver)
		return -ENOMEM;
	*receiver = (struct receiver){ .entry.key = live_key_for_ip(ip), .mac = *mac };
	add_to_receivers(forwarding, &receiver->entry);
	return 0;
}

void forwarding_remove_receiver(struct forwarding *forwarding, const struct ibat_ip *ip)
{
	struct live_key unwanted = live_key_for_ip(ip);

	live_table_remove(&forwarding->receivers, &unwanted);
	reclaim(forwarding);
}

int forwarding_set_routes(struct forwarding *forwarding, const struct guest_routes *routes)
{
	struct route_list *list;

	if (!routes->count) {
		live_table_remove(&forwarding->receivers, &routes_key);
		reclaim(forwarding);
		return 0;
	}
	list = malloc(sizeof(*list));
	if (!list)
		return -ENOMEM;
	*list = (struct route_list){ .entry.key = routes_key, .routes = *routes };
	add_to_receivers(forwarding, &list->entry);
	return 0;
}

/* The datagram keeps its transmit entry, which may thus be removed as soon as this returns. */
int forwarding_enqueue(struct forwarding *forwarding, const struct tx_key *key,
		       const uint8_t *datagram, size_t length)
{
	struct tx_entry *tx = forwarding_tx_entry(forwarding, key);
	struct queued_datagram *copy;

	if (!tx)
		return -EHOSTUNREACH;
	free_sent_datagrams(forwarding);
	if (forwarding->queued - forwarding->freed >= forwarding->queue_depth)
		return -ENOBUFS;
	copy = malloc(sizeof(*copy) + length);
	if (!copy)
		return -ENOMEM;
	copy->tx = tx;
	copy->length = (uint32_t)length;
	memcpy(copy->data, datagram, length);
	tx->users++;

	forwarding->queue[forwarding->queued % FORWARDING_QUEUE_MAX] = copy;
	forwarding->queued++;
	reclaim(forwarding);
	return 0;
}

uint32_t forwarding_discard_queue(struct forwarding *forwarding)
{
	uint32_t unsent = forwarding->queued - forwarding->sent;

	forwarding->sent += unsent;
	free_sent_datagrams(forwarding);
	return unsent;
}
