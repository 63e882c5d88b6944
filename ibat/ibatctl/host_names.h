/* SPDX-License-Identifier: MIT */
/* From the names in a set of hosts to their addresses. */
#ifndef IBAT_IBATCTL_HOST_NAMES_H
#define IBAT_IBATCTL_HOST_NAMES_H

#include "ibat/ibatctl/host_set.h"

#define HOST_NAMES_AT_ONCE 32

/* Afterwards each host has an error, or a query for its first address. */
int host_names_look_up(struct host_set *set);

/* A node's name often has its Ethernet address too. False if the query has had them all. */
bool host_take_next_address(struct host *host);

#endif
