// SPDX-License-Identifier: MIT
/* device_v5 MAC: a program of 2008, which uses only the device. */
#include <windows.h>

#include <devioctl.h>
#include <iba\ib_at_ioctl.h>

#include "show.h"

static HANDLE device;

/* Grows the buffer for as long as the reply says that it needs more. */
static VOID *fetch_list(IN DWORD code, IN VOID *input, IN DWORD input_length, IN DWORD length)
{
	for (;;) {
		ULONG *list = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, length);
		DWORD returned;

		if (!DeviceIoControl(device, code, input, input_length, list, length, &returned,
				     NULL))
			exit(1);
		if (*list <= returned)
			return list;
		length = *list;
		HeapFree(GetProcessHeap(), 0, list);
	}
}

static void show_addresses(__in UINT64 guid)
{
	IOCTL_IBAT_IP_ADDRESSES_IN input = { IBAT_IOCTL_VERSION, guid };
	IOCTL_IBAT_IP_ADDRESSES_OUT *list =
		fetch_list(IOCTL_IBAT_IP_ADDRESSES, &input, sizeof(input), sizeof(*list));

	for (LONG i = 0; i < list->AddressCount; i++) {
		struct in_addr address;

		RtlCopyMemory(&address.S_un.S_addr, &list->Address[i].Address[12], 4);
		printf("address %s\n", inet_ntoa(address));
	}
	HeapFree(GetProcessHeap(), 0, list);
}

int __cdecl main(int argc, char **argv)
{
	IOCTL_IBAT_PORTS_IN version = { IBAT_IOCTL_VERSION };
	IOCTL_IBAT_MAC_TO_PATH_IN peer;
	IOCTL_IBAT_MAC_TO_PATH_OUT answer;
	IOCTL_IBAT_PORTS_OUT *ports;
	ULONGLONG mac;
	DWORD returned;

	device = open_device();
	if (argc != 2 || device == INVALID_HANDLE_VALUE)
		return 1;
	ports = fetch_list(IOCTL_IBAT_PORTS, &version, sizeof(version), sizeof(*ports));
	for (LONG i = 0; i < ports->NumPorts; i++)
		printf("port %016I64x %x\n", CL_NTOH64(ports->Ports[i].PortGuid),
		       CL_NTOH16(ports->Ports[i].PKey));
	show_addresses(ports->Ports[0].PortGuid);

	mac = cl_hton64(strtoull(argv[1], NULL, 16) << 16);
	peer.Version = IBAT_IOCTL_VERSION;
	peer.PortGuid = ports->Ports[0].PortGuid;
	memcpy(peer.DestMac, &mac, IBAT_MAC_LEN);
	HeapFree(GetProcessHeap(), 0, ports);
	if (!DeviceIoControl(device, IOCTL_IBAT_MAC_TO_PATH, &peer, sizeof(peer), &answer,
			     sizeof(answer), &returned, NULL))
		return 1;
	show_path("MAC_TO_PATH", S_OK, &answer.Path);
	return !CloseHandle(device);
}
