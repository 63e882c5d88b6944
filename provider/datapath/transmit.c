// SPDX-License-Identifier: MIT
/* From the host, and from the control thread, to the link. */
#include <errno.h>
#include <sys/param.h>

#include "provider/base/event_clock.h"
#include "provider/datapath/guests.h"

/* A turn ends after this many frames or datagrams. */
#define TURN_FRAMES 64
#define TURN_DATAGRAMS 128
#define RESERVE_MAX 64
/* A frame of more datagrams is worth a doorbell: its receiver works while we read the next. */
#define FLUSH_DATAGRAMS 4

static void send_buffers(struct datapath *datapath, const struct tx_entry *tx,
			 const struct link_buffer *buffers, unsigned int count)
{
	uint64_t bytes = 0;

	for (unsigned int i = 0; i < count; i++)
		bytes += buffers[i].length;
	datapath->link->ops->send(datapath->link, tx->link_ah, buffers, count);
	counter_add(&datapath->counters.tx_datagrams, count);
	counter_add(&datapath->counters.tx_bytes, bytes);
}

static enum progress send_queued(struct datapath *datapath)
{
	struct link *link = datapath->link;

	for (unsigned int i = 0; i < TURN_DATAGRAMS; i++) {
		const struct queued_datagram *datagram = forwarding_peek(&datapath->forwarding);
		struct link_buffer buffer;
		int offered;

		if (!datagram)
			return PROGRESS_DRAINED;
		offered = link->ops->reserve(link, datagram->tx->link_ah, &buffer, 1);
		if (offered == -EAGAIN)
			return PROGRESS_LINK_FULL;
		if (offered > 0) {
			memcpy(buffer.data, datagram->data, datagram->length);
			buffer.length = datagram->length;
			send_buffers(datapath, datagram->tx, &buffer, 1);
		} else {
			counter_add(&datapath->counters.tx_undeliverable, 1);
		}
		forwarding_dequeue(&datapath->forwarding);
	}
	return PROGRESS_MORE;
}

static void hand_to_control(struct datapath *datapath)
{
	struct outgoing_frame *frame = &datapath->outgoing;
	struct frame_upcall upcall;

	upcall.key = frame->key;
	memcpy(upcall.frame, (uint8_t *)&frame->header + sizeof(frame->header.offload), ETH_HLEN);
	while (frame->segmenter.remaining) {
		size_t length = segmenter_next(&frame->segmenter, upcall.frame + ETH_HLEN, true);

		upcall.length = (uint32_t)(ETH_HLEN + length);
		if (!upcall_frame(&datapath->upcalls, frame->class, frame->from_guest, &upcall))
			continue;
		counter_add(frame->class == PACKET_PLAIN ? &datapath->counters.tx_unrouted_overflow
							 : &datapath->counters.tx_control_overflow,
			    1);
	}
}

static void build_datagram(struct datapath *datapath, struct link_buffer *buffer)
{
	struct outgoing_frame *frame = &datapath->outgoing;
	const struct ipoib_header header = { .ethertype = frame->header.ethertype };
	size_t length;

	buffer->needs_checksum = datapath->send_checksums && datapath->link->offloads_checksums &&
				 frame->segmenter.plain_checksum && frame->segmenter.ipv4;
	length = segmenter_next(&frame->segmenter, buffer->data + sizeof(header),
				datapath->send_checksums && !buffer->needs_checksum);
	memcpy(buffer->data, &header, sizeof(header));
	buffer->length = (uint32_t)(sizeof(header) + length);
}

static void note_use(struct datapath *datapath, struct tx_entry *tx)
{
	if (tx->report_at != MSEC_NEVER && tx->report_at <= monotonic_now() &&
	    !upcall_tx_entry_used(&datapath->upcalls, &datapath->outgoing.key))
		tx->report_at = MSEC_NEVER;
}

static void note_bulk(struct datapath *datapath, struct tx_entry *tx)
{
	const struct outgoing_frame *frame = &datapath->outgoing;
	msec_t now;

	if (!frame->segmenter.given)
		tx->bulk_bytes += (uint32_t)frame->segmenter.length;
	if (tx->bulk_bytes < DATAPATH_BULK_BYTES)
		return;
	now = monotonic_now();
	if (now - tx->bulk_since <= MSEC_PER_SEC && now >= tx->next_bulk_report &&
	    !upcall_tx_entry_bulk(&datapath->upcalls, &frame->key))
		tx->next_bulk_report = now + MSEC_PER_SEC;
	tx->bulk_since = now;
	tx->bulk_bytes = 0;
}

/* Sends what remains of the outgoing frame. False if some must wait for room. */
static bool send_frame(struct datapath *datapath)
{
	struct outgoing_frame *frame = &datapath->outgoing;
	struct link *link = datapath->link;
	struct tx_entry *tx = NULL;

	if (frame->class == PACKET_PLAIN)
		tx = forwarding_tx_entry(&datapath->forwarding, &frame->key);
	if (!tx) {
		hand_to_control(datapath);
		return true;
	}
	note_use(datapath, tx);
	note_bulk(datapath, tx);

	while (frame->segmenter.remaining) {
		struct link_buffer buffers[RESERVE_MAX];
		int offered = link->ops->reserve(link, tx->link_ah, buffers,
						 MIN(frame->segmenter.remaining, RESERVE_MAX));

		if (offered == -EAGAIN)
			return false;
		if (offered <= 0) {
			counter_add(&datapath->counters.tx_undeliverable,
				    frame->segmenter.remaining);
			frame->segmenter.remaining = 0;
			break;
		}
		for (int i = 0; i < offered; i++)
			build_datagram(datapath, &buffers[i]);
		send_buffers(datapath, tx, buffers, (unsigned int)offered);
	}
	return true;
}

/* A group's MAC has too few bits to give its MGID, so that comes from the IP header. */
static struct tx_key key_of_frame(const struct datapath *datapath, size_t length)
{
	const struct ibat_gid *broadcast = &datapath->identity.broadcast_mgid;
	const struct outgoing_frame *frame = &datapath->outgoing;
	struct ibat_gid mgid = *broadcast;
	struct ip_packet ip;

	if (!mac_is_multicast(&frame->header.destination))
		return tx_key_for_mac(&frame->header.destination);
	if (!ip_packet_read(be16toh(frame->header.ethertype), frame->packet, length, &ip) &&
	    ip_is_multicast(&ip.destination))
		mgid = mgid_for_ip(broadcast, &ip.destination);
	return tx_key_for_mgid(&mgid);
}

/* Returns false. */
static bool drop_frame(struct datapath *datapath, enum drop_reason reason)
{
	struct datapath_counters *counters = &datapath->counters;
	_Atomic uint64_t *const by_reason[DROP_REASONS] = {
		[DROP_MALFORMED] = &counters->tx_malformed,
		[DROP_TOO_LONG] = &counters->tx_too_long,
		[DROP_VLAN_TAGGED] = &counters->tx_vlan_tagged,
		[DROP_FOREIGN_SOURCE] = &counters->tx_foreign_source,
		[DROP_GUEST_NOT_IP] = &counters->tx_guest_not_ip,
	};
	msec_t now = monotonic_now();

	datapath->outgoing.segmenter.remaining = 0;
	counter_add(by_reason[reason], 1);
	if (now >= datapath->next_drop_report[reason] &&
	    !upcall_frames_dropped(&datapath->upcalls, reason))
		datapath->next_drop_report[reason] = now + MSEC_PER_SEC;
	return false;
}

/* Makes the frame just read ready to send, or drops it and returns false. */
static bool admit_frame(struct datapath *datapath, size_t frame_length)
{
	struct outgoing_frame *frame = &datapath->outgoing;
	uint16_t ethertype = be16toh(frame->header.ethertype);
	size_t length = frame_length - sizeof(frame->header);
	int err;

	if (frame_length <= sizeof(frame->header) || ethertype < ETH_P_802_3_MIN)
		return drop_frame(datapath, DROP_MALFORMED);
	if (length > sizeof(frame->buffer))
		return drop_frame(datapath, DROP_TOO_LONG);
	if (ethertype == ETH_P_8021Q || ethertype == ETH_P_8021AD)
		return drop_frame(datapath, DROP_VLAN_TAGGED);
	frame->from_guest = !mac_equal(&frame->header.source, &datapath->identity.mac);
	if (frame->from_guest && !datapath->identity.guests)
		return drop_frame(datapath, DROP_FOREIGN_SOURCE);

	frame->key = key_of_frame(datapath, length);
	frame->class = wire_classify(ethertype, frame->packet, length);
	err = segmenter_start(&frame->segmenter, &frame->header, frame->packet, length);
	if (err)
		return drop_frame(datapath, err == -EMSGSIZE ? DROP_TOO_LONG : DROP_MALFORMED);
	if (frame->from_guest && !guest_frame_admit(datapath))
		return drop_frame(datapath, DROP_GUEST_NOT_IP);
	counter_add(&datapath->counters.tx_large_frames, frame->segmenter.remaining > 1);
	return true;
}

/* Returns how many datagrams the frame makes. */
static int read_frame(struct datapath *datapath)
{
	struct outgoing_frame *frame = &datapath->outgoing;
	size_t size = sizeof(frame->header) + sizeof(frame->buffer);
	struct frame_port *host = datapath->host;
	ssize_t length;

	frame->packet = frame->buffer;
	length = host->driver ? host->driver->lend(host, &frame->header, size, &frame->packet)
			      : host->read(host, &frame->header, size);
	if (length < 0)
		return (int)length;
	counter_add(&datapath->counters.tx_frames, 1);
	return admit_frame(datapath, (size_t)length) ? (int)frame->segmenter.remaining : 0;
}

/* The rest of it must wait for room, and a frame that was lent is the host's after this turn. */
static void keep_frame(struct outgoing_frame *frame)
{
	if (frame->packet == frame->buffer)
		return;
	frame->packet = memcpy(frame->buffer, frame->packet, frame->segmenter.length);
	frame->segmenter.packet = frame->packet;
}

static enum progress send_frames(struct datapath *datapath)
{
	const struct segmenter *segmenter = &datapath->outgoing.segmenter;
	int datagrams = 0;

	for (unsigned int i = 0; i < TURN_FRAMES && datagrams < TURN_DATAGRAMS; i++) {
		int result = segmenter->remaining ? 0 : read_frame(datapath);

		if (result == -EAGAIN)
			return PROGRESS_DRAINED;
		if (result < 0) {
			counter_add(&datapath->counters.tx_read_errors, 1);
			/* EINVAL is about one frame, which the kernel could not describe. */
			return result == -EINVAL ? PROGRESS_MORE : PROGRESS_HOST_FAILED;
		}
		datagrams += result;
		if (segmenter->remaining && !send_frame(datapath)) {
			keep_frame(&datapath->outgoing);
			return PROGRESS_LINK_FULL;
		}
		if (result > FLUSH_DATAGRAMS)
			datapath->link->ops->flush(datapath->link);
	}
	return PROGRESS_MORE;
}

/* Packets that were held for a transmit entry go first, since the host's next ones follow them. */
enum progress datapath_transmit(struct datapath *datapath)
{
	enum progress queue = send_queued(datapath);
	enum progress frames = queue == PROGRESS_LINK_FULL ? queue : send_frames(datapath);

	datapath->link->ops->flush(datapath->link);
	return queue == PROGRESS_MORE ? queue : frames;
}
