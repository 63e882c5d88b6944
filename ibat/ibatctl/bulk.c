// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/bulk.h"

#include "ibat/format/path.h"
#include "ibat/ibatctl/host_lookup.h"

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

/* NULL if there is no memory. */
static json_t *a_row_for_each(const struct host_set *set)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < set->count; i++) {
		if (json_array_append_new(rows, json_pack("{so}", "destination",
							  text_json(set->hosts[i].text)))) {
			json_decref(rows);
			return NULL;
		}
	}
	return rows;
}

static void add_path(void *rows, size_t index, const struct ibat_path *path)
{
	json_object_update_new(json_array_get(rows, index), path_json(path));
}

static int report(const struct host_set *set, json_t *rows, bool json)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->hosts[i].error)
			json_object_set_new(json_array_get(rows, i), "error",
					    text_json(set->hosts[i].error));
	if (json)
		print_json(json_incref(rows));
	else
		print_table(rows, columns);
	return hosts_report_errors(set, json);
}

int resolve_in_bulk(const struct invocation *invocation, struct host_set *set)
{
	json_t *rows = a_row_for_each(set);
	int result;

	if (!rows)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	result = hosts_resolve(invocation->channel, set,
			       &(struct host_observer){ .activity = "Resolving",
							.found = add_path,
							.context = rows });
	if (!result)
		result = report(set, rows, invocation->json);
	json_decref(rows);
	return result;
}
