/* SPDX-License-Identifier: MIT */
/* What the verbs link and the verbs port both need of a device. */
#ifndef PROVIDER_RDMA_VERBS_DEVICE_H
#define PROVIDER_RDMA_VERBS_DEVICE_H

#include <infiniband/verbs.h>

#include "provider/base/why.h"

struct device_name {
	char chars[IBV_SYSFS_NAME_MAX];
};

/* The name as of this call. libibverbs keeps the one that a device had when it first saw it. */
struct device_name verbs_device_name(const struct ibv_device *device);

/* An entry of a port's P_Key table, or a negative errno. name is the device's current one. */
int verbs_device_pkey(struct ibv_context *context, const char *name, uint8_t port, int index);

/* Reading its asynchronous events does not block. */
int verbs_device_open(const char *name, struct ibv_context **context, struct why *why);
int verbs_device_open_listed(struct ibv_device *device, struct ibv_context **context,
			     struct why *why);

/* Takes and acknowledges the next event. -EAGAIN: there is none. Otherwise the device is gone. */
int verbs_device_event(struct ibv_context *context, struct ibv_async_event *event);

/* 0 if the port does not say. */
uint32_t verbs_rate_mbps(const struct ibv_port_attr *port);

#endif
