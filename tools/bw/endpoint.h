/* SPDX-License-Identifier: MIT */
/* One end of the test: an adapter, and the thread that sends and receives on it. Failures exit. */
#ifndef TOOLS_BW_ENDPOINT_H
#define TOOLS_BW_ENDPOINT_H

#include <pthread.h>

#include "tools/bw/options.h"
#include "tools/bw/traffic.h"

#define ROUND_TRIPS_KEPT (1 << 20)

/* A source sends the same frames over and over. Odd, so that a link's buffer gets each in turn. */
#define SOURCE_LARGE_FRAMES 3
#define SOURCE_SMALL_FRAMES 61

enum role {
	ROLE_SOURCE,
	ROLE_SINK,
	ROLE_PING,
	ROLE_ECHO,
};

struct endpoint {
	struct traffic traffic;
	struct frame_buffer buffers[SOURCE_SMALL_FRAMES];
	struct ibat_frames *adapter;
	struct ibat_frames_status status; /* when it came up */
	pthread_t thread;
	bool started;
	int stop_fd;
	atomic_bool stopping;

	uint64_t answers;
	uint32_t round_trips[ROUND_TRIPS_KEPT]; /* nanoseconds; the last of them, by answers */
};

/* endpoint starts out zeroed. With own_fabric it is on that soft fabric, with no subnet manager. */
void endpoint_open(struct endpoint *endpoint, const struct options *options, const char *own_fabric,
		   bool is_server);
void endpoint_start(struct endpoint *endpoint, const struct options *options,
		    const struct ibat_frames_peer *peer, enum role role);
/* Does nothing unless it is open. */
void endpoint_close(struct endpoint *endpoint);

#endif
