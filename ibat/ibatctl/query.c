// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/query.h"

#include <endian.h>
#include <net/if.h>
#include <stdio.h>
#include <strings.h>

#include "common/address.h"
#include "ibat/client/lookup.h"

enum query_option {
	OPTION_SOURCE = 256,
	OPTION_ADAPTER,
	OPTION_PORT_GUID,
	OPTION_FROM,
	OPTION_FRESH,
	OPTION_SERVICE_ID,
	OPTION_QOS_CLASS,
	OPTION_TRAFFIC_CLASS,
	OPTION_SL,
	OPTION_GID_INDEX,
	OPTION_TIMEOUT,
	OPTION_GID,
	OPTION_HOSTS,
	OPTION_SUFFIX,
	OPTION_EXPLAIN,
};

static const struct {
	enum option_groups group;
	struct option option;
} known[] = {
	{ OPTIONS_GID, { "gid", no_argument, NULL, OPTION_GID } },
	{ OPTIONS_HOSTS, { "hosts", required_argument, NULL, OPTION_HOSTS } },
	{ OPTIONS_HOSTS, { "suffix", required_argument, NULL, OPTION_SUFFIX } },
	{ OPTIONS_EXPLAIN, { "explain", no_argument, NULL, OPTION_EXPLAIN } },
	{ OPTIONS_FOR_SA, { "source", required_argument, NULL, OPTION_SOURCE } },
	{ OPTIONS_FOR_SA, { "adapter", required_argument, NULL, OPTION_ADAPTER } },
	{ OPTIONS_FOR_SA, { "port-guid", required_argument, NULL, OPTION_PORT_GUID } },
	{ OPTIONS_FOR_ANSWER, { "from", required_argument, NULL, OPTION_FROM } },
	{ OPTIONS_FOR_SA, { "fresh", no_argument, NULL, OPTION_FRESH } },
	{ OPTIONS_FOR_SA, { "service-id", required_argument, NULL, OPTION_SERVICE_ID } },
	{ OPTIONS_FOR_SA, { "qos-class", required_argument, NULL, OPTION_QOS_CLASS } },
	{ OPTIONS_FOR_SA, { "traffic-class", required_argument, NULL, OPTION_TRAFFIC_CLASS } },
	{ OPTIONS_FOR_ANSWER, { "sl", required_argument, NULL, OPTION_SL } },
	{ OPTIONS_FOR_ANSWER, { "gid-index", required_argument, NULL, OPTION_GID_INDEX } },
	{ OPTIONS_FOR_SA, { "timeout", required_argument, NULL, OPTION_TIMEOUT } },
};

static bool is_decimal(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static int parse_u32(const char *what, const char *text, uint32_t *number)
{
	uint64_t wide;
	int result = parse_number(what, text, UINT32_MAX, &wide);

	*number = (uint32_t)wide;
	return result;
}

static int parse_scoped_ip(const char *text, struct ibat_ip *ip, uint32_t *scope_id)
{
	const char *scope = strchrnul(text, '%');
	struct address_text address;

	snprintf(address.chars, sizeof(address.chars), "%.*s", (int)(scope - text), text);
	if (ip_parse(address.chars, ip))
		return usage_error("\"%s\" is not an IP address", text);
	if (!*scope++)
		return 0;
	if (is_decimal(scope))
		return parse_u32("a scope", scope, scope_id);
	*scope_id = if_nametoindex(scope);
	return *scope_id ? 0 : usage_error("there is no interface \"%s\"", scope);
}

int query_parse_destination(const char *text, struct ibat_query *query)
{
	if (query->by == IBAT_BY_GID && gid_parse(text, &query->gid))
		return usage_error("\"%s\" is not a GID, such as fe80::2:c903:0:1491", text);
	if (query->by == IBAT_BY_GID)
		return 0;
	query->by = IBAT_BY_IP;
	return parse_scoped_ip(text, &query->destination, &query->scope_id);
}

int query_parse_adapter(struct channel *channel, const char *text, uint32_t *number)
{
	struct ibat_adapter *adapters;
	int matches = 0;
	int count;

	if (is_decimal(text))
		return parse_u32("--adapter", text, number);
	count = lookup_adapters(channel, &adapters);
	if (count < 0)
		return count;
	for (int i = 0; i < count; i++) {
		if (!strncmp(text, adapters[i].interface, sizeof(adapters[i].interface))) {
			*number = adapters[i].number;
			matches++;
		}
	}
	free(adapters);
	if (matches > 1)
		return usage_error("%d adapters have an interface \"%s\"; give a number", matches,
				   text);
	if (!matches)
		return failure_set(IBAT_CAUSE_UNKNOWN_PORT, "no adapter has the interface \"%s\"",
				   text);
	return 0;
}

static int parse_path_source(const char *text, struct ibat_query *query)
{
	query->flags &= ~(uint32_t)(IBAT_QUERY_FROM_SA | IBAT_QUERY_FROM_BROADCAST);
	if (!strcasecmp(text, "sa"))
		query->flags |= IBAT_QUERY_FROM_SA;
	else if (!strcasecmp(text, "broadcast"))
		query->flags |= IBAT_QUERY_FROM_BROADCAST;
	else
		return usage_error("--from takes broadcast or sa, not \"%s\"", text);
	return 0;
}

static int apply_option(struct channel *channel, int option, const char *text,
			struct ibat_query *query)
{
	uint64_t number;
	int result;

	switch (option) {
	case OPTION_SOURCE:
		return parse_scoped_ip(text, &query->source, &query->scope_id);
	case OPTION_ADAPTER:
		query->flags |= IBAT_QUERY_ADAPTER;
		return query_parse_adapter(channel, text, &query->adapter);
	case OPTION_PORT_GUID:
		result = parse_number("--port-guid", text, UINT64_MAX, &number);
		query->port_guid = htobe64(number);
		return result;
	case OPTION_FROM:
		return parse_path_source(text, query);
	case OPTION_GID:
		query->by = IBAT_BY_GID;
		return 0;
	case OPTION_FRESH:
		query->flags |= IBAT_QUERY_FRESH;
		return 0;
	case OPTION_SERVICE_ID:
		query->flags |= IBAT_QUERY_SERVICE_ID;
		return parse_number("--service-id", text, UINT64_MAX, &query->service_id);
	case OPTION_QOS_CLASS:
		result = parse_number("--qos-class", text, 0xfff, &number);
		query->flags |= IBAT_QUERY_QOS_CLASS;
		query->qos_class = (uint16_t)number;
		return result;
	case OPTION_TRAFFIC_CLASS:
		result = parse_number("--traffic-class", text, UINT8_MAX, &number);
		query->flags |= IBAT_QUERY_TRAFFIC_CLASS;
		query->traffic_class = (uint8_t)number;
		return result;
	case OPTION_SL:
		result = parse_number("--sl", text, 0xf, &number);
		query->flags |= IBAT_QUERY_SERVICE_LEVEL;
		query->service_level = (uint8_t)number;
		return result;
	case OPTION_GID_INDEX:
		result = parse_number("--gid-index", text, UINT16_MAX, &number);
		query->flags |= IBAT_QUERY_GID_INDEX;
		query->gid_index = (uint16_t)number;
		return result;
	case OPTION_TIMEOUT:
		return parse_u32("--timeout", text, &query->timeout_ms);
	default:
		return BAD_USAGE;
	}
}

int query_parse_options(const struct invocation *invocation, unsigned int groups,
			struct ibat_query *query, struct query_options *given)
{
	struct option options[ARRAY_SIZE(known) + 1] = { { 0 } };
	int result = 0;
	int option;

	for (size_t i = 0, taken = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].group & groups)
			options[taken++] = known[i].option;
	*given = (struct query_options){ 0 };
	while (!result && (option = next_option(invocation, options)) != -1) {
		if (option == OPTION_EXPLAIN)
			given->explain = true;
		else if (option == OPTION_SUFFIX)
			given->suffix = optarg;
		else if (option != OPTION_HOSTS)
			result = apply_option(invocation->channel, option, optarg ? optarg : "",
					      query);
		else if (given->host_file)
			result = usage_error("--hosts may be given once");
		else
			given->host_file = optarg;
	}
	return result;
}
