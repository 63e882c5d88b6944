/* SPDX-License-Identifier: MIT */
/* A module lists its counters once, as X(name, "help"), and gets its struct and report from that.
 */
#ifndef PROVIDER_BASE_COUNTERS_H
#define PROVIDER_BASE_COUNTERS_H

#include <stdint.h>

struct counter_sink {
	void (*put)(struct counter_sink *sink, const char *name, const char *help, uint64_t value);
};

#define COUNTER_FIELD(name, help) uint64_t name;

/* Expects "sink", and "counters" pointing at the struct. */
#define COUNTER_PUT(name, help) sink->put(sink, #name, help, counters->name);

#endif
