/* SPDX-License-Identifier: MIT */
/* Hands packets to the host from where they lie, joining runs of TCP segments into large frames. */
#ifndef PROVIDER_DATAPATH_COALESCE_H
#define PROVIDER_DATAPATH_COALESCE_H

#include "provider/base/counters.h"
#include "provider/datapath/offload.h"
#include "provider/host/frames.h"
#include "provider/wire/ip_packet.h"

#define COALESCE_FLOWS 8
#define COALESCE_SEGMENTS 128
#define COALESCE_BIG_MAX 262144	 /* bytes in a packet, for a host that takes big ones */
#define COALESCE_HEADERS_MAX 100 /* IPv6 and the longest TCP header */

#define COALESCE_COUNTERS(X)                                                                \
	X(rx_frames, "frames handed to the host")                                           \
	X(rx_coalesced, "TCP segments that were joined to the one before")                  \
	X(rx_bad_checksum, "TCP segments with a wrong checksum, left for the host to drop") \
	X(rx_big_frames, "frames beyond 64 KiB that the host took")                         \
	X(rx_host_refused, "frames dropped by the host, as when its interface is down")

struct coalesce_counters {
	COALESCE_COUNTERS(ATOMIC_COUNTER_FIELD)
};

/* A packet with its own copy of the headers, which the sender can no longer change. */
struct coalesce_head {
	struct frame_header frame;
	uint8_t bytes[COALESCE_HEADERS_MAX];
	size_t transport_at, header_length;
};

/* Segments of one flow that follow each other. */
struct coalesce_run {
	struct coalesce_head head;
	size_t mss, payload_length, payload_max;
	unsigned int segments; /* 0 if the run is not in use */
	struct iovec parts[1 + COALESCE_SEGMENTS];
};

/* Zero it, and set the first four. */
struct coalescer {
	struct frame_port *host;
	const struct checksum_engine *engine;
	enum checksum_mode mode;
	struct ibat_mac host_mac;

	struct coalesce_counters counters;
	unsigned int open_runs, next_victim;
	struct coalesce_run runs[COALESCE_FLOWS];
};

/*
 * ip describes the packet, or is NULL if that is not IP. The packet must stay until the flush.
 * VIRTIO_NET_HDR_F_DATA_VALID in the frame's header says that the adapter has checked it.
 */
void coalescer_add(struct coalescer *coalescer, const struct frame_header *frame,
		   const uint8_t *packet, size_t length, const struct ip_packet *ip);
void coalescer_flush(struct coalescer *coalescer);

#endif
