// SPDX-License-Identifier: MIT
/* The commands that look something up. */
#include <errno.h>
#include <stdio.h>

#include "common/address.h"
#include "ibat/client/lookup.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/bulk.h"
#include "ibat/ibatctl/explain.h"
#include "ibat/ibatctl/host_lookup.h"
#include "ibat/ibatctl/host_names.h"
#include "ibat/ibatctl/hostlist.h"
#include "ibat/ibatctl/query.h"
#include "ibat/ibatctl/trace.h"

static int look_up(const struct invocation *invocation, const struct ibat_query *query)
{
	bool address_only = query->flags & IBAT_QUERY_ADDRESS_ONLY;
	struct ibat_path path;
	json_t *answer;
	int result = lookup_path(invocation->channel, query, &path);

	if (result)
		return result;
	answer = address_only ? path_addresses_json(&path) : path_json(&path);
	if (invocation->json)
		return print_json(answer);
	print_fields(answer, path_fields, "");
	json_decref(answer);
	return 0;
}

static bool is_off_link(const struct invocation *invocation, struct ibat_query query)
{
	struct ibat_path path;

	query.flags = (query.flags | IBAT_QUERY_ADDRESS_ONLY) & ~(uint32_t)IBAT_QUERY_CONFIRM;
	return lookup_path(invocation->channel, &query, &path) == -ENETUNREACH;
}

static int resolve_one(const struct invocation *invocation, struct host_set *set, bool explain)
{
	struct host *host = set->hosts;
	int result;

	if (host->error)
		return failure_set(IBAT_CAUSE_INVALID, "%s", host->error);
	if (explain) {
		while (host->untried && is_off_link(invocation, host->query))
			host_take_next_address(host);
		return explain_lookup(invocation, &host->query);
	}
	do
		result = look_up(invocation, &host->query);
	while (result == -ENETUNREACH && host_take_next_address(host));
	return result ? host_explain(set, host, result) : 0;
}

/* A list gives a table even if it has one host, so that a script can rely on the form. */
static bool names_one_host(const struct invocation *invocation)
{
	return optind == invocation->argc - 1 &&
	       !strpbrk(invocation->argv[optind], "[" HOSTLIST_SEPARATORS);
}

/* After an upgrade the old ibatd may go on running, and --fresh still does what it did there. */
static void adapt_to_daemon(struct channel *channel, struct ibat_query *query, bool explain)
{
	bool confirm = query->flags & IBAT_QUERY_FRESH && query->by == IBAT_BY_IP;

	if ((confirm || explain) && trace_is_unknown(channel))
		fprintf(stderr,
			"ibatctl: note: the running ibatd is too old to %s, so this answer may be "
			"for a host that has gone down; restart ibatd to run the installed "
			"release\n",
			confirm ? "send ARP or ND to a known host again"
				: "give the age of what it has cached");
	else if (confirm)
		query->flags |= IBAT_QUERY_CONFIRM;
}

static int run_resolve(const struct invocation *invocation)
{
	struct host_set set = { .model.by = IBAT_BY_IP, .limit = HOST_SET_MAX };
	struct query_options options;
	int result = query_parse_options(
		invocation, OPTIONS_FOR_LOOKUP | OPTIONS_HOSTS | OPTIONS_GID | OPTIONS_EXPLAIN,
		&set.model, &options);
	bool single;

	if (result)
		return result;
	single = !options.host_file && names_one_host(invocation);
	if (options.explain && !single)
		return usage_error("--explain takes one destination");
	if (!options.host_file && optind == invocation->argc)
		return usage_error("resolve takes one or more addresses or names, or --hosts");

	adapt_to_daemon(invocation->channel, &set.model, options.explain);
	result = hosts_gather(invocation, &options, &set);
	if (!result)
		result = single ? resolve_one(invocation, &set, options.explain)
				: resolve_in_bulk(invocation, &set);
	host_set_free(&set);
	return result;
}

static int look_up_mac(const struct invocation *invocation, uint32_t flags)
{
	struct ibat_query query = { .by = IBAT_BY_MAC, .flags = flags };
	int result = query_parse_options(invocation, OPTIONS_FOR_LOOKUP, &query,
					 &(struct query_options){ 0 });

	if (result)
		return result;
	if (optind != invocation->argc - 1)
		return usage_error("%s takes one MAC address", invocation->argv[0]);
	if (mac_parse(invocation->argv[optind], &query.mac))
		return usage_error("\"%s\" is not a MAC address of six bytes",
				   invocation->argv[optind]);
	return look_up(invocation, &query);
}

static int run_mac_to_gid(const struct invocation *invocation)
{
	return look_up_mac(invocation, IBAT_QUERY_ADDRESS_ONLY);
}

static int run_mac_to_path(const struct invocation *invocation)
{
	return look_up_mac(invocation, 0);
}

const struct command command_resolve = {
	.name = "resolve",
	.arguments = "[OPTION]... HOST...",
	.summary = "find the paths to IP addresses, GIDs or a job's hosts",
	.help = QUERY_OPTIONS_HELP
	"  --fresh              repeat ARP or ND and any SA query instead of using a cache\n"
	"  --explain            show each step, its age, and where each field came from\n"
	"  --gid                treat each HOST as a GID\n" HOST_OPTIONS_HELP
	"Several hosts are resolved at once, and printed as a table or a JSON array.\n"
	"\nExamples:\n"
	"  ibatctl resolve 192.0.2.2\n"
	"  ibatctl resolve --from sa --service-id 0x1234 192.0.2.2\n"
	"  ibatctl resolve --json fe80::2%ibe0 | jq .dlid\n"
	"  ibatctl resolve --from sa --gid fe80::2:0:0:21 fe80::2:0:0:31\n"
	"  ibatctl resolve --suffix -ib 'node[01-16]'\n"
	"  ibatctl resolve --timeout 500 --hosts hostfile\n",
	.run = run_resolve,
};

const struct command command_mac_to_gid = {
	.name = "mac-to-gid",
	.arguments = "[OPTION]... MAC",
	.summary = "find the GID of a known peer from its MAC",
	.help = "\"ibatctl neighbours\" lists the known peers and their MACs.\n\n"
		"Options:\n"
		"  --adapter ADAPTER    use this adapter, given by number or interface\n"
		"  --port-guid GUID     use this local port\n"
		"\nExample:\n"
		"  ibatctl mac-to-gid 02:02:c9:2e:86:81\n",
	.run = run_mac_to_gid,
};

const struct command command_mac_to_path = {
	.name = "mac-to-path",
	.arguments = "[OPTION]... MAC",
	.summary = "find the path to a known peer from its MAC",
	.help = "\"ibatctl neighbours\" lists the known peers and their "
		"MACs.\n\n" QUERY_OPTIONS_HELP
		"  --fresh              repeat any SA query instead of using a cached path\n"
		"\nExamples:\n"
		"  ibatctl mac-to-path 02:02:c9:2e:86:81\n"
		"  ibatctl mac-to-path --from sa --json 02-02-C9-2E-86-81\n",
	.run = run_mac_to_path,
};
