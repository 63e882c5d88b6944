// SPDX-License-Identifier: MIT
/* The conversions of the native API, which need no provider. */
#include <ibat/ibat.h>

#include <netinet/in.h>

#include "common/address.h"
#include "common/path_record.h"
#include "ibat/client/failure.h"

static int read_sockaddr(const struct sockaddr *address, struct ibat_ip *ip, uint32_t *scope_id)
{
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)address;

	switch (address->sa_family) {
	case AF_INET:
		*ip = ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
		return 0;
	case AF_INET6:
		memcpy(ip, &v6->sin6_addr, sizeof(*ip));
		if (ip_is_link_local(ip) && v6->sin6_scope_id)
			*scope_id = v6->sin6_scope_id;
		return 0;
	default:
		return failure_set(IBAT_CAUSE_INVALID,
				   "address family %u is neither AF_INET nor AF_INET6",
				   address->sa_family);
	}
}

int ibat_query_set_addresses(struct ibat_query *query, const struct sockaddr *source,
			     const struct sockaddr *destination)
{
	int err = 0;

	if (!query || !destination)
		return failure_set(IBAT_CAUSE_INVALID, "a query and a destination are needed");
	query->by = IBAT_BY_IP;
	query->source = (struct ibat_ip){ { 0 } };
	query->scope_id = 0;
	if (source)
		err = read_sockaddr(source, &query->source, &query->scope_id);
	return err ? err : read_sockaddr(destination, &query->destination, &query->scope_id);
}

socklen_t ibat_address_to_sockaddr(const struct ibat_address *address,
				   struct sockaddr_storage *storage)
{
	struct sockaddr_in v4 = { .sin_family = AF_INET };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6 };

	memset(storage, 0, sizeof(*storage));
	if (ip_is_v4(&address->ip)) {
		v4.sin_addr.s_addr = ip_to_v4(&address->ip);
		memcpy(storage, &v4, sizeof(v4));
		return sizeof(v4);
	}
	memcpy(&v6.sin6_addr, &address->ip, sizeof(v6.sin6_addr));
	if (ip_is_link_local(&address->ip))
		v6.sin6_scope_id = address->ifindex;
	memcpy(storage, &v6, sizeof(v6));
	return sizeof(v6);
}

uint8_t ibat_record_sl(const struct ibat_path_record *record)
{
	return path_sl(record);
}

uint32_t ibat_record_mtu_bytes(const struct ibat_path_record *record)
{
	return mtu_bytes(record->mtu);
}

uint32_t ibat_record_rate_mbps(const struct ibat_path_record *record)
{
	return rate_mbps(record->rate);
}
