// SPDX-License-Identifier: MIT
#include "common/replace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/read_file.h"

#define LINKS_MAX 40
#define NEW_DIRECTORY_MODE 0755

struct path {
	char chars[PATH_MAX];
};

static int join(struct path *path, const char *first, const char *joint, const char *last)
{
	int length = snprintf(path->chars, sizeof(path->chars), "%s%s%s", first, joint, last);

	return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static int follow_links(const char *start, struct path *path)
{
	int err = join(path, start, "", "");

	for (int links = 0; !err && links < LINKS_MAX; links++) {
		struct path link = *path, target = { "" };

		if (readlink(link.chars, target.chars, sizeof(target.chars) - 1) < 0)
			return 0;
		if (*target.chars == '/')
			*path = target;
		else
			err = join(path, dirname(link.chars), "/", target.chars);
	}
	return err ? err : -ELOOP;
}

static int fill(int fd, const struct replacement *replacement, const struct stat *old)
{
	const struct bytes *bytes = &replacement->bytes;

	for (size_t done = 0; done < bytes->size;) {
		ssize_t written = write(fd, bytes->data + done, bytes->size - done);

		if (written < 0)
			return -errno;
		done += (size_t)written;
	}
	/* Only root can give a file away, and only to a user that its namespace knows. */
	if (old && fchown(fd, old->st_uid, old->st_gid) && errno != EPERM && errno != EINVAL)
		return -errno;
	if (fchmod(fd, old ? old->st_mode & ALLPERMS : replacement->mode) || fsync(fd))
		return -errno;
	return 0;
}

static bool has_changed(const char *path, const struct bytes *expected)
{
	struct bytes now;
	int err = read_file(path, expected->size, &now);
	bool changed;

	if (err)
		return err != -ENOENT;
	changed = now.size != expected->size || memcmp(now.data, expected->data, now.size) != 0;
	free(now.data);
	return changed;
}

/* The new file is in place by now, so a failure here cannot be reported as "nothing changed". */
static void sync_directory(const char *directory)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return;
	fsync(fd);
	close(fd);
}

static int replace(const struct path *path, const struct replacement *replacement)
{
	struct path temporary, parent = *path;
	const char *directory = dirname(parent.chars);
	struct stat old;
	bool exists = !stat(path->chars, &old);
	int fd, err = join(&temporary, path->chars, ".", "XXXXXX");

	if (err)
		return err;
	/* A rename would get round the file's own permissions. */
	if (exists && faccessat(AT_FDCWD, path->chars, W_OK, AT_EACCESS))
		return -errno;
	if (!exists && replacement->make_directory && mkdir(directory, NEW_DIRECTORY_MODE) &&
	    errno != EEXIST)
		return -errno;
	fd = mkostemp(temporary.chars, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = fill(fd, replacement, exists ? &old : NULL);
	close(fd);
	if (!err && replacement->expected && has_changed(path->chars, replacement->expected))
		err = -ESTALE;
	if (!err && rename(temporary.chars, path->chars))
		err = -errno;
	if (err)
		unlink(temporary.chars);
	else
		sync_directory(directory);
	return err;
}

int replace_file(const char *path, const struct replacement *replacement)
{
	struct path target;
	int err = follow_links(path, &target);

	return err ? err : replace(&target, replacement);
}
