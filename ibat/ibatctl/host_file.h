/* SPDX-License-Identifier: MIT */
/* A job's list of hosts, as mpirun, a batch system or /etc/hosts has it: one on each line. */
#ifndef IBAT_IBATCTL_HOST_FILE_H
#define IBAT_IBATCTL_HOST_FILE_H

#include <stddef.h>

/*
 * Calls add with each host's name or address; "-" is standard input. A failure, add's too, ends
 * the reading, and its sentence then begins with the file and line.
 */
int host_file_read(const char *path, int (*add)(void *context, const char *host), void *context);

#endif
