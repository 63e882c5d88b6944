/* SPDX-License-Identifier: MIT */
/* From a command line to a query. These return what a command's run() does. */
#ifndef IBAT_IBATCTL_QUERY_H
#define IBAT_IBATCTL_QUERY_H

#include "ibat/ibatctl/command.h"

#define QUERY_ADAPTER_OPTIONS_HELP                                                \
	"  --source IP          start from this local address\n"                  \
	"  --adapter ADAPTER    use this adapter, given by number or interface\n" \
	"  --port-guid GUID     use this local port\n"

#define QUERY_QOS_OPTIONS_HELP                                         \
	"  --service-id N       put this service ID in the SA query\n" \
	"  --qos-class N        put this QoS class in the SA query\n"  \
	"  --traffic-class N    put this traffic class in the SA query, or in a RoCE path\n"

#define QUERY_OPTIONS_HELP                                                                      \
	"Options:\n" QUERY_ADAPTER_OPTIONS_HELP                                                 \
	"  --from SOURCE        take the path from \"broadcast\" (the group) or from \"sa\",\n" \
	"                       whatever PathRecordSource says\n" QUERY_QOS_OPTIONS_HELP        \
	"  --sl N               replace the path's service level\n"                             \
	"  --gid-index N        use this entry of the port's GID table\n"                       \
	"  --timeout MS         give up after this many milliseconds\n"

/* The options that a command takes. */
enum option_groups {
	OPTIONS_FOR_SA = 1 << 0,     /* the adapter, QoS, --fresh and --timeout */
	OPTIONS_FOR_ANSWER = 1 << 1, /* --from, --sl and --gid-index */
	OPTIONS_HOSTS = 1 << 2,	     /* --hosts and --suffix */
	OPTIONS_GID = 1 << 3,
	OPTIONS_EXPLAIN = 1 << 4,
	OPTIONS_FOR_LOOKUP = OPTIONS_FOR_SA | OPTIONS_FOR_ANSWER,
};

/* Those that are no part of the query. */
struct query_options {
	const char *host_file, *suffix; /* NULL if not given */
	bool explain;
};

/* Leaves optind at the first argument that is not an option. */
int query_parse_options(const struct invocation *invocation, unsigned int groups,
			struct ibat_query *query, struct query_options *given);

/* An IP address, which may end in %INTERFACE; or if the query is by GID, that. */
int query_parse_destination(const char *text, struct ibat_query *query);

/* The number of the adapter that text names, by number or by interface. */
int query_parse_adapter(struct channel *channel, const char *text, uint32_t *number);

#endif
