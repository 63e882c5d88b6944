// SPDX-License-Identifier: MIT
#include "provider/rdma/verbs_device.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/util.h"

static bool read_line(const char *path, char *text, int size)
{
	FILE *file = fopen(path, "re");
	bool found;

	if (!file)
		return false;
	found = fgets(text, size, file);
	fclose(file);
	if (found)
		text[strcspn(text, "\n")] = '\0';
	return found;
}

struct device_name verbs_device_name(const struct ibv_device *device)
{
	char path[sizeof(device->dev_path) + sizeof("/ibdev")];
	struct device_name name;
	int saved_errno = errno;

	snprintf(path, sizeof(path), "%s/ibdev", device->dev_path);
	/* A device that is gone keeps the name by which libibverbs knew it. */
	if (!read_line(path, name.chars, sizeof(name.chars)))
		memcpy(name.chars, device->name, sizeof(name.chars));
	errno = saved_errno;
	return name;
}

/* ibv_query_pkey() reads sysfs under the name that libibverbs has kept. */
int verbs_device_pkey(struct ibv_context *context, const char *name, uint8_t port, int index)
{
	char path[PATH_MAX], text[16];
	__be16 pkey;

	errno = 0;
	if (!strcmp(name, context->device->name))
		return ibv_query_pkey(context, port, index, &pkey) ? -errno : be16toh(pkey);
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/%u/pkeys/%d", name, port,
		 index);
	return read_line(path, text, sizeof(text)) ? (uint16_t)strtoul(text, NULL, 16) : -errno;
}

int verbs_device_open_listed(struct ibv_device *device, struct ibv_context **context,
			     struct why *why)
{
	*context = ibv_open_device(device);
	if (*context) {
		fcntl((*context)->async_fd, F_SETFL, O_NONBLOCK);
		return 0;
	}
	if (errno == EACCES || errno == EPERM)
		return fail(why, -errno,
			    "cannot open %s: %m; give this user read and write access to "
			    "/dev/infiniband/%s",
			    verbs_device_name(device).chars, device->dev_name);
	return fail(why, errno ? -errno : -EIO, "cannot open %s: %m",
		    verbs_device_name(device).chars);
}

int verbs_device_open(const char *name, struct ibv_context **context, struct why *why)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int err = fail(why, -ENODEV, "there is no RDMA device %s", name);

	if (!devices)
		return err;
	for (struct ibv_device **device = devices; *device; device++)
		if (!strcmp(verbs_device_name(*device).chars, name))
			err = verbs_device_open_listed(*device, context, why);
	ibv_free_device_list(devices);
	return err;
}

int verbs_device_event(struct ibv_context *context, struct ibv_async_event *event)
{
	if (ibv_get_async_event(context, event))
		return errno == EAGAIN ? -EAGAIN : -ENODEV;
	ibv_ack_async_event(event);
	return event->event_type == IBV_EVENT_DEVICE_FATAL ? -ENODEV : 0;
}

/* Speed and width are each one bit of several. */
uint32_t verbs_rate_mbps(const struct ibv_port_attr *port)
{
	static const uint32_t lane_mbps[] = {
		2500, 5000, 10000, 10000, 14000, 25000, 50000, 100000
	};
	static const uint32_t lanes[] = { 1, 4, 8, 12, 2 };
	int speed = ffs(port->active_speed), width = ffs(port->active_width);

	if (!speed || !width || width > (int)ARRAY_SIZE(lanes))
		return 0;
	return lane_mbps[speed - 1] * lanes[width - 1];
}
