// SPDX-License-Identifier: MIT
#include "provider/daemon/systemd.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* The variable is inherited by processes whose output goes elsewhere, so it names the stream. */
bool systemd_journal_is_stderr(void)
{
	const char *journal = getenv("JOURNAL_STREAM");
	struct stat stream;
	char ours[48];

	if (!journal || fstat(STDERR_FILENO, &stream))
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
	return !strcmp(journal, ours);
}

int systemd_notify(const char *state)
{
	const char *name = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = name ? strlen(name) : 0;
	int fd, err = 0;

	if (!length)
		return 0;
	if (length > sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, name, length);
	if (*name == '@')
		address.sun_path[0] = '\0';

	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
		   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length)) < 0)
		err = -errno;
	close(fd);
	return err;
}
