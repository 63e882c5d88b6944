/* SPDX-License-Identifier: MIT */
/* The requests about adapters and their addresses. The dispatcher has checked their lengths. */
#ifndef IOCTL_SHIM_IOCTL_LISTS_H
#define IOCTL_SHIM_IOCTL_LISTS_H

#include "ioctl-shim/ioctl.h"

DWORD ioctl_ports(struct ioctl_request *request);
DWORD ioctl_ip_addresses_v5(struct ioctl_request *request);
DWORD ioctl_ip_addresses_v6(struct ioctl_request *request);
DWORD ioctl_ip_to_port_v5(struct ioctl_request *request);
DWORD ioctl_ip_to_port_v6(struct ioctl_request *request);

#endif
