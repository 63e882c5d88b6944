// SPDX-License-Identifier: MIT
/*
 * A program of version 5 asks Windows for the peer's MAC before it sends MAC_TO_PATH, with calls
 * that Wine lacks. This iphlpapi.dll has them, and forwards all others to Wine's own.
 */
#include "ioctl-shim/inet.h"

#include <iphlpapi.h>

#include "ibat/legacy/backend.h"
#include "ioctl-shim/private_ioctl.h"

static DWORD find_mac(struct ibat_query query, void *mac, ULONG *mac_length)
{
	struct ioctl_lookup_in input = { .version = 6, .query = query };
	struct ibat_path path;
	DWORD returned, error;

	input.query.flags = IBAT_QUERY_ADDRESS_ONLY;
	error = backend_ioctl(IOCTL_IBAT_LOOKUP, &input, sizeof(input), &path, sizeof(path),
			      &returned);
	*mac_length = error ? 0 : sizeof(path.mac);
	if (!error)
		memcpy(mac, &path.mac, sizeof(path.mac));
	return error;
}

DWORD WINAPI SendARP(IPAddr destination, IPAddr source, PVOID mac, PULONG mac_length)
{
	struct ibat_query query = { .destination = ip_from_v4(destination) };

	if (!mac || !mac_length)
		return ERROR_INVALID_PARAMETER;
	if (*mac_length < sizeof(struct ibat_mac))
		return ERROR_BUFFER_OVERFLOW;
	if (source)
		query.source = ip_from_v4(source);
	return find_mac(query, mac, mac_length);
}

/* The source picks the adapter, or else the routing table does. */
DWORD WINAPI ResolveIpNetEntry2(MIB_IPNET_ROW2 *row, const SOCKADDR_INET *source)
{
	struct ibat_query query = { 0 };
	DWORD error;

	if (!row)
		return ERROR_INVALID_PARAMETER;
	query.destination = inet_ip(&row->Address);
	if (ip_is_link_local(&query.destination))
		query.scope_id = row->Address.Ipv6.sin6_scope_id;
	if (source)
		query.source = inet_ip(source);
	error = find_mac(query, row->PhysicalAddress, &row->PhysicalAddressLength);
	row->State = error ? NlnsUnreachable : NlnsReachable;
	return error;
}

/* Unlike Windows' own, this waits for a peer that is not known yet. */
DWORD WINAPI GetIpNetEntry2(MIB_IPNET_ROW2 *row)
{
	DWORD error = ResolveIpNetEntry2(row, NULL);

	return error == ERROR_BAD_NET_NAME ? ERROR_NOT_FOUND : error;
}
