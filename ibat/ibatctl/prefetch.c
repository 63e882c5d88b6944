// SPDX-License-Identifier: MIT
/* ibatctl prefetch: has ibatd cache the SA's paths before a job needs them. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "common/address.h"
#include "ibat/client/prefetch.h"
#include "ibat/format/table.h"
#include "ibat/ibatctl/host_lookup.h"
#include "ibat/ibatctl/host_names.h"
#include "ibat/ibatctl/progress.h"

/* A host whose address has been learned. */
struct found_host {
	uint32_t adapter;
	struct ibat_gid gid;
	struct host *host;
};

struct prefetch_run {
	struct channel *channel;
	struct host_set set;
	struct found_host *found;
	size_t found_count;
	json_t *rows; /* one for each adapter */
};

static const struct field columns[] = {
	{ .key = "interface", .label = "Interface" },
	{ .key = "method", .label = "Method" },
	{ .key = "paths", .label = "Paths" },
	{ .key = "peers", .label = "Peers" },
	{ .key = "valid_s", .label = "Valid for", .unit = " s" },
	{ .key = "reason", .label = "Reason" },
	{ 0 },
};

static void on_starting(void *rows, const struct ibat_adapter *adapter)
{
	progress_show("Waiting for the SA's table of paths on %s", adapter->interface);
}

static json_t *outcome_json(const struct prefetch_reply *reply)
{
	if (!reply)
		return json_pack("{ss so}", "method", "none", "reason", failure_json());
	if (!reply->paths)
		return json_pack("{ss}", "method", "single");
	return json_pack("{ss sI sI}", "method",
			 reply->flags & PREFETCH_REUSED ? "cached" : "table", "paths",
			 (json_int_t)reply->paths, "valid_s",
			 (json_int_t)(reply->valid_for_ms + 500) / 1000);
}

static void on_ended(void *rows, const struct ibat_adapter *adapter,
		     const struct prefetch_reply *reply)
{
	json_t *row = json_pack("{sI so}", "adapter", (json_int_t)adapter->number, "interface",
				text_json(adapter->interface));

	json_object_update_new(row, outcome_json(reply));
	json_array_append_new(rows, row);
}

/* Adds a row for each adapter, and returns the number of paths. */
static int fetch_tables(struct prefetch_run *run, const struct ibat_query *query, uint32_t peers)
{
	int result =
		prefetch_paths(run->channel, query, peers,
			       &(struct prefetch_observer){ on_starting, on_ended, run->rows });

	progress_clear();
	return result;
}

/* A job's list has this node too, and Debian gives a node's own name a loopback address. */
static void skip_this_node(struct host *host)
{
	while (!host->error && !host->done && ip_is_loopback(&host->query.destination))
		host->done = !host_take_next_address(host);
}

static void on_found(void *context, size_t index, const struct ibat_path *path)
{
	struct prefetch_run *run = context;

	run->found[run->found_count++] =
		(struct found_host){ path->adapter, path->record.dgid, &run->set.hosts[index] };
}

static int learn_addresses(struct prefetch_run *run)
{
	run->found = calloc(run->set.count, sizeof(*run->found));
	if (!run->found)
		return failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	for (size_t i = 0; i < run->set.count; i++) {
		skip_this_node(&run->set.hosts[i]);
		run->set.hosts[i].query.flags |= IBAT_QUERY_ADDRESS_ONLY;
	}
	return hosts_resolve(run->channel, &run->set,
			     &(struct host_observer){ .activity = "Learning addresses",
						      .found = on_found,
						      .context = run });
}

static int by_adapter_and_gid(const void *first, const void *second)
{
	const struct found_host *a = first, *b = second;

	if (a->adapter != b->adapter)
		return a->adapter < b->adapter ? -1 : 1;
	return memcmp(&a->gid, &b->gid, sizeof(a->gid));
}

/* An SA that is behind is not helped by more queries, and a path that is not kept is no use. */
static bool rules_out_single_queries(int err)
{
	return err == -ETIMEDOUT || err == -ETIME || err == -EINVAL;
}

/* paths is the outcome of its adapter's table. Lookups take from that what it has. */
static int prepare_for_path(struct prefetch_run *run, struct host *host, int paths)
{
	host->query.flags &=
		~(uint32_t)(IBAT_QUERY_ADDRESS_ONLY | (paths > 0 ? IBAT_QUERY_FRESH : 0));
	host->query.flags |= IBAT_QUERY_FROM_SA;
	host->done = paths == -ENOLINK;
	return rules_out_single_queries(paths) ? host_set_reject(&run->set, host) : 0;
}

/* The hosts are those of one adapter, sorted. */
static int prefetch_for(struct prefetch_run *run, const struct found_host *hosts, size_t count)
{
	struct ibat_query query = run->set.model;
	size_t row_index = json_array_size(run->rows);
	uint32_t peers = 1;
	int paths, err = 0;
	json_t *row;

	for (size_t i = 1; i < count; i++)
		peers += !gid_equal(&hosts[i].gid, &hosts[i - 1].gid);
	query.flags |= IBAT_QUERY_ADAPTER;
	query.adapter = hosts->adapter;
	paths = fetch_tables(run, &query, peers);
	for (size_t i = 0; i < count && !err; i++)
		err = prepare_for_path(run, hosts[i].host, paths);

	row = json_array_get(run->rows, row_index);
	json_object_set_new(row, "peers", json_integer(peers));
	if (paths < 0 && paths != -ENOLINK && !rules_out_single_queries(paths))
		json_object_set_new(row, "method", json_string("single"));
	return err;
}

static int prefetch_hosts(struct prefetch_run *run)
{
	int err = learn_addresses(run);

	if (err)
		return err;
	qsort(run->found, run->found_count, sizeof(*run->found), by_adapter_and_gid);
	for (size_t first = 0, end = 0; first < run->found_count && !err; first = end) {
		while (end < run->found_count &&
		       run->found[end].adapter == run->found[first].adapter)
			end++;
		err = prefetch_for(run, run->found + first, end - first);
	}
	if (err)
		return err;
	return hosts_resolve(run->channel, &run->set,
			     &(struct host_observer){ .activity = "Fetching paths" });
}

static json_t *failures_json(const struct host_set *set)
{
	json_t *failures = json_array();

	for (size_t i = 0; i < set->count; i++) {
		const struct host *host = &set->hosts[i];

		if (host->error)
			json_array_append_new(failures, json_pack("{so so}", "destination",
								  text_json(host->text), "error",
								  text_json(host->error)));
	}
	return failures;
}

static bool has_paths(const json_t *rows, const json_t *port)
{
	const json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		if (json_equal(json_object_get(row, "adapter"), json_object_get(port, "adapter")))
			return strcmp(text_of(row, "method"), "none") != 0;
	return false;
}

/* That is the default, and under it a prefetch seems to do nothing. */
static void mention_broadcast(const struct prefetch_run *run)
{
	json_t *ports, *port;
	size_t i;

	if (fetch_report(run->channel, "ports", &ports))
		return;
	json_array_foreach(ports, i, port)
		if (has_paths(run->rows, port) &&
		    !strcasecmp(text_of(port, "path_source"), "broadcast"))
			printf("%s has PathRecordSource=Broadcast, so a lookup gets these paths "
			       "only if it asks for the SA's path.\n",
			       text_of(port, "interface"));
	json_decref(ports);
}

/* A failure leaves the other adapters' rows worth printing. */
static int prefetch_and_print(struct prefetch_run *run, bool json)
{
	int result = run->set.count ? prefetch_hosts(run) : fetch_tables(run, &run->set.model, 0);

	if (result < 0 && !json_array_size(run->rows))
		return result;
	if (json) {
		print_json(json_pack("{sO so}", "adapters", run->rows, "failures",
				     failures_json(&run->set)));
	} else if (json_array_size(run->rows)) {
		print_table(run->rows, columns);
		if (result >= 0)
			mention_broadcast(run);
	}
	return result < 0 ? result : hosts_report_errors(&run->set, json);
}

static int run_prefetch(const struct invocation *invocation)
{
	struct prefetch_run run = { .channel = invocation->channel,
				    .set = { .model.by = IBAT_BY_IP, .limit = HOST_SET_MAX } };
	struct query_options options;
	int result = query_parse_options(invocation, OPTIONS_FOR_SA | OPTIONS_HOSTS | OPTIONS_GID,
					 &run.set.model, &options);

	if (result)
		return result;
	result = hosts_gather(invocation, &options, &run.set);
	run.rows = json_array();
	if (!result)
		result = prefetch_and_print(&run, invocation->json);
	json_decref(run.rows);
	free(run.found);
	host_set_free(&run.set);
	return result;
}

const struct command command_prefetch = {
	.name = "prefetch",
	.arguments = "[OPTION]... [HOST]...",
	.summary = "cache the SA's paths to a whole partition, or to a job's hosts",
	.help = "With no HOST, each adapter asks the SA for one table of all its paths. If you\n"
		"name hosts, ibatd also resolves their IP addresses. If you name only a few, it\n"
		"asks the SA for their paths one by one instead of for a table.\n\n"
		"Options:\n" QUERY_ADAPTER_OPTIONS_HELP
		"  --fresh              ask the SA even if the paths have just been "
		"fetched\n" QUERY_QOS_OPTIONS_HELP
		"  --timeout MS         give up on each step after this many milliseconds\n"
		"  --gid                treat each HOST as a GID\n" HOST_OPTIONS_HELP
		"\nExamples:\n"
		"  ibatctl prefetch\n"
		"  ibatctl prefetch --suffix -ib 'node[001-256]'\n"
		"  ibatctl prefetch --hosts \"$PBS_NODEFILE\"\n"
		"  ibatctl prefetch --adapter ib0 --service-id 0x1061144 --qos-class 0\n",
	.run = run_prefetch,
};
