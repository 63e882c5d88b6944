/* SPDX-License-Identifier: MIT */
/* ibatctl resolve, for many destinations at once. */
#ifndef IBAT_IBATCTL_BULK_H
#define IBAT_IBATCTL_BULK_H

#include "ibat/ibatctl/command.h"

/* The arguments from optind on, then host_file's unless it is NULL. Each is asked as model says. */
int resolve_in_bulk(const struct invocation *invocation, const struct ibat_query *model,
		    const char *host_file);

#endif
