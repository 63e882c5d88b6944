/* SPDX-License-Identifier: MIT */
/* What the commands that take hosts share. Functions return what a command's run() does. */
#ifndef IBAT_IBATCTL_HOST_LOOKUP_H
#define IBAT_IBATCTL_HOST_LOOKUP_H

#include "ibat/ibatctl/host_set.h"
#include "ibat/ibatctl/query.h"

#define HOST_OPTIONS_HELP                                                                  \
	"  --hosts FILE         read hosts from an MPI, Slurm or ibacm host file\n"        \
	"                       (- is standard input)\n"                                   \
	"  --suffix TEXT        add this to each name: with -ib, node1 means node1-ib\n\n" \
	"A HOST is an IP address, a name, or a list such as node[01-16,20],login.\n"

/* Adds the arguments after optind and the file, with the suffix, and looks the names up. */
int hosts_gather(const struct invocation *invocation, const struct query_options *options,
		 struct host_set *set);

struct host_observer {
	const char *activity; /* for the line of progress */
	/* Optional. */
	void (*found)(void *context, size_t index, const struct ibat_path *path);
	void *context;
	void (*failed)(void *context, size_t index, int err);
};

/* Asks at once for each host that is neither done nor in error. One that fails gets an error. */
int hosts_resolve(struct channel *channel, struct host_set *set,
		  const struct host_observer *observer);

/* Adds the host's name to failure_sentence(), which its lookup has set. Returns err. */
int host_explain(const struct host_set *set, const struct host *host, int err);

/* Prints the first of the hosts' errors, and fails if there are any. */
int hosts_report_errors(const struct host_set *set, bool json);

#endif
