// SPDX-License-Identifier: MIT
#include "ibat/legacy/backend.h"

#include "ioctl-shim/private_ioctl.h"

DWORD backend_ioctl(DWORD code, void *input, DWORD input_length, void *output, DWORD output_length,
		    DWORD *returned)
{
	HANDLE device =
		CreateFileW(IBAT_WIN32_NAME, MAXIMUM_ALLOWED, FILE_SHARE_READ | FILE_SHARE_WRITE,
			    NULL, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
	DWORD error = ERROR_SUCCESS;

	*returned = 0;
	if (device == INVALID_HANDLE_VALUE)
		return GetLastError();
	if (!DeviceIoControl(device, code, input, input_length, output, output_length, returned,
			     NULL))
		error = GetLastError();
	CloseHandle(device);
	return error;
}

DWORD backend_lookup(const struct ibat_query *query, void *record)
{
	struct ioctl_lookup_in input = { .version = 6, .query = *query };
	DWORD returned;

	return backend_ioctl(IOCTL_IBAT_LOOKUP, &input, sizeof(input), record,
			     sizeof(ib_path_rec_t), &returned);
}
