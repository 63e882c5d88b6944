// SPDX-License-Identifier: MIT
/* A program with its own IBAT::IoControl and QueryPath, which our template and callers then use. */
#define IBAT_IOCTL_VERSION 6
#include <iba/ibat.h>

#include <iba/ib_at_ioctl.h>

#include "check.h"

C_ASSERT(sizeof(IBAT_PATH_BLOB) == sizeof(IOCTL_IBAT_QUERY_PATH_OUT));

namespace IBAT
{
HRESULT IoControl(__in DWORD code, __in_bcount(input_length) LPVOID input, __in DWORD input_length,
		  __out_bcount_part_opt(output_length, *returned) LPVOID output,
		  __in DWORD output_length, __out LPDWORD returned)
{
	CHECK(code == IOCTL_IBAT_QUERY_PATH && input_length == 60 && *(ULONG *)input == 6);
	memset(output, 0x5a, output_length);
	*returned = output_length;
	return S_OK;
}

HRESULT QueryPath(const struct sockaddr *, const struct sockaddr *, IBAT_PATH_BLOB *path)
{
	IOCTL_IBAT_QUERY_PATH_IN input = IOCTL_IBAT_QUERY_PATH_IN();

	input.Version = IBAT_IOCTL_VERSION;
	return IoControl(IOCTL_IBAT_QUERY_PATH, input, path);
}
} // namespace IBAT

int main()
{
	IBAT_PATH_BLOB path;

	CHECK(IBAT::QueryPath(NULL, NULL, &path) == S_OK && path.byte[63] == 0x5a);
	/* This one is still the library's. */
	CHECK(IBAT::Resolve(NULL, NULL, &path) == E_INVALIDARG);
	return failures;
}
