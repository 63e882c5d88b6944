// SPDX-License-Identifier: MIT
/* The commands that look something up. */
#include "common/address.h"
#include "ibat/client/lookup.h"
#include "ibat/ibatctl/path.h"
#include "ibat/ibatctl/query.h"

static int parse_mac(const char *text, struct ibat_query *query)
{
	if (mac_parse(text, &query->mac))
		return usage_error("\"%s\" is not a MAC address of six bytes", text);
	return 0;
}

static int parse_query(const struct invocation *invocation, struct ibat_query *query)
{
	bool by_mac = query->by == IBAT_BY_MAC;
	int result = query_parse_options(invocation, query);

	if (result)
		return result;
	if (optind != invocation->argc - 1)
		return usage_error("%s takes one %s address", invocation->argv[0],
				   by_mac ? "MAC" : "IP");
	return by_mac ? parse_mac(invocation->argv[optind], query)
		      : query_parse_destination(invocation->argv[optind], query);
}

static int look_up(const struct invocation *invocation, enum ibat_query_by by, uint32_t flags)
{
	struct ibat_query query = { .by = by, .flags = flags };
	struct ibat_path path;
	json_t *answer;
	int result = parse_query(invocation, &query);

	if (!result)
		result = lookup_path(invocation->channel, &query, &path);
	if (result)
		return result;

	answer = flags & IBAT_QUERY_ADDRESS_ONLY ? path_addresses_json(&path) : path_json(&path);
	if (invocation->json)
		return print_json(answer);
	print_fields(answer, path_fields, "");
	json_decref(answer);
	return 0;
}

static int run_resolve(const struct invocation *invocation)
{
	return look_up(invocation, IBAT_BY_IP, 0);
}

static int run_mac_to_gid(const struct invocation *invocation)
{
	return look_up(invocation, IBAT_BY_MAC, IBAT_QUERY_ADDRESS_ONLY);
}

static int run_mac_to_path(const struct invocation *invocation)
{
	return look_up(invocation, IBAT_BY_MAC, 0);
}

const struct command command_resolve = {
	.name = "resolve",
	.arguments = "[OPTION]... IP",
	.summary = "find the path to an IP address",
	.help = QUERY_OPTIONS_HELP "\nExamples:\n"
				   "  ibatctl resolve 192.0.2.2\n"
				   "  ibatctl resolve --from sa --service-id 0x1234 192.0.2.2\n"
				   "  ibatctl resolve --json fe80::2%ibe0 | jq .dlid\n",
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
