// SPDX-License-Identifier: MIT
/* overlapped LOCAL LIVE DEAD: two requests at once on one handle, the dead peer's first. */
#define IBAT_IOCTL_VERSION 6
#include <iba/ib_at_ioctl.h>

#include "check.h"
#include "show.h"

struct request {
	OVERLAPPED overlapped;
	ib_path_rec_t path;
};

static DWORD start(HANDLE device, const char *local, const char *remote, struct request *request)
{
	IOCTL_IBAT_QUERY_PATH_IN input = { .Version = IBAT_IOCTL_VERSION };

	input.LocalAddress.si_family = input.RemoteAddress.si_family = AF_INET;
	input.LocalAddress.Ipv4.sin_addr.s_addr = inet_addr(local);
	input.RemoteAddress.Ipv4.sin_addr.s_addr = inet_addr(remote);
	request->overlapped = (OVERLAPPED){ .hEvent = CreateEvent(NULL, TRUE, FALSE, NULL) };
	if (DeviceIoControl(device, IOCTL_IBAT_QUERY_PATH, &input, sizeof(input), &request->path,
			    sizeof(request->path), NULL, &request->overlapped))
		return NO_ERROR;
	return GetLastError();
}

static void finish(HANDLE device, const char *name, struct request *request)
{
	DWORD returned, error = NO_ERROR;

	CHECK(WaitForSingleObject(request->overlapped.hEvent, 60000) == WAIT_OBJECT_0);
	CHECK(HasOverlappedIoCompleted(&request->overlapped));
	if (!GetOverlappedResult(device, &request->overlapped, &returned, FALSE))
		error = GetLastError();
	CHECK(returned == (error ? 0 : sizeof(request->path)));
	CHECK(!CancelIoEx(device, &request->overlapped) && GetLastError() == ERROR_NOT_FOUND);
	CHECK(CloseHandle(request->overlapped.hEvent));
	show_path(name, HRESULT_FROM_WIN32(error), &request->path);
}

int main(int argc, char **argv)
{
	HANDLE device = CreateFileW(IBAT_WIN32_NAME, MAXIMUM_ALLOWED, 0, NULL, OPEN_EXISTING,
				    FILE_FLAG_OVERLAPPED, NULL);
	struct request live, dead;

	if (argc != 4)
		return 2;
	CHECK(start(device, argv[1], argv[3], &dead) == ERROR_IO_PENDING);
	start(device, argv[1], argv[2], &live);
	finish(device, "live", &live);
	finish(device, "dead", &dead);
	if (failures)
		printf("%d checks failed\n", failures);
	return failures;
}
