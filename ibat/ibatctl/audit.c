// SPDX-License-Identifier: MIT
/* ibatctl audit: what PathRecordSource=Broadcast costs on this fabric. */
#include <stdio.h>
#include <strings.h>

#include "common/address.h"
#include "ibat/format/table.h"
#include "ibat/ibatctl/comparison.h"
#include "ibat/ibatctl/host_lookup.h"

/* A way in which the group's value can differ from the SA's. */
static const struct cost {
	const char *check, *field;
	int sign; /* of the group's value less the SA's; 0 for either */
	const char *what, *unit, *consequence;
} costs[] = {
	{ "rate-low", "rate_gbps", -1, "understates the rate", " Gb/s",
	  "an adapter paces its traffic to the path's rate" },
	{ "rate-high", "rate_gbps", 1, "overstates the rate", " Gb/s",
	  "a slower link on the way will be congested" },
	{ "mtu-low", "mtu", -1, "understates the MTU", " bytes",
	  "packets are smaller than need be" },
	{ "mtu-high", "mtu", 1, "overstates the MTU", " bytes", "a switch will drop full packets" },
	{ "sl", "sl", 0, "gives another SL", "", "the traffic misses the SM's QoS policy" },
};

static double value_from(const json_t *peer, const char *side, const char *field)
{
	return number_of(json_object_get(peer, side), field);
}

static bool bears(const json_t *peer, const struct cost *cost)
{
	double excess =
		value_from(peer, "broadcast", cost->field) - value_from(peer, "sa", cost->field);

	return !json_object_get(peer, "error") &&
	       (cost->sign ? excess * cost->sign > 0 : excess != 0);
}

static void note(json_t *findings, const json_t *port, const char *check, json_t *cause)
{
	json_array_append_new(findings, json_pack("{ss ss so}", "check", check, "interface",
						  text_of(port, "interface"), "cause", cause));
}

static void weigh(json_t *findings, const json_t *port, const json_t *peers,
		  const struct cost *cost)
{
	const json_t *peer, *example = NULL;
	size_t i, count = 0;

	json_array_foreach(peers, i, peer)
		if (bears(peer, cost) && !count++)
			example = peer;
	if (example)
		note(findings, port, cost->check,
		     json_sprintf("Broadcast %s for %zu of %zu peers (%s: %g against %g%s), so %s",
				  cost->what, count, json_array_size(peers), text_of(example, "ip"),
				  value_from(example, "broadcast", cost->field),
				  value_from(example, "sa", cost->field), cost->unit,
				  cost->consequence));
}

static int audit_adapter(struct channel *channel, const json_t *port, json_t *audit)
{
	json_t *findings = json_object_get(audit, "findings"), *peers;
	int err = compare_paths(channel, port, SIZE_MAX, true, &peers);

	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++)
		weigh(findings, port, peers, &costs[i]);
	if (sls_differ(peers))
		note(findings, port, "sls-differ",
		     json_string(SLS_DIFFER ": only PathRecordSource=SA is safe here"));
	json_array_extend(json_object_get(audit, "peers"), peers);
	json_decref(peers);
	return 0;
}

static json_t *pair(const json_t *peer, const char *field)
{
	if (json_object_get(peer, "error"))
		return NULL;
	return json_sprintf("%g / %g", value_from(peer, "broadcast", field),
			    value_from(peer, "sa", field));
}

static void print_audit(const json_t *audit)
{
	static const struct field columns[] = {
		{ .key = "interface", .label = "INTERFACE" },
		{ .key = "ip", .label = "PEER" },
		{ .key = "rate", .label = "RATE (Gb/s)" },
		{ .key = "mtu", .label = "MTU" },
		{ .key = "sl", .label = "SL" },
		{ .key = "error", .label = "ERROR" },
		{ 0 },
	};
	json_t *rows = json_deep_copy(json_object_get(audit, "peers")), *row;
	const json_t *findings = json_object_get(audit, "findings");
	size_t i;

	json_array_foreach(rows, i, row) {
		json_object_set_new(row, "rate", pair(row, "rate_gbps"));
		json_object_set_new(row, "mtu", pair(row, "mtu"));
		json_object_set_new(row, "sl", pair(row, "sl"));
	}
	puts("Each pair is the broadcast group's value / the SA's.\n");
	print_table(rows, columns);
	json_decref(rows);
	putchar('\n');
	json_array_foreach(findings, i, row)
		printf("%s: %s.\n", text_of(row, "interface"), text_of(row, "cause"));
	if (json_array_size(findings))
		puts("\nFor the SA's paths: ibatctl reg set PathRecordSource SA");
	else
		puts("Broadcast costs nothing with these peers.");
}

/* A name stands in for an address that it does not have. */
static json_t *ip_json(const struct host *host)
{
	if (host->is_name && !host->name_error)
		return json_string(ip_text(&host->query.destination).chars);
	return text_json(host->text);
}

/*
 * Looking an address up makes it a known peer. Each that is not found adds a row with "ip" and
 * "error" to missing.
 */
static int meet_peers(const struct invocation *invocation, json_t *missing)
{
	struct host_set set = { .model.flags = IBAT_QUERY_ADDRESS_ONLY, .limit = HOST_SET_MAX };
	struct query_options options;
	int result = query_parse_options(invocation, OPTIONS_HOSTS, &set.model, &options);

	if (!result)
		result = hosts_gather(invocation, &options, &set);
	if (!result)
		result = hosts_resolve(invocation->channel, &set,
				       &(struct host_observer){ .activity = "Learning addresses" });
	for (size_t i = 0; i < set.count && !result; i++)
		if (set.hosts[i].error)
			json_array_append_new(missing,
					      json_pack("{so so}", "ip", ip_json(&set.hosts[i]),
							"error", text_json(set.hosts[i].error)));
	host_set_free(&set);
	return result;
}

static bool has_row_for(const json_t *peers, const char *ip)
{
	const json_t *peer;
	size_t i;

	json_array_foreach(peers, i, peer)
		if (!strcasecmp(text_of(peer, "ip"), ip))
			return true;
	return false;
}

/* One that has gone since it was learned has a row already. */
static void add_missing(json_t *peers, const json_t *missing)
{
	json_t *row;
	size_t i;

	json_array_foreach(missing, i, row)
		if (!has_row_for(peers, text_of(row, "ip")))
			json_array_append(peers, row);
}

static int audit_all(struct channel *channel, json_t *audit)
{
	size_t i, audited = 0;
	json_t *ports, *port;
	int err = fetch_report(channel, "ports", &ports);

	if (err)
		return err;
	json_array_foreach(ports, i, port) {
		if (err || !port_has_sa_paths(port))
			continue;
		err = audit_adapter(channel, port, audit);
		audited++;
	}
	json_decref(ports);
	if (!err && !audited)
		return failure_set(IBAT_CAUSE_NO_SA, "no adapter is up on a link that has an SA");
	return err;
}

static int fail_if_none_compared(const json_t *peers)
{
	const json_t *peer;
	size_t i;

	json_array_foreach(peers, i, peer)
		if (!json_object_get(peer, "error"))
			return 0;
	if (!json_array_size(peers))
		return failure_set(IBAT_CAUSE_UNKNOWN_PEER,
				   "no peer is known yet; name some: ibatctl audit HOST...");
	return failure_set(IBAT_CAUSE_SA_SILENT, "no peer could be compared: %s",
			   text_of(json_array_get(peers, 0), "error"));
}

static int audit_and_print(const struct invocation *invocation, json_t *audit, json_t *missing)
{
	json_t *peers = json_object_get(audit, "peers");
	int result = meet_peers(invocation, missing);

	if (!result)
		result = audit_all(invocation->channel, audit);
	if (result)
		return result;
	add_missing(peers, missing);
	result = fail_if_none_compared(peers);
	if (result)
		return result;
	if (invocation->json)
		return print_json(json_incref(audit));
	print_audit(audit);
	return 0;
}

static int run_audit(const struct invocation *invocation)
{
	json_t *audit = json_pack("{s[] s[]}", "peers", "findings"), *missing = json_array();
	int result = audit_and_print(invocation, audit, missing);

	if (!result && json_array_size(missing))
		result = failure_set(IBAT_CAUSE_NO_NEIGHBOUR, "%zu of the peers named failed: %s",
				     json_array_size(missing),
				     text_of(json_array_get(missing, 0), "error"));
	json_decref(missing);
	json_decref(audit);
	return result;
}

const struct command command_audit = {
	.name = "audit",
	.arguments = "[OPTION]... [HOST]...",
	.summary = "compare each peer's path from the broadcast group with the SA's",
	.help = "The command covers every known peer and each HOST, and sends one SA query for\n"
		"each. If a HOST is not found, it compares the others and exits with 1.\n\n"
		"Options:\n" HOST_OPTIONS_HELP "\nExamples:\n"
		"  ibatctl audit\n"
		"  ibatctl audit 192.0.2.2 192.0.2.3\n"
		"  ibatctl audit --suffix -ib 'node[01-16]'\n"
		"  ibatctl audit --json | jq -r '.findings[].cause'\n",
	.run = run_audit,
};
