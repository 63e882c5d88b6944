// SPDX-License-Identifier: MIT
#include "common/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* False if it does not fit. */
static bool address_in(const char *directory, const char *name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return (size_t)snprintf(address->sun_path, sizeof(address->sun_path), "%s/%s", directory,
				name) < sizeof(address->sun_path);
}

/* Linux has no bindat() or connectat(). /proc/self/fd is empty once the main thread has ended. */
static bool address_at(int directory, const char *name, struct sockaddr_un *address)
{
	char link[48];

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", directory);
	return address_in(link, name, address);
}

int unix_bind_at(int fd, int directory, const char *name)
{
	struct sockaddr_un address;

	if (!address_at(directory, name, &address))
		return -ENAMETOOLONG;
	return bind(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
}

int unix_connect_at(int fd, int directory, const char *name)
{
	struct sockaddr_un address;

	if (!address_at(directory, name, &address))
		return -ENAMETOOLONG;
	return connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
}

int unix_connect(int fd, const char *directory, const char *name)
{
	struct sockaddr_un address;
	int opened, err;

	if (address_in(directory, name, &address))
		return connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
	opened = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (opened < 0)
		return -errno;
	err = unix_connect_at(fd, opened, name);
	close(opened);
	return err;
}
