// SPDX-License-Identifier: MIT
/* The C++ functions of every generation, called on h1. These four headers must supply the rest. */
#include "iba/ib_types.h"
#include "iba/ibat.h"
#include "stdio.h"
#include "stdlib.h"

static LONGLONG now()
{
	LARGE_INTEGER count, frequency;

	QueryPerformanceCounter(&count);
	QueryPerformanceFrequency(&frequency);
	return count.QuadPart * 1000 / frequency.QuadPart;
}

#include "iba/ib_at_ioctl.h"
#include "show.h"

/* A program's own function, which the C names must not get in the way of. */
static HRESULT IbatQueryPath(UINT64 guid, IOCTL_IBAT_IP_ADDRESSES_OUT *addresses)
{
	IOCTL_IBAT_IP_ADDRESSES_IN input = { IBAT_IOCTL_VERSION, guid };

	return IBAT::IoControl(IOCTL_IBAT_IP_ADDRESSES, input, addresses);
}

int __cdecl main(int argc, char **argv)
{
	sockaddr_in local = {}, remote = {};
	const sockaddr *from = (sockaddr *)&local, *to = (sockaddr *)&remote;
	IOCTL_IBAT_IP_ADDRESSES_OUT addresses;
	ib_path_rec_t record;
	IBAT_PATH_BLOB *path = (IBAT_PATH_BLOB *)&record;
	LONGLONG start = now();
	DWORD returned;

	UNREFERENCED_PARAMETER(argc);
	UNREFERENCED_PARAMETER(argv);
	local.sin_family = remote.sin_family = AF_INET;
	local.sin_addr.s_addr = inet_addr("192.0.2.1");
	remote.sin_addr.S_un.S_addr = inet_addr("192.0.2.2");
	show_path("Resolve", IBAT::Resolve(from, to, path), path);
	show_path("ResolvePath", IBAT::ResolvePath(from, to, path, INFINITE), path);
	show_path("QueryPath", IBAT::QueryPath(from, to, path), path);
	show_path("foreign-source", IBAT::QueryPath(to, from, path), path);
	printf("dlid %u mtu %u\n", cl_ntoh16(record.dlid), ib_path_rec_mtu(&record));

	if (FAILED(IbatQueryPath(record.sgid.unicast.interface_id, &addresses)))
		return 1;
	printf("cut-short %u in %u\n", (UINT)addresses.AddressCount, (UINT)addresses.Size);
	show_path("short-reply", IbatQueryPath(1, &addresses), path);
	show_path("no-input", IBAT::IoControl(IOCTL_IBAT_QUERY_PATH, NULL, 0, path, 64, &returned),
		  path);
	return now() < start;
}
