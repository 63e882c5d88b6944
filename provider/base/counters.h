/* SPDX-License-Identifier: MIT */
/* A module lists its counters once, as X(name, "help"), and gets its struct and report from that.
 */
#ifndef PROVIDER_BASE_COUNTERS_H
#define PROVIDER_BASE_COUNTERS_H

#include <stdatomic.h>
#include <stdint.h>

struct counter_sink {
	void (*put)(struct counter_sink *sink, const char *name, const char *help, uint64_t value);
};

#define COUNTER_FIELD(name, help) uint64_t name;

/* For counters that one thread adds to while another reports them. */
#define ATOMIC_COUNTER_FIELD(name, help) _Atomic uint64_t name;

/* With a single writer there is no need for a locked instruction. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
	uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);

	atomic_store_explicit(counter, value + amount, memory_order_relaxed);
}

/* Expects "sink", and "counters" pointing at the struct. */
#define COUNTER_PUT(name, help) sink->put(sink, #name, help, counters->name);

#endif
