// SPDX-License-Identifier: MIT
/* What is expected of the calls around IBAT, on h1. Wine's must pass as well as ours. */
#include <winsock2.h>

#include <stdio.h>
#include <ws2tcpip.h>
#include <wtypes.h>

#include "check.h"

static BOOL prints_as(SOCKADDR_INET *address, const char *expected)
{
	char text[80];
	DWORD length = sizeof(text);

	return !WSAAddressToStringA((SOCKADDR *)address, sizeof(*address), NULL, text, &length) &&
	       !strcmp(text, expected) && length == strlen(expected) + 1;
}

static void check_address_text(void)
{
	SOCKADDR_INET address = { .Ipv4.sin_family = AF_INET };
	WCHAR wide[16];
	DWORD length = 5;

	address.Ipv4.sin_addr.S_un.S_addr = inet_addr("192.0.2.1");
	CHECK(address.Ipv4.sin_addr.S_un.S_un_b.s_b3 == 2);
	CHECK(prints_as(&address, "192.0.2.1"));
	CHECK(WSAAddressToStringW((SOCKADDR *)&address, 16, NULL, wide, &length) == SOCKET_ERROR);
	CHECK(WSAGetLastError() == WSAEFAULT && length == 10);
	CHECK(!WSAAddressToStringW((SOCKADDR *)&address, 16, NULL, wide, &length));
	CHECK(!wcscmp(wide, L"192.0.2.1"));
	address.Ipv4.sin_port = htons(80);
	CHECK(prints_as(&address, "192.0.2.1:80"));

	address.Ipv6 = (SOCKADDR_IN6){ .sin6_family = AF_INET6, .sin6_scope_id = 3 };
	inet_pton(AF_INET6, "fe80::1", &address.Ipv6.sin6_addr);
	CHECK(prints_as(&address, "fe80::1%3"));
	address.Ipv6.sin6_port = htons(80);
	CHECK(prints_as(&address, "[fe80::1%3]:80"));
}

static void check_routing_query(void)
{
	SOCKADDR_IN remote = { .sin_family = AF_INET }, local;
	SOCKET handle = WSASocketW(AF_INET, SOCK_DGRAM, 0, NULL, 0, 0);
	DWORD returned;

	remote.sin_addr.s_addr = inet_addr("192.0.2.2");
	CHECK(!WSAIoctl(handle, SIO_ROUTING_INTERFACE_QUERY, &remote, sizeof(remote), &local,
			sizeof(local), &returned, NULL, NULL));
	CHECK(returned == sizeof(local) && local.sin_addr.s_addr == inet_addr("192.0.2.1") &&
	      !local.sin_port);
	CHECK(WSAIoctl(handle, SIO_ROUTING_INTERFACE_QUERY, &remote, sizeof(remote), &local, 4,
		       &returned, NULL, NULL) == SOCKET_ERROR);
	CHECK(WSAGetLastError() == WSAEFAULT);
	CHECK(!closesocket(handle));
	CHECK(closesocket(handle) == SOCKET_ERROR && WSAGetLastError() == WSAENOTSOCK);
}

static void check_heap_and_time(void)
{
	LPSOCKET_ADDRESS_LIST list = HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, sizeof(*list));
	LARGE_INTEGER before, after, frequency;

	CHECK(list && !list->iAddressCount && !list->Address[0].lpSockaddr);
	CHECK(CONTAINING_RECORD(&list->Address, SOCKET_ADDRESS_LIST, Address) == list);
	CHECK(HeapFree(GetProcessHeap(), 0, list));

	CHECK(QueryPerformanceFrequency(&frequency) && QueryPerformanceCounter(&before));
	Sleep(20);
	QueryPerformanceCounter(&after);
	CHECK((after.QuadPart - before.QuadPart) * 1000 / frequency.QuadPart >= 19);
}

int main(void)
{
	WSADATA winsock;

	CHECK(!WSAStartup(MAKEWORD(2, 2), &winsock) && winsock.wVersion == 0x202);
	check_address_text();
	check_routing_query();
	check_heap_and_time();
	CHECK(!WSACleanup());
	return failures;
}
