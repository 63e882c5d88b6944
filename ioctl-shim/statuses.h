/* SPDX-License-Identifier: MIT */
/* The original's NTSTATUS for each Win32 error: in an OVERLAPPED here, and from the Wine driver. */
#ifndef IOCTL_SHIM_STATUSES_H
#define IOCTL_SHIM_STATUSES_H

#include <stddef.h>
#include <stdint.h>
#include <winerror.h>

/* Any Win32 error, as a status that converts back to it. */
#define STATUS_OF_WIN32 0xC0070000

/* Numbers, because the driver kit and NetworkDirect have different names for them. */
static const struct {
	uint32_t error, status;
} statuses[] = {
	{ ERROR_SUCCESS, 0 },
	{ ERROR_IO_PENDING, 0x00000103 },
	{ ERROR_INVALID_PARAMETER, 0xC000000D },
	{ ERROR_INVALID_FUNCTION, 0xC0000010 },
	{ ERROR_FILE_NOT_FOUND, 0xC0000034 },
	{ ERROR_NO_SYSTEM_RESOURCES, 0xC000009A },
	{ ERROR_SEM_TIMEOUT, 0xC00000B5 },
	{ ERROR_BAD_NET_NAME, 0xC00000CC },
	{ ERROR_OPERATION_ABORTED, 0xC0000120 },
	{ ERROR_UNEXP_NET_ERR, 0xC0000141 },
	{ ERROR_NOT_FOUND, 0xC0000225 },
	{ ERROR_NETWORK_UNREACHABLE, 0xC000023C },
	{ ERROR_HOST_UNREACHABLE, 0xC000023D },
};

static inline uint32_t status_from_error(uint32_t error)
{
	for (size_t i = 0; i < sizeof(statuses) / sizeof(*statuses); i++)
		if (statuses[i].error == error)
			return statuses[i].status;
	return STATUS_OF_WIN32 | error;
}

static inline uint32_t error_from_status(uint32_t status)
{
	for (size_t i = 0; i < sizeof(statuses) / sizeof(*statuses); i++)
		if (statuses[i].status == status)
			return statuses[i].error;
	return HRESULT_CODE(status);
}

#endif
