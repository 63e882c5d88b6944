/* SPDX-License-Identifier: MIT */
/* Socket addresses as legacy programs pass them. This builds for Windows too. */
#ifndef IOCTL_SHIM_INET_H
#define IOCTL_SHIM_INET_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include "common/address.h"

#define AF_INET6_LINUX 10
#define AF_INET6_WINDOWS 23

static inline bool family_is_v6(ADDRESS_FAMILY family)
{
	return family == AF_INET6_LINUX || family == AF_INET6_WINDOWS;
}

/* As in the original, any family but AF_INET is read as IPv6. */
static inline struct ibat_ip inet_ip(const void *address)
{
	const char *bytes = address;
	ADDRESS_FAMILY family;
	struct ibat_ip ip;
	ibat_be32 v4;

	memcpy(&family, bytes, sizeof(family));
	if (family == AF_INET) {
		memcpy(&v4, bytes + offsetof(SOCKADDR_IN, sin_addr), sizeof(v4));
		return ip_from_v4(v4);
	}
	memcpy(&ip, bytes + offsetof(SOCKADDR_IN6, sin6_addr), sizeof(ip));
	return ip;
}

/* False if the source is the wildcard, which is on no adapter as far as IBAT is concerned. */
static inline bool inet_fill_query(struct ibat_query *query, const void *source,
				   const void *destination)
{
	query->source = inet_ip(source);
	query->destination = inet_ip(destination);
	/* The source picks the adapter. A scope only matters if several have that address. */
	if (ip_is_link_local(&query->source))
		memcpy(&query->scope_id,
		       (const char *)source + offsetof(SOCKADDR_IN6, sin6_scope_id),
		       sizeof(query->scope_id));
	return !ip_is_unspecified(&query->source);
}

#endif
