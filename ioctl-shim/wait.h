/* SPDX-License-Identifier: MIT */
/* What can be waited for: events, and the device's handles. */
#ifndef IOCTL_SHIM_WAIT_H
#define IOCTL_SHIM_WAIT_H

#include <pthread.h>
#include <stdbool.h>

#include <windef.h>

/* Guards overlapped requests too, so that a result and its signal come together. */
extern pthread_mutex_t wait_lock;

/* These need the lock, and return false if the handle is neither an open event nor a device. */
bool waitable_set(HANDLE handle, bool signalled);
/* Whoever waits for it fails. */
bool waitable_close(HANDLE handle);

#endif
