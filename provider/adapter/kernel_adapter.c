// SPDX-License-Identifier: MIT
/* Link=kernel: finds the interface's port, and starts the kind of adapter that suits it. */
#include <errno.h>

#include "provider/adapter/kernel_interfaces.h"
#include "provider/adapter/kinds.h"
#include "provider/port/drivers.h"

/* The interface decides the port, so these two settings can only agree with it or be wrong. */
static int check_port_settings(const struct settings *settings, const struct kernel_port *port,
			       struct why *why)
{
	if ((*settings->device && strcmp(settings->device, port->device) != 0) ||
	    (settings->port != SETTING_UNSET && settings->port != port->number))
		return fail(why, -EINVAL, "%s is on %s port %u, not where Device and Port say",
			    settings->interface, port->device, port->number);
	return 0;
}

int kernel_adapter_start(struct adapter *adapter, struct why *why)
{
	const char *name = adapter->settings.interface;
	const struct interface *interface = netns_interface_named(adapter->netns, name);
	struct port_identity identity;
	struct kernel_port port;
	int err;

	if (!interface)
		return fail(why, -ENODEV, "there is no interface %s", name);
	err = kernel_interface_port(adapter->netns, interface, &port, why);
	if (!err && adapter_has_key(adapter))
		err = check_port_settings(&adapter->settings, &port, why);
	if (!err)
		err = verbs_port_find(port.device, port.number, &identity, why);
	if (!err)
		err = adapter_use_port(adapter, &identity, verbs_port_open, why);
	if (err)
		return err;
	adapter->ifindex = interface->ifindex;
	return identity.roce ? roce_adapter_start(adapter, why)
			     : kernel_ipoib_adapter_start(adapter, &port, why);
}
