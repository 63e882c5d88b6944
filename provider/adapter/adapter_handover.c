// SPDX-License-Identifier: MIT
#include "provider/adapter/adapter_handover.h"

#include <stdio.h>

#include "provider/base/hash.h"
#include "provider/resolve/resolver_handover.h"
#include "provider/sa/client.h"

struct saved_adapter {
	uint32_t link;
	char interface[16];
};

static struct saved_adapter identify(const struct adapter *adapter)
{
	struct saved_adapter saved = { .link = adapter->settings.link };

	snprintf(saved.interface, sizeof(saved.interface), "%s", adapter->settings.interface);
	return saved;
}

static void save_adapter(struct adapter *adapter, struct handover_writer *writer)
{
	struct saved_adapter saved = identify(adapter);
	size_t section = handover_begin(writer, HANDOVER_ADAPTER, &saved, sizeof(saved));

	handover_put_name(writer, adapter->settings.net_namespace);
	if (adapter->ops->save)
		adapter->ops->save(adapter, writer);
	if (adapter->resolver)
		resolver_save(adapter->resolver, writer);
	handover_end(writer, section);
}

bool adapter_set_settled(const struct adapter_set *set)
{
	const struct shared_port *shared;

	LL_FOREACH(set->ports, shared) {
		const struct sa_client *sa = port_sa(shared->port);

		if (groups_leaving(port_groups(shared->port)) || (sa && !sa_client_idle(sa)))
			return false;
	}
	return true;
}

void adapter_set_save(const struct adapter_set *set, struct handover_writer *writer)
{
	const struct shared_port *shared;
	struct adapter *adapter;

	LL_FOREACH(set->ports, shared)
		port_save(shared->port, writer);
	DL_FOREACH(set->adapters, adapter)
		if (adapter->ops && !adapter->restart_wanted)
			save_adapter(adapter, writer);
}

struct handover_section adapter_find_saved(const struct adapter *adapter)
{
	struct saved_adapter wanted = identify(adapter), saved;

	HANDOVER_FOREACH(section, adapter->set->inherited, HANDOVER_ADAPTER) {
		handover_read(section, &saved, sizeof(saved));
		if (!memcmp(&saved, &wanted, sizeof(saved)) &&
		    handover_has_name(section, adapter->settings.net_namespace))
			return section;
	}
	return (struct handover_section){ 0 };
}
