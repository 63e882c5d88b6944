/* SPDX-License-Identifier: MIT */
#ifndef IBAT_IBATCTL_OUTPUT_FILE_H
#define IBAT_IBATCTL_OUTPUT_FILE_H

#include "common/recode.h"

/* A regular file is replaced whole or not at all. "-" is the standard output. */
int write_output(const char *path, const struct bytes *bytes);

#endif
