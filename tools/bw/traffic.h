/* SPDX-License-Identifier: MIT */
/* Stands in for a host: makes TCP frames and takes them, copying each once as a TAP would. */
#ifndef TOOLS_BW_TRAFFIC_H
#define TOOLS_BW_TRAFFIC_H

#include <stdatomic.h>

#include "provider/datapath/offload.h"
#include "provider/host/frames.h"

#define ROUND_TRIPS_KEPT (1 << 20)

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
	} frame, taken;

	struct frame_port port;
	enum role role;
	size_t mss, frame_length;
	bool frame_due;
	uint64_t sent_at;

	_Atomic uint64_t bytes, packets;	/* taken; bytes of TCP payload */
	uint32_t round_trips[ROUND_TRIPS_KEPT]; /* nanoseconds; the last of them, by packets */
};

/* traffic starts out zeroed. size: of an IP packet on the link. */
void traffic_init(struct traffic *traffic, enum role role, size_t size, bool large_frames,
		  const struct ibat_mac *own, const struct ibat_mac *peer);

uint64_t nanoseconds_now(void);

#endif
