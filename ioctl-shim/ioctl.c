// SPDX-License-Identifier: MIT
#include "ioctl-shim/ioctl.h"

#include <iba/ib_at_ioctl.h>

#include "common/cause.h"
#include "ibat/client/lookup.h"
#include "ioctl-shim/errors.h"
#include "ioctl-shim/inet.h"
#include "ioctl-shim/ioctl_lists.h"
#include "ioctl-shim/private_ioctl.h"

#define UNLIMITED UINT32_MAX

static DWORD answer(struct ioctl_request *request, const void *output, DWORD length)
{
	memcpy(request->output, output, length);
	request->returned = length;
	return ERROR_SUCCESS;
}

/* The three requests by MAC have one input. False if it names no port. */
static inline bool read_mac_query(const struct ioctl_request *request, struct ibat_query *query)
{
	const char *input = request->input;

	query->by = IBAT_BY_MAC;
	memcpy(&query->port_guid, input + offsetof(IOCTL_IBAT_MAC_TO_PATH_IN, PortGuid),
	       sizeof(query->port_guid));
	memcpy(&query->mac, input + offsetof(IOCTL_IBAT_MAC_TO_PATH_IN, DestMac),
	       sizeof(query->mac));
	return query->port_guid;
}

static DWORD mac_error(int err)
{
	enum ibat_cause cause = cause_from_errno(err);

	if (cause == IBAT_CAUSE_UNKNOWN_PEER || cause == IBAT_CAUSE_LINK_DOWN)
		return ERROR_INVALID_PARAMETER;
	return win32_error(err);
}

/* A miss leaves the output alone: it may hold the input, which will be dispatched again. */
static NEVER_INLINE DWORD answer_without_waiting(struct ioctl_request *request,
						 struct answer_key key)
{
	struct ibat_path_record record;

	if (!lookup_warm(&process_channel, key, &record, sizeof(record)))
		return ERROR_IO_PENDING;
	return answer(request, &record, sizeof(record));
}

/* The input is not read again: it may share its buffer with the output. */
static NEVER_INLINE DWORD mac_to_path_cold(struct ioctl_request *request, ibat_be64 port_guid,
					   struct ibat_mac mac)
{
	struct ibat_query query = { .by = IBAT_BY_MAC, .port_guid = port_guid, .mac = mac };
	struct ibat_path path;
	int err;

	err = lookup_path(&process_channel, &query, &path);
	return err ? mac_error(err) : answer(request, &path.record, sizeof(path.record));
}

static DWORD mac_to_path(struct ioctl_request *request)
{
	struct ibat_query query = { 0 };

	if (!read_mac_query(request, &query))
		return ERROR_INVALID_PARAMETER;
	if (request->no_wait)
		return answer_without_waiting(request,
					      answer_key_for_mac(query.port_guid, &query.mac));
	if (!lookup_warm(&process_channel, answer_key_for_mac(query.port_guid, &query.mac),
			 request->output, sizeof(ib_path_rec_t)))
		return mac_to_path_cold(request, query.port_guid, query.mac);
	request->returned = sizeof(ib_path_rec_t);
	return ERROR_SUCCESS;
}

static DWORD mac_to_gid(struct ioctl_request *request)
{
	struct ibat_query query = { .flags = IBAT_QUERY_ADDRESS_ONLY };
	struct ibat_path path;
	int err;

	if (request->output_length % sizeof(struct ibat_gid) || !read_mac_query(request, &query) ||
	    mac_is_zero(&query.mac))
		return ERROR_INVALID_PARAMETER;
	err = lookup_path(&process_channel, &query, &path);
	if (err)
		return mac_error(err);
	return answer(request, (struct ibat_gid[]){ path.record.dgid, path.record.sgid },
		      request->output_length);
}

static DWORD remove_remote_mac(struct ioctl_request *request)
{
	IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT output = { .Status = 0 };
	struct ibat_query query = { 0 };
	int err;

	/* The provider would see the relay's credentials, not the caller's. */
	if (request->from_wine)
		return ERROR_ACCESS_DENIED;
	if (!read_mac_query(request, &query))
		return ERROR_INVALID_PARAMETER;
	err = channel_call(&process_channel, OP_FORGET, &query, sizeof(query), NULL);
	return err ? mac_error(err) : answer(request, &output, sizeof(output));
}

/* The original let the families differ, since the source only picked the adapter. */
static int replace_source_with_adapter(struct ibat_query *query)
{
	struct ibat_address *addresses;
	int count = lookup_addresses(&process_channel, &addresses);
	int found = 0;

	if (count < 0)
		return count;
	while (found < count && !ip_equal(&addresses[found].ip, &query->source))
		found++;
	if (found < count) {
		query->flags |= IBAT_QUERY_ADAPTER;
		query->adapter = addresses[found].adapter;
		query->source = (struct ibat_ip){ { 0 } };
	}
	free(addresses);
	return found < count ? 0 : failure_set_cause(IBAT_CAUSE_NOT_LOCAL);
}

static DWORD query_path(struct ioctl_request *request)
{
	struct ibat_query query = { .flags = IBAT_QUERY_NO_WAIT };
	const char *input = request->input;
	struct ibat_path path;
	int err = 0;

	if (!inet_fill_query(&query, input + offsetof(IOCTL_IBAT_QUERY_PATH_IN, LocalAddress),
			     input + offsetof(IOCTL_IBAT_QUERY_PATH_IN, RemoteAddress)))
		return ERROR_UNEXP_NET_ERR;
	if (request->no_wait)
		return answer_without_waiting(request, answer_key_for(&query));
	if (ip_is_v4(&query.source) != ip_is_v4(&query.destination))
		err = replace_source_with_adapter(&query);
	if (!err)
		err = lookup_path(&process_channel, &query, &path);

	/*
	 * The original timed out at once if the neighbour was being resolved for someone else. No
	 * caller tries again, so we give that error only if the peer then fails to answer.
	 */
	if (err && err == cause_errno(IBAT_CAUSE_PENDING)) {
		query.flags &= ~(uint32_t)IBAT_QUERY_NO_WAIT;
		err = lookup_path(&process_channel, &query, &path);
		if (err == cause_errno(IBAT_CAUSE_NO_NEIGHBOUR))
			return ERROR_SEM_TIMEOUT;
	}
	if (!err)
		return answer(request, &path.record, sizeof(path.record));
	return err == cause_errno(IBAT_CAUSE_NOT_LOCAL) ? ERROR_UNEXP_NET_ERR : win32_error(err);
}

static DWORD lookup(struct ioctl_request *request)
{
	struct ioctl_lookup_in input;
	struct ibat_path path;
	int err;

	memcpy(&input, request->input, sizeof(input));
	err = lookup_path(&process_channel, &input.query, &path);
	return err ? win32_error(err) : answer(request, &path, request->output_length);
}

/* The busiest come first. */
static const struct handler {
	DWORD code;
	ULONG version;
	DWORD input_length;
	DWORD output_min;
	DWORD output_max;
	DWORD (*handle)(struct ioctl_request *request);
} handlers[] = {
	{ IOCTL_IBAT_MAC_TO_PATH, 5, sizeof(IOCTL_IBAT_MAC_TO_PATH_IN), sizeof(ib_path_rec_t),
	  sizeof(ib_path_rec_t), mac_to_path },
	{ IOCTL_IBAT_QUERY_PATH, 6, sizeof(IOCTL_IBAT_QUERY_PATH_IN), sizeof(ib_path_rec_t),
	  sizeof(ib_path_rec_t), query_path },
	{ IOCTL_IBAT_MAC_TO_GID, 5, sizeof(IOCTL_IBAT_MAC_TO_GID_IN),
	  sizeof(IOCTL_IBAT_MAC_TO_GID_OUT), sizeof(IOCTL_IBAT_MAC_TO_GID_PAIR_OUT), mac_to_gid },
	{ IOCTL_IBAT_IP_TO_PORT, 5, sizeof(IOCTL_IBAT_IP_TO_PORT_IN_V5), sizeof(IBAT_PORT_RECORD),
	  sizeof(IBAT_PORT_RECORD), ioctl_ip_to_port_v5 },
	{ IOCTL_IBAT_IP_TO_PORT, 6, sizeof(IOCTL_IBAT_IP_TO_PORT_IN), sizeof(IBAT_PORT_RECORD),
	  sizeof(IBAT_PORT_RECORD), ioctl_ip_to_port_v6 },
	{ IOCTL_IBAT_PORTS, 5, sizeof(IOCTL_IBAT_PORTS_IN), sizeof(IOCTL_IBAT_PORTS_OUT), UNLIMITED,
	  ioctl_ports },
	{ IOCTL_IBAT_IP_ADDRESSES, 5, sizeof(IOCTL_IBAT_IP_ADDRESSES_IN),
	  sizeof(IOCTL_IBAT_IP_ADDRESSES_OUT_V5), UNLIMITED, ioctl_ip_addresses_v5 },
	{ IOCTL_IBAT_IP_ADDRESSES, 6, sizeof(IOCTL_IBAT_IP_ADDRESSES_IN),
	  sizeof(IOCTL_IBAT_IP_ADDRESSES_OUT), UNLIMITED, ioctl_ip_addresses_v6 },
	{ IOCTL_IBAT_REMOVE_REMOTE_MAC, 6, sizeof(IOCTL_IBAT_REMOVE_REMOTE_MAC_IN),
	  sizeof(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT), sizeof(IOCTL_IBAT_REMOVE_REMOTE_MAC_OUT),
	  remove_remote_mac },
	{ IOCTL_IBAT_LOOKUP, 6, sizeof(struct ioctl_lookup_in), sizeof(ib_path_rec_t),
	  sizeof(struct ibat_path), lookup },
};

DWORD ioctl_dispatch(struct ioctl_request *request)
{
	ULONG version;

	if (!request->input || request->input_length < sizeof(version))
		return ERROR_INVALID_PARAMETER;
	memcpy(&version, request->input, sizeof(version));

	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
		const struct handler *handler = &handlers[i];

		if (handler->code != request->code || handler->version != version)
			continue;
		if (request->input_length != handler->input_length || !request->output ||
		    request->output_length < handler->output_min ||
		    request->output_length > handler->output_max)
			return ERROR_INVALID_PARAMETER;
		return handler->handle(request);
	}
	return version == 6 ? ERROR_INVALID_FUNCTION : ERROR_INVALID_PARAMETER;
}
