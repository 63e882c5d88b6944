/* SPDX-License-Identifier: MIT */
#ifndef SAMPLES_BW_REPORT_H
#define SAMPLES_BW_REPORT_H

#include <stddef.h>

#include "samples/bw/options.h"

/* What had arrived by some moment, on the receiver's clock. */
struct reading {
	uint64_t nanoseconds, bytes, packets;
};

/* Takes a reading after waiting that many milliseconds. */
typedef struct reading meter_fn(void *context, unsigned int wait);

/* After a warm-up, reads the meter each second and shows progress. Returns the difference. */
struct reading measure(const struct options *options, meter_fn *meter, void *context);

void report_bandwidth(const struct options *options, const struct reading *total);
/* Sorts the round trips, which are in nanoseconds. */
void report_latency(const struct options *options, uint32_t *round_trips, size_t count);

#endif
