/* SPDX-License-Identifier: MIT */
/*
 * The requests of the device \\.\ibat. See docs/porting.md.
 *
 * The provider serves versions 5 and 6 together. This header gives version 5 unless the program
 * defines IBAT_IOCTL_VERSION as 6. GUIDs, P_Keys and addresses are in network byte order.
 */
#ifndef _IB_AT_IOCTL_H_
#define _IB_AT_IOCTL_H_

#ifndef IBAT_IOCTL_VERSION
#define IBAT_IOCTL_VERSION 5
#endif

#include <iba/ibat_base.h>

#include <iba/ib_types.h>
#include <winioctl.h>

/* Two structures differ between the versions. Their old forms are always there as NAME_V5. */
#if IBAT_IOCTL_VERSION == 5
#define IBAT_V5_TAG(name) _##name
#elif IBAT_IOCTL_VERSION == 6
#define IBAT_V5_TAG(name) _##name##_V5
#include <ws2tcpip.h>
#else
#error "IBAT_IOCTL_VERSION must be 5 or 6"
#endif

#define IBAT_DEV_NAME L"\\Device\\ibat"
#define IBAT_DOS_DEV_NAME L"\\DosDevices\\Global\\ibat"
#define IBAT_WIN32_NAME L"\\\\.\\ibat"

#define IBAT_MAC_LEN 6

#define IOCTL_IBAT(n) CTL_CODE(FILE_DEVICE_UNKNOWN, 0x800 + (n), METHOD_BUFFERED, FILE_ANY_ACCESS)

#define IOCTL_IBAT_PORTS IOCTL_IBAT(1)		   /* version 5 */
#define IOCTL_IBAT_IP_ADDRESSES IOCTL_IBAT(2)	   /* both */
#define IOCTL_IBAT_MAC_TO_GID IOCTL_IBAT(3)	   /* version 5 */
#define IOCTL_IBAT_IP_TO_PORT IOCTL_IBAT(4)	   /* both */
#define IOCTL_IBAT_MAC_TO_PATH IOCTL_IBAT(5)	   /* version 5 */
#define IOCTL_IBAT_QUERY_PATH IOCTL_IBAT(6)	   /* version 6 */
#define IOCTL_IBAT_REMOVE_REMOTE_MAC IOCTL_IBAT(8) /* version 6 */

typedef struct _IBAT_PORT_RECORD {
	UINT64 CaGuid IBAT_ALIGN8;
	UINT64 PortGuid;
	UINT16 PKey;
	UINT8 PortNum;
} IBAT_PORT_RECORD;

typedef struct _IP_ADDRESS {
	CHAR IpVersion;
	UCHAR Address[16]; /* IPv4 is the last four bytes */
} IP_ADDRESS;

typedef struct _IOCTL_IBAT_PORTS_IN {
	ULONG Version;
} IOCTL_IBAT_PORTS_IN;

/* In a list, Size is the length that all the items need, and the count is how many fitted. */
typedef struct _IOCTL_IBAT_PORTS_OUT {
	ULONG Size;
	LONG NumPorts;
	IBAT_PORT_RECORD Ports[1];
} IOCTL_IBAT_PORTS_OUT;

typedef struct _IOCTL_IBAT_IP_ADDRESSES_IN {
	ULONG Version;
	UINT64 PortGuid IBAT_ALIGN8; /* 0 for every port */
} IOCTL_IBAT_IP_ADDRESSES_IN;

typedef struct IBAT_V5_TAG(IOCTL_IBAT_IP_ADDRESSES_OUT) {
	ULONG Size;
	LONG AddressCount;
	IP_ADDRESS Address[1];
} IOCTL_IBAT_IP_ADDRESSES_OUT_V5;

typedef struct _IOCTL_IBAT_MAC_TO_GID_IN {
	ULONG Version;
	UINT64 PortGuid IBAT_ALIGN8;
	UCHAR DestMac[IBAT_MAC_LEN];
} IOCTL_IBAT_MAC_TO_GID_IN;

typedef struct _IOCTL_IBAT_MAC_TO_GID_OUT {
	ib_gid_t DestGid;
} IOCTL_IBAT_MAC_TO_GID_OUT;

/* MAC_TO_GID fills this in too; the original did not. */
typedef struct _IOCTL_IBAT_MAC_TO_GID_PAIR_OUT {
	ib_gid_t DestGid;
	ib_gid_t SrcGid;
} IOCTL_IBAT_MAC_TO_GID_PAIR_OUT;

typedef struct IBAT_V5_TAG(IOCTL_IBAT_IP_TO_PORT_IN) {
	ULONG Version;
	IP_ADDRESS Address;
} IOCTL_IBAT_IP_TO_PORT_IN_V5;

typedef struct _IOCTL_IBAT_IP_TO_PORT_OUT {
	IBAT_PORT_RECORD Port;
} IOCTL_IBAT_IP_TO_PORT_OUT;

typedef struct _IOCTL_IBAT_MAC_TO_PATH_IN {
	ULONG Version;
	UINT64 PortGuid IBAT_ALIGN8;
	UCHAR DestMac[IBAT_MAC_LEN]; /* zero for the port itself */
} IOCTL_IBAT_MAC_TO_PATH_IN;

typedef struct _IOCTL_IBAT_MAC_TO_PATH_OUT {
	ib_path_rec_t Path IBAT_ALIGN8;
} IOCTL_IBAT_MAC_TO_PATH_OUT;

#if IBAT_IOCTL_VERSION == 6

struct _IOCTL_IBAT_IP_ADDRESSES_OUT {
	ULONG Size;
	ULONG AddressCount;
	SOCKADDR_INET Address[1];
};

struct _IOCTL_IBAT_IP_TO_PORT_IN {
	ULONG Version;
	SOCKADDR_INET Address;
};

typedef struct _IOCTL_IBAT_QUERY_PATH_IN {
	ULONG Version;
	SOCKADDR_INET LocalAddress;
	SOCKADDR_INET RemoteAddress;
} IOCTL_IBAT_QUERY_PATH_IN;

typedef ib_path_rec_t IOCTL_IBAT_QUERY_PATH_OUT;

typedef struct _IOCTL_IBAT_REMOVE_REMOTE_MAC_IN {
	ULONG Version;
	UINT64 PortGuid IBAT_ALIGN8;
	UCHAR DestMac[IBAT_MAC_LEN];
} IOCTL_IBAT_REMOVE_REMOTE_MAC_IN;

typedef struct _IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT {
	ULONG Status;
} IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT;

#endif

typedef struct _IOCTL_IBAT_IP_ADDRESSES_OUT IOCTL_IBAT_IP_ADDRESSES_OUT;
typedef struct _IOCTL_IBAT_IP_TO_PORT_IN IOCTL_IBAT_IP_TO_PORT_IN;

#endif
