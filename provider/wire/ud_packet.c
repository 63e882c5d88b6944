// SPDX-License-Identifier: MIT
#include "provider/wire/ud_packet.h"

#include <assert.h>
#include <errno.h>

#define ERF_TYPE_INFINIBAND 21
#define ERF_MORE_HEADERS 0x80
#define ERF_EXTENSION_SIZE 8
#define ERF_VARYING_LENGTH 0x04

#define NEXT_HEADER_MASK 3
#define NEXT_HEADER_LOCAL 2
#define NEXT_HEADER_GLOBAL 3
#define GRH_VERSION 6
#define GRH_NEXT_IS_BTH 0x1b
#define OPCODE_UD_SEND_ONLY 0x64
#define WORDS_MASK 0x7ff
#define QPN_MASK 0xffffff
#define ICRC_SIZE 4
#define VCRC_SIZE 2
#define NSEC_PER_SEC 1000000000

struct erf_header {
	uint64_t time; /* little-endian, and a binary fraction in the lower half */
	uint8_t type;
	uint8_t flags;
	ibat_be16 record_length;
	ibat_be16 lost;
	ibat_be16 packet_length;
};

struct lrh {
	uint8_t lane_version;
	uint8_t sl_next; /* SL 4, reserved 2, next header 2 */
	ibat_be16 dlid;
	ibat_be16 words; /* from here through the ICRC */
	ibat_be16 slid;
};

struct grh {
	ibat_be32 version_class_flow; /* 4, 8, 20 */
	ibat_be16 payload_length;     /* from the BTH through the ICRC */
	uint8_t next_header;
	uint8_t hop_limit;
	struct ibat_gid sgid;
	struct ibat_gid dgid;
};

/* The BTH and the DETH. */
struct transport {
	uint8_t opcode;
	uint8_t pad_version; /* flags 2, pad count 2, version 4 */
	ibat_be16 pkey;
	ibat_be32 destination_qpn;
	ibat_be32 psn;
	ibat_be32 qkey;
	ibat_be32 source_qpn;
};

/* Linux leaves a received packet's GRH here, with a QPN over part of it, or else an address. */
union ipoib_prefix {
	struct {
		ibat_be32 version_class_flow;
		ibat_be32 source_qpn;
		struct ibat_gid sgid;
		struct ibat_gid dgid;
	} global;
	struct {
		uint8_t unused[20];
		struct ipoib_address destination;
	} local;
};

static_assert(sizeof(struct erf_header) + sizeof(struct lrh) + sizeof(struct grh) +
			      sizeof(struct transport) + 3 + ICRC_SIZE + VCRC_SIZE <=
		      UD_RECORD_OVERHEAD_MAX,
	      "room for the headers");
static_assert(sizeof(union ipoib_prefix) == 40, "wire layout");

static uint8_t *put(uint8_t *at, const void *bytes, size_t size)
{
	return mempcpy(at, bytes, size);
}

static ibat_be32 version_class_flow(const struct ud_packet *packet)
{
	return htobe32(GRH_VERSION << 28 | (uint32_t)packet->traffic_class << 20 |
		       packet->flow_label);
}

size_t ud_packet_write_erf(const struct ud_packet *packet, const struct timespec *time,
			   uint8_t *record)
{
	size_t pad = -packet->length % 4;
	size_t after_grh = sizeof(struct transport) + packet->length + pad + ICRC_SIZE;
	size_t counted = sizeof(struct lrh) + (packet->global ? sizeof(struct grh) : 0) + after_grh;
	struct erf_header erf = {
		.time = htole64((uint64_t)time->tv_sec << 32 |
				((uint64_t)time->tv_nsec << 32) / NSEC_PER_SEC),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16((uint16_t)(sizeof(erf) + counted + VCRC_SIZE)),
		.packet_length = htobe16((uint16_t)(counted + VCRC_SIZE)),
	};
	struct lrh lrh = {
		.sl_next = (uint8_t)(packet->sl << 4 |
				     (packet->global ? NEXT_HEADER_GLOBAL : NEXT_HEADER_LOCAL)),
		.dlid = htobe16(packet->dlid),
		.words = htobe16((uint16_t)(counted / 4)),
		.slid = htobe16(packet->slid),
	};
	struct grh grh = {
		.version_class_flow = version_class_flow(packet),
		.payload_length = htobe16((uint16_t)after_grh),
		.next_header = GRH_NEXT_IS_BTH,
		.hop_limit = packet->hop_limit,
		.sgid = packet->sgid,
		.dgid = packet->dgid,
	};
	struct transport transport = {
		.opcode = OPCODE_UD_SEND_ONLY,
		.pad_version = (uint8_t)(pad << 4),
		.pkey = htobe16(packet->pkey),
		.destination_qpn = htobe32(packet->destination_qpn),
		.qkey = htobe32(packet->qkey),
		.source_qpn = htobe32(packet->source_qpn),
	};
	uint8_t *at = put(put(record, &erf, sizeof(erf)), &lrh, sizeof(lrh));

	if (packet->global)
		at = put(at, &grh, sizeof(grh));
	at = put(put(at, &transport, sizeof(transport)), packet->payload, packet->length);
	memset(at, 0, pad + ICRC_SIZE + VCRC_SIZE);
	return be16toh(erf.record_length);
}

/* Moves the front of the packet's payload into a header. */
static bool take(struct ud_packet *packet, void *header, size_t size)
{
	if (packet->length < size)
		return false;
	memcpy(header, packet->payload, size);
	packet->payload += size;
	packet->length -= size;
	return true;
}

static int take_erf_headers(struct ud_packet *packet)
{
	uint8_t extension[ERF_EXTENSION_SIZE];
	struct erf_header erf;

	if (!take(packet, &erf, sizeof(erf)))
		return -EBADMSG;
	for (extension[0] = erf.type; extension[0] & ERF_MORE_HEADERS;)
		if (!take(packet, extension, sizeof(extension)))
			return -EBADMSG;
	return (erf.type & ~ERF_MORE_HEADERS) == ERF_TYPE_INFINIBAND ? 0 : -ENOMSG;
}

static int take_routing_headers(struct ud_packet *packet)
{
	struct grh grh;
	struct lrh lrh;
	size_t counted;

	if (!take(packet, &lrh, sizeof(lrh)))
		return -EBADMSG;
	if ((lrh.sl_next & NEXT_HEADER_MASK) < NEXT_HEADER_LOCAL)
		return -ENOMSG;
	counted = (size_t)(be16toh(lrh.words) & WORDS_MASK) * 4;
	if (counted < sizeof(lrh) + ICRC_SIZE || counted - sizeof(lrh) > packet->length)
		return -EBADMSG;
	packet->length = counted - sizeof(lrh) - ICRC_SIZE;
	packet->sl = lrh.sl_next >> 4;
	packet->slid = be16toh(lrh.slid);
	packet->dlid = be16toh(lrh.dlid);
	packet->global = (lrh.sl_next & NEXT_HEADER_MASK) == NEXT_HEADER_GLOBAL;
	if (!packet->global)
		return 0;

	if (!take(packet, &grh, sizeof(grh)))
		return -EBADMSG;
	packet->traffic_class = (uint8_t)(be32toh(grh.version_class_flow) >> 20);
	packet->flow_label = be32toh(grh.version_class_flow) & 0xfffff;
	packet->hop_limit = grh.hop_limit;
	packet->sgid = grh.sgid;
	packet->dgid = grh.dgid;
	return 0;
}

int ud_packet_read_erf(const uint8_t *record, size_t length, struct ud_packet *packet)
{
	struct transport transport;
	size_t pad;
	int err;

	*packet = (struct ud_packet){ .payload = record, .length = length };
	err = take_erf_headers(packet);
	if (!err)
		err = take_routing_headers(packet);
	if (err)
		return err;
	if (packet->length && packet->payload[0] != OPCODE_UD_SEND_ONLY)
		return -ENOMSG;
	if (!take(packet, &transport, sizeof(transport)))
		return -EBADMSG;
	pad = transport.pad_version >> 4 & 3;
	if (pad > packet->length)
		return -EBADMSG;
	packet->length -= pad;
	packet->pkey = be16toh(transport.pkey);
	packet->qkey = be32toh(transport.qkey);
	packet->source_qpn = be32toh(transport.source_qpn) & QPN_MASK;
	packet->destination_qpn = be32toh(transport.destination_qpn) & QPN_MASK;
	return 0;
}

size_t ud_packet_write_ipoib(const struct ud_packet *packet, uint8_t *record)
{
	union ipoib_prefix prefix = { 0 };

	if (packet->global) {
		prefix.global.version_class_flow = version_class_flow(packet);
		prefix.global.source_qpn = htobe32(packet->source_qpn);
		prefix.global.sgid = packet->sgid;
		prefix.global.dgid = packet->dgid;
	} else {
		prefix.local.destination =
			ipoib_address_make(packet->destination_qpn, &packet->dgid);
	}
	put(put(record, &prefix, sizeof(prefix)), packet->payload, packet->length);
	return sizeof(prefix) + packet->length;
}

int ud_packet_read_ipoib(const uint8_t *record, size_t length, struct ud_packet *packet)
{
	union ipoib_prefix prefix;

	*packet = (struct ud_packet){ .payload = record, .length = length };
	if (!take(packet, &prefix, sizeof(prefix)))
		return -EBADMSG;
	packet->global = be32toh(prefix.global.version_class_flow) >> 28 == GRH_VERSION;
	packet->dgid = prefix.global.dgid;
	if (packet->global) {
		packet->sgid = prefix.global.sgid;
		packet->source_qpn = be32toh(prefix.global.source_qpn) & QPN_MASK;
	} else {
		packet->destination_qpn = ipoib_address_qpn(&prefix.local.destination);
	}
	return 0;
}
