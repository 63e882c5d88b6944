// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/doctor_hosts.h"

#include <errno.h>
#include <stdlib.h>

#include "common/address.h"
#include "common/cause.h"
#include "ibat/ibatctl/comparison.h"
#include "ibat/ibatctl/doctor_checks.h"
#include "ibat/ibatctl/host_lookup.h"
#include "ibat/ibatctl/trace.h"

struct outcome {
	const char *failed_check; /* NULL if no lookup has failed */
	const json_t *port;	  /* once the host has answered */
};

struct host_checks {
	struct channel *channel;
	struct host_set *set;
	json_t *ports, *findings;
	struct outcome *outcomes; /* one for each host */
	uint64_t began_ms;
};

static const char *check_for(int err)
{
	switch (cause_from_errno(err)) {
	case IBAT_CAUSE_LINK_DOWN:
		return "host-link";
	case IBAT_CAUSE_NO_NEIGHBOUR:
		return "host-silent";
	case IBAT_CAUSE_SA_SILENT:
		return "sa-silent";
	case IBAT_CAUSE_SA_REFUSED:
		return "host-path";
	case IBAT_CAUSE_UNKNOWN_PORT:
	case IBAT_CAUSE_NOT_LOCAL:
	case IBAT_CAUSE_OFF_LINK:
	case IBAT_CAUSE_NO_GID:
		return "host-route";
	default:
		return "host-failed";
	}
}

static void on_failed(void *context, size_t index, int err)
{
	struct host_checks *checks = context;

	checks->outcomes[index].failed_check = check_for(err);
}

static void on_found(void *context, size_t index, const struct ibat_path *path)
{
	struct host_checks *checks = context;
	const json_t *port;
	size_t i;

	json_array_foreach(checks->ports, i, port)
		if (number_of(port, "adapter") == path->adapter)
			checks->outcomes[index].port = port;
}

static int ask_all(struct host_checks *checks, const char *activity, uint32_t flags)
{
	for (size_t i = 0; i < checks->set->count; i++)
		checks->set->hosts[i].query.flags = flags;
	return hosts_resolve(checks->channel, checks->set,
			     &(struct host_observer){ .activity = activity,
						      .found = on_found,
						      .failed = on_failed,
						      .context = checks });
}

static void find(struct host_checks *checks, size_t index, const char *check, json_t *cause)
{
	const json_t *port = checks->outcomes[index].port;
	json_t *finding = add_finding(checks->findings, port ? text_of(port, "interface") : NULL,
				      check, cause);

	json_object_set_new(finding, "host", text_json(checks->set->hosts[index].text));
}

/* Linux asks nobody about a permanent entry, and only CAP_NET_ADMIN can make it ask again. */
static void check_was_asked(struct host_checks *checks, size_t index)
{
	struct ibat_query query = checks->set->hosts[index].query;
	struct trace_reply trace;

	query.flags = IBAT_QUERY_FROM_BROADCAST;
	if (strcmp(text_of(checks->outcomes[index].port, "link"), "kernel") != 0 ||
	    trace_lookup(checks->channel, &query, &trace))
		return;
	if (trace.flags & TRACE_STATIC_ENTRY)
		find(checks, index, "host-untested",
		     json_string(
			     "the host was not asked, because its neighbour entry is permanent"));
	else if (trace_was_cached(trace.address_age_ms, checks->began_ms))
		find(checks, index, "host-untested",
		     json_sprintf("ibatd could not make Linux ask the host, which last answered "
				  "%.0f s ago",
				  (double)trace.address_age_ms / 1000));
}

static int take_steps(struct host_checks *checks)
{
	struct host_set *set = checks->set;
	bool too_old = trace_is_unknown(checks->channel);
	int err = ask_all(checks, "Asking the hosts",
			  IBAT_QUERY_FROM_BROADCAST | (too_old ? 0 : IBAT_QUERY_CONFIRM));

	if (err)
		return err;
	for (size_t i = 0; i < set->count; i++)
		set->hosts[i].done = !port_has_sa_paths(checks->outcomes[i].port);
	err = ask_all(checks, "Asking the SA", IBAT_QUERY_FRESH | IBAT_QUERY_FROM_SA);
	for (size_t i = 0; i < set->count && !err; i++) {
		const char *check = checks->outcomes[i].failed_check;

		if (set->hosts[i].error)
			find(checks, i, check ? check : "host-name",
			     text_json(set->hosts[i].error));
		else if (too_old)
			find(checks, i, "host-untested",
			     json_string(
				     "the running ibatd is too old to send ARP or ND to a known "
				     "host again, and stays so until it is restarted"));
		else
			check_was_asked(checks, i);
	}
	return err;
}

int examine_hosts(struct channel *channel, struct host_set *set, json_t *findings)
{
	struct host_checks checks = {
		.channel = channel, .set = set, .findings = findings, .began_ms = trace_now_ms()
	};
	int err = fetch_settled_ports(channel, &checks.ports);

	if (err)
		return err;
	checks.outcomes = calloc(set->count, sizeof(*checks.outcomes));
	err = checks.outcomes ? take_steps(&checks)
			      : failure_set(IBAT_CAUSE_LIMIT, "out of memory");
	free(checks.outcomes);
	json_decref(checks.ports);
	return err;
}

void escalate_duplicates(const struct host_set *set, json_t *findings)
{
	struct ibat_ip ip;
	json_t *finding;
	size_t i;

	json_array_foreach(findings, i, finding) {
		if (strcmp(text_of(finding, "check"), "duplicate-address") != 0 ||
		    ip_parse(text_of(finding, "ip"), &ip))
			continue;
		for (const struct host *host = set->hosts; host < set->hosts + set->count; host++)
			if (ip_equal(&host->query.destination, &ip))
				json_object_update_new(finding,
						       json_pack("{ss so}", "severity", "error",
								 "host", text_json(host->text)));
	}
}
