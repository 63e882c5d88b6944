// SPDX-License-Identifier: MIT
/* api MAC: the C functions of every generation, called on h1. The MAC is h2's. */
#include "iba\ibat.h"

#include <Iphlpapi.h>
#include <iba\ibat_ex.h>
#include <rdma\winverbs.h>

#include "iba\ib_types.h"
#include "show.h"

static const struct sockaddr *at(const char *text)
{
	static SOCKADDR_IN addresses[2];
	static unsigned int turn;
	SOCKADDR_IN *address = &addresses[turn++ % 2];

	address->sin_family = AF_INET;
	address->sin_addr.s_addr = inet_addr(text);
	return (SOCKADDR *)address;
}

static void show_ibatex(const char *mac_text)
{
	ULONGLONG mac = cl_hton64(strtoull(mac_text, NULL, 16) << 16);
	IOCTL_IBAT_IP_ADDRESSES_OUT addresses;
	IOCTL_IBAT_PORTS_OUT ports;
	ib_gid_t gid;

	if (IbatexGetPorts(sizeof(ports), &ports) ||
	    IbatexGetIpAddresses(ports.Ports[0].PortGuid, sizeof(addresses), &addresses) ||
	    IbatexMacToGid(ports.Ports[0].PortGuid, (unsigned char *)&mac, &gid))
		exit(1);
	printf("IbatexGetPorts %d in %u\n", (int)ports.NumPorts, (unsigned int)ports.Size);
	show("IbatexGetIpAddresses", &addresses.Address[0].Address[12], 4);
	show("IbatexMacToGid", &gid, sizeof(gid));
	if (IbatexMacToGid(0, (unsigned char *)&mac, &gid))
		printf("no-port %u\n", (unsigned int)GetLastError());
}

/* A busy machine may let the first resolution end before the second call is made. */
static HRESULT resolve_while_pending(IBAT_PATH_BLOB *path)
{
	HRESULT result = S_OK;

	for (int tries = 0; tries < 10 && result != E_PENDING; tries++) {
		result = IbatResolvePath(at("192.0.2.1"), at("192.0.2.99"), path, 20);
		if (result != E_PENDING)
			return E_UNEXPECTED;
		result = IbatResolve(at("192.0.2.1"), at("192.0.2.99"), path);
	}
	return result;
}

int __cdecl main(int argc, char **argv)
{
	SOCKADDR_IN6 six = { .sin6_family = AF_INET6 };
	IBAT_PATH_BLOB path;

	if (argc != 2)
		return 2;
	show_path("IbatResolve", IbatResolve(at("192.0.2.1"), at("192.0.2.2"), &path), &path);
	show_path("IbatResolvePath",
		  IbatResolvePath(at("192.0.2.1"), at("192.0.2.2"), &path, INFINITE), &path);
	show_path("IbatQueryPath", IbatQueryPath(at("192.0.2.1"), at("192.0.2.2"), &path), &path);
	show_path("self", IbatResolve(at("192.0.2.1"), at("192.0.2.1"), &path), &path);
	show_path("foreign-source", IbatResolve(at("192.0.2.2"), at("192.0.2.1"), &path), &path);
	show_path("any-source", IbatResolve(at("0.0.0.0"), at("192.0.2.2"), &path), &path);
	show_path("two-families", IbatResolve(at("192.0.2.1"), (SOCKADDR *)&six, &path), &path);
	show_path("pending", resolve_while_pending(&path), &path);
	show_path("dead", IbatResolvePath(at("192.0.2.1"), at("192.0.2.99"), &path, INFINITE),
		  &path);
	show_ibatex(argv[1]);
	return 0;
}
