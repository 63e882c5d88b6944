// SPDX-License-Identifier: MIT
#include "ioctl-shim/handles.h"

/* Above the slot's number a handle counts the slot's uses, from 1. */
#define GENERATION ((HANDLE_KIND_BITS + 1) * HANDLES_MAX)
#define GENERATIONS ((1U << 31) / GENERATION - 1)

_Atomic uint32_t handle_slots[HANDLES_MAX];

/* Slots are used in turn, so a stale handle stays invalid for half a billion opens. */
static _Atomic uint32_t next_slot;

HANDLE handle_open(enum handle_kind kind)
{
	uint32_t first = atomic_fetch_add(&next_slot, 1);

	for (uint32_t tried = 0; tried < HANDLES_MAX; tried++) {
		uint32_t index = (first + tried) % HANDLES_MAX;
		uint32_t old = atomic_load(&handle_slots[index]);
		uint32_t handle = (old / GENERATION % GENERATIONS + 1) * GENERATION +
				  index * (HANDLE_KIND_BITS + 1);

		if ((old & HANDLE_KIND_BITS) == HANDLE_FREE &&
		    atomic_compare_exchange_strong(&handle_slots[index], &old, handle | kind))
			return (HANDLE)(uintptr_t)handle;
	}
	return NULL;
}

bool handle_close(HANDLE handle, enum handle_kind kind)
{
	uint32_t closed = (uint32_t)(uintptr_t)handle;
	uint32_t open = closed | kind;

	return handle_is_open(handle, kind) &&
	       atomic_compare_exchange_strong(&handle_slots[handle_slot(handle)], &open, closed);
}
