// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/output_file.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "common/replace_file.h"
#include "ibat/ibatctl/command.h"

/* Whoever holds such a file open would never see one that was renamed into its place. */
static bool is_stream(const char *path)
{
	struct stat status;

	return !fnmatch("/dev/std*", path, FNM_PATHNAME) || !fnmatch("/*/fd/[0-9]*", path, 0) ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

static int write_stream(const char *path, const struct bytes *bytes)
{
	FILE *file = fopen(path, "wbe");
	bool whole = file && fwrite(bytes->data, 1, bytes->size, file) == bytes->size;

	if (!file || fclose(file) || !whole)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot write %s: %m", path);
	return 0;
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return DEFFILEMODE & ~mask;
}

int write_output(const char *path, const struct bytes *bytes)
{
	int err;

	if (!strcmp(path, "-")) {
		fwrite(bytes->data, 1, bytes->size, stdout);
		return 0;
	}
	if (is_stream(path))
		return write_stream(path, bytes);
	err = replace_file(path, &(struct replacement){ .bytes = *bytes, .mode = new_file_mode() });
	if (err)
		return failure_set(IBAT_CAUSE_SYSTEM, "cannot write %s: %s; nothing was changed",
				   path, strerror(-err));
	return 0;
}
