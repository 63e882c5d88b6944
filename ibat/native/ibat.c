// SPDX-License-Identifier: MIT
#include <ibat/ibat.h>

#include <stdlib.h>
#include <string.h>

#include "common/cause.h"
#include "ibat/client/lookup.h"
#include "ibat/native/handle.h"

static int null_argument(void)
{
	return failure_set(IBAT_CAUSE_INVALID, "a required argument is NULL");
}

int ibat_open(const char *runtime_dir, struct ibat **ibat)
{
	const char *directory = channel_directory(&(struct channel){ .directory = runtime_dir });
	size_t size = strlen(directory) + 1;
	struct ibat *opened;
	int err;

	if (!ibat)
		return null_argument();
	*ibat = NULL;
	opened = calloc(1, sizeof(*opened) + size);
	if (!opened)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	opened->channel.directory = memcpy(opened->directory, directory, size);
	err = channel_connect(&opened->channel);
	if (err)
		ibat_close(opened);
	else
		*ibat = opened;
	return err;
}

void ibat_close(struct ibat *ibat)
{
	if (ibat)
		channel_close(&ibat->channel);
	free(ibat);
}

/* For a program that was built with other headers than this library. */
static int lookup_resized(struct ibat *ibat, const struct ibat_query *query, size_t query_size,
			  struct ibat_path *path, size_t path_size)
{
	struct ibat_query known_query;
	struct ibat_path known_path;
	int err;

	for (size_t i = sizeof(known_query); i < query_size; i++)
		if (((const char *)query)[i])
			return failure_set(IBAT_CAUSE_UNSUPPORTED,
					   "the query sets a field that libibat " IBAT_VERSION
					   " does not know");
	copy_growable(&known_query, sizeof(known_query), query, query_size);
	err = lookup_path(&ibat->channel, &known_query, &known_path);
	if (!err)
		copy_growable(path, path_size, &known_path, sizeof(known_path));
	return err;
}

int ibat_lookup_sized(struct ibat *ibat, const struct ibat_query *query, size_t query_size,
		      struct ibat_path *path, size_t path_size)
{
	if (!ibat || !query || !path)
		return null_argument();
	if (query_size != sizeof(*query) || path_size != sizeof(*path))
		return lookup_resized(ibat, query, query_size, path, path_size);
	return lookup_path(&ibat->channel, query, path);
}

int ibat_resolve_sized(struct ibat *ibat, const struct sockaddr *source,
		       const struct sockaddr *destination, struct ibat_path *path, size_t path_size)
{
	struct ibat_query query = { 0 };
	int err = ibat_query_set_addresses(&query, source, destination);

	return err ? err : ibat_lookup_sized(ibat, &query, sizeof(query), path, path_size);
}

int ibat_get_adapters_sized(struct ibat *ibat, struct ibat_adapter **adapters, size_t adapter_size)
{
	if (!ibat || !adapters)
		return null_argument();
	return lookup_list(&ibat->channel, OP_ADAPTERS, adapter_size, (void **)adapters);
}

int ibat_get_addresses_sized(struct ibat *ibat, struct ibat_address **addresses,
			     size_t address_size)
{
	if (!ibat || !addresses)
		return null_argument();
	return lookup_list(&ibat->channel, OP_ADDRESSES, address_size, (void **)addresses);
}

void ibat_free(void *array)
{
	free(array);
}

enum ibat_cause ibat_last_cause(void)
{
	return failure_cause();
}

const char *ibat_last_error(void)
{
	return failure_sentence();
}

const char *ibat_cause_sentence(enum ibat_cause cause)
{
	return cause_sentence(cause);
}

const char *ibat_version(void)
{
	return IBAT_VERSION;
}
