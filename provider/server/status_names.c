// SPDX-License-Identifier: MIT
#include "provider/server/status_names.h"

#include <stdio.h>

static const char *const state_names[] = {
	[ADAPTER_UP] = "up",
	[ADAPTER_PORT_DOWN] = "port-down",
	[ADAPTER_NO_SM] = "no-sm",
	[ADAPTER_NO_PKEY] = "no-pkey",
	[ADAPTER_JOINING] = "joining",
	[ADAPTER_SA_SILENT] = "sa-silent",
	[ADAPTER_NO_GROUP] = "no-group",
	[ADAPTER_MTU_MISMATCH] = "mtu-mismatch",
	[ADAPTER_RATE_MISMATCH] = "rate-mismatch",
	[ADAPTER_REFUSED] = "refused",
	[ADAPTER_STARTING] = "starting",
	[ADAPTER_FAILED] = "failed",
	[ADAPTER_NO_GID] = "no-gid",
	[ADAPTER_INTERFACE_DOWN] = "interface-down",
	[ADAPTER_NO_CARRIER] = "no-carrier",
};

json_t *name_text(const char *name)
{
	json_t *text = json_string(name);

	return text ? text : json_string("?");
}

json_t *unique_name(const struct adapter_set *set, const struct adapter *adapter)
{
	const char *interface = adapter->settings.interface;
	char name[sizeof(adapter->settings.interface) + sizeof("/4294967295")];

	for (const struct adapter *other = set->adapters; other != adapter; other = other->next) {
		if (!strcmp(other->settings.interface, interface)) {
			snprintf(name, sizeof(name), "%s/%u", interface, adapter->number);
			return name_text(name);
		}
	}
	return name_text(interface);
}

json_t *port_name(const struct port *port)
{
	const struct port_identity *identity = port_identity(port);

	return json_sprintf("%s/%u", identity->device, identity->number);
}

const char *adapter_state_name(unsigned int state)
{
	return state < ARRAY_SIZE(state_names) ? state_names[state] : NULL;
}
