// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/bulk.h"

#include <errno.h>
#include <stdio.h>

#include "common/address.h"
#include "ibat/client/queue.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/host_names.h"

#define FAILURES_SHOWN 20

struct bulk {
	struct host_set *set;
	struct ibat_queue *queue;
	json_t **rows; /* one for each host */
	size_t under_way, failed;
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

/* Takes the fields. */
static void set_row(struct bulk *bulk, size_t index, json_t *fields)
{
	bulk->rows[index] =
		json_pack("{so}", "destination", text_json(bulk->set->hosts[index].text));
	json_object_update_new(bulk->rows[index], fields);
}

static void set_failure(struct bulk *bulk, size_t index, const char *sentence)
{
	set_row(bulk, index, json_pack("{so}", "error", text_json(sentence)));
	bulk->failed++;
}

static int submit(struct bulk *bulk, size_t index)
{
	const struct host *host = &bulk->set->hosts[index];

	if (host->error) {
		set_failure(bulk, index, host->error);
		return 0;
	}
	bulk->under_way++;
	return queue_submit(bulk->queue, &host->query, 1, index);
}

/* ibacm believes its hosts file, so one that is out of date is worth knowing of. */
static int check_gid(const struct host_set *set, struct host *host, const struct ibat_gid *found)
{
	const struct ibat_gid *stated = &host->origin.gid;

	if (gid_is_zero(stated) || gid_equal(stated, found))
		return 0;
	failure_set(IBAT_CAUSE_INVALID,
		    "%s has the GID %s, not %s; if that is another host, put a comma before it",
		    host->text, gid_text(found).chars, gid_text(stated).chars);
	return host_set_reject(set, host);
}

static int collect(struct bulk *bulk)
{
	struct ibat_path path;
	uint64_t tag = 0;
	int err = queue_collect(bulk->queue, -1, &tag, &path);
	size_t index = (size_t)tag;
	struct host *host = &bulk->set->hosts[index];

	bulk->under_way--;
	if (err == -ENETUNREACH && host_take_next_address(host))
		return submit(bulk, index);
	if (err) {
		set_failure(bulk, index, failure_sentence());
		return 0;
	}
	err = check_gid(bulk->set, host, &path.record.dgid);
	if (host->error)
		set_failure(bulk, index, host->error);
	else
		set_row(bulk, index, path_json(&path));
	return err;
}

static int resolve_all(struct bulk *bulk, struct channel *channel)
{
	int err = queue_open(channel, &bulk->queue);
	size_t started = 0, count = bulk->set->count;

	if (err)
		return err;
	while (!err && (started < count || bulk->under_way))
		err = started < count && bulk->under_way < IBAT_QUEUE_MAX ? submit(bulk, started++)
									  : collect(bulk);
	queue_close(bulk->queue);
	return err;
}

static int report(const struct bulk *bulk, bool json)
{
	json_t *rows = json_array();
	size_t shown = 0;

	for (size_t i = 0; i < bulk->set->count; i++) {
		json_t *row = bulk->rows[i];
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
			   bulk->failed, bulk->set->count,
			   shown > FAILURES_SHOWN && !json ? "; --json gives every cause" : "");
}

int resolve_in_bulk(const struct invocation *invocation, struct host_set *set)
{
	struct bulk bulk = { .set = set, .rows = calloc(set->count, sizeof(json_t *)) };
	int result;

	if (!bulk.rows)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	result = resolve_all(&bulk, invocation->channel);
	if (!result)
		result = report(&bulk, invocation->json);
	for (size_t i = 0; i < set->count; i++)
		json_decref(bulk.rows[i]);
	free(bulk.rows);
	return result;
}
