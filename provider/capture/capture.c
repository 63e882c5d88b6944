// SPDX-License-Identifier: MIT
#include "provider/capture/capture.h"

#include <errno.h>
#include <stdlib.h>

#include "provider/base/hash.h"

void capture_init(struct capture *capture)
{
	*capture = (struct capture){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

int capture_start(struct capture *capture, struct capture_reader *reader)
{
	reader->buffer = malloc(CAPTURE_BUFFER_SIZE);
	if (!reader->buffer)
		return -ENOMEM;
	reader->used = sizeof(struct capture_reply);
	pthread_mutex_lock(&capture->lock);
	DL_APPEND(capture->readers, reader);
	pthread_mutex_unlock(&capture->lock);
	capture->on = true;
	return 0;
}

void capture_stop(struct capture *capture, struct capture_reader *reader)
{
	pthread_mutex_lock(&capture->lock);
	DL_DELETE(capture->readers, reader);
	pthread_mutex_unlock(&capture->lock);
	capture->on = capture->readers != NULL;
	free(reader->buffer);
}

bool capture_has_records(struct capture *capture, const struct capture_reader *reader)
{
	bool any;

	pthread_mutex_lock(&capture->lock);
	any = reader->used > sizeof(struct capture_reply);
	pthread_mutex_unlock(&capture->lock);
	return any;
}

struct capture_reply *capture_take(struct capture *capture, struct capture_reader *reader,
				   size_t *length)
{
	struct capture_reply *reply = (void *)reader->buffer;
	uint8_t *fresh = malloc(CAPTURE_BUFFER_SIZE);

	if (!fresh)
		return NULL;
	pthread_mutex_lock(&capture->lock);
	*reply = (struct capture_reply){ .dropped = reader->dropped, .size = sizeof(*reply) };
	*length = reader->used;
	reader->buffer = fresh;
	reader->used = sizeof(*reply);
	pthread_mutex_unlock(&capture->lock);
	return reply;
}

static void record(struct capture_reader *reader, const struct ud_packet *packet)
{
	uint8_t *at = reader->buffer + reader->used;
	struct capture_record header;
	struct timespec now;

	if (sizeof(header) + UD_RECORD_OVERHEAD_MAX + packet->length >
	    CAPTURE_BUFFER_SIZE - reader->used) {
		reader->dropped++;
		return;
	}
	clock_gettime(CLOCK_REALTIME, &now);
	header = (struct capture_record){
		.seconds = (uint64_t)now.tv_sec,
		.nanoseconds = (uint32_t)now.tv_nsec,
		.length =
			(uint32_t)(reader->format == CAPTURE_ERF
					   ? ud_packet_write_erf(packet, &now, at + sizeof(header))
					   : ud_packet_write_ipoib(packet, at + sizeof(header))),
	};
	memcpy(at, &header, sizeof(header));
	reader->used += sizeof(header) + header.length;
}

void capture_datagram(struct capture *capture, uint32_t adapter, const struct ud_packet *packet)
{
	struct capture_reader *reader;

	DL_FOREACH(capture->readers, reader)
		if (!reader->one_adapter || reader->adapter == adapter)
			record(reader, packet);
}

void capture_mad(struct capture *capture, ibat_be64 port_guid, const struct ud_packet *packet)
{
	struct capture_reader *reader;

	pthread_mutex_lock(&capture->lock);
	DL_FOREACH(capture->readers, reader)
		if (reader->format == CAPTURE_ERF &&
		    (!reader->one_adapter || reader->port_guid == port_guid))
			record(reader, packet);
	pthread_mutex_unlock(&capture->lock);
}
