// SPDX-License-Identifier: MIT
/* neighbour LOCAL REMOTE...: as WinOF 2's own library did it, with SendARP and then the device. */
#include <winsock2.h>

#include <iba\ib_at_ioctl.h>
#include <iphlpapi.h>

#include "show.h"

static DWORD find_path(HANDLE device, IPAddr local, IPAddr remote, IOCTL_IBAT_MAC_TO_PATH_OUT *path)
{
	IOCTL_IBAT_IP_TO_PORT_IN address = { IBAT_IOCTL_VERSION, { .IpVersion = 4 } };
	IOCTL_IBAT_MAC_TO_PATH_IN peer = { .Version = IBAT_IOCTL_VERSION };
	IOCTL_IBAT_IP_TO_PORT_OUT port;
	ULONG mac[2], length = sizeof(mac);
	DWORD error;

	memcpy(&address.Address.Address[12], &local, sizeof(local));
	if (!DeviceIoControl(device, IOCTL_IBAT_IP_TO_PORT, &address, sizeof(address), &port,
			     sizeof(port), &error, NULL))
		return GetLastError();
	error = SendARP(remote, local, mac, &length);
	if (error)
		return error;
	peer.PortGuid = port.Port.PortGuid;
	memcpy(peer.DestMac, mac, IBAT_MAC_LEN);
	if (!DeviceIoControl(device, IOCTL_IBAT_MAC_TO_PATH, &peer, sizeof(peer), path,
			     sizeof(*path), &length, NULL))
		return GetLastError();
	return NO_ERROR;
}

int __cdecl main(int argc, char **argv)
{
	HANDLE device = open_device();

	for (int i = 2; i < argc; i++) {
		IOCTL_IBAT_MAC_TO_PATH_OUT path;
		DWORD error = find_path(device, inet_addr(argv[1]), inet_addr(argv[i]), &path);

		show_path(argv[i], HRESULT_FROM_WIN32(error), &path);
	}
	return !CloseHandle(device);
}
