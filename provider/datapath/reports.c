// SPDX-License-Identifier: MIT
#include "provider/datapath/reports.h"

#include <errno.h>
#include <sys/param.h>

#include "provider/base/mailbox.h"

/* An ARP datagram has 60 bytes, and anything after those is padding. */
#define ARP_KEPT 80
#define SHARE_MAX 16

struct datagram_report {
	struct link_origin origin;
	uint32_t length;
	uint8_t data[LINK_MTU_MAX];
};

#define DATAGRAM_REPORT_SIZE(length) (offsetof(struct datagram_report, data) + (length))

static void deliver_frame(void *context, const void *letter)
{
	const struct frame_report *report = letter;
	const struct reports *reports = context;

	reports->events.frame(reports->context, &report->key, report->frame, report->length);
}

static void deliver_datagram(void *context, const void *letter)
{
	const struct datagram_report *report = letter;
	const struct reports *reports = context;
	const struct link_datagram datagram = { report->data, report->length, report->origin };

	reports->events.datagram(reports->context, &datagram);
}

static void deliver_route_used(void *context, const void *letter)
{
	const struct reports *reports = context;

	reports->events.route_used(reports->context, letter);
}

static const struct {
	size_t letter_size, capacity;
	void (*deliver)(void *context, const void *letter);
} queue_kinds[REPORT_QUEUES] = {
	[REPORT_HOST_CONTROL] = { sizeof(struct frame_report), 512, deliver_frame },
	[REPORT_HOST_UNROUTED] = { sizeof(struct frame_report), 256, deliver_frame },
	[REPORT_LINK_ARP] = { DATAGRAM_REPORT_SIZE(ARP_KEPT), 4096, deliver_datagram },
	[REPORT_LINK_ND] = { sizeof(struct datagram_report), 512, deliver_datagram },
	[REPORT_LINK_DHCP] = { sizeof(struct datagram_report), 128, deliver_datagram },
	[REPORT_ROUTE_USED] = { sizeof(struct route_key), 1024, deliver_route_used },
};

int reports_open(struct reports *reports, struct event_base *base,
		 const struct datapath_events *events, void *context)
{
	int err = 0;

	reports->events = *events;
	reports->context = context;
	for (size_t i = 0; i < REPORT_QUEUES && !err; i++)
		err = mailbox_open(base, queue_kinds[i].letter_size, queue_kinds[i].capacity,
				   queue_kinds[i].deliver, reports, &reports->queues[i]);
	return err;
}

void reports_close(struct reports *reports)
{
	for (size_t i = 0; i < REPORT_QUEUES; i++)
		mailbox_close(reports->queues[i]);
}

int report_frame(struct reports *reports, enum packet_class class,
		 const struct frame_report *report)
{
	enum report_queue queue =
		class == PACKET_PLAIN ? REPORT_HOST_UNROUTED : REPORT_HOST_CONTROL;

	return mailbox_post(reports->queues[queue], report,
			    offsetof(struct frame_report, frame) + report->length);
}

/* A queue's second half is shared out, so that one port's flood leaves room for the others. */
static bool take_share(struct reports *reports, enum report_queue queue,
		       const struct link_origin *origin)
{
	size_t port = origin->lid ? origin->lid : origin->sgid.raw[sizeof(origin->sgid) - 1];
	uint8_t *share = &reports->shares[queue][port % REPORT_SENDER_SLOTS];

	if (!mailbox_half_full(reports->queues[queue]))
		memset(reports->shares[queue], 0, sizeof(reports->shares[queue]));
	else if (*share < SHARE_MAX)
		++*share;
	else
		return false;
	return true;
}

int report_datagram(struct reports *reports, enum packet_class class,
		    const struct link_datagram *datagram)
{
	enum report_queue queue = class == PACKET_ND ? REPORT_LINK_ND : REPORT_LINK_DHCP;
	struct datagram_report report;

	report.origin = datagram->origin;
	report.length = MIN(datagram->length, LINK_MTU_MAX);
	if (class == PACKET_ARP) {
		queue = REPORT_LINK_ARP;
		report.length = MIN(report.length, ARP_KEPT);
	}
	if (!take_share(reports, queue, &datagram->origin))
		return -ENOBUFS;
	memcpy(report.data, datagram->data, report.length);
	return mailbox_post(reports->queues[queue], &report, DATAGRAM_REPORT_SIZE(report.length));
}

int report_route_used(struct reports *reports, const struct route_key *key)
{
	return mailbox_post(reports->queues[REPORT_ROUTE_USED], key, sizeof(*key));
}
