/* SPDX-License-Identifier: MIT */
/* Stands in for a host: makes TCP frames and takes them, copying each once as a TAP would. */
#ifndef TOOLS_BW_TRAFFIC_H
#define TOOLS_BW_TRAFFIC_H

#include <stdalign.h>
#include <stdatomic.h>

#include "provider/datapath/offload.h"
#include "provider/host/frames.h"

#define ROUND_TRIPS_KEPT (1 << 20)

/* A byte of payload follows from its sequence number, modulo this power of two. */
#define PATTERN_PERIOD 8192
/* Comparing every frame would cost about as much as copying it. */
#define VERIFY_INTERVAL 16

enum role {
	ROLE_SOURCE,
	ROLE_SINK,
	ROLE_PING,
	ROLE_ECHO,
};

struct traffic {
	struct {
		struct frame_header header;
		uint8_t packet[IP_MAXPACKET];
	} frame, taken; /* of frame, only the headers are used */
	alignas(64) uint8_t pattern[PATTERN_PERIOD + IP_MAXPACKET];

	struct frame_port port;
	enum role role;
	size_t mss, frame_length;
	bool frame_due;
	uint64_t sent_at;
	bool verify_all; /* the owner may set it */
	uint64_t frames_taken;

	_Atomic uint64_t bytes, packets; /* taken; bytes of TCP payload */
	_Atomic uint64_t verified_bytes, corrupt_frames;
	uint32_t round_trips[ROUND_TRIPS_KEPT]; /* nanoseconds; the last of them, by packets */
};

/* traffic starts out zeroed. size: of an IP packet on the link. */
void traffic_init(struct traffic *traffic, enum role role, size_t size, bool large_frames,
		  const struct ibat_mac *own, const struct ibat_mac *peer);

uint64_t nanoseconds_now(void);

#endif
