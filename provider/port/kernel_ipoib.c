// SPDX-License-Identifier: MIT
#include "provider/port/kernel_ipoib.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "provider/base/shortage.h"
#include "provider/wire/ipoib.h"

/* The length of the text, or -1. */
static ssize_t read_attribute(DIR *interfaces, const char *interface, const char *name, char *text,
			      size_t size)
{
	char path[PATH_MAX];
	ssize_t length;
	int file;

	snprintf(path, sizeof(path), "%s/%s", interface, name);
	file = openat(dirfd(interfaces), path, O_RDONLY | O_CLOEXEC);
	if (file < 0)
		return -1;
	length = read(file, text, size - 1);
	close(file);
	if (length >= 0)
		text[length] = '\0';
	return length;
}

/* False unless the interface has a 20-byte address by that name. */
static bool read_address(DIR *interfaces, const char *interface, const char *name,
			 struct ipoib_address *address)
{
	char text[4 * sizeof(*address)];

	if (read_attribute(interfaces, interface, name, text, sizeof(text)) != 3 * sizeof(*address))
		return false;
	for (size_t i = 0; i < sizeof(*address); i++)
		((uint8_t *)address)[i] = (uint8_t)strtoul(text + 3 * i, NULL, 16);
	return true;
}

/* The broadcast address names the partition: a child made by "ip link add" has no pkey file. */
static bool is_interface_of(DIR *interfaces, const char *name, ibat_be64 port_guid, uint16_t pkey)
{
	struct ipoib_address own, broadcast;

	return read_address(interfaces, name, "address", &own) && gid_guid(&own.gid) == port_guid &&
	       read_address(interfaces, name, "broadcast", &broadcast) &&
	       pkey_same_partition((uint16_t)(broadcast.gid.raw[4] << 8 | broadcast.gid.raw[5]),
				   pkey);
}

static bool may_have_visible_interface(ibat_be64 port_guid, uint16_t pkey)
{
	DIR *interfaces = opendir("/sys/class/net");
	struct dirent *entry;

	if (!interfaces)
		return true;
	while ((entry = readdir(interfaces))) {
		errno = 0;
		if (is_interface_of(interfaces, entry->d_name, port_guid, pkey) ||
		    is_shortage(-errno))
			break;
	}
	closedir(interfaces);
	return entry != NULL;
}

/*
 * sysfs lists the interfaces of one network namespace, but a directory's link count includes those
 * of all, and each namespace has at least its loopback here.
 */
static bool may_have_other_namespaces(void)
{
	DIR *virtual = opendir("/sys/devices/virtual/net");
	struct stat status;
	nlink_t listed = 0;
	bool hidden;

	if (!virtual)
		return true;
	while (readdir(virtual))
		listed++;
	hidden = fstat(dirfd(virtual), &status) || status.st_nlink != listed;
	closedir(virtual);
	return hidden;
}

static bool may_be_loaded(void)
{
	DIR *modules = opendir("/sys/module");
	bool absent;

	if (!modules)
		return true;
	absent = faccessat(dirfd(modules), "ib_ipoib", F_OK, 0) && errno == ENOENT;
	closedir(modules);
	return !absent;
}

bool kernel_ipoib_may_use(ibat_be64 port_guid, uint16_t pkey)
{
	return may_be_loaded() &&
	       (may_have_other_namespaces() || may_have_visible_interface(port_guid, pkey));
}

static bool is_up(DIR *interfaces, const char *name)
{
	char flags[sizeof("0xffffffff\n")];

	return read_attribute(interfaces, name, "flags", flags, sizeof(flags)) > 0 &&
	       strtoul(flags, NULL, 16) & IFF_UP;
}

bool kernel_ipoib_find_up(ibat_be64 port_guid, uint16_t pkey, char name[IF_NAMESIZE])
{
	DIR *interfaces = opendir("/sys/class/net");
	struct dirent *entry;

	if (!interfaces)
		return false;
	while ((entry = readdir(interfaces))) {
		if (is_interface_of(interfaces, entry->d_name, port_guid, pkey) &&
		    is_up(interfaces, entry->d_name)) {
			snprintf(name, IF_NAMESIZE, "%.*s", IF_NAMESIZE - 1, entry->d_name);
			break;
		}
	}
	closedir(interfaces);
	return entry != NULL;
}
