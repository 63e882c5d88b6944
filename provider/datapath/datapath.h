/* SPDX-License-Identifier: MIT */
/*
 * The thread that moves packets between the host and the link. It forwards what it has been given
 * transmit entries for, and hands the rest to the control thread, which alone calls the functions
 * here.
 */
#ifndef PROVIDER_DATAPATH_DATAPATH_H
#define PROVIDER_DATAPATH_DATAPATH_H

#include "provider/base/runtime.h"
#include "provider/datapath/types.h"
#include "provider/host/frames.h"
#include "provider/link/link.h"
#include "provider/wire/guest_route.h"

struct datapath;

/* The link and the host outlive the datapath. */
int datapath_open(const struct runtime *runtime, struct link *link, struct frame_port *host,
		  const struct datapath_config *config, const struct datapath_events *events,
		  void *context, struct datapath **datapath, struct why *why);
void datapath_close(struct datapath *datapath);

/* Start once the link is bound, stop before it is bound anew. Transmit entries and senders are
 * kept. */
int datapath_start(struct datapath *datapath, const struct datapath_identity *identity);
void datapath_stop(struct datapath *datapath);

/* Adds or replaces a transmit entry, with no gap in traffic. report_at may be MSEC_NEVER. */
int datapath_set_tx_entry(struct datapath *datapath, const struct tx_key *key,
			  const struct link_address *address, msec_t report_at);
void datapath_remove_tx_entry(struct datapath *datapath, const struct tx_key *key);

/*
 * Names the source MAC of what arrives from a LID and QPN, or with LID 0 (RoCE) a GID and QPN.
 * Packets from other senders are delivered too, from one fixed, locally administered MAC.
 */
int datapath_set_sender(struct datapath *datapath, uint16_t lid,
			const struct ipoib_address *address, const struct ibat_mac *mac);
/* Does nothing if that sender has been given another MAC since. */
void datapath_remove_sender(struct datapath *datapath, uint16_t lid,
			    const struct ipoib_address *address, const struct ibat_mac *mac);
/* The source MAC that a packet from there gets. */
struct ibat_mac datapath_sender(struct datapath *datapath, const struct link_origin *origin);

/*
 * Names the MAC that unicast packets for an address are delivered to. An address with none takes
 * its route's gateway's, and failing that the adapter's.
 */
int datapath_set_receiver(struct datapath *datapath, const struct ibat_ip *ip,
			  const struct ibat_mac *mac);
void datapath_remove_receiver(struct datapath *datapath, const struct ibat_ip *ip);
int datapath_set_guest_routes(struct datapath *datapath, const struct guest_routes *routes);
struct ibat_mac datapath_receiver(struct datapath *datapath, const struct ibat_ip *ip);
/* Whether the address's receiver has sent a packet from it since the last call. */
bool datapath_receiver_has_sent(struct datapath *datapath, const struct ibat_ip *ip);
/* Whether address_wanted is to report every address that has no receiver, or only gateways. */
void datapath_seek_guests(struct datapath *datapath, bool seek);

/* Sends a datagram, IPoIB header first, by a transmit entry already set. -ENOBUFS if the queue is
 * full. */
int datapath_send(struct datapath *datapath, const struct tx_key *key, const uint8_t *datagram,
		  size_t length);
/* Whether that queue is half full. */
bool datapath_congested(const struct datapath *datapath);

/* Hands the host an Ethernet frame, whose checksums the host will verify. */
int datapath_deliver(struct datapath *datapath, const uint8_t *frame, size_t length);

void datapath_counters(struct datapath *datapath, struct counter_sink *sink);

#endif
