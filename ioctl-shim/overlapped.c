// SPDX-License-Identifier: MIT
/*
 * A request that has to wait gets a thread, which makes the ordinary call on buffers of its own. So
 * a cancelled one is complete at once, and its thread's answer goes to nobody.
 */
#include "ioctl-shim/overlapped.h"

#include <signal.h>
#include <sys/queue.h>

#include "common/protocol.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/handles.h"
#include "ioctl-shim/statuses.h"
#include "ioctl-shim/wait.h"

/* The process's connection keeps room for its other calls. */
#define THREADS_MAX (CLIENT_REQUESTS_MAX / 2)

struct pending {
	HANDLE device;
	HANDLE to_signal;
	pthread_t caller;
	OVERLAPPED *overlapped; /* NULL once complete */
	void *output;		/* the caller's */
	struct ioctl_request request;
	LIST_ENTRY(pending) link;
	char buffer[]; /* the input, and then the output */
};

/* All under wait_lock. */
static LIST_HEAD(, pending) incomplete;
static unsigned int threads;
static pthread_cond_t completed = PTHREAD_COND_INITIALIZER;

/* The lowest bit is for completion ports. With no event, the device itself is signalled. */
static HANDLE handle_to_signal(HANDLE device, const OVERLAPPED *overlapped)
{
	HANDLE event = (HANDLE)((ULONG_PTR)overlapped->hEvent & ~(ULONG_PTR)1);

	return event ? event : device;
}

/* A caller who polls HasOverlappedIoCompleted() may free it as soon as the status is there. */
static void set_result(OVERLAPPED *overlapped, DWORD error, DWORD returned)
{
	overlapped->InternalHigh = returned;
	__atomic_store_n(&overlapped->Internal, status_from_error(error), __ATOMIC_RELEASE);
}

static void complete(struct pending *pending, DWORD error, DWORD returned)
{
	set_result(pending->overlapped, error, returned);
	pending->overlapped = NULL;
	LIST_REMOVE(pending, link);
	waitable_set(pending->to_signal, true);
	pthread_cond_broadcast(&completed);
}

static void *carry_out(void *argument)
{
	struct pending *pending = argument;
	DWORD error = ioctl_dispatch(&pending->request);

	pthread_mutex_lock(&wait_lock);
	if (pending->overlapped) {
		memcpy(pending->output, pending->buffer, pending->request.returned);
		complete(pending, error, pending->request.returned);
	}
	threads--;
	free(pending);
	pthread_mutex_unlock(&wait_lock);
	return NULL;
}

/* The thread takes none of the program's signals. */
static bool start_thread(struct pending *pending)
{
	sigset_t all, before;
	pthread_t thread;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&thread, NULL, carry_out, pending);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!err)
		pthread_detach(thread);
	return !err;
}

static DWORD go_on_in_background(HANDLE device, const struct ioctl_request *request,
				 OVERLAPPED *overlapped)
{
	struct pending *pending;

	if (!handle_is_open(device, HANDLE_DEVICE))
		return ERROR_INVALID_HANDLE;
	pending = malloc(sizeof(*pending) + max(request->input_length, request->output_length));
	if (!pending)
		return ERROR_NO_SYSTEM_RESOURCES;
	*pending = (struct pending){
		.device = device,
		.to_signal = handle_to_signal(device, overlapped),
		.caller = pthread_self(),
		.overlapped = overlapped,
		.output = request->output,
		.request = *request,
	};
	pending->request.input = memcpy(pending->buffer, request->input, request->input_length);
	pending->request.output = pending->buffer;
	pending->request.no_wait = false;
	if (threads == THREADS_MAX || !start_thread(pending)) {
		free(pending);
		return ERROR_NO_SYSTEM_RESOURCES;
	}
	threads++;
	LIST_INSERT_HEAD(&incomplete, pending, link);
	return ERROR_IO_PENDING;
}

DWORD overlapped_dispatch(HANDLE device, struct ioctl_request *request, OVERLAPPED *overlapped)
{
	HANDLE to_signal = handle_to_signal(device, overlapped);
	DWORD error;

	pthread_mutex_lock(&wait_lock);
	waitable_set(to_signal, false);
	pthread_mutex_unlock(&wait_lock);

	error = ioctl_dispatch(request);

	pthread_mutex_lock(&wait_lock);
	if (error == ERROR_IO_PENDING)
		error = go_on_in_background(device, request, overlapped);
	set_result(overlapped, error, request->returned);
	/* As on Windows, a request that fails at once signals nothing. */
	if (!error)
		waitable_set(to_signal, true);
	pthread_mutex_unlock(&wait_lock);
	return error;
}

BOOL GetOverlappedResult(HANDLE device, LPOVERLAPPED overlapped, LPDWORD returned, BOOL wait)
{
	bool waited = false;
	int cancel_state;
	DWORD error;

	if (!overlapped || !returned)
		return succeed_unless(ERROR_INVALID_PARAMETER);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&wait_lock);
	for (; wait && overlapped->Internal == STATUS_PENDING; waited = true)
		pthread_cond_wait(&completed, &wait_lock);
	error = error_from_status((DWORD)overlapped->Internal);
	*returned = (DWORD)overlapped->InternalHigh;
	pthread_mutex_unlock(&wait_lock);
	pthread_setcancelstate(cancel_state, NULL);

	/* Windows waits for the event, and so clears one that resets itself. */
	if (waited)
		WaitForSingleObject(handle_to_signal(device, overlapped), 0);
	return succeed_unless(error == ERROR_IO_PENDING ? ERROR_IO_INCOMPLETE : error);
}

/* overlapped and caller narrow the choice, unless they are NULL. False if there was none. */
static bool cancel(HANDLE device, const OVERLAPPED *overlapped, const pthread_t *caller)
{
	struct pending *next;
	bool found = false;

	for (struct pending *each = LIST_FIRST(&incomplete); each; each = next) {
		next = LIST_NEXT(each, link);
		if (each->device != device || (overlapped && each->overlapped != overlapped) ||
		    (caller && !pthread_equal(each->caller, *caller)))
			continue;
		complete(each, ERROR_OPERATION_ABORTED, 0);
		found = true;
	}
	return found;
}

void overlapped_cancel_all(HANDLE device)
{
	cancel(device, NULL, NULL);
}

static DWORD lock_and_cancel(HANDLE device, const OVERLAPPED *overlapped, const pthread_t *caller)
{
	bool found;

	if (!handle_is_open(device, HANDLE_DEVICE))
		return ERROR_INVALID_HANDLE;
	pthread_mutex_lock(&wait_lock);
	found = cancel(device, overlapped, caller);
	pthread_mutex_unlock(&wait_lock);
	return found ? ERROR_SUCCESS : ERROR_NOT_FOUND;
}

BOOL CancelIoEx(HANDLE device, LPOVERLAPPED overlapped)
{
	return succeed_unless(lock_and_cancel(device, overlapped, NULL));
}

BOOL CancelIo(HANDLE device)
{
	DWORD error = lock_and_cancel(device, NULL, &(pthread_t){ pthread_self() });

	return succeed_unless(error == ERROR_NOT_FOUND ? ERROR_SUCCESS : error);
}

/* The threads are the parent's, so nothing else would complete their requests here. */
static void abort_after_fork(void)
{
	completed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	threads = 0;
	while (!LIST_EMPTY(&incomplete))
		complete(LIST_FIRST(&incomplete), ERROR_OPERATION_ABORTED, 0);
}

__attribute__((constructor)) static void watch_for_fork(void)
{
	pthread_atfork(NULL, NULL, abort_after_fork);
}
