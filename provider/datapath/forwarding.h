/* SPDX-License-Identifier: MIT */
/*
 * What the control thread has told the datapath: transmit entries, senders, receivers, and
 * datagrams to send.
 */
#ifndef PROVIDER_DATAPATH_FORWARDING_H
#define PROVIDER_DATAPATH_FORWARDING_H

#include "provider/base/clock.h"
#include "provider/datapath/live_table.h"
#include "provider/datapath/types.h"
#include "provider/wire/guest_route.h"

/* The largest SqDepth. */
#define FORWARDING_QUEUE_MAX 1024

struct tx_entry {
	struct live_entry entry;
	struct link_ah *link_ah;
	msec_t report_at;   /* the datapath's, once the transmit entry is set */
	unsigned int users; /* the control thread's: the table, and each queued datagram */
	/* The datapath's too. */
	uint32_t bulk_bytes;
	msec_t bulk_since, next_bulk_report;
};

/* Where packets for an IP address go, if not to the adapter's own MAC. */
struct receiver {
	struct live_entry entry;
	struct ibat_mac mac;
	_Atomic bool has_sent; /* set by the datapath, and cleared by the control thread */
};

struct queued_datagram {
	struct tx_entry *tx;
	uint32_t length;
	uint8_t data[];
};

struct forwarding {
	struct link *link;
	struct clock *clock;
	struct timer reclaim_timer;
	bool reclaim_due;
	struct live_reader reader;

	/* The datapath takes from sent to queued; the control thread frees from freed to sent. */
	_Atomic uint32_t queued, sent;
	uint32_t freed, queue_depth;
	struct queued_datagram *queue[FORWARDING_QUEUE_MAX];

	struct live_table tx_entries;
	struct live_table senders;
	struct live_table receivers; /* and, under a key of their own, the routes */
	_Atomic bool has_receivers;  /* ever */
};

static inline struct live_key live_key_for_ip(const struct ibat_ip *ip)
{
	struct live_key key = { { 0 } };

	memcpy(key.words, ip, sizeof(*ip));
	return key;
}

/* The control thread's half. forwarding starts out zeroed. */
void forwarding_init(struct forwarding *forwarding, struct clock *clock, struct link *link,
		     uint32_t queue_depth);
void forwarding_destroy(struct forwarding *forwarding);
int forwarding_set_tx_entry(struct forwarding *forwarding, const struct tx_key *key,
			    const struct link_address *address, msec_t report_at);
void forwarding_remove_tx_entry(struct forwarding *forwarding, const struct tx_key *key);
int forwarding_set_sender(struct forwarding *forwarding, const struct link_origin *origin,
			  const struct ibat_mac *mac);
void forwarding_remove_sender(struct forwarding *forwarding, const struct link_origin *origin,
			      const struct ibat_mac *mac);
int forwarding_set_receiver(struct forwarding *forwarding, const struct ibat_ip *ip,
			    const struct ibat_mac *mac);
void forwarding_remove_receiver(struct forwarding *forwarding, const struct ibat_ip *ip);
int forwarding_set_routes(struct forwarding *forwarding, const struct guest_routes *routes);
int forwarding_enqueue(struct forwarding *forwarding, const struct tx_key *key,
		       const uint8_t *datagram, size_t length);
/* Only while the datapath is stopped. Returns how many datagrams were not sent. */
uint32_t forwarding_discard_queue(struct forwarding *forwarding);

/* For the control thread, or the datapath while its reader is in. NULL if there is none. */
struct tx_entry *forwarding_tx_entry(struct forwarding *forwarding, const struct tx_key *key);
const struct ibat_mac *forwarding_sender(struct forwarding *forwarding,
					 const struct link_origin *origin);
struct receiver *forwarding_receiver(struct forwarding *forwarding, const struct ibat_ip *ip);
/* The same, but if the address has no receiver and a route covers it, *ip becomes the gateway. */
struct receiver *forwarding_next_hop(struct forwarding *forwarding, const struct ibat_ip **ip);

/* The datapath's half: the oldest queued datagram or NULL, and being done with it. */
static inline const struct queued_datagram *forwarding_peek(const struct forwarding *forwarding)
{
	uint32_t sent = forwarding->sent;

	return sent == forwarding->queued ? NULL : forwarding->queue[sent % FORWARDING_QUEUE_MAX];
}

static inline void forwarding_dequeue(struct forwarding *forwarding)
{
	forwarding->sent++;
}

#endif
