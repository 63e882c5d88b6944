/* SPDX-License-Identifier: MIT */
/* Counters that one thread adds to while another reports them. COUNTER_PUT reads these too. */
#ifndef PROVIDER_BASE_TALLY_H
#define PROVIDER_BASE_TALLY_H

#include <stdatomic.h>

#include "provider/base/counters.h"

#define TALLY_FIELD(name, help) _Atomic uint64_t name;

/* With a single writer there is no need for a locked instruction. */
static inline void tally(_Atomic uint64_t *counter, uint64_t amount)
{
	uint64_t value = atomic_load_explicit(counter, memory_order_relaxed);

	atomic_store_explicit(counter, value + amount, memory_order_relaxed);
}

#endif
