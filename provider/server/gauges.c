// SPDX-License-Identifier: MIT
#include "provider/server/gauges.h"

#include "common/path_record.h"
#include "provider/base/limits.h"
#include "provider/ipoib/guest_state.h"
#include "provider/kernel/roce_hops.h"
#include "provider/registry/review.h"
#include "provider/registry/setting_table.h"
#include "provider/resolve/path_cache.h"
#include "provider/resolve/peer_table.h"
#include "provider/resolve/resolver.h"
#include "provider/server/status_names.h"

/* Prometheus' convention is bytes, as in node_exporter's InfiniBand rates. */
#define BYTES_PER_MEGABIT 125000

/* The service, a port or an adapter, labelled as its counters are. */
struct subject {
	const struct gauge_sink *sink;
	const char *scope;
	json_t *name;
};

struct metric {
	const char *name, *type, *help;
};

/* Takes value, and labels, which may be NULL. */
static void add_sample(const struct subject *subject, const struct metric *metric,
		       const char *suffix, json_t *labels, json_t *value)
{
	json_t *all = json_pack("{sO}", subject->scope, subject->name);

	if (labels)
		json_object_update_new(all, labels);
	subject->sink->add(subject->sink->context,
			   json_pack("{ss ss ss ss* so so}", "metric", metric->name, "type",
				     metric->type, "help", metric->help, "suffix", suffix, "labels",
				     all, "value", value));
}

static void labelled_gauge(const struct subject *subject, const char *name, const char *help,
			   json_t *labels, uint64_t value)
{
	add_sample(subject, &(struct metric){ name, "gauge", help }, NULL, labels,
		   json_integer((json_int_t)value));
}

static void gauge(const struct subject *subject, const char *name, const char *help, uint64_t value)
{
	labelled_gauge(subject, name, help, NULL, value);
}

static void table_size(const struct subject *subject, const char *table, size_t entries,
		       size_t limit)
{
	labelled_gauge(subject, "table_entries", "entries in the table",
		       json_pack("{ss}", "table", table), entries);
	labelled_gauge(subject, "table_limit", "most entries that the table can hold",
		       json_pack("{ss}", "table", table), limit);
}

static void service_gauges(const struct subject *service, const struct config *config,
			   const struct acm_server *acm)
{
	struct settings settings;
	struct why why;

	config_settings(config, CONFIG_SERVICE, &settings);
	gauge(service, "ibacm_enabled", "the ServeIbacm setting", settings.serve_ibacm);
	gauge(service, "ibacm_serving", "1 if ibatd is standing in for ibacm",
	      acm_server_serves_ibacm(acm));
	gauge(service, "kernel_paths_enabled", "the ServeKernel setting", settings.serve_kernel);
	gauge(service, "kernel_paths_serving", "1 if ibatd answers the kernel's path queries",
	      acm_server_serves_kernel(acm));
	gauge(service, "settings_valid",
	      "1 if the running settings have no bad value and no misspelt or misplaced name",
	      !review_refuse(config_store(config), FAULTS_STRICT, &why));
	gauge(service, "settings_current", "1 if the file on disk holds the running settings",
	      config_compare_with_disk(config, &why) == DRIFT_NONE);
}

static void limit_gauges(const struct subject *service, const struct adapter_set *set)
{
	adapter_set_report_limit(set);
	for (enum limit limit = 0; limit < LIMIT_KINDS; limit++)
		labelled_gauge(service, "limit_reached",
			       "1 if the limit has been reached in the last five minutes",
			       json_pack("{ss ss}", "limit", limit_name(limit), "finding",
					 limit_is_harmless(limit) ? "advice" : "error"),
			       limit_is_reported(set->runtime, limit));
}

static void latency_histogram(const struct subject *port, const struct sa_latency *latency)
{
	static const struct metric metric = { "sa_latency_seconds", "histogram",
					      "time from a request's first try to its answer" };
	json_int_t count = 0;

	for (size_t i = 0; i <= SA_LATENCY_BOUNDS; i++) {
		json_t *bound =
			i < SA_LATENCY_BOUNDS
				? json_sprintf("%g", (double)sa_latency_bounds[i] / MSEC_PER_SEC)
				: json_string("+Inf");

		count += (json_int_t)latency->counts[i];
		add_sample(port, &metric, "_bucket", json_pack("{so}", "le", bound),
			   json_integer(count));
	}
	add_sample(port, &metric, "_sum", NULL, json_real((double)latency->sum / MSEC_PER_SEC));
	add_sample(port, &metric, "_count", NULL, json_integer(count));
}

static void count_group(void *count, const struct group_view *group)
{
	++*(size_t *)count;
}

static void port_gauges(const struct subject *subject, struct port *port)
{
	const struct sa_client *sa = port_sa(port);
	bool active = port_attr(port)->state == PORT_ACTIVE;
	size_t groups = 0;

	gauge(subject, "port_active", "1 if the port's state is Active", active);
	groups_visit(port_groups(port), count_group, &groups);
	table_size(subject, "groups", groups, PORT_GROUPS_MAX);
	if (!sa)
		return;
	gauge(subject, "sa_reachable",
	      "1 if the port is active and the SA has not left its latest requests unanswered",
	      active && !sa_client_unanswered(sa));
	latency_histogram(subject, sa_client_latency(sa));
	port_probe_sa(port);
}

static void adapter_tables(const struct subject *subject, struct adapter *adapter)
{
	const struct guest_state *guests =
		adapter->ops->guests ? adapter->ops->guests(adapter) : NULL;

	if (adapter->resolver) {
		struct resolver_sizes sizes = resolver_sizes(adapter->resolver);

		table_size(subject, "peers", sizes.peers, RESOLVER_PEERS_MAX);
		table_size(subject, "addresses", sizes.addresses, RESOLVER_ADDRESSES_MAX);
		table_size(subject, "paths", sizes.paths, RESOLVER_PATHS_MAX);
	}
	if (adapter->ops->next_hops)
		table_size(subject, "next_hops", adapter->ops->next_hops(adapter), ROCE_HOPS_MAX);
	if (guests)
		table_size(subject, "guest_addresses",
			   HASH_COUNT(guests->table.claims[CLAIM_ADDRESS]), GUEST_ADDRESSES_MAX);
}

static void running_gauges(const struct subject *subject, struct adapter *adapter)
{
	const struct partition *partition = adapter->partition;
	struct ibat_adapter info;

	adapter_describe(adapter, &info);
	labelled_gauge(subject, "adapter_info", "the adapter's port, link and partition",
		       json_pack("{so ss so}", "port", port_name(adapter->port), "link",
				 setting_find("Link")->choices[adapter->settings.link], "pkey",
				 json_sprintf("0x%04x", be16toh(info.pkey))),
		       1);
	gauge(subject, "adapter_mtu_bytes", "the adapter's IP MTU", info.mtu);
	gauge(subject, "adapter_rate_bytes_per_second", "the rate of the adapter's port",
	      (uint64_t)port_attr(adapter->port)->rate_mbps * BYTES_PER_MEGABIT);
	if (partition && partition->group.mtu)
		gauge(subject, "adapter_group_rate_bytes_per_second",
		      "the rate of the adapter's broadcast group",
		      (uint64_t)rate_mbps(partition->group.rate) * BYTES_PER_MEGABIT);
	adapter_tables(subject, adapter);
}

/* Every state has a sample at all times, so that a series never goes stale in the wrong one. */
static void adapter_gauges(const struct subject *subject, struct adapter *adapter)
{
	const struct setting *source = setting_find("PathRecordSource");
	const char *state;

	gauge(subject, "adapter_up", "1 if the adapter is up", adapter->state == ADAPTER_UP);
	for (unsigned int i = 0; (state = adapter_state_name(i)); i++)
		labelled_gauge(subject, "adapter_state", "1 for the state that the adapter is in",
			       json_pack("{ss}", "state", state), adapter->state == i);
	for (uint32_t i = 0; i <= source->max; i++)
		labelled_gauge(subject, "adapter_path_source",
			       "1 for the adapter's PathRecordSource",
			       json_pack("{ss}", "source", source->choices[i]),
			       adapter->settings.path_source == i);
	if (adapter->ops)
		running_gauges(subject, adapter);
}

void report_gauges_to(struct adapter_set *set, const struct acm_server *acm,
		      const struct gauge_sink *sink)
{
	struct subject subject = { sink, "service", json_string("ibatd") };
	const struct shared_port *shared;
	struct adapter *adapter;

	service_gauges(&subject, set->config, acm);
	limit_gauges(&subject, set);
	json_decref(subject.name);
	LL_FOREACH(set->ports, shared) {
		subject = (struct subject){ sink, "port", port_name(shared->port) };
		port_gauges(&subject, shared->port);
		json_decref(subject.name);
	}
	DL_FOREACH(set->adapters, adapter) {
		subject = (struct subject){ sink, "adapter", unique_name(set, adapter) };
		adapter_gauges(&subject, adapter);
		json_decref(subject.name);
	}
}
