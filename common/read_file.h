/* SPDX-License-Identifier: MIT */
#ifndef COMMON_READ_FILE_H
#define COMMON_READ_FILE_H

#include "common/recode.h"

/* Stops one byte past the limit, which is how to tell. Nothing to free after a failure. */
int read_file(const char *path, size_t limit, struct bytes *bytes);

#endif
