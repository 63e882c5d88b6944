/* SPDX-License-Identifier: MIT */
/* From a command line to a query. These return what a command's run() does. */
#ifndef IBAT_IBATCTL_QUERY_H
#define IBAT_IBATCTL_QUERY_H

#include "ibat/ibatctl/command.h"

#define QUERY_OPTIONS_HELP                                                               \
	"Options:\n"                                                                     \
	"  --source IP          the local address to start from\n"                       \
	"  --adapter ADAPTER    the adapter to use, by number or interface\n"            \
	"  --port-guid GUID     the local port to use\n"                                 \
	"  --from SOURCE        broadcast or sa, in place of PathRecordSource\n"         \
	"  --fresh              take nothing from the cache of SA paths\n"               \
	"  --service-id N       these three go to the SA, for its QoS policy to match\n" \
	"  --qos-class N\n"                                                              \
	"  --traffic-class N\n"                                                          \
	"  --sl N               use this service level\n"                                \
	"  --gid-index N        use this entry of the port's GID table\n"                \
	"  --timeout MS         give up after this many milliseconds\n"

/* Leaves optind at the first argument that is not an option. */
int query_parse_options(const struct invocation *invocation, struct ibat_query *query);

struct resolve_options {
	const char *host_file, *suffix; /* NULL if not given */
	bool explain;
};

/* The same, with --gid, --hosts, --suffix and --explain too. */
int query_parse_resolve_options(const struct invocation *invocation, struct ibat_query *query,
				struct resolve_options *given);

/* An IP address, which may end in %INTERFACE; or if the query is by GID, that. */
int query_parse_destination(const char *text, struct ibat_query *query);

/* The number of the adapter that text names, by number or by interface. */
int query_parse_adapter(struct channel *channel, const char *text, uint32_t *number);

#endif
