/* SPDX-License-Identifier: MIT */
/* The doctor's search for IP addresses that two ports use. */
#ifndef IBAT_IBATCTL_DOCTOR_DUPLICATES_H
#define IBAT_IBATCTL_DOCTOR_DUPLICATES_H

#include <jansson.h>

#include "ibat/ibatctl/host_set.h"

/*
 * Asks each adapter's link who has this node's addresses and the hosts', and adds to duplicates an
 * object with the interface, the ip and the cause for each that has two holders. Returns as
 * census_open().
 */
int find_duplicates(const json_t *ports, const struct host_set *hosts, json_t *duplicates);

#endif
