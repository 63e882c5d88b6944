/* SPDX-License-Identifier: MIT */
/* Each known peer's path as the broadcast group gives it, beside the SA's. */
#ifndef IBAT_IBATCTL_COMPARISON_H
#define IBAT_IBATCTL_COMPARISON_H

#include "ibat/ibatctl/command.h"

/*
 * For the adapter in port, a row of the "ports" report: an object for each of its first limit
 * peers, with interface, ip, mac and gid; "broadcast" and "sa", each as resolve --json has it; and
 * "error" if either is missing. Without with_broadcast, which may need ARP, only the SA is asked.
 */
int compare_paths(struct channel *channel, const json_t *port, size_t limit, bool with_broadcast,
		  json_t **peers);

/* Whether the adapter is up on a link that has an SA. */
bool port_has_sa_paths(const json_t *port);

/* Whether the SA gave different SLs to different peers. */
bool sls_differ(const json_t *peers);

#define SLS_DIFFER                                                                              \
	"the SA gives different SLs to different peers, and routing that does so (torus-2QoS, " \
	"LASH, DFSSSP, Nue) can deadlock on any other SL"

#endif
