// SPDX-License-Identifier: MIT
/* What programs use of Winsock to find the source address for a lookup, and to print it. */
#include "ioctl-shim/winsock.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ioctl-shim/inet.h"

#define ADDRESS_TEXT_SIZE sizeof("[ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255%4294967295]:65535")

static int fail_with(DWORD error)
{
	SetLastError(error);
	return SOCKET_ERROR;
}

static DWORD winsock_error(int number)
{
	switch (number) {
	case EACCES:
		return WSAEACCES;
	case EBADF:
	case ENOTSOCK:
		return WSAENOTSOCK;
	case EMFILE:
	case ENFILE:
		return WSAEMFILE;
	case ENOBUFS:
	case ENOMEM:
		return WSAENOBUFS;
	case EAFNOSUPPORT:
		return WSAEAFNOSUPPORT;
	case EPROTONOSUPPORT:
		return WSAEPROTONOSUPPORT;
	case EADDRNOTAVAIL:
	case ENETUNREACH:
		return WSAENETUNREACH;
	case EHOSTUNREACH:
		return WSAEHOSTUNREACH;
	default:
		return WSAEINVAL;
	}
}

static bool is_socket(SOCKET handle)
{
	struct stat status;

	return !fstat(handle, &status) && S_ISSOCK(status.st_mode);
}

static socklen_t address_size(const SOCKADDR_INET *address)
{
	return address->si_family == AF_INET ? sizeof(address->Ipv4) : sizeof(address->Ipv6);
}

/* Copies a caller's address, giving it this system's family. */
static DWORD read_address(const void *bytes, DWORD length, SOCKADDR_INET *address)
{
	if (!bytes || length < sizeof(address->Ipv4))
		return WSAEFAULT;
	memcpy(address, bytes, sizeof(address->Ipv4));
	if (address->si_family == AF_INET)
		return 0;
	if (!family_is_v6(address->si_family))
		return WSAEINVAL;
	if (length < sizeof(address->Ipv6))
		return WSAEFAULT;
	memcpy(address, bytes, sizeof(address->Ipv6));
	address->si_family = AF_INET6;
	return 0;
}

int WSAStartup(WORD version, LPWSADATA data)
{
	if (!data)
		return WSAEFAULT;
	*data = (WSADATA){ .wVersion = version, .wHighVersion = MAKEWORD(2, 2) };
	return 0;
}

int WSACleanup(void)
{
	return 0;
}

int WSAGetLastError(void)
{
	return (int)GetLastError();
}

SOCKET WSASocketA(int family, int type, int protocol, void *protocol_info, UINT group, DWORD flags)
{
	SOCKET handle;

	if (protocol_info)
		return fail_with(WSAEINVAL);
	handle = socket(family == AF_INET6_WINDOWS ? AF_INET6 : family, type, protocol);
	return handle < 0 ? fail_with(winsock_error(errno)) : handle;
}

SOCKET WSASocketW(int family, int type, int protocol, void *protocol_info, UINT group, DWORD flags)
{
	return WSASocketA(family, type, protocol, protocol_info, group, flags);
}

int closesocket(SOCKET handle)
{
	if (!is_socket(handle))
		return fail_with(WSAENOTSOCK);
	return close(handle) ? fail_with(winsock_error(errno)) : 0;
}

/* Connecting a datagram socket consults the routing table and sends nothing. */
static DWORD replace_with_source(SOCKADDR_INET *address)
{
	int fd = socket(address->si_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	socklen_t size = address_size(address);
	DWORD error = 0;

	if (fd < 0)
		return winsock_error(errno);
	if (connect(fd, (SOCKADDR *)address, size) || getsockname(fd, (SOCKADDR *)address, &size))
		error = winsock_error(errno);
	close(fd);
	address->Ipv4.sin_port = 0;
	return error;
}

DWORD winsock_route_source(const struct sockaddr *destination, SOCKADDR_INET *source)
{
	DWORD error = read_address(destination, sizeof(*source), source);

	return error ? error : replace_with_source(source);
}

int WSAIoctl(SOCKET handle, DWORD code, LPVOID input, DWORD input_length, LPVOID output,
	     DWORD output_length, LPDWORD returned, LPWSAOVERLAPPED overlapped, void *completion)
{
	SOCKADDR_INET address;
	DWORD error;

	if (!is_socket(handle))
		return fail_with(WSAENOTSOCK);
	if (code != SIO_ROUTING_INTERFACE_QUERY || completion)
		return fail_with(WSAEOPNOTSUPP);
	error = returned ? read_address(input, input_length, &address) : WSAEFAULT;
	if (!error)
		error = replace_with_source(&address);
	if (error)
		return fail_with(error);

	*returned = address_size(&address);
	if (!output || output_length < *returned)
		return fail_with(WSAEFAULT);
	memcpy(output, &address, *returned);
	return 0;
}

static void format_address(const SOCKADDR_INET *address, char text[ADDRESS_TEXT_SIZE])
{
	const SOCKADDR_IN6 *v6 = &address->Ipv6;
	bool is_v6 = address->si_family == AF_INET6;
	unsigned int port = ntohs(address->Ipv4.sin_port);
	char *end = stpcpy(text, is_v6 && port ? "[" : "");

	inet_ntop(address->si_family,
		  is_v6 ? (const void *)&v6->sin6_addr : &address->Ipv4.sin_addr, end,
		  INET6_ADDRSTRLEN);
	end += strlen(end);
	if (is_v6 && v6->sin6_scope_id)
		end += snprintf(end, sizeof("%4294967295"), "%%%u", v6->sin6_scope_id);
	if (port)
		snprintf(end, sizeof("]:65535"), is_v6 ? "]:%u" : ":%u", port);
}

INT WSAAddressToStringA(LPSOCKADDR address, DWORD address_length, void *protocol_info, LPSTR text,
			LPDWORD text_length)
{
	char formatted[ADDRESS_TEXT_SIZE];
	SOCKADDR_INET copy;
	DWORD room;

	if (!text_length)
		return fail_with(WSAEFAULT);
	if (read_address(address, address_length, &copy))
		return fail_with(WSAEINVAL);
	format_address(&copy, formatted);
	room = *text_length;
	*text_length = (DWORD)strlen(formatted) + 1;
	if (!text || room < *text_length)
		return fail_with(WSAEFAULT);
	memcpy(text, formatted, *text_length);
	return 0;
}

INT WSAAddressToStringW(LPSOCKADDR address, DWORD address_length, void *protocol_info, LPWSTR text,
			LPDWORD text_length)
{
	char narrow[ADDRESS_TEXT_SIZE];

	if (WSAAddressToStringA(address, address_length, protocol_info, text ? narrow : NULL,
				text_length))
		return SOCKET_ERROR;
	mbstowcs(text, narrow, *text_length);
	return 0;
}
