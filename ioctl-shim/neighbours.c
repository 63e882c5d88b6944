// SPDX-License-Identifier: MIT
/* The IP Helper calls by which a program finds a peer's MAC. */
#include <iphlpapi.h>

#include "common/cause.h"
#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/inet.h"
#include "ioctl-shim/winsock.h"

/* A LUID holds the index where Windows has NetLuidIndex. */
#define LUID_INDEX_SHIFT 24

DWORD SendARP(IPAddr destination, IPAddr source, PVOID mac, PULONG mac_length)
{
	struct ibat_query query = {
		.flags = IBAT_QUERY_ADDRESS_ONLY,
		.destination = ip_from_v4(destination),
	};
	struct ibat_path path;
	int err;

	if (!mac || !mac_length)
		return ERROR_INVALID_PARAMETER;
	if (*mac_length < sizeof(path.mac))
		return ERROR_BUFFER_OVERFLOW;
	if (source)
		query.source = ip_from_v4(source);

	err = lookup_path(&process_channel, &query, &path);
	*mac_length = err ? 0 : sizeof(path.mac);
	if (!err)
		memcpy(mac, &path.mac, sizeof(path.mac));
	return win32_error(err);
}

DWORD ConvertInterfaceIndexToLuid(NET_IFINDEX index, PNET_LUID luid)
{
	if (!luid)
		return ERROR_INVALID_PARAMETER;
	luid->Value = (ULONG64)index << LUID_INDEX_SHIFT;
	return index ? NO_ERROR : ERROR_FILE_NOT_FOUND;
}

DWORD ConvertInterfaceLuidToIndex(const NET_LUID *luid, PNET_IFINDEX index)
{
	if (!luid || !index)
		return ERROR_INVALID_PARAMETER;
	*index = (NET_IFINDEX)(luid->Value >> LUID_INDEX_SHIFT);
	return *index ? NO_ERROR : ERROR_FILE_NOT_FOUND;
}

static bool is_inet(ADDRESS_FAMILY family)
{
	return family == AF_INET || family_is_v6(family);
}

/* 0 if no adapter has that address. */
static DWORD interface_with(const struct ibat_address *addresses, int count, const void *address)
{
	struct ibat_query query = { 0 };

	inet_fill_query(&query, address, address);
	for (int i = 0; i < count; i++)
		if (ip_equal(&addresses[i].ip, &query.source) &&
		    (!query.scope_id || query.scope_id == addresses[i].ifindex))
			return addresses[i].ifindex;
	return 0;
}

DWORD GetBestInterfaceEx(struct sockaddr *address, PDWORD index)
{
	struct ibat_address *addresses;
	SOCKADDR_INET source;
	int count;

	if (!address || !index || !is_inet(address->sa_family))
		return ERROR_INVALID_PARAMETER;
	count = lookup_addresses(&process_channel, &addresses);
	if (count < 0)
		return win32_error(count);
	*index = interface_with(addresses, count, address);
	if (!*index && !winsock_route_source(address, &source))
		*index = interface_with(addresses, count, &source);
	free(addresses);
	return *index ? NO_ERROR : ERROR_NETWORK_UNREACHABLE;
}

/* The adapter that has the interface, or else is beneath it. */
static DWORD adapter_of_interface(DWORD ifindex, uint32_t *number)
{
	struct ibat_adapter *adapters;
	struct ibat_address *addresses;
	int count = lookup_adapters(&process_channel, &adapters), found = 0;

	if (count < 0)
		return win32_error(count);
	while (found < count && adapters[found].ifindex != ifindex)
		found++;
	*number = found < count ? adapters[found].number : 0;
	free(adapters);
	if (found < count)
		return NO_ERROR;

	count = lookup_addresses(&process_channel, &addresses);
	if (count < 0)
		return win32_error(count);
	for (found = 0; found < count && addresses[found].ifindex != ifindex;)
		found++;
	*number = found < count ? addresses[found].adapter : 0;
	free(addresses);
	return found < count ? NO_ERROR : ERROR_FILE_NOT_FOUND;
}

/* Completes the row's interface too. ERROR_FILE_NOT_FOUND if that is no adapter. */
static DWORD query_for_row(MIB_IPNET_ROW2 *row, struct ibat_query *query)
{
	if (!row || !is_inet(row->Address.si_family) ||
	    (!row->InterfaceLuid.Value && !row->InterfaceIndex))
		return ERROR_INVALID_PARAMETER;
	if (row->InterfaceLuid.Value)
		ConvertInterfaceLuidToIndex(&row->InterfaceLuid, &row->InterfaceIndex);
	else
		ConvertInterfaceIndexToLuid(row->InterfaceIndex, &row->InterfaceLuid);

	*query = (struct ibat_query){
		.flags = IBAT_QUERY_ADDRESS_ONLY | IBAT_QUERY_ADAPTER,
		.destination = inet_ip(&row->Address),
	};
	return adapter_of_interface(row->InterfaceIndex, &query->adapter);
}

static void fill_row(MIB_IPNET_ROW2 *row, NL_NEIGHBOR_STATE state, const struct ibat_path *path)
{
	row->State = state;
	row->Flags = 0;
	row->IsUnreachable = state == NlnsUnreachable;
	row->ReachabilityTime.LastReachable = 0;
	row->PhysicalAddressLength = state == NlnsReachable ? sizeof(path->mac) : 0;
	memset(row->PhysicalAddress, 0, sizeof(row->PhysicalAddress));
	memcpy(row->PhysicalAddress, &path->mac, row->PhysicalAddressLength);
}

DWORD GetIpNetEntry2(PMIB_IPNET_ROW2 row)
{
	struct ibat_query query;
	struct ibat_path path;
	DWORD error = query_for_row(row, &query);
	int err;

	if (error)
		return error;
	query.flags |= IBAT_QUERY_KNOWN_ONLY;
	err = lookup_path(&process_channel, &query, &path);
	switch (cause_from_errno(err)) {
	case IBAT_OK:
	case IBAT_CAUSE_PENDING:
		fill_row(row, err ? NlnsIncomplete : NlnsReachable, &path);
		return NO_ERROR;
	case IBAT_CAUSE_UNKNOWN_PEER:
	case IBAT_CAUSE_OFF_LINK:
	case IBAT_CAUSE_LINK_DOWN:
		return ERROR_NOT_FOUND;
	default:
		return win32_error(err);
	}
}

DWORD ResolveIpNetEntry2(PMIB_IPNET_ROW2 row, const SOCKADDR_INET *source)
{
	struct ibat_query query;
	struct ibat_path path;
	DWORD error = query_for_row(row, &query);

	if (error)
		return error == ERROR_FILE_NOT_FOUND ? ERROR_NOT_FOUND : error;
	if (source && is_inet(source->si_family))
		query.source = inet_ip(source);
	error = win32_error(lookup_path(&process_channel, &query, &path));
	fill_row(row, error ? NlnsUnreachable : NlnsReachable, &path);
	return error;
}
