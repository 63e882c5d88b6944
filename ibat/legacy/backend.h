/* SPDX-License-Identifier: MIT */
/*
 * How the legacy API reaches the provider: on Windows through the device, and elsewhere directly,
 * so that a lookup opens and closes nothing. Both functions return a Win32 error.
 */
#ifndef IBAT_LEGACY_BACKEND_H
#define IBAT_LEGACY_BACKEND_H

#include <iba/ib_at_ioctl.h>
#include <ibat/types.h>

#ifdef _WIN32

DWORD backend_ioctl(DWORD code, void *input, DWORD input_length, void *output, DWORD output_length,
		    DWORD *returned);
DWORD backend_lookup(const struct ibat_query *query, void *record);

#else

#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/ioctl.h"

static inline DWORD backend_ioctl(DWORD code, void *input, DWORD input_length, void *output,
				  DWORD output_length, DWORD *returned)
{
	struct ioctl_request request = {
		input, output, code, input_length, output_length, 0, false
	};
	DWORD error = ioctl_dispatch(&request);

	*returned = request.returned;
	return error;
}

static ALWAYS_INLINE DWORD backend_lookup(const struct ibat_query *query, void *record)
{
	int err = lookup_record(&process_channel, query, record);

	return err ? win32_error(err) : ERROR_SUCCESS;
}

#endif

#endif
