/* SPDX-License-Identifier: MIT */
/* The device's requests, carried out with the provider's operations. */
#ifndef IOCTL_SHIM_IOCTL_H
#define IOCTL_SHIM_IOCTL_H

#include <stdbool.h>

#include <windows.h>

/* The buffers may be unaligned, and may be the same. */
struct ioctl_request {
	const void *input;
	void *output;
	DWORD code;
	DWORD input_length;
	DWORD output_length;
	DWORD returned; /* must start as 0, and stays so on failure */
	bool from_wine; /* AF_INET6 is Windows' own, and nothing may be changed */
	bool no_wait;	/* give ERROR_IO_PENDING rather than wait for a peer or the SA */
};

/* Returns a Win32 error. A failure leaves the output as it was. */
DWORD ioctl_dispatch(struct ioctl_request *request);

#endif
