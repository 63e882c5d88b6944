/* SPDX-License-Identifier: MIT */
/* Does the work that the host left to the card: cuts a large TCP frame up, and fills in checksums.
 */
#ifndef PROVIDER_DATAPATH_SEGMENT_H
#define PROVIDER_DATAPATH_SEGMENT_H

#include "provider/datapath/offload.h"

struct segmenter {
	/* Set by the owner. */
	const struct checksum_engine *engine;
	size_t mtu;

	unsigned int remaining; /* packets that segmenter_next has yet to give */
	unsigned int given;

	const uint8_t *packet;
	size_t length;
	bool needs_checksum;
	size_t checksum_start, checksum_at;
	/* That checksum is TCP's or UDP's, straight after an IP header with no options. */
	bool plain_checksum;
	bool ipv4;

	/* For a large frame only; mss is 0 otherwise. */
	size_t mss, header_length;
	uint16_t id, control;
	uint32_t sequence;
	uint32_t ip_sum, pseudo_sum, tcp_sum; /* of what is the same in every segment */
	uint8_t headers[LINK_MTU_MAX];	      /* with the fields that differ cleared */
};

/*
 * Takes a frame, which must stay until the last packet is out. Fails with
 * -EMSGSIZE if that exceeds the MTU and cannot be cut, or -EBADMSG if its offload request is wrong.
 */
int segmenter_start(struct segmenter *segmenter, const struct frame_header *header,
		    const uint8_t *packet, size_t length);

/*
 * Builds the next packet, of at most the MTU, and returns its length. Without its checksum it has
 * the pseudo-header's sum there. Only a plain checksum is left out, since a receiver or an adapter
 * would not find any other.
 */
size_t segmenter_next(struct segmenter *segmenter, uint8_t *to, bool with_checksum);

#endif
