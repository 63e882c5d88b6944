// SPDX-License-Identifier: MIT
#include <iphlpapi.h>

#include "common/address.h"
#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"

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
