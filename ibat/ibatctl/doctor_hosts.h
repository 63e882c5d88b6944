/* SPDX-License-Identifier: MIT */
/* ibatctl doctor HOST...: each step on the way to a host, with nothing taken from a cache. */
#ifndef IBAT_IBATCTL_DOCTOR_HOSTS_H
#define IBAT_IBATCTL_DOCTOR_HOSTS_H

#include "ibat/ibatctl/command.h"
#include "ibat/ibatctl/host_set.h"

/* Appends a finding for each host's first step that fails. The names have been looked up. */
int examine_hosts(struct channel *channel, struct host_set *set, json_t *findings);

/* A duplicate among other nodes is advice, but an error if it is one of these hosts. */
void escalate_duplicates(const struct host_set *set, json_t *findings);

#endif
