// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/comparison.h"

#include "common/address.h"
#include "ibat/client/queue.h"
#include "ibat/format/path.h"

/* Long enough for three ARP requests. */
/* An SA that is 8 s behind still works. */
#define PEER_TIMEOUT_MS 9000
/* Peers at a time, so that none's timeout passes while it waits for its turn at the SA. */
#define WINDOW 256

/* A lookup's tag is twice its peer's index, plus its side. */
static const struct {
	const char *key;
	uint32_t flags;
} sides[] = {
	{ "sa", IBAT_QUERY_FROM_SA | IBAT_QUERY_FRESH },
	{ "broadcast", IBAT_QUERY_FROM_BROADCAST },
};

bool port_has_sa_paths(const json_t *port)
{
	return !strcmp(text_of(port, "state"), "up") &&
	       json_is_true(json_object_get(port, "has_sa"));
}

/* People know a peer best by its IPv4 address, and least by its link-local one. */
static int familiarity(const json_t *row)
{
	struct ibat_ip ip;

	if (ip_parse(text_of(row, "ip"), &ip) || ip_is_link_local(&ip))
		return 0;
	return ip_is_v4(&ip) ? 2 : 1;
}

/* The report has a row for each address, and those of one peer are adjacent. */
static json_t *distinct_peers(const json_t *neighbours, const json_t *port, size_t limit)
{
	json_t *peers = json_array(), *last = NULL;
	const json_t *row;
	size_t i;

	json_array_foreach(neighbours, i, row) {
		if (number_of(row, "adapter") != number_of(port, "adapter") || !*text_of(row, "ip"))
			continue;
		if (!strcmp(text_of(row, "mac"), text_of(last, "mac"))) {
			if (familiarity(row) > familiarity(last))
				json_object_set(last, "ip", json_object_get(row, "ip"));
			continue;
		}
		if (json_array_size(peers) == limit)
			break;
		last = json_pack("{ss ss ss ss}", "interface", text_of(row, "interface"), "ip",
				 text_of(row, "ip"), "mac", text_of(row, "mac"), "gid",
				 text_of(row, "gid"));
		json_array_append_new(peers, last);
	}
	return peers;
}

static int ask(struct ibat_queue *queue, const json_t *port, const json_t *peers, size_t index,
	       size_t side_count)
{
	struct ibat_query queries[ARRAY_SIZE(sides)];

	for (size_t side = 0; side < side_count; side++) {
		queries[side] =
			(struct ibat_query){ .by = IBAT_BY_MAC,
					     .flags = IBAT_QUERY_ADAPTER | IBAT_QUERY_FABRIC_SL |
						      sides[side].flags,
					     .timeout_ms = PEER_TIMEOUT_MS,
					     .adapter = (uint32_t)number_of(port, "adapter") };
		mac_parse(text_of(json_array_get(peers, index), "mac"), &queries[side].mac);
	}
	return queue_submit(queue, queries, side_count, index * ARRAY_SIZE(sides));
}

static void take_answer(struct ibat_queue *queue, json_t *peers)
{
	struct ibat_path path;
	uint64_t tag = 0;
	int err = queue_collect(queue, -1, &tag, &path);
	json_t *peer = json_array_get(peers, (size_t)tag / ARRAY_SIZE(sides));

	if (err)
		json_object_set_new(peer, "error", failure_json());
	else
		json_object_set_new(peer, sides[tag % ARRAY_SIZE(sides)].key, path_json(&path));
}

static int ask_all(struct channel *channel, const json_t *port, json_t *peers, size_t side_count)
{
	size_t asked = 0, under_way = 0;
	struct ibat_queue *queue;
	int err = queue_open(channel, &queue);

	if (err)
		return err;
	while (!err && (asked < json_array_size(peers) || under_way)) {
		if (asked < json_array_size(peers) && under_way < WINDOW) {
			err = ask(queue, port, peers, asked++, side_count);
			under_way += side_count;
		} else {
			take_answer(queue, peers);
			under_way--;
		}
	}
	queue_close(queue);
	return err;
}

int compare_paths(struct channel *channel, const json_t *port, size_t limit, bool with_broadcast,
		  json_t **peers)
{
	json_t *neighbours;
	int err = fetch_report(channel, "neighbours", &neighbours);

	if (err)
		return err;
	*peers = distinct_peers(neighbours, port, limit);
	json_decref(neighbours);
	err = ask_all(channel, port, *peers, with_broadcast ? 2 : 1);
	if (err)
		json_decref(*peers);
	return err;
}

bool sls_differ(const json_t *peers)
{
	unsigned int seen = 0;
	const json_t *peer;
	size_t i;

	json_array_foreach(peers, i, peer) {
		const json_t *path = json_object_get(peer, "sa");

		if (path && !json_object_get(path, "loopback"))
			seen |= 1U << (unsigned int)number_of(path, "sl");
	}
	return seen & (seen - 1);
}
