// SPDX-License-Identifier: MIT
#include "ioctl-shim/wait.h"

#include <sys/queue.h>
#include <time.h>
#include <windows.h>

#include "ioctl-shim/errors.h"
#include "ioctl-shim/handles.h"

/* Clear while its slot is free, which is also how a device starts. */
struct waitable {
	bool signalled;
	bool resets_itself;
};

/* A signal is handed to its waiters at once, so that a reset straight after it loses none. */
struct waiter {
	const HANDLE *handles;
	DWORD count;
	bool for_all;
	DWORD result; /* WAIT_TIMEOUT until the wait is over */
	pthread_cond_t wake;
	TAILQ_ENTRY(waiter) link;
};

pthread_mutex_t wait_lock = PTHREAD_MUTEX_INITIALIZER;
static struct waitable waitables[HANDLES_MAX];
static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);

static void lock_waits(void)
{
	pthread_mutex_lock(&wait_lock);
}

static void unlock_waits(void)
{
	pthread_mutex_unlock(&wait_lock);
}

static void forget_waiters(void)
{
	TAILQ_INIT(&waiters);
	unlock_waits();
}

/* First, so that the other handlers of a child find no waiter of its parent's. */
__attribute__((constructor(101))) static void watch_for_fork(void)
{
	pthread_atfork(lock_waits, unlock_waits, forget_waiters);
}

static struct waitable *find(HANDLE handle)
{
	if (!handle_is_open(handle, HANDLE_EVENT) && !handle_is_open(handle, HANDLE_DEVICE))
		return NULL;
	return &waitables[handle_slot(handle)];
}

static void consume(HANDLE handle)
{
	struct waitable *waitable = &waitables[handle_slot(handle)];

	waitable->signalled = !waitable->resets_itself;
}

/* Returns what the wait does if it ends now. */
static DWORD try_wait(const struct waiter *waiter)
{
	DWORD signalled = 0, first = 0;

	for (DWORD i = waiter->count; i-- > 0;) {
		const struct waitable *waitable = find(waiter->handles[i]);

		if (!waitable)
			return WAIT_FAILED;
		signalled += waitable->signalled;
		first = waitable->signalled ? i : first;
	}
	if (signalled < (waiter->for_all ? waiter->count : 1))
		return WAIT_TIMEOUT;
	for (DWORD i = 0; i < waiter->count; i++)
		if (waiter->for_all || i == first)
			consume(waiter->handles[i]);
	return WAIT_OBJECT_0 + first;
}

static void release_waiters(void)
{
	struct waiter *waiter;

	TAILQ_FOREACH(waiter, &waiters, link) {
		if (waiter->result != WAIT_TIMEOUT)
			continue;
		waiter->result = try_wait(waiter);
		if (waiter->result != WAIT_TIMEOUT)
			pthread_cond_signal(&waiter->wake);
	}
}

bool waitable_set(HANDLE handle, bool signalled)
{
	struct waitable *waitable = find(handle);

	if (!waitable)
		return false;
	waitable->signalled = signalled;
	if (signalled)
		release_waiters();
	return true;
}

bool waitable_close(HANDLE handle)
{
	if (!handle_close(handle, HANDLE_EVENT) && !handle_close(handle, HANDLE_DEVICE))
		return false;
	waitables[handle_slot(handle)] = (struct waitable){ 0 };
	release_waiters();
	return true;
}

static HANDLE create_event(BOOL manual_reset, BOOL signalled, bool named)
{
	HANDLE event = named ? NULL : handle_open(HANDLE_EVENT);

	if (!event) {
		SetLastError(named ? ERROR_NOT_SUPPORTED : ERROR_NO_SYSTEM_RESOURCES);
		return NULL;
	}
	lock_waits();
	waitables[handle_slot(event)] = (struct waitable){ signalled, !manual_reset };
	unlock_waits();
	SetLastError(ERROR_SUCCESS);
	return event;
}

HANDLE CreateEventA(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL signalled, LPCSTR name)
{
	return create_event(manual_reset, signalled, name && *name);
}

HANDLE CreateEventW(LPSECURITY_ATTRIBUTES security, BOOL manual_reset, BOOL signalled, LPCWSTR name)
{
	return create_event(manual_reset, signalled, name && *name);
}

static BOOL set_event(HANDLE event, bool signalled)
{
	bool valid;

	lock_waits();
	valid = handle_is_open(event, HANDLE_EVENT) && waitable_set(event, signalled);
	unlock_waits();
	return succeed_unless(valid ? 0 : ERROR_INVALID_HANDLE);
}

BOOL SetEvent(HANDLE event)
{
	return set_event(event, true);
}

BOOL ResetEvent(HANDLE event)
{
	return set_event(event, false);
}

static void sleep_until_released(struct waiter *waiter, DWORD milliseconds)
{
	struct timespec deadline;
	int cancel_state, err = 0;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += (long)(milliseconds % 1000) * 1000000;
	deadline.tv_sec += (time_t)(milliseconds / 1000) + deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;

	/* A thread cancelled here would leave its waiter, on its stack, in the list. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	TAILQ_INSERT_TAIL(&waiters, waiter, link);
	while (waiter->result == WAIT_TIMEOUT && !err)
		err = milliseconds == INFINITE ? pthread_cond_wait(&waiter->wake, &wait_lock)
					       : pthread_cond_clockwait(&waiter->wake, &wait_lock,
									CLOCK_MONOTONIC, &deadline);
	TAILQ_REMOVE(&waiters, waiter, link);
	pthread_setcancelstate(cancel_state, NULL);
}

DWORD WaitForMultipleObjects(DWORD count, const HANDLE *handles, BOOL for_all, DWORD milliseconds)
{
	struct waiter waiter = { .handles = handles,
				 .count = count,
				 .for_all = for_all,
				 .wake = PTHREAD_COND_INITIALIZER };

	if (!handles || !count || count > MAXIMUM_WAIT_OBJECTS) {
		SetLastError(ERROR_INVALID_PARAMETER);
		return WAIT_FAILED;
	}
	lock_waits();
	waiter.result = try_wait(&waiter);
	if (waiter.result == WAIT_TIMEOUT && milliseconds)
		sleep_until_released(&waiter, milliseconds);
	unlock_waits();
	pthread_cond_destroy(&waiter.wake);
	if (waiter.result == WAIT_FAILED)
		SetLastError(ERROR_INVALID_HANDLE);
	/* NOLINTNEXTLINE(clang-analyzer-core.StackAddressEscape): it has left the list */
	return waiter.result;
}

DWORD WaitForSingleObject(HANDLE handle, DWORD milliseconds)
{
	return WaitForMultipleObjects(1, &handle, FALSE, milliseconds);
}
