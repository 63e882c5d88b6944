/* SPDX-License-Identifier: MIT */
/* Winsock's names for the system's own sockets and addresses. */
#ifndef IBAT_WIN32_WINSOCK2_H
#define IBAT_WIN32_WINSOCK2_H

#include <stdint.h>
#include <sys/socket.h>

/*
 * Gives struct in_addr its S_un, unless <netinet/in.h> was read before. The system's line
 * "in_addr_t s_addr;" becomes an empty bit-field and a union, which leaves the layout as it was.
 */
/* clang-format off */
#define s_addr : 0;                                                             \
	union {                                                                 \
		uint32_t s_addr;                                                \
		union {                                                         \
			uint32_t S_addr;                                        \
			struct { uint8_t s_b1, s_b2, s_b3, s_b4; } S_un_b;      \
			struct { uint16_t s_w1, s_w2; } S_un_w;                 \
		} S_un;                                                         \
	}
/* clang-format on */
#include <netinet/in.h>
#undef s_addr

#include <arpa/inet.h>
#include <netdb.h>

#include <winbase.h>
#include <windows.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int SOCKET;
#define INVALID_SOCKET (-1)
#define SOCKET_ERROR (-1)
#define WSA_FLAG_OVERLAPPED 1
#define SIO_ROUTING_INTERFACE_QUERY 0xC8000014

typedef sa_family_t ADDRESS_FAMILY;
typedef struct in_addr IN_ADDR, *PIN_ADDR;
typedef struct in6_addr IN6_ADDR, *PIN6_ADDR;
typedef struct sockaddr SOCKADDR, *PSOCKADDR, *LPSOCKADDR;
typedef struct sockaddr_in SOCKADDR_IN, *PSOCKADDR_IN, *LPSOCKADDR_IN;
typedef struct sockaddr_in6 SOCKADDR_IN6, *PSOCKADDR_IN6, *LPSOCKADDR_IN6;
typedef struct sockaddr_storage SOCKADDR_STORAGE, *PSOCKADDR_STORAGE;
typedef OVERLAPPED WSAOVERLAPPED, *LPWSAOVERLAPPED;

typedef union _SOCKADDR_INET {
	SOCKADDR_IN Ipv4;
	SOCKADDR_IN6 Ipv6;
	ADDRESS_FAMILY si_family;
} SOCKADDR_INET, *PSOCKADDR_INET;

typedef struct _SOCKET_ADDRESS {
	LPSOCKADDR lpSockaddr;
	INT iSockaddrLength;
} SOCKET_ADDRESS, *PSOCKET_ADDRESS, *LPSOCKET_ADDRESS;

typedef struct _SOCKET_ADDRESS_LIST {
	INT iAddressCount;
	SOCKET_ADDRESS Address[1];
} SOCKET_ADDRESS_LIST, *PSOCKET_ADDRESS_LIST, *LPSOCKET_ADDRESS_LIST;

typedef struct WSAData {
	WORD wVersion;
	WORD wHighVersion;
} WSADATA, *LPWSADATA;

int WSAStartup(WORD version, LPWSADATA data) IBAT_WIN32_CALL(WSAStartup);
int WSACleanup(void) IBAT_WIN32_CALL(WSACleanup);
int WSAGetLastError(void) IBAT_WIN32_CALL(WSAGetLastError);

/* protocol_info must be NULL. */
SOCKET WSASocketA(int family, int type, int protocol, void *protocol_info, UINT group, DWORD flags)
	IBAT_WIN32_CALL(WSASocketA);
SOCKET WSASocketW(int family, int type, int protocol, void *protocol_info, UINT group, DWORD flags)
	IBAT_WIN32_CALL(WSASocketW);
#define WSASocket IBAT_WIN32_A_OR_W(WSASocket)
int closesocket(SOCKET handle) IBAT_WIN32_CALL(closesocket);

/* Only SIO_ROUTING_INTERFACE_QUERY, and complete when it returns. */
int WSAIoctl(SOCKET handle, DWORD code, LPVOID input, DWORD input_length, LPVOID output,
	     DWORD output_length, LPDWORD returned, LPWSAOVERLAPPED overlapped, void *completion)
	IBAT_WIN32_CALL(WSAIoctl);

INT WSAAddressToStringA(LPSOCKADDR address, DWORD address_length, void *protocol_info, LPSTR text,
			LPDWORD text_length) IBAT_WIN32_CALL(WSAAddressToStringA);
INT WSAAddressToStringW(LPSOCKADDR address, DWORD address_length, void *protocol_info, LPWSTR text,
			LPDWORD text_length) IBAT_WIN32_CALL(WSAAddressToStringW);
#define WSAAddressToString IBAT_WIN32_A_OR_W(WSAAddressToString)

#ifdef __cplusplus
}
#endif

#endif
