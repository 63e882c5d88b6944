/* SPDX-License-Identifier: MIT */
/* A file of hosts, as mpirun, a batch system, ibacm or /etc/hosts has it. */
#ifndef IBAT_IBATCTL_HOST_FILE_H
#define IBAT_IBATCTL_HOST_FILE_H

#include "ibat/ibatctl/host_set.h"

/* "-" is standard input. What is wrong on a line becomes a host with an error, and is no failure.
 */
int host_file_read(struct host_set *set, const char *path);

/* The same for text in memory, which it overwrites. name must last as long as the set. */
int host_file_parse(struct host_set *set, const char *name, char *text);

#endif
