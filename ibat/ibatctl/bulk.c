// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/bulk.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <sys/param.h>

#include "common/address.h"
#include "ibat/client/queue.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/host_file.h"
#include "ibat/ibatctl/query.h"

#define DESTINATIONS_MAX (1U << 20)
#define FAILURES_SHOWN 20
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

struct destination {
	char *text;
	bool is_name;
	struct addrinfo *addresses, *untried; /* of a name */
	struct ibat_query query;
	json_t *row;
};

struct bulk {
	const struct ibat_query *model;
	struct ibat_queue *queue;
	struct destination *destinations;
	size_t count, capacity, under_way, failed;
};

static const struct field columns[] = {
	{ .key = "destination", .label = "Destination" },
	{ .key = "source", .label = "Source" },
	{ .key = "dgid", .label = "DGID" },
	{ .key = "dlid", .label = "DLID" },
	{ .key = "pkey", .label = "P_Key", .notation = NOTATION_HEX },
	{ .key = "sl", .label = "SL" },
	{ .key = "mtu", .label = "MTU" },
	{ .key = "rate_gbps", .label = "Gb/s" },
	{ 0 },
};

/* getaddrinfo() would read 192.0.2 or 192.0.2.010 as some other address. */
static bool is_host_name(const char *text)
{
	const char *dot = strrchr(text, '.'), *last = dot ? dot + 1 : text;

	return !text[strspn(text, NAME_CHARACTERS)] &&
	       (*last ? last : text)[strspn(*last ? last : text, "0123456789.")];
}

static int add(struct bulk *bulk, const char *text, bool is_name)
{
	struct destination added = { .is_name = is_name, .query = *bulk->model };
	int result = is_name ? 0 : query_parse_destination(text, &added.query);

	if (result)
		return result;
	if (bulk->count == DESTINATIONS_MAX)
		return failure_set(IBAT_CAUSE_LIMIT, "the limit is %u destinations",
				   DESTINATIONS_MAX);
	if (bulk->count == bulk->capacity) {
		size_t capacity = MAX(2 * bulk->capacity, 64);
		void *grown = reallocarray(bulk->destinations, capacity, sizeof(added));

		if (!grown)
			return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
		bulk->destinations = grown;
		bulk->capacity = capacity;
	}
	added.text = strdup(text);
	if (!added.text)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	bulk->destinations[bulk->count++] = added;
	return 0;
}

static int add_host(void *context, const char *host)
{
	struct bulk *bulk = context;

	return add(bulk, host, bulk->model->by == IBAT_BY_IP && is_host_name(host));
}

/* Without a path, the destination has failed as failure_sentence() says. */
static void conclude(struct bulk *bulk, struct destination *destination,
		     const struct ibat_path *path)
{
	destination->row = json_pack("{ss}", "destination", destination->text);
	json_object_update_new(destination->row,
			       path ? path_json(path) : json_pack("{so}", "error", failure_json()));
	bulk->failed += !path;
}

static void take_next_address(struct destination *destination)
{
	const struct sockaddr *address = destination->untried->ai_addr;
	struct ibat_ip *ip = &destination->query.destination;

	if (address->sa_family == AF_INET)
		*ip = ip_from_v4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	else
		memcpy(ip, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(*ip));
	destination->untried = destination->untried->ai_next;
}

static int submit(struct bulk *bulk, size_t index)
{
	struct destination *destination = &bulk->destinations[index];

	if (destination->untried)
		take_next_address(destination);
	bulk->under_way++;
	return queue_submit(bulk->queue, &destination->query, 1, index);
}

static int start(struct bulk *bulk, size_t index)
{
	struct destination *destination = &bulk->destinations[index];
	const struct ibat_ip *source = &bulk->model->source;
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	int problem = 0;

	if (!ip_is_unspecified(source))
		hints.ai_family = ip_is_v4(source) ? AF_INET : AF_INET6;
	if (destination->is_name)
		problem = getaddrinfo(destination->text, NULL, &hints, &destination->addresses);
	if (problem) {
		failure_set(IBAT_CAUSE_INVALID, "cannot find the address of %s: %s",
			    destination->text, gai_strerror(problem));
		conclude(bulk, destination, NULL);
		return 0;
	}
	destination->untried = destination->addresses;
	return submit(bulk, index);
}

static int collect(struct bulk *bulk)
{
	struct ibat_path path;
	uint64_t index = 0;
	int err = queue_collect(bulk->queue, -1, &index, &path);
	struct destination *destination = &bulk->destinations[index];

	bulk->under_way--;
	/* A node's name often has its Ethernet address too. */
	if (err == -ENETUNREACH && destination->untried)
		return submit(bulk, (size_t)index);
	conclude(bulk, destination, err ? NULL : &path);
	return 0;
}

static int resolve_all(struct bulk *bulk, struct channel *channel)
{
	int err = queue_open(channel, &bulk->queue);
	size_t started = 0;

	if (err)
		return err;
	while (!err && (started < bulk->count || bulk->under_way))
		err = started < bulk->count && bulk->under_way < IBAT_QUEUE_MAX
			      ? start(bulk, started++)
			      : collect(bulk);
	queue_close(bulk->queue);
	return err;
}

static int report(const struct bulk *bulk, bool json)
{
	json_t *rows = json_array();
	size_t shown = 0;

	for (size_t i = 0; i < bulk->count; i++) {
		json_t *row = bulk->destinations[i].row;
		const char *error = json_string_value(json_object_get(row, "error"));

		if (json_array_append(rows, row)) {
			json_decref(rows);
			return print_json(NULL);
		}
		if (error && shown++ < FAILURES_SHOWN)
			fprintf(stderr, "ibatctl: %s\n", error);
	}
	if (json) {
		print_json(rows);
	} else {
		print_table(rows, columns);
		json_decref(rows);
	}
	if (!bulk->failed)
		return 0;
	return failure_set(IBAT_CAUSE_NO_NEIGHBOUR, "%zu of %zu destinations have no path%s",
			   bulk->failed, bulk->count,
			   shown > FAILURES_SHOWN && !json ? "; --json gives every cause" : "");
}

int resolve_in_bulk(const struct invocation *invocation, const struct ibat_query *model,
		    const char *host_file)
{
	struct bulk bulk = { .model = model };
	int result = 0;

	for (int i = optind; i < invocation->argc && !result; i++)
		result = add(&bulk, invocation->argv[i], false);
	if (!result && host_file)
		result = host_file_read(host_file, add_host, &bulk);
	if (!result && !bulk.count)
		result = failure_set(IBAT_CAUSE_INVALID, "the host file names no host");
	if (!result)
		result = resolve_all(&bulk, invocation->channel);
	if (!result)
		result = report(&bulk, invocation->json);

	for (size_t i = 0; i < bulk.count; i++) {
		if (bulk.destinations[i].addresses)
			freeaddrinfo(bulk.destinations[i].addresses);
		json_decref(bulk.destinations[i].row);
		free(bulk.destinations[i].text);
	}
	free(bulk.destinations);
	return result;
}
