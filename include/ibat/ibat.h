/* SPDX-License-Identifier: MIT */
/*
 * The native API: from an address to a path record. See docs/api.md.
 *
 * Every function may be called from any thread, and a handle still works after fork() or a restart
 * of the provider. A failure is a negative errno, which ibat_last_cause() and ibat_last_error()
 * explain.
 */
#ifndef IBAT_IBAT_H
#define IBAT_IBAT_H

#include <stddef.h>
#include <sys/socket.h>

#include <ibat/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibat;

/* With a NULL runtime_dir, the provider is sought in $IBAT_RUNTIME_DIR, or else /run/ibat. */
IBAT_API int ibat_open(const char *runtime_dir, struct ibat **ibat);
/* No call may be under way. NULL is ignored. */
IBAT_API void ibat_close(struct ibat *ibat);

/*
 * The inline functions further down pass the sizes that the program was compiled with, so that the
 * structures can grow. Only bindings for other languages call these directly.
 */
IBAT_API int ibat_resolve_sized(struct ibat *ibat, const struct sockaddr *source,
				const struct sockaddr *destination, struct ibat_path *path,
				size_t path_size);
IBAT_API int ibat_lookup_sized(struct ibat *ibat, const struct ibat_query *query, size_t query_size,
			       struct ibat_path *path, size_t path_size);
IBAT_API int ibat_get_adapters_sized(struct ibat *ibat, struct ibat_adapter **adapters,
				     size_t adapter_size);
IBAT_API int ibat_get_addresses_sized(struct ibat *ibat, struct ibat_address **addresses,
				      size_t address_size);

/* Waits for the path to an IPv4 or IPv6 address. With a NULL source the routing table chooses. */
static inline int ibat_resolve(struct ibat *ibat, const struct sockaddr *source,
			       const struct sockaddr *destination, struct ibat_path *path)
{
	return ibat_resolve_sized(ibat, source, destination, path, sizeof(*path));
}

/* The general form: by IP address, MAC or GID, with a timeout and QoS parameters. */
static inline int ibat_lookup(struct ibat *ibat, const struct ibat_query *query,
			      struct ibat_path *path)
{
	return ibat_lookup_sized(ibat, query, sizeof(*query), path, sizeof(*path));
}

IBAT_API int ibat_path_from_record_sized(struct ibat *ibat, const void *record,
					 struct ibat_path *path, size_t path_size);

/* Adds to the 64 bytes of a bare record, such as IbatQueryPath()'s, its port and table indexes. */
static inline int ibat_path_from_record(struct ibat *ibat, const void *record,
					struct ibat_path *path)
{
	return ibat_path_from_record_sized(ibat, record, path, sizeof(*path));
}

/*
 * Many lookups at once. A queue is for one thread at a time, and a forked child may only close it.
 * Closing it, which must come before ibat_close(), abandons what is under way. NULL is ignored.
 */
struct ibat_queue;

IBAT_API int ibat_queue_open(struct ibat *ibat, struct ibat_queue **queue);
IBAT_API void ibat_queue_close(struct ibat_queue *queue);

/* When poll() finds this readable, collect until -EAGAIN. It stays the queue's. */
IBAT_API int ibat_queue_fd(const struct ibat_queue *queue);

IBAT_API int ibat_queue_submit_sized(struct ibat_queue *queue, const struct ibat_query *queries,
				     size_t query_size, size_t count, uint64_t first_tag);
IBAT_API int ibat_queue_collect_sized(struct ibat_queue *queue, int wait_ms, uint64_t *tag,
				      struct ibat_path *path, size_t path_size);

/* Starts all the queries, or on failure none. Their tags count up from first_tag. */
static inline int ibat_queue_submit(struct ibat_queue *queue, const struct ibat_query *queries,
				    size_t count, uint64_t first_tag)
{
	return ibat_queue_submit_sized(queue, queries, sizeof(*queries), count, first_tag);
}

/*
 * Takes one finished lookup: sets its tag, and returns what ibat_lookup() would have. -EAGAIN if
 * none has finished within wait_ms (-1: no limit), or if there is none to wait for.
 */
static inline int ibat_queue_collect(struct ibat_queue *queue, int wait_ms, uint64_t *tag,
				     struct ibat_path *path)
{
	return ibat_queue_collect_sized(queue, wait_ms, tag, path, sizeof(*path));
}

/*
 * Reports changes to the adapters, to their addresses, and to the paths that it is told to watch.
 * The rules for threads, fork() and closing are those of a queue. See docs/events.md.
 */
struct ibat_monitor;

/* Every change after it returns is reported, so read the present state afterwards. */
IBAT_API int ibat_monitor_open(struct ibat *ibat, struct ibat_monitor **monitor);
IBAT_API void ibat_monitor_close(struct ibat_monitor *monitor);

/* When poll() finds this readable, read events until -EAGAIN. It stays the monitor's. */
IBAT_API int ibat_monitor_fd(const struct ibat_monitor *monitor);

IBAT_API int ibat_monitor_watch_sized(struct ibat_monitor *monitor, const struct ibat_query *query,
				      size_t query_size, const struct ibat_path *known,
				      size_t path_size, uint64_t tag);
IBAT_API int ibat_monitor_read_sized(struct ibat_monitor *monitor, int wait_ms,
				     struct ibat_event *event, size_t event_size);

/*
 * Has the monitor report, under tag, whenever the query's answer differs from the last. known is
 * the answer that the program holds; with NULL the present one is reported. It never waits, and
 * returns a number for ibat_monitor_unwatch().
 */
static inline int ibat_monitor_watch(struct ibat_monitor *monitor, const struct ibat_query *query,
				     const struct ibat_path *known, uint64_t tag)
{
	return ibat_monitor_watch_sized(monitor, query, sizeof(*query), known, sizeof(*known), tag);
}

/* No event of that watch follows. */
IBAT_API int ibat_monitor_unwatch(struct ibat_monitor *monitor, int watch);

/* Takes one event. -EAGAIN if none has come within wait_ms (-1: no limit). */
static inline int ibat_monitor_read(struct ibat_monitor *monitor, int wait_ms,
				    struct ibat_event *event)
{
	return ibat_monitor_read_sized(monitor, wait_ms, event, sizeof(*event));
}

IBAT_API int ibat_prefetch_sized(struct ibat *ibat, const struct ibat_query *query,
				 size_t query_size, uint32_t peers);

/*
 * Caches the SA's paths to every port of the partition, with one query for each adapter, and
 * returns their number. query, which may be NULL, chooses adapters and QoS. peers is how many the
 * program will look up, or 0 for all; if single queries are cheaper for so few, the result is 0.
 */
static inline int ibat_prefetch(struct ibat *ibat, const struct ibat_query *query, uint32_t peers)
{
	return ibat_prefetch_sized(ibat, query, sizeof(*query), peers);
}

/* These two return the number of items, and an array for ibat_free(). */
static inline int ibat_get_adapters(struct ibat *ibat, struct ibat_adapter **adapters)
{
	return ibat_get_adapters_sized(ibat, adapters, sizeof(**adapters));
}

static inline int ibat_get_addresses(struct ibat *ibat, struct ibat_address **addresses)
{
	return ibat_get_addresses_sized(ibat, addresses, sizeof(**addresses));
}

IBAT_API void ibat_free(void *array);

/* Sets the query's by, source, destination and scope_id. source may be NULL. */
IBAT_API int ibat_query_set_addresses(struct ibat_query *query, const struct sockaddr *source,
				      const struct sockaddr *destination);

/* Returns the length of the socket address. */
IBAT_API socklen_t ibat_address_to_sockaddr(const struct ibat_address *address,
					    struct sockaddr_storage *storage);

/* Packed fields of a record, as plain numbers. An MTU or rate code that is unknown gives 0. */
IBAT_API uint8_t ibat_record_sl(const struct ibat_path_record *record);
IBAT_API uint32_t ibat_record_mtu_bytes(const struct ibat_path_record *record);
IBAT_API uint32_t ibat_record_rate_mbps(const struct ibat_path_record *record);

/* Of this thread's last failure. The sentence lasts until its next. */
IBAT_API enum ibat_cause ibat_last_cause(void);
IBAT_API const char *ibat_last_error(void);

/* The general sentence for a cause. */
IBAT_API const char *ibat_cause_sentence(enum ibat_cause cause);

/* Of the library, such as "1.0.0". */
IBAT_API const char *ibat_version(void);

#ifdef __cplusplus
}
#endif

#endif
