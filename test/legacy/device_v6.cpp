// SPDX-License-Identifier: MIT
/* device_v6 [LOCAL REMOTE]...: a program of 2013, which uses only the device and Winsock. */
#include <tchar.h>
#include <winsock2.h>

#include <iba/ib_at_ioctl.h>
#include <unknwn.h>
#include <winioctl.h>
#include <ws2spi.h>
#include <ws2tcpip.h>

#include "show.h"

static bool parse(const char *text, SOCKADDR_INET *address)
{
	RtlZeroMemory(address, sizeof(*address));
	address->si_family = AF_INET;
	if (inet_pton(AF_INET, text, &address->Ipv4.sin_addr) == 1)
		return true;
	address->si_family = AF_INET6;
	return inet_pton(AF_INET6, text, &address->Ipv6.sin6_addr) == 1;
}

static bool query(HANDLE device, const char *local, const char *remote)
{
	IOCTL_IBAT_QUERY_PATH_IN input;
	IOCTL_IBAT_QUERY_PATH_OUT path;
	char source[80];
	DWORD length = sizeof(source);

	input.Version = IBAT_IOCTL_VERSION;
	if (!parse(local, &input.LocalAddress) || !parse(remote, &input.RemoteAddress) ||
	    WSAAddressToStringA(reinterpret_cast<LPSOCKADDR>(&input.LocalAddress),
				sizeof(SOCKADDR_INET), NULL, source, &length))
		return false;
	BOOL found = DeviceIoControl(device, IOCTL_IBAT_QUERY_PATH, &input, sizeof(input), &path,
				     sizeof(path), &length, NULL);
	show_path(source, found ? S_OK : HRESULT_FROM_WIN32(GetLastError()), &path);
	return true;
}

int __cdecl _tmain(int argc, TCHAR **argv)
{
	HANDLE device = open_device();
	WSADATA winsock;

	if (device == INVALID_HANDLE_VALUE || WSAStartup(MAKEWORD(2, 2), &winsock))
		return 1;
	for (int i = 1; i + 1 < argc; i += 2)
		if (!query(device, argv[i], argv[i + 1]))
			return 1;
	WSACleanup();
	return !CloseHandle(device);
}
