/* SPDX-License-Identifier: MIT */
/* An unreliable datagram with its InfiniBand headers, as the two kinds of capture file hold it. */
#ifndef PROVIDER_WIRE_UD_PACKET_H
#define PROVIDER_WIRE_UD_PACKET_H

#include <time.h>

#include "provider/wire/ipoib.h"

/* Where management datagrams go. */
#define QPN_GSI 1

/* The most that either form adds to a payload. */
#define UD_RECORD_OVERHEAD_MAX 96

struct ud_packet {
	struct ibat_gid sgid; /* this and the next four: on the wire only if global */
	struct ibat_gid dgid;
	uint32_t flow_label;
	uint8_t traffic_class;
	uint8_t hop_limit;
	bool global;
	uint8_t sl;
	uint16_t slid;
	uint16_t dlid;
	uint16_t pkey;
	uint32_t qkey;
	uint32_t source_qpn;
	uint32_t destination_qpn;
	const uint8_t *payload; /* from the IPoIB header on, or a MAD */
	size_t length;
};

/*
 * The writers return the record's length. The readers return 0, -EBADMSG, or -ENOMSG for a sound
 * record of something else, and leave payload pointing into the record.
 */

/* Link type 197: every header from the LRH on. The two CRCs are written as zeros. */
size_t ud_packet_write_erf(const struct ud_packet *packet, const struct timespec *time,
			   uint8_t *record);
int ud_packet_read_erf(const uint8_t *record, size_t length, struct ud_packet *packet);

/* Link type 242 names the source or the destination, and holds no LID or key. */
size_t ud_packet_write_ipoib(const struct ud_packet *packet, uint8_t *record);
int ud_packet_read_ipoib(const uint8_t *record, size_t length, struct ud_packet *packet);

#endif
