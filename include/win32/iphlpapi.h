/* SPDX-License-Identifier: MIT */
#ifndef IBAT_WIN32_IPHLPAPI_H
#define IBAT_WIN32_IPHLPAPI_H

#include <windows.h>

typedef ULONG IPAddr;

/* Finds peers of the provider's adapters only. With source 0 the routing table chooses. */
EXTERN_C DWORD SendARP(IPAddr destination, IPAddr source, PVOID mac, PULONG mac_length)
	IBAT_WIN32_CALL(SendARP);

#endif
