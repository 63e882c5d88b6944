// SPDX-License-Identifier: MIT
/* neighbour_table LOCAL REMOTE...: how WinOF 2 found a MAC on Server 2008. */
#include <winsock2.h>

#include <ws2tcpip.h>

#include <iphlpapi.h>
#include <stdio.h>

static SOCKADDR_INET parse(const char *text)
{
	SOCKADDR_INET address = { .Ipv4.sin_family = AF_INET };

	address.Ipv4.sin_addr.s_addr = inet_addr(text);
	return address;
}

static void show_row(DWORD error, const MIB_IPNET_ROW2 *row)
{
	if (error || row->State != NlnsReachable)
		printf("error %u", (unsigned int)error);
	for (ULONG i = 0; i < row->PhysicalAddressLength; i++)
		printf("%02x", row->PhysicalAddress[i]);
	printf("\n");
}

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		SOCKADDR_INET local = parse(argv[1]);
		MIB_IPNET_ROW2 row = { .Address = parse(argv[i]) };
		DWORD index;

		if (GetBestInterfaceEx((SOCKADDR *)&local, &index) ||
		    ConvertInterfaceIndexToLuid(index, &row.InterfaceLuid))
			return 1;
		show_row(GetIpNetEntry2(&row), &row);
		show_row(ResolveIpNetEntry2(&row, &local), &row);
	}
	return 0;
}
