/* SPDX-License-Identifier: MIT */
/* The datapath's queues to the control thread. A flood fills only the queue of its own kind. */
#ifndef PROVIDER_DATAPATH_REPORTS_H
#define PROVIDER_DATAPATH_REPORTS_H

#include "provider/datapath/datapath.h"
#include "provider/wire/classify.h"

enum report_queue {
	REPORT_HOST_CONTROL,
	REPORT_HOST_UNROUTED,
	REPORT_LINK_ARP,
	REPORT_LINK_ND,
	REPORT_LINK_DHCP,
	REPORT_ROUTE_USED,
	REPORT_QUEUES,
};

#define REPORT_SENDER_SLOTS 256

struct reports {
	struct datapath_events events;
	void *context;
	struct mailbox *queues[REPORT_QUEUES];
	/* What each sending port has put in a queue since that became half full. */
	uint8_t shares[REPORT_QUEUES][REPORT_SENDER_SLOTS];
};

struct frame_report {
	struct route_key key;
	uint32_t length;
	uint8_t frame[LINK_MTU_MAX + 16]; /* an Ethernet header in place of the IPoIB header */
};

/* reports starts out zeroed, and must be closed even after a failure. */
int reports_open(struct reports *reports, struct event_base *base,
		 const struct datapath_events *events, void *context);
void reports_close(struct reports *reports);

/* For the datapath's thread. Each fails with -ENOBUFS if its queue is full. */
int report_frame(struct reports *reports, enum packet_class class,
		 const struct frame_report *report);
int report_datagram(struct reports *reports, enum packet_class class,
		    const struct link_datagram *datagram);
int report_route_used(struct reports *reports, const struct route_key *key);

#endif
