// SPDX-License-Identifier: MIT
#include "ioctl-shim/errors.h"

#include <ndstatus.h>

#include "common/cause.h"
#include "common/util.h"

/* Any Win32 error, as a status that converts back to it. */
#define STATUS_OF_WIN32 0xC0070000

/* The original's statuses. NetworkDirect hands them on to its callers as they are. */
static const struct {
	DWORD error;
	HRESULT status;
} statuses[] = {
	{ ERROR_SUCCESS, ND_SUCCESS },
	{ ERROR_IO_PENDING, ND_PENDING },
	{ ERROR_OPERATION_ABORTED, ND_CANCELED },
	{ ERROR_INVALID_FUNCTION, ND_INVALID_DEVICE_REQUEST },
	{ ERROR_INVALID_PARAMETER, ND_INVALID_PARAMETER },
	{ ERROR_UNEXP_NET_ERR, ND_INVALID_ADDRESS },
	{ ERROR_BAD_NET_NAME, (HRESULT)0xC00000CC },
	{ ERROR_SEM_TIMEOUT, ND_IO_TIMEOUT },
	{ ERROR_NOT_FOUND, (HRESULT)0xC0000225 },
	{ ERROR_NETWORK_UNREACHABLE, ND_NETWORK_UNREACHABLE },
	{ ERROR_HOST_UNREACHABLE, ND_HOST_UNREACHABLE },
	{ ERROR_NO_SYSTEM_RESOURCES, ND_INSUFFICIENT_RESOURCES },
};

static _Thread_local DWORD last_error;

DWORD GetLastError(void)
{
	return last_error;
}

void SetLastError(DWORD error)
{
	last_error = error;
}

DWORD status_from_error(DWORD error)
{
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if (statuses[i].error == error)
			return (DWORD)statuses[i].status;
	return STATUS_OF_WIN32 | error;
}

DWORD error_from_status(DWORD status)
{
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++)
		if ((DWORD)statuses[i].status == status)
			return statuses[i].error;
	return HRESULT_CODE(status);
}

DWORD win32_error(int err)
{
	switch (cause_from_errno(err)) {
	case IBAT_OK:
		return ERROR_SUCCESS;
	case IBAT_CAUSE_NO_PROVIDER:
	case IBAT_CAUSE_NOT_FOUND:
		return ERROR_FILE_NOT_FOUND;
	case IBAT_CAUSE_INVALID:
	case IBAT_CAUSE_UNKNOWN_PORT:
		return ERROR_INVALID_PARAMETER;
	case IBAT_CAUSE_UNSUPPORTED:
		return ERROR_INVALID_FUNCTION;
	case IBAT_CAUSE_DENIED:
		return ERROR_ACCESS_DENIED;
	case IBAT_CAUSE_LIMIT:
		return ERROR_NO_SYSTEM_RESOURCES;
	case IBAT_CAUSE_NOT_LOCAL:
		return ERROR_NOT_FOUND;
	case IBAT_CAUSE_OFF_LINK:
	case IBAT_CAUSE_NO_NEIGHBOUR:
		return ERROR_BAD_NET_NAME;
	case IBAT_CAUSE_LINK_DOWN:
	case IBAT_CAUSE_CANCELLED:
		return ERROR_NETWORK_UNREACHABLE;
	case IBAT_CAUSE_PENDING:
	case IBAT_CAUSE_DEADLINE:
		return ERROR_RETRY;
	case IBAT_CAUSE_SA_SILENT:
		return ERROR_SEM_TIMEOUT;
	case IBAT_CAUSE_UNKNOWN_PEER:
	case IBAT_CAUSE_SA_REFUSED:
	case IBAT_CAUSE_NO_SA:
	case IBAT_CAUSE_NO_GID:
		return ERROR_HOST_UNREACHABLE;
	default:
		return ERROR_GEN_FAILURE;
	}
}
