/* SPDX-License-Identifier: MIT */
/*
 * How the legacy API reaches the provider: on Windows through the device, and elsewhere directly,
 * so that a lookup opens and closes nothing. Both functions return a Win32 error.
 */
#ifndef IBAT_LEGACY_BACKEND_H
#define IBAT_LEGACY_BACKEND_H

#include <stdbool.h>

#include <iba/ib_at_ioctl.h>
#include <ibat/types.h>

#ifdef _WIN32

DWORD backend_ioctl(DWORD code, void *input, DWORD input_length, void *output, DWORD output_length,
		    DWORD *returned);
DWORD backend_lookup(const struct ibat_query *query, void *record);

static inline bool backend_lookup_warm(struct ibat_ip source, struct ibat_ip destination,
				       void *record)
{
	return false;
}

#else

#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/ioctl.h"

static inline DWORD backend_ioctl(DWORD code, void *input, DWORD input_length, void *output,
				  DWORD output_length, DWORD *returned)
{
	struct ioctl_request request = {
		.input = input,
		.output = output,
		.code = code,
		.input_length = input_length,
		.output_length = output_length,
	};
	DWORD error = ioctl_dispatch(&request);

	*returned = request.returned;
	return error;
}

static inline DWORD backend_lookup(const struct ibat_query *query, void *record)
{
	struct ibat_path path;
	int err = lookup_path(&process_channel, query, &path);

	if (err)
		return win32_error(err);
	memcpy(record, &path.record, sizeof(path.record));
	return ERROR_SUCCESS;
}

/* A short cut, which may be skipped. */
static ALWAYS_INLINE bool backend_lookup_warm(struct ibat_ip source, struct ibat_ip destination,
					      void *record)
{
	return lookup_warm(&process_channel, answer_key_for_ip(source, destination), record,
			   sizeof(struct ibat_path_record));
}

#endif

#endif
