/* SPDX-License-Identifier: MIT */
/* Finding a peer's MAC. These calls know only the provider's adapters and their peers. */
#ifndef IBAT_WIN32_IPHLPAPI_H
#define IBAT_WIN32_IPHLPAPI_H

#include <windows.h>

#ifdef __cplusplus
extern "C" {
#endif

#define IF_MAX_PHYS_ADDRESS_LENGTH 32

typedef ULONG IPAddr;
typedef ULONG NET_IFINDEX, *PNET_IFINDEX; /* Linux's index */
typedef DWORD NETIO_STATUS;

typedef union _NET_LUID {
	ULONG64 Value __attribute__((aligned(8)));
} NET_LUID, *PNET_LUID;

typedef enum _NL_NEIGHBOR_STATE {
	NlnsUnreachable,
	NlnsIncomplete,
	NlnsProbe,
	NlnsDelay,
	NlnsStale,
	NlnsReachable,
	NlnsPermanent,
	NlnsMaximum
} NL_NEIGHBOR_STATE;

typedef struct _MIB_IPNET_ROW2 {
	SOCKADDR_INET Address;
	NET_IFINDEX InterfaceIndex; /* counts if InterfaceLuid is zero */
	NET_LUID InterfaceLuid;
	UCHAR PhysicalAddress[IF_MAX_PHYS_ADDRESS_LENGTH];
	ULONG PhysicalAddressLength;
	NL_NEIGHBOR_STATE State;
	__extension__ union {
		__extension__ struct {
			BOOLEAN IsRouter : 1;
			BOOLEAN IsUnreachable : 1;
		};
		UCHAR Flags;
	};
	union {
		ULONG LastReachable;
		ULONG LastUnreachable;
	} ReachabilityTime;
} MIB_IPNET_ROW2, *PMIB_IPNET_ROW2;

/* With source 0 the routing table chooses. */
DWORD SendARP(IPAddr destination, IPAddr source, PVOID mac, PULONG mac_length)
	IBAT_WIN32_CALL(SendARP);

/* Sends nothing and never waits for a peer. One that is being asked for is NlnsIncomplete. */
DWORD GetIpNetEntry2(PMIB_IPNET_ROW2 row) IBAT_WIN32_CALL(GetIpNetEntry2);
/* Asks for a peer that is not known, and waits. source may be NULL. */
DWORD ResolveIpNetEntry2(PMIB_IPNET_ROW2 row, const SOCKADDR_INET *source)
	IBAT_WIN32_CALL(ResolveIpNetEntry2);

/* The adapter that has the address, or has the source address for reaching it. */
DWORD GetBestInterfaceEx(struct sockaddr *address, PDWORD index)
	IBAT_WIN32_CALL(GetBestInterfaceEx);
DWORD ConvertInterfaceIndexToLuid(NET_IFINDEX index, PNET_LUID luid)
	IBAT_WIN32_CALL(ConvertInterfaceIndexToLuid);
DWORD ConvertInterfaceLuidToIndex(const NET_LUID *luid, PNET_IFINDEX index)
	IBAT_WIN32_CALL(ConvertInterfaceLuidToIndex);

#ifdef __cplusplus
}
#endif

#endif
