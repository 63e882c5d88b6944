// SPDX-License-Identifier: MIT
#include <iba/ibat.h>

#include "common/util.h"
#include "ibat/legacy/backend.h"
#include "ioctl-shim/inet.h"

static bool same_family(ADDRESS_FAMILY a, ADDRESS_FAMILY b)
{
	return a == AF_INET ? b == AF_INET : family_is_v6(a) && family_is_v6(b);
}

static NEVER_INLINE HRESULT resolve_by_query(const struct sockaddr *source,
					     const struct sockaddr *destination,
					     IBAT_PATH_BLOB *path, DWORD timeout_ms)
{
	struct ibat_query query = {
		.flags = timeout_ms ? 0 : IBAT_QUERY_NO_WAIT,
		.timeout_ms = timeout_ms == INFINITE ? 0 : timeout_ms,
	};
	DWORD error;

	if (!source || !destination || !path ||
	    !same_family(source->sa_family, destination->sa_family))
		return E_INVALIDARG;
	if (!inet_fill_query(&query, source, destination))
		return HRESULT_FROM_WIN32(ERROR_NOT_FOUND);
	error = backend_lookup(&query, path);
	return error == ERROR_RETRY ? E_PENDING : HRESULT_FROM_WIN32(error);
}

static bool is_set_ipv4(const struct sockaddr *address)
{
	return address && address->sa_family == AF_INET &&
	       ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static HRESULT resolve(const struct sockaddr *source, const struct sockaddr *destination,
		       IBAT_PATH_BLOB *path, DWORD timeout_ms)
{
	if (is_set_ipv4(source) && is_set_ipv4(destination) && path &&
	    backend_lookup_warm(inet_ip(source), inet_ip(destination), path))
		return S_OK;
	return resolve_by_query(source, destination, path, timeout_ms);
}

HRESULT IbatResolve(const struct sockaddr *source, const struct sockaddr *destination,
		    IBAT_PATH_BLOB *path)
{
	return resolve(source, destination, path, 0);
}

HRESULT IbatResolvePath(const struct sockaddr *source, const struct sockaddr *destination,
			IBAT_PATH_BLOB *path, DWORD timeout_ms)
{
	return resolve(source, destination, path, timeout_ms);
}

/* False for a family whose addresses may be shorter than we would read. */
static bool copy_address(SOCKADDR_INET *to, const struct sockaddr *from)
{
	if (from && from->sa_family == AF_INET)
		memcpy(&to->Ipv4, from, sizeof(to->Ipv4));
	else if (from && family_is_v6(from->sa_family))
		memcpy(&to->Ipv6, from, sizeof(to->Ipv6));
	else
		return false;
	return true;
}

HRESULT IbatQueryPath(const struct sockaddr *source, const struct sockaddr *destination,
		      IBAT_PATH_BLOB *path)
{
	IOCTL_IBAT_QUERY_PATH_IN input = { .Version = 6 };

	if (!copy_address(&input.LocalAddress, source) ||
	    !copy_address(&input.RemoteAddress, destination))
		return E_INVALIDARG;
	return IbatIoControl(IOCTL_IBAT_QUERY_PATH, &input, sizeof(input), path, sizeof(*path),
			     NULL);
}

HRESULT IbatIoControl(DWORD code, LPVOID input, DWORD input_length, LPVOID output,
		      DWORD output_length, LPDWORD returned)
{
	DWORD unwanted;
	DWORD error = backend_ioctl(code, input, input_length, output, output_length,
				    returned ? returned : &unwanted);

	return HRESULT_FROM_WIN32(error);
}

/* The names in namespace IBAT. A program's own definitions win, in a static link too. */
#ifndef _WIN32
#define CXX_NAME(name) \
	IBAT_API __typeof__(Ibat##name) ibat_cxx_##name __attribute__((weak, alias("Ibat" #name)))

CXX_NAME(IoControl);
CXX_NAME(QueryPath);
CXX_NAME(Resolve);
CXX_NAME(ResolvePath);
#endif
