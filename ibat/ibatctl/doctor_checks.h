/* SPDX-License-Identifier: MIT */
/* The doctor's checks. A finding is an object with check, severity, cause, remedy and perhaps
 * interface. */
#ifndef IBAT_IBATCTL_DOCTOR_CHECKS_H
#define IBAT_IBATCTL_DOCTOR_CHECKS_H

#include "ibat/ibatctl/command.h"

/* Appends what is wrong to findings, and sets how many adapters there are. */
int examine_provider(struct channel *channel, json_t *findings, size_t *adapters);

/* The "ports" report, after a short wait for adapters that are still joining. */
int fetch_settled_ports(struct channel *channel, json_t **ports);

/* Takes cause. interface may be NULL. The remedy and the severity are that check's usual ones. */
json_t *add_finding(json_t *findings, const char *interface, const char *check, json_t *cause);

/* Otherwise it is advice, which leaves the exit status at 0. */
bool finding_is_error(const json_t *finding);

#endif
