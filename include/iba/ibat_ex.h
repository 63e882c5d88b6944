/* SPDX-License-Identifier: MIT */
/*
 * Requests of version 5 as functions. They return 0 for success, or else the Win32 error, which
 * GetLastError() gives too. A list that was cut short is a success whose Size exceeds length.
 */
#ifndef _IBAT_EX_H_
#define _IBAT_EX_H_

#include <iba/ib_at_ioctl.h>

#ifndef IBAT_API
#define IBAT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

IBAT_API int IbatexGetPorts(DWORD length, IOCTL_IBAT_PORTS_OUT *ports);
IBAT_API int IbatexGetIpAddresses(ULONGLONG port_guid, DWORD length,
				  IOCTL_IBAT_IP_ADDRESSES_OUT_V5 *addresses);
IBAT_API int IbatexMacToGid(ULONGLONG port_guid, const unsigned char *mac, ib_gid_t *gid);

#ifdef __cplusplus
}
#endif

#endif
