// SPDX-License-Identifier: MIT
/*
 * Finds the path to a peer as a WinOF program of 2008 did: the local port by its address, the
 * peer's MAC by ARP, and the path by that MAC.
 *
 *	cc legacy_resolve.c $(pkg-config --cflags --libs ibat-win32)
 */
#include <winsock2.h>
#include <ws2tcpip.h>

#include <iphlpapi.h>
#include <stdio.h>

#include <iba/ib_at_ioctl.h>

static const char usage[] =
	"Usage: ibat-legacy-resolve SOURCE_IP DESTINATION_IP\n"
	"Print the path between two addresses, using the calls that a WinOF program makes.\n"
	"Example: ibat-legacy-resolve 192.0.2.1 192.0.2.2\n";

static int complain(const char *step, DWORD error)
{
	const char *meaning = "see porting.md";

	if (error == ERROR_FILE_NOT_FOUND)
		meaning = "the provider is not running";
	else if (error == ERROR_NOT_FOUND)
		meaning = "no adapter has the source address";
	else if (error == ERROR_BAD_NET_NAME)
		meaning = "the peer did not answer";
	else if (error == ERROR_SEM_TIMEOUT)
		meaning = "the subnet administrator did not answer";
	else if (error == ERROR_HOST_UNREACHABLE)
		meaning = "there is no path to the peer";
	fprintf(stderr, "%s failed with error %u: %s\n", step, (unsigned int)error, meaning);
	return 1;
}

static void print_gid(const char *name, const ib_gid_t *gid)
{
	char text[INET6_ADDRSTRLEN];

	printf("%s: %s\n", name, inet_ntop(AF_INET6, gid->raw, text, sizeof(text)));
}

static void print_path(const UCHAR *mac, const ib_path_rec_t *path)
{
	static const double gbps[64] = { 0,   0,   2.5, 10,  30,  5,   20,  40,	 60,
					 80,  120, 14,	56,  112, 168, 25,  100, 200,
					 300, 28,  50,	400, 600, 800, 1200 };

	printf("mac: %02x:%02x:%02x:%02x:%02x:%02x\n", mac[0], mac[1], mac[2], mac[3], mac[4],
	       mac[5]);
	print_gid("sgid", &path->sgid);
	print_gid("dgid", &path->dgid);
	printf("slid: %u\n", cl_ntoh16(path->slid));
	printf("dlid: %u\n", cl_ntoh16(path->dlid));
	printf("pkey: 0x%04x\n", cl_ntoh16(path->pkey));
	printf("sl: %u\n", ib_path_rec_sl(path));
	printf("mtu: %u\n", 128U << ib_path_rec_mtu(path));
	printf("rate: %g Gb/s\n", gbps[ib_path_rec_rate(path)]);
}

static int resolve(HANDLE device, IPAddr source, IPAddr destination)
{
	IOCTL_IBAT_IP_TO_PORT_IN address = { .Version = IBAT_IOCTL_VERSION,
					     .Address.IpVersion = 4 };
	IOCTL_IBAT_MAC_TO_PATH_IN peer = { .Version = IBAT_IOCTL_VERSION };
	IOCTL_IBAT_IP_TO_PORT_OUT port;
	IOCTL_IBAT_MAC_TO_PATH_OUT path;
	ULONG mac_length = IBAT_MAC_LEN;
	DWORD returned;
	DWORD error;

	RtlCopyMemory(&address.Address.Address[12], &source, sizeof(source));
	if (!DeviceIoControl(device, IOCTL_IBAT_IP_TO_PORT, &address, sizeof(address), &port,
			     sizeof(port), &returned, NULL))
		return complain("IOCTL_IBAT_IP_TO_PORT", GetLastError());

	error = SendARP(destination, source, peer.DestMac, &mac_length);
	if (error != NO_ERROR)
		return complain("SendARP", error);

	peer.PortGuid = port.Port.PortGuid;
	if (!DeviceIoControl(device, IOCTL_IBAT_MAC_TO_PATH, &peer, sizeof(peer), &path,
			     sizeof(path), &returned, NULL))
		return complain("IOCTL_IBAT_MAC_TO_PATH", GetLastError());
	print_path(peer.DestMac, &path.Path);
	return 0;
}

int __cdecl main(int argc, char **argv)
{
	IPAddr source, destination;
	HANDLE device;
	int status;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
#ifdef IBAT_VERSION
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts("ibat-legacy-resolve " IBAT_VERSION) < 0;
#endif
	if (argc != 3 || inet_pton(AF_INET, argv[1], &source) != 1 ||
	    inet_pton(AF_INET, argv[2], &destination) != 1) {
		fputs(usage, stderr);
		return 2;
	}

	device = CreateFileW(IBAT_WIN32_NAME, GENERIC_READ | GENERIC_WRITE,
			     FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING,
			     FILE_ATTRIBUTE_NORMAL, NULL);
	if (device == INVALID_HANDLE_VALUE)
		return complain("CreateFileW", GetLastError());
	status = resolve(device, source, destination);
	CloseHandle(device);
	return status;
}
