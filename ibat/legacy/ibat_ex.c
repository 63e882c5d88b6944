// SPDX-License-Identifier: MIT
#include <iba/ibat_ex.h>

#include "ibat/legacy/backend.h"

static int report(DWORD error)
{
	if (error)
		SetLastError(error);
	return (int)error;
}

static int ask(DWORD code, void *input, DWORD input_length, void *output, DWORD output_length)
{
	DWORD returned;

	return report(backend_ioctl(code, input, input_length, output, output_length, &returned));
}

int IbatexGetPorts(DWORD length, IOCTL_IBAT_PORTS_OUT *ports)
{
	IOCTL_IBAT_PORTS_IN input = { .Version = 5 };

	return ask(IOCTL_IBAT_PORTS, &input, sizeof(input), ports, length);
}

int IbatexGetIpAddresses(ULONGLONG port_guid, DWORD length,
			 IOCTL_IBAT_IP_ADDRESSES_OUT_V5 *addresses)
{
	IOCTL_IBAT_IP_ADDRESSES_IN input = { .Version = 5, .PortGuid = port_guid };

	return ask(IOCTL_IBAT_IP_ADDRESSES, &input, sizeof(input), addresses, length);
}

int IbatexMacToGid(ULONGLONG port_guid, const unsigned char *mac, ib_gid_t *gid)
{
	IOCTL_IBAT_MAC_TO_GID_IN input = { .Version = 5, .PortGuid = port_guid };

	if (!mac)
		return report(ERROR_INVALID_PARAMETER);
	memcpy(input.DestMac, mac, sizeof(input.DestMac));
	return ask(IOCTL_IBAT_MAC_TO_GID, &input, sizeof(input), gid, sizeof(*gid));
}
