// SPDX-License-Identifier: MIT
#include "common/read_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int read_file(const char *path, size_t limit, struct bytes *bytes)
{
	FILE *file = fopen(path, "rbe");
	int err = -ENOMEM;

	*bytes = (struct bytes){ 0 };
	if (!file)
		return -errno;
	/* Pages that the file does not reach are never touched, and cost nothing. */
	bytes->data = malloc(limit + 1);
	if (bytes->data) {
		bytes->size = fread(bytes->data, 1, limit + 1, file);
		err = ferror(file) ? -errno : 0;
	}
	fclose(file);
	if (err) {
		free(bytes->data);
		*bytes = (struct bytes){ 0 };
	}
	return err;
}
