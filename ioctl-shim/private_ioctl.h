/* SPDX-License-Identifier: MIT */
/* How our DLLs, which have only the device, make the lookups behind IbatResolve() and SendARP(). */
#ifndef IOCTL_SHIM_PRIVATE_IOCTL_H
#define IOCTL_SHIM_PRIVATE_IOCTL_H

#include <iba/ib_at_ioctl.h>
#include <ibat/types.h>

/* Version 6. The output is as much of a struct ibat_path as fits, and at least its record. */
#define IOCTL_IBAT_LOOKUP IOCTL_IBAT(0x100)

struct ioctl_lookup_in {
	uint32_t version;
	uint32_t reserved;
	struct ibat_query query;
};

#endif
