/* SPDX-License-Identifier: MIT */
/* Which RDMA port one of the kernel's interfaces is on, and what its two kinds of adapter share. */
#ifndef PROVIDER_ADAPTER_KERNEL_INTERFACES_H
#define PROVIDER_ADAPTER_KERNEL_INTERFACES_H

#include "provider/adapter/adapter.h"
#include "provider/rdma/gid_table.h"

struct kernel_port {
	char device[IBAT_DEVICE_NAME_SIZE];
	uint8_t number;
	uint16_t gid_index; /* IPoIB: of the interface's own GID */
};

/* A discovered adapter inherits Device, Port and PartitionKey, which are then meant for others. */
static inline bool adapter_has_key(const struct adapter *adapter)
{
	return adapter->number < IBAT_ADAPTER_DISCOVERED;
}

/* Whether ifindex is the interface's own, or that of one beneath it. interface may be NULL. */
bool interface_rests_on(struct netns *netns, const struct interface *interface, uint32_t ifindex);

/* The kernel's IPoIB and RoCE interfaces, which Link=kernel can serve. */
void kernel_interfaces_visit(struct netns *netns, const struct gid_table *gids,
			     void (*visit)(void *context, const char *name, uint32_t ifindex),
			     void *context);

int kernel_interface_port(struct netns *netns, const struct interface *interface,
			  struct kernel_port *port, struct why *why);

/* The adapter's interface. NULL if it has gone or been renamed, and then a restart is on its way.
 */
const struct interface *kernel_adapter_interface(struct adapter *adapter);

/* Whether the interface can carry traffic. If not, this has set the adapter's state. */
bool kernel_adapter_has_carrier(struct adapter *adapter, const struct interface *interface);

#endif
