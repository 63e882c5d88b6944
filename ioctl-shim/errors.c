// SPDX-License-Identifier: MIT
#include "ioctl-shim/errors.h"

#include "common/cause.h"

static _Thread_local DWORD last_error;

DWORD GetLastError(void)
{
	return last_error;
}

void SetLastError(DWORD error)
{
	last_error = error;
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
