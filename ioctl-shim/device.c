// SPDX-License-Identifier: MIT
/* \\.\ibat. Every handle stands for the process's one channel, so none costs a descriptor. */
#include <strings.h>
#include <windows.h>

#include "ibat/client/channel.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/handles.h"
#include "ioctl-shim/ioctl.h"
#include "ioctl-shim/overlapped.h"
#include "ioctl-shim/wait.h"

static const char *const device_names[] = {
	"\\\\.\\ibat",
	"\\\\?\\ibat",
	"\\\\.\\Global\\ibat",
	"//./ibat",
};

/* By slot: whether the handle was opened with FILE_FLAG_OVERLAPPED. */
static _Atomic bool asynchronous[HANDLES_MAX];

static DWORD find_device(const char *name)
{
	if (!name)
		return ERROR_PATH_NOT_FOUND;
	for (size_t i = 0; i < ARRAY_SIZE(device_names); i++)
		if (!strcasecmp(name, device_names[i]))
			return win32_error(channel_connect(&process_channel));
	return ERROR_FILE_NOT_FOUND;
}

HANDLE CreateFileA(LPCSTR name, DWORD access, DWORD share_mode, LPSECURITY_ATTRIBUTES security,
		   DWORD disposition, DWORD flags, HANDLE model)
{
	DWORD error = find_device(name);
	HANDLE device = error ? NULL : handle_open(HANDLE_DEVICE);

	if (!error && !device)
		error = ERROR_NO_SYSTEM_RESOURCES;
	if (!error)
		asynchronous[handle_slot(device)] = flags & FILE_FLAG_OVERLAPPED;
	SetLastError(error);
	return error ? INVALID_HANDLE_VALUE : device;
}

HANDLE CreateFileW(LPCWSTR name, DWORD access, DWORD share_mode, LPSECURITY_ATTRIBUTES security,
		   DWORD disposition, DWORD flags, HANDLE model)
{
	char narrow[MAX_PATH];

	if (name && wcstombs(narrow, name, sizeof(narrow)) >= sizeof(narrow))
		narrow[0] = '\0';
	return CreateFileA(name ? narrow : NULL, access, share_mode, security, disposition, flags,
			   model);
}

static ALWAYS_INLINE BOOL control(HANDLE device, DWORD code, LPVOID input, DWORD input_length,
				  LPVOID output, DWORD output_length, LPDWORD returned,
				  LPOVERLAPPED overlapped, bool may_pend)
{
	struct ioctl_request request = {
		.code = code,
		.input = input,
		.input_length = input_length,
		.output = output,
		.output_length = output_length,
		.no_wait = may_pend && overlapped && asynchronous[handle_slot(device)],
	};
	DWORD error = ERROR_INVALID_HANDLE;

	if (handle_is_open(device, HANDLE_DEVICE))
		error = overlapped ? overlapped_dispatch(device, &request, overlapped)
				   : ioctl_dispatch(&request);
	if (returned)
		*returned = request.returned;
	return succeed_unless(error);
}

BOOL DeviceIoControl(HANDLE device, DWORD code, LPVOID input, DWORD input_length, LPVOID output,
		     DWORD output_length, LPDWORD returned, LPOVERLAPPED overlapped)
{
	return control(device, code, input, input_length, output, output_length, returned,
		       overlapped, true);
}

/* Programs built against IBAT_WIN32_1.0 cannot wait, and were promised a complete request. */
IBAT_API __typeof__(DeviceIoControl) ibat_DeviceIoControl;

BOOL ibat_DeviceIoControl(HANDLE device, DWORD code, LPVOID input, DWORD input_length,
			  LPVOID output, DWORD output_length, LPDWORD returned,
			  LPOVERLAPPED overlapped)
{
	return control(device, code, input, input_length, output, output_length, returned,
		       overlapped, false);
}

BOOL CloseHandle(HANDLE handle)
{
	bool closed;

	pthread_mutex_lock(&wait_lock);
	overlapped_cancel_all(handle);
	closed = waitable_close(handle);
	pthread_mutex_unlock(&wait_lock);
	return succeed_unless(closed ? 0 : ERROR_INVALID_HANDLE);
}
