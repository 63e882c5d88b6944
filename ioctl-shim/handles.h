/* SPDX-License-Identifier: MIT */
/*
 * A handle is a number, never a pointer, so one that is closed, of another kind or made up is
 * merely refused. Nothing here takes a lock.
 */
#ifndef IOCTL_SHIM_HANDLES_H
#define IOCTL_SHIM_HANDLES_H

#include <stdatomic.h>
#include <stdbool.h>

#include <windef.h>

#define HANDLES_MAX 65536

enum handle_kind {
	HANDLE_FREE,
	HANDLE_DEVICE,
	HANDLE_KEY,
	HANDLE_EVENT,
};

/* NULL if HANDLES_MAX are open. A handle is below 2^31, clear of the predefined keys. */
HANDLE handle_open(enum handle_kind kind);

/* False if it was not open. Of several threads that close it at once, one is told true. */
bool handle_close(HANDLE handle, enum handle_kind kind);

/* A slot holds its latest handle, and the kind in the two low bits that a handle leaves clear. */
#define HANDLE_KIND_BITS 3U
extern _Atomic uint32_t handle_slots[HANDLES_MAX];

static inline size_t handle_slot(HANDLE handle)
{
	return (uintptr_t)handle / (HANDLE_KIND_BITS + 1) % HANDLES_MAX;
}

static inline bool handle_is_open(HANDLE handle, enum handle_kind kind)
{
	uint32_t slot = atomic_load(&handle_slots[handle_slot(handle)]);

	return (slot & HANDLE_KIND_BITS) == kind && (slot & ~HANDLE_KIND_BITS) == (uintptr_t)handle;
}

#endif
