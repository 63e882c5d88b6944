/* SPDX-License-Identifier: MIT */
/* ibatctl resolve --explain */
#ifndef IBAT_IBATCTL_EXPLAIN_H
#define IBAT_IBATCTL_EXPLAIN_H

#include "ibat/ibatctl/command.h"

/* Prints the steps that succeed, even if a later one fails. */
int explain_lookup(const struct invocation *invocation, const struct ibat_query *query);

#endif
