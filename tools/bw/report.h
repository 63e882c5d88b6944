/* SPDX-License-Identifier: MIT */
#ifndef TOOLS_BW_REPORT_H
#define TOOLS_BW_REPORT_H

#include <stddef.h>

#include "tools/bw/options.h"

/* What had arrived by some moment, on the receiver's clock. */
struct reading {
	uint64_t nanoseconds, bytes, packets;
	uint64_t verified_bytes; /* compared with what was sent, and equal */
};

uint64_t nanoseconds_now(void);

/* Takes a reading after waiting that many milliseconds. */
typedef struct reading meter_fn(void *context, unsigned int wait);

/* Differences of readings: over the whole run, and over its best tenth of a second. */
struct result {
	struct reading total, peak;
};

/* After a warm-up, reads the meter until the time is up, and shows progress each second. */
struct result measure(const struct options *options, meter_fn *meter, void *context);

void report_bandwidth(const struct options *options, const struct result *result);
/* Sorts the round trips, which are in nanoseconds. */
void report_latency(const struct options *options, uint32_t *round_trips, size_t count,
		    uint64_t verified_bytes);

#endif
