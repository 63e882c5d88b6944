// SPDX-License-Identifier: MIT
#include "provider/datapath/upcall.h"

#include <errno.h>
#include <net/ethernet.h>
#include <sys/param.h>

#include "provider/base/mailbox.h"

/* An ARP datagram has 60 bytes, and anything after those is padding. */
#define ARP_KEPT 80
#define SHARE_MAX 16

struct datagram_upcall {
	struct link_origin origin;
	uint32_t length;
	uint8_t data[LINK_MTU_MAX];
};

struct address_upcall {
	struct ibat_ip ip;
	struct ibat_mac mac;
};

#define DATAGRAM_UPCALL_SIZE(length) (offsetof(struct datagram_upcall, data) + (length))

/* A queue that refused something was not empty, so a delivery follows. */
static void report_overflow(struct upcalls *upcalls)
{
	if (upcalls->overflowed && atomic_exchange(&upcalls->overflowed, false) &&
	    upcalls->events.overflow)
		upcalls->events.overflow(upcalls->context);
}

static void deliver_frame(void *context, const void *message)
{
	const struct frame_upcall *upcall = message;
	const struct upcalls *upcalls = context;

	upcalls->events.frame(upcalls->context, &upcall->key, upcall->frame, upcall->length);
	report_overflow(context);
}

static void deliver_datagram(void *context, const void *message)
{
	const struct datagram_upcall *upcall = message;
	const struct upcalls *upcalls = context;
	const struct link_datagram datagram = { .data = upcall->data,
						.length = upcall->length,
						.origin = upcall->origin };

	upcalls->events.datagram(upcalls->context, &datagram);
	report_overflow(context);
}

static void deliver_tx_entry_used(void *context, const void *message)
{
	const struct upcalls *upcalls = context;

	upcalls->events.tx_entry_used(upcalls->context, message);
}

static void deliver_tx_entry_bulk(void *context, const void *message)
{
	const struct upcalls *upcalls = context;

	if (upcalls->events.tx_entry_bulk)
		upcalls->events.tx_entry_bulk(upcalls->context, message);
}

static void deliver_address_seen(void *context, const void *message)
{
	const struct address_upcall *upcall = message;
	const struct upcalls *upcalls = context;

	upcalls->events.address_seen(upcalls->context, &upcall->ip, &upcall->mac);
}

static void deliver_address_wanted(void *context, const void *message)
{
	const struct upcalls *upcalls = context;

	upcalls->events.address_wanted(upcalls->context, message);
}

static void deliver_frames_dropped(void *context, const void *message)
{
	const struct upcalls *upcalls = context;

	if (upcalls->events.frames_dropped)
		upcalls->events.frames_dropped(upcalls->context,
					       *(const enum drop_reason *)message);
}

static const struct {
	size_t message_size, capacity;
	void (*deliver)(void *context, const void *message);
} queue_kinds[UPCALL_QUEUES] = {
	[UPCALL_HOST_CONTROL] = { sizeof(struct frame_upcall), 512, deliver_frame },
	[UPCALL_HOST_UNROUTED] = { sizeof(struct frame_upcall), 256, deliver_frame },
	[UPCALL_GUEST_CONTROL] = { sizeof(struct frame_upcall), 1024, deliver_frame },
	[UPCALL_GUEST_UNROUTED] = { sizeof(struct frame_upcall), 512, deliver_frame },
	[UPCALL_ADDRESS_SEEN] = { sizeof(struct address_upcall), 256, deliver_address_seen },
	[UPCALL_ADDRESS_WANTED] = { sizeof(struct ibat_ip), 256, deliver_address_wanted },
	[UPCALL_LINK_ARP] = { DATAGRAM_UPCALL_SIZE(ARP_KEPT), 4096, deliver_datagram },
	[UPCALL_LINK_ND] = { sizeof(struct datagram_upcall), 512, deliver_datagram },
	[UPCALL_LINK_DHCP] = { sizeof(struct datagram_upcall), 128, deliver_datagram },
	[UPCALL_TX_ENTRY_USED] = { sizeof(struct tx_key), 1024, deliver_tx_entry_used },
	[UPCALL_TX_ENTRY_BULK] = { sizeof(struct tx_key), 256, deliver_tx_entry_bulk },
	[UPCALL_FRAMES_DROPPED] = { sizeof(enum drop_reason), 16, deliver_frames_dropped },
};

int upcalls_open(struct upcalls *upcalls, struct event_base *base,
		 const struct datapath_events *events, void *context)
{
	int err = 0;

	upcalls->events = *events;
	upcalls->context = context;
	for (size_t i = 0; i < UPCALL_QUEUES && !err; i++)
		err = mailbox_open(base, queue_kinds[i].message_size, queue_kinds[i].capacity,
				   queue_kinds[i].deliver, upcalls, &upcalls->queues[i]);
	return err;
}

void upcalls_close(struct upcalls *upcalls)
{
	for (size_t i = 0; i < UPCALL_QUEUES; i++)
		mailbox_close(upcalls->queues[i]);
}

/* A queue's second half is shared out, so that one sender's flood leaves room for the others. */
static bool take_share(struct upcalls *upcalls, enum upcall_queue queue, size_t sender)
{
	uint8_t *share = &upcalls->shares[queue][sender % UPCALL_SENDER_SLOTS];

	if (!mailbox_half_full(upcalls->queues[queue]))
		memset(upcalls->shares[queue], 0, sizeof(upcalls->shares[queue]));
	else if (*share < SHARE_MAX)
		++*share;
	else
		return false;
	return true;
}

static size_t port_number(const struct link_origin *origin)
{
	return origin->lid ? origin->lid : origin->sgid.raw[sizeof(origin->sgid) - 1];
}

static int post_shared(struct upcalls *upcalls, enum upcall_queue queue, bool has_share,
		       const void *message, size_t size)
{
	int err = has_share ? mailbox_post(upcalls->queues[queue], message, size) : -ENOBUFS;

	if (err && queue != UPCALL_HOST_UNROUTED && queue != UPCALL_GUEST_UNROUTED)
		upcalls->overflowed = true;
	return err;
}

int upcall_frame(struct upcalls *upcalls, enum packet_class class, bool from_guest,
		 const struct frame_upcall *upcall)
{
	enum upcall_queue queue =
		class == PACKET_PLAIN ? UPCALL_HOST_UNROUTED : UPCALL_HOST_CONTROL;
	bool has_share = true;

	if (from_guest) {
		const uint8_t *source = upcall->frame + ETH_ALEN;

		queue = class == PACKET_PLAIN ? UPCALL_GUEST_UNROUTED : UPCALL_GUEST_CONTROL;
		has_share = take_share(upcalls, queue, source[3] ^ source[4] ^ source[5]);
	}
	return post_shared(upcalls, queue, has_share, upcall,
			   offsetof(struct frame_upcall, frame) + upcall->length);
}

int upcall_datagram(struct upcalls *upcalls, enum packet_class class,
		    const struct link_datagram *datagram)
{
	enum upcall_queue queue = class == PACKET_ND ? UPCALL_LINK_ND : UPCALL_LINK_DHCP;
	struct datagram_upcall upcall;

	upcall.origin = datagram->origin;
	upcall.length = MIN(datagram->length, LINK_MTU_MAX);
	if (class == PACKET_ARP) {
		queue = UPCALL_LINK_ARP;
		upcall.length = MIN(upcall.length, ARP_KEPT);
	}
	memcpy(upcall.data, datagram->data, upcall.length);
	return post_shared(upcalls, queue,
			   take_share(upcalls, queue, port_number(&datagram->origin)), &upcall,
			   DATAGRAM_UPCALL_SIZE(upcall.length));
}

int upcall_tx_entry_used(struct upcalls *upcalls, const struct tx_key *key)
{
	return mailbox_post(upcalls->queues[UPCALL_TX_ENTRY_USED], key, sizeof(*key));
}

int upcall_tx_entry_bulk(struct upcalls *upcalls, const struct tx_key *key)
{
	return mailbox_post(upcalls->queues[UPCALL_TX_ENTRY_BULK], key, sizeof(*key));
}

int upcall_address_seen(struct upcalls *upcalls, const struct ibat_ip *ip,
			const struct ibat_mac *mac)
{
	const struct address_upcall upcall = { *ip, *mac };

	return mailbox_post(upcalls->queues[UPCALL_ADDRESS_SEEN], &upcall, sizeof(upcall));
}

int upcall_address_wanted(struct upcalls *upcalls, const struct ibat_ip *ip)
{
	return mailbox_post(upcalls->queues[UPCALL_ADDRESS_WANTED], ip, sizeof(*ip));
}

int upcall_frames_dropped(struct upcalls *upcalls, enum drop_reason reason)
{
	return mailbox_post(upcalls->queues[UPCALL_FRAMES_DROPPED], &reason, sizeof(reason));
}
