// SPDX-License-Identifier: MIT
#include "ioctl-shim/wine/link.h"

#include <stdbool.h>
#include <winsock2.h>

#define PARAMETERS_KEY L"SYSTEM\\CurrentControlSet\\Services\\ibat\\Parameters"

/* The relay bounds its own waits. This is for a relay that is stopped. */
#define TIMEOUT_MS 120000

static USHORT relay_port(void)
{
	DWORD size = sizeof(DWORD);
	DWORD port;

	if (RegGetValueW(HKEY_LOCAL_MACHINE, PARAMETERS_KEY, L"RelayPort", RRF_RT_REG_DWORD, NULL,
			 &port, &size))
		return RELAY_PORT_DEFAULT;
	return (USHORT)port;
}

static bool connect_to_relay(SOCKET relay)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(relay_port()) };
	DWORD timeout = TIMEOUT_MS;

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	return !setsockopt(relay, SOL_SOCKET, SO_RCVTIMEO, (char *)&timeout, sizeof(timeout)) &&
	       !connect(relay, (struct sockaddr *)&address, sizeof(address));
}

static bool send_request(SOCKET relay, const struct relay_request *request, void *input)
{
	WSABUF parts[] = { { sizeof(*request), (char *)request },
			   { request->input_length, input } };
	DWORD sent;

	return !WSASend(relay, parts, 2, &sent, 0, NULL, NULL);
}

/* Wine ignores MSG_WAITALL. */
static bool receive(SOCKET relay, void *buffer, uint32_t length)
{
	for (uint32_t done = 0; done < length;) {
		int received = recv(relay, (char *)buffer + done, (int)(length - done), 0);

		if (received <= 0)
			return false;
		done += (uint32_t)received;
	}
	return true;
}

static bool converse(SOCKET relay, const struct relay_request *request, void *buffer,
		     struct relay_reply *reply)
{
	return connect_to_relay(relay) && send_request(relay, request, buffer) &&
	       receive(relay, reply, sizeof(*reply)) && reply->returned <= request->output_length &&
	       receive(relay, buffer, reply->returned);
}

/* It is never ended: Wine's WSACleanup() would close a socket that another thread has just made. */
static BOOL CALLBACK start_winsock(INIT_ONCE *once, void *argument, void **context)
{
	WSADATA winsock;

	return !WSAStartup(MAKEWORD(2, 2), &winsock);
}

struct relay_reply link_exchange(const struct relay_request *request, void *buffer)
{
	static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
	struct relay_reply reply = { .error = ERROR_NO_SYSTEM_RESOURCES };
	SOCKET relay;

	if (!InitOnceExecuteOnce(&once, start_winsock, NULL, NULL))
		return reply;
	relay = socket(AF_INET, SOCK_STREAM, 0);
	if (relay != INVALID_SOCKET) {
		if (!converse(relay, request, buffer, &reply))
			reply = (struct relay_reply){ .error = ERROR_FILE_NOT_FOUND };
		closesocket(relay);
	}
	return reply;
}

int link_defer(unsigned long(__stdcall *function)(void *context), void *context)
{
	HANDLE thread = CreateThread(NULL, 0, function, context, 0, NULL);

	return thread && CloseHandle(thread);
}
