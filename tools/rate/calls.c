// SPDX-License-Identifier: MIT
#include "tools/rate/calls.h"

#include <windows.h>

#include <err.h>
#include <iba/ib_at_ioctl.h>
#include <iba/ibat.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define COLD (IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH)
#define BATCH 256

/* ibacm's shortest request and reply. */
#define MESSAGE_SIZE 88

static void check(int err)
{
	if (err)
		errx(1, "%s", ibat_last_error());
}

/* Valid until the next call. */
static const union socket_address *address_of(const struct workload *work, size_t index)
{
	union socket_address *address = &work->given[work->peers[index].given];

	*low_word_of(address) = work->peers[index].low_word;
	return address;
}

static struct ibat_query query_for(const struct workload *work, size_t index, uint32_t flags)
{
	const union socket_address *address = address_of(work, index);
	struct ibat_query query = { .by = IBAT_BY_GID, .flags = flags };

	if (work->by_gid)
		memcpy(&query.gid, &address->v6.sin6_addr, sizeof(query.gid));
	else
		check(ibat_query_set_addresses(&query, NULL, &address->any));
	return query;
}

/* A fresh answer leaves the shared table as it is. */
static struct ibat_path meet_peer(const struct workload *work, size_t index)
{
	struct ibat_query query =
		query_for(work, index, IBAT_QUERY_ADDRESS_ONLY | IBAT_QUERY_FRESH);
	struct ibat_path path;

	check(ibat_lookup(work->ibat, &query, &path));
	return path;
}

static void find_source(struct workload *work)
{
	struct ibat_address local = { .ip = meet_peer(work, work->count - 1).local };
	struct sockaddr_storage source;

	ibat_address_to_sockaddr(&local, &source);
	memcpy(&work->source, &source, sizeof(work->source));
}

static void look_up_each(struct workload *work, uint32_t flags)
{
	struct ibat_path path;

	for (size_t i = 0; i < work->count; i++) {
		struct ibat_query query = query_for(work, i, flags);

		check(ibat_lookup(work->ibat, &query, &path));
	}
}

static void pass_native(struct workload *work)
{
	struct ibat_path path;

	if (work->by_gid) {
		look_up_each(work, 0);
		return;
	}
	for (size_t i = 0; i < work->count; i++)
		check(ibat_resolve(work->ibat, NULL, &address_of(work, i)->any, &path));
}

static void pass_legacy(struct workload *work)
{
	IBAT_PATH_BLOB path;

	for (size_t i = 0; i < work->count; i++) {
		const struct sockaddr *destination = &address_of(work, i)->any;
		HRESULT result = IbatResolve(&work->source.any, destination, &path);

		if (result == E_PENDING)
			result = IbatResolvePath(&work->source.any, destination, &path, INFINITE);
		if (FAILED(result))
			errx(1, "IbatResolve failed with 0x%08x", (unsigned int)result);
	}
}

static void open_device(struct workload *work)
{
	for (size_t i = 0; i < work->count; i++) {
		struct ibat_path path = meet_peer(work, i);

		work->peers[i].mac = path.mac;
		work->port_guid = path.port_guid;
	}
	work->device = CreateFileA("\\\\.\\ibat", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
				   NULL, OPEN_EXISTING, 0, NULL);
	if (work->device == INVALID_HANDLE_VALUE)
		errx(1, "cannot open the device: error %u", (unsigned int)GetLastError());
}

static void pass_mac_to_path(struct workload *work)
{
	IOCTL_IBAT_MAC_TO_PATH_IN input = { .Version = IBAT_IOCTL_VERSION,
					    .PortGuid = work->port_guid };
	IOCTL_IBAT_MAC_TO_PATH_OUT output;
	DWORD returned;

	for (size_t i = 0; i < work->count; i++) {
		memcpy(input.DestMac, &work->peers[i].mac, sizeof(input.DestMac));
		if (!DeviceIoControl(work->device, IOCTL_IBAT_MAC_TO_PATH, &input, sizeof(input),
				     &output, sizeof(output), &returned, NULL))
			errx(1, "MAC_TO_PATH failed with error %u", (unsigned int)GetLastError());
	}
}

static void pass_cold(struct workload *work)
{
	look_up_each(work, COLD);
}

static void open_queue(struct workload *work)
{
	check(ibat_queue_open(work->ibat, &work->queue));
}

static void pass_bulk(struct workload *work)
{
	struct ibat_query queries[BATCH];
	struct ibat_path path;
	uint64_t tag;

	for (size_t first = 0; first < work->count; first += BATCH) {
		size_t count = MIN(work->count - first, BATCH);

		for (size_t i = 0; i < count; i++)
			queries[i] = query_for(work, first + i, COLD);
		check(ibat_queue_submit(work->queue, queries, count, first));
	}
	for (size_t i = 0; i < work->count; i++)
		check(ibat_queue_collect(work->queue, -1, &tag, &path));
}

static void pass_prefetch(struct workload *work)
{
	int paths = ibat_prefetch(work->ibat, &(struct ibat_query){ .flags = IBAT_QUERY_FRESH }, 0);

	check(MIN(paths, 0));
	if ((size_t)paths < work->count)
		errx(1, "the SA has only %d paths", paths);
}

/* The child ends when we do. */
static void start_echo(struct workload *work)
{
	char message[MESSAGE_SIZE];
	int ends[2];
	pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -1 : fork();

	if (child < 0)
		err(1, "cannot start the process that answers");
	close(ends[!child ? 0 : 1]);
	work->socket = ends[0];
	if (child)
		return;
	while (read(ends[1], message, sizeof(message)) > 0 &&
	       write(ends[1], message, sizeof(message)) > 0)
		;
	_exit(0);
}

static void pass_socket(struct workload *work)
{
	char message[MESSAGE_SIZE] = { 0 };

	for (size_t i = 0; i < work->count; i++)
		if (write(work->socket, message, sizeof(message)) <= 0 ||
		    read(work->socket, message, sizeof(message)) <= 0)
			errx(1, "the process that answers has gone");
}

/* One cache line for each peer, linked in a single ring, in random order. */
static void link_lines(struct workload *work)
{
	work->lines = aligned_alloc(sizeof(*work->lines), work->count * sizeof(*work->lines));
	if (!work->lines)
		errx(1, "out of memory");
	work->lines->next = work->lines;
	for (size_t i = 1; i < work->count; i++) {
		struct cache_line *before = &work->lines[(size_t)random() % i];

		work->lines[i].next = before->next;
		before->next = &work->lines[i];
	}
}

static void pass_memory(struct workload *work)
{
	for (struct cache_line *line = work->lines->next; line != work->lines;)
		line = line->next;
}

const struct call calls[] = {
	{ "native", "ibat_resolve(), warm", true, NULL, pass_native },
	{ "legacy", "IbatResolve(), warm", false, find_source, pass_legacy },
	{ "mac-to-path", "IOCTL_IBAT_MAC_TO_PATH, warm", false, open_device, pass_mac_to_path },
	{ "cold", "a new path from the SA, one at a time", true, NULL, pass_cold },
	{ "bulk", "a new path from the SA, all at once", true, open_queue, pass_bulk },
	{ "prefetch", "new paths from the SA, in a table of the whole partition", true, NULL,
	  pass_prefetch },
	{ "socket", "no lookup: a round trip on a Unix socket, to compare", true, start_echo,
	  pass_socket },
	{ "memory", "no lookup: one read from a cache line for each peer, to compare", true,
	  link_lines, pass_memory },
	{ 0 },
};
