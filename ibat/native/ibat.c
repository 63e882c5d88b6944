// SPDX-License-Identifier: MIT
#include <ibat/ibat.h>

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "common/cause.h"
#include "ibat/client/lookup.h"
#include "ibat/client/monitor.h"
#include "ibat/client/prefetch.h"
#include "ibat/client/queue.h"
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
static int resize_query(struct ibat_query *known, const char *query, size_t query_size)
{
	copy_growable(known, sizeof(*known), query, query_size);
	for (size_t i = sizeof(*known); i < query_size; i++)
		if (query[i])
			return failure_set(IBAT_CAUSE_UNSUPPORTED,
					   "the query sets a field that libibat " IBAT_VERSION
					   " does not know");
	return 0;
}

static int lookup_resized(struct ibat *ibat, const struct ibat_query *query, size_t query_size,
			  struct ibat_path *path, size_t path_size)
{
	struct ibat_query known_query;
	struct ibat_path known_path;
	int err = resize_query(&known_query, (const char *)query, query_size);

	if (!err)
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

static NEVER_INLINE int resolve_by_query(struct ibat *ibat, const struct sockaddr *source,
					 const struct sockaddr *destination, struct ibat_path *path,
					 size_t path_size)
{
	struct ibat_query query = { 0 };
	int err = ibat_query_set_addresses(&query, source, destination);

	return err ? err : ibat_lookup_sized(ibat, &query, sizeof(query), path, path_size);
}

static ALWAYS_INLINE struct ibat_ip ipv4_of(const struct sockaddr *address)
{
	return address ? ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr)
		       : (struct ibat_ip){ { 0 } };
}

int ibat_resolve_sized(struct ibat *ibat, const struct sockaddr *source,
		       const struct sockaddr *destination, struct ibat_path *path, size_t path_size)
{
	if (ibat && path && path_size == sizeof(*path) && destination &&
	    destination->sa_family == AF_INET && (!source || source->sa_family == AF_INET) &&
	    lookup_warm(&ibat->channel, answer_key_for_ip(ipv4_of(source), ipv4_of(destination)),
			path, sizeof(*path)))
		return 0;
	return resolve_by_query(ibat, source, destination, path, path_size);
}

int ibat_queue_open(struct ibat *ibat, struct ibat_queue **queue)
{
	if (!ibat || !queue)
		return null_argument();
	*queue = NULL;
	return queue_open(&ibat->channel, queue);
}

void ibat_queue_close(struct ibat_queue *queue)
{
	if (queue)
		queue_close(queue);
}

int ibat_queue_fd(const struct ibat_queue *queue)
{
	return queue ? queue_fd(queue) : null_argument();
}

static int submit_resized(struct ibat_queue *queue, const char *queries, size_t query_size,
			  size_t count, uint64_t first_tag)
{
	struct ibat_query *known = calloc(count, sizeof(*known));
	int err = 0;

	if (!known)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	for (size_t i = 0; i < count && !err; i++)
		err = resize_query(&known[i], queries + i * query_size, query_size);
	if (!err)
		err = queue_submit(queue, known, count, first_tag);
	free(known);
	return err;
}

int ibat_queue_submit_sized(struct ibat_queue *queue, const struct ibat_query *queries,
			    size_t query_size, size_t count, uint64_t first_tag)
{
	if (!queue || (count && !queries))
		return null_argument();
	if (count && query_size != sizeof(*queries))
		return submit_resized(queue, (const char *)queries, query_size, count, first_tag);
	return queue_submit(queue, queries, count, first_tag);
}

int ibat_queue_collect_sized(struct ibat_queue *queue, int wait_ms, uint64_t *tag,
			     struct ibat_path *path, size_t path_size)
{
	struct ibat_path known;
	int err;

	if (!queue || !tag || !path)
		return null_argument();
	err = queue_collect(queue, wait_ms, tag, &known);
	if (!err)
		copy_growable(path, path_size, &known, sizeof(known));
	return err;
}

int ibat_monitor_open(struct ibat *ibat, struct ibat_monitor **monitor)
{
	if (!ibat || !monitor)
		return null_argument();
	*monitor = NULL;
	return monitor_open(&ibat->channel, monitor);
}

void ibat_monitor_close(struct ibat_monitor *monitor)
{
	if (monitor)
		monitor_close(monitor);
}

int ibat_monitor_fd(const struct ibat_monitor *monitor)
{
	return monitor ? monitor_fd(monitor) : null_argument();
}

int ibat_monitor_watch_sized(struct ibat_monitor *monitor, const struct ibat_query *query,
			     size_t query_size, const struct ibat_path *known, size_t path_size,
			     uint64_t tag)
{
	struct ibat_query known_query;
	struct ibat_path known_path;
	int err;

	if (!monitor || !query)
		return null_argument();
	if (known)
		copy_growable(&known_path, sizeof(known_path), known, path_size);
	err = resize_query(&known_query, (const char *)query, query_size);
	return err ? err : monitor_watch(monitor, &known_query, known ? &known_path : NULL, tag);
}

int ibat_monitor_unwatch(struct ibat_monitor *monitor, int watch)
{
	return monitor ? monitor_unwatch(monitor, watch) : null_argument();
}

int ibat_monitor_read_sized(struct ibat_monitor *monitor, int wait_ms, struct ibat_event *event,
			    size_t event_size)
{
	struct ibat_event known;
	int err;

	if (!monitor || !event)
		return null_argument();
	err = monitor_read(monitor, wait_ms, &known);
	if (!err)
		copy_growable(event, event_size, &known, sizeof(known));
	return err;
}

int ibat_prefetch_sized(struct ibat *ibat, const struct ibat_query *query, size_t query_size,
			uint32_t peers)
{
	struct ibat_query known = { 0 };
	int err;

	if (!ibat)
		return null_argument();
	err = query ? resize_query(&known, (const char *)query, query_size) : 0;
	if (err)
		return err;
	return prefetch_paths(&ibat->channel, &known, peers, &(struct prefetch_observer){ 0 });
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
