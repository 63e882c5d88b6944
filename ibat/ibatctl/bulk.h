/* SPDX-License-Identifier: MIT */
/* ibatctl resolve, for many destinations at once. */
#ifndef IBAT_IBATCTL_BULK_H
#define IBAT_IBATCTL_BULK_H

#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/host_set.h"

/* Prints a row for each host. Their names must have been looked up. */
int resolve_in_bulk(const struct invocation *invocation, struct host_set *set);

#endif
