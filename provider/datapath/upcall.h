/* SPDX-License-Identifier: MIT */
/* The datapath's queues to the control thread. A flood fills only the queue of its own kind. */
#ifndef PROVIDER_DATAPATH_UPCALL_H
#define PROVIDER_DATAPATH_UPCALL_H

#include <stdatomic.h>

#include "provider/base/runtime.h"
#include "provider/datapath/types.h"
#include "provider/wire/classify.h"

enum upcall_queue {
	UPCALL_HOST_CONTROL,
	UPCALL_HOST_UNROUTED,
	UPCALL_GUEST_CONTROL,
	UPCALL_GUEST_UNROUTED,
	UPCALL_ADDRESS_SEEN,
	UPCALL_ADDRESS_WANTED,
	UPCALL_LINK_ARP,
	UPCALL_LINK_ND,
	UPCALL_LINK_DHCP,
	UPCALL_TX_ENTRY_USED,
	UPCALL_TX_ENTRY_BULK,
	UPCALL_FRAMES_DROPPED,
	UPCALL_QUEUES,
};

#define UPCALL_SENDER_SLOTS 256

struct upcalls {
	struct datapath_events events;
	void *context;
	struct mailbox *queues[UPCALL_QUEUES];
	/* What each sending port or guest has put in a queue since that became half full. */
	uint8_t shares[UPCALL_QUEUES][UPCALL_SENDER_SLOTS];
	atomic_bool overflowed;
};

struct frame_upcall {
	struct tx_key key;
	uint32_t length;
	uint8_t frame[LINK_MTU_MAX + 16]; /* an Ethernet header in place of the IPoIB header */
};

/* upcalls starts out zeroed, and must be closed even after a failure. */
int upcalls_open(struct upcalls *upcalls, struct event_base *base,
		 const struct datapath_events *events, void *context);
void upcalls_close(struct upcalls *upcalls);

/* For the datapath's thread. Each fails with -ENOBUFS if its queue is full. */
int upcall_frame(struct upcalls *upcalls, enum packet_class class, bool from_guest,
		 const struct frame_upcall *upcall);
int upcall_datagram(struct upcalls *upcalls, enum packet_class class,
		    const struct link_datagram *datagram);
int upcall_tx_entry_used(struct upcalls *upcalls, const struct tx_key *key);
int upcall_tx_entry_bulk(struct upcalls *upcalls, const struct tx_key *key);
int upcall_address_seen(struct upcalls *upcalls, const struct ibat_ip *ip,
			const struct ibat_mac *mac);
int upcall_address_wanted(struct upcalls *upcalls, const struct ibat_ip *ip);
int upcall_frames_dropped(struct upcalls *upcalls, enum drop_reason reason);

#endif
