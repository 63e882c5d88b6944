/* SPDX-License-Identifier: MIT */
#ifndef COMMON_REPLACE_FILE_H
#define COMMON_REPLACE_FILE_H

#include <stdbool.h>
#include <sys/types.h>

#include "common/recode.h"

struct replacement {
	struct bytes bytes;
	/* Optional: -ESTALE if the file exists and holds anything else. */
	const struct bytes *expected;
	/* For a file that does not exist yet. */
	mode_t mode;
	bool make_directory;
};

/*
 * Replaces the file, or the one it links to, whole or not at all, keeping its mode and owner.
 * Waits for the disk.
 */
int replace_file(const char *path, const struct replacement *replacement);

#endif
