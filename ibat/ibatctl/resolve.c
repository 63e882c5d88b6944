// SPDX-License-Identifier: MIT
/* The commands that look something up. */
#include "common/address.h"
#include "ibat/client/lookup.h"
#include "ibat/format/path.h"
#include "ibat/ibatctl/bulk.h"
#include "ibat/ibatctl/explain.h"
#include "ibat/ibatctl/query.h"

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

static int run_resolve(const struct invocation *invocation)
{
	struct ibat_query query = { .by = IBAT_BY_IP };
	const char *host_file;
	bool explain;
	int result = query_parse_resolve_options(invocation, &query, &host_file, &explain);

	if (result)
		return result;
	if (explain && (host_file || optind != invocation->argc - 1))
		return usage_error("--explain takes one destination");
	if (host_file || optind < invocation->argc - 1)
		return resolve_in_bulk(invocation, &query, host_file);
	if (optind == invocation->argc)
		return usage_error("resolve takes one or more addresses, or --hosts");
	result = query_parse_destination(invocation->argv[optind], &query);
	if (result)
		return result;
	return explain ? explain_lookup(invocation, &query) : look_up(invocation, &query);
}

static int look_up_mac(const struct invocation *invocation, uint32_t flags)
{
	struct ibat_query query = { .by = IBAT_BY_MAC, .flags = flags };
	int result = query_parse_options(invocation, &query);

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
	.arguments = "[OPTION]... IP...",
	.summary = "find the paths to IP addresses, GIDs or a job's hosts",
	.help = QUERY_OPTIONS_HELP
	"  --explain            show each step, and where each field came from\n"
	"  --gid                the destinations are GIDs\n"
	"  --hosts FILE         more of them: an address or name on each line; - is stdin\n"
	"\nSeveral destinations are resolved at once, and give a table or a JSON array.\n"
	"\nExamples:\n"
	"  ibatctl resolve 192.0.2.2\n"
	"  ibatctl resolve --from sa --service-id 0x1234 192.0.2.2\n"
	"  ibatctl resolve --json fe80::2%ibe0 | jq .dlid\n"
	"  ibatctl resolve --from sa --gid fe80::2:0:0:21 fe80::2:0:0:31\n"
	"  ibatctl resolve --timeout 500 --hosts hostfile\n",
	.run = run_resolve,
};

const struct command command_mac_to_gid = {
	.name = "mac-to-gid",
	.arguments = "[OPTION]... MAC",
	.summary = "find the GID of a known peer",
	.help = "Options:\n"
		"  --adapter ADAPTER    the adapter to use, by number or interface\n"
		"  --port-guid GUID     the local port to use\n\n"
		"Example:\n"
		"  ibatctl mac-to-gid 02:02:c9:2e:86:81\n",
	.run = run_mac_to_gid,
};

const struct command command_mac_to_path = {
	.name = "mac-to-path",
	.arguments = "[OPTION]... MAC",
	.summary = "find the path to a known peer",
	.help = QUERY_OPTIONS_HELP "\nExamples:\n"
				   "  ibatctl mac-to-path 02:02:c9:2e:86:81\n"
				   "  ibatctl mac-to-path --from sa --json 02-02-C9-2E-86-81\n",
	.run = run_mac_to_path,
};
