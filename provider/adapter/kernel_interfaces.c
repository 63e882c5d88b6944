// SPDX-License-Identifier: MIT
#include "provider/adapter/kernel_interfaces.h"

#include <errno.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/base/hash.h"

/* A bond has the addresses, and stands for its members. */
static bool is_bonded(struct netns *netns, const struct interface *interface)
{
	const struct interface *master = netns_interface(netns, interface->master);

	return master && master->bond;
}

bool interface_rests_on(struct netns *netns, const struct interface *interface, uint32_t ifindex)
{
	while (interface && interface->ifindex != ifindex)
		interface = netns_interface(netns, interface->parent);
	return interface;
}

struct port_search {
	struct netns *netns;
	const struct interface *interface;
	struct kernel_port *port;
	int best_fit;
};

static int fit(const struct port_search *search, const struct gid_entry *entry)
{
	const struct interface *interface = search->interface;
	struct ibat_ip ip = gid_as_ip(&entry->gid);

	/* The subnet prefix may change under an interface, but not its GUID. */
	if (interface->type == ARPHRD_INFINIBAND)
		return entry->type == GID_INFINIBAND &&
		       gid_guid(&entry->gid) == gid_guid(&interface->address.ipoib.gid);
	/* An interface that is down has no GIDs, but is on the port of the one beneath it. */
	if (!gid_entry_interface(entry, search->netns) ||
	    !interface_rests_on(search->netns, interface, entry->ifindex))
		return 0;
	/* A bond has a link-local GID on every member's port, and the others on the active one's.
	 */
	return 1 + 2 * (entry->ifindex == interface->ifindex) + !ip_is_link_local(&ip);
}

static void consider(void *context, const char *device, const struct gid_entry *entry)
{
	struct port_search *search = context;
	int entry_fit = fit(search, entry);

	if (entry_fit <= search->best_fit)
		return;
	search->best_fit = entry_fit;
	snprintf(search->port->device, sizeof(search->port->device), "%s", device);
	search->port->number = entry->port;
	search->port->gid_index = entry->index;
}

int kernel_interface_port(struct netns *netns, const struct interface *interface,
			  struct kernel_port *port, struct why *why)
{
	struct port_search search = { .netns = netns, .interface = interface, .port = port };
	int err = gid_tables_visit(consider, &search, why);

	if (search.best_fit)
		return 0;
	if (err)
		return err;
	if (interface->type == ARPHRD_INFINIBAND)
		return fail(why, -ENODEV,
			    "libibverbs knows no port with %s's GUID, %s; is ib_uverbs loaded, and "
			    "the adapter's provider (ibverbs-providers) installed?",
			    interface->name,
			    guid_text(gid_guid(&interface->address.ipoib.gid)).chars);
	return fail(why, -ENODEV, "%s is neither an IPoIB nor a RoCE interface", interface->name);
}

struct gid_owner {
	uint32_t ifindex;
	struct gid_owner *next;
};

struct gid_owners {
	struct netns *netns;
	struct gid_owner *list;
};

static void note_owner(struct gid_owners *owners, const struct gid_entry *entry)
{
	struct gid_owner *owner;

	LL_SEARCH_SCALAR(owners->list, owner, ifindex, entry->ifindex);
	if (owner || !gid_entry_interface(entry, owners->netns))
		return;
	owner = malloc(sizeof(*owner));
	if (!owner)
		return;
	owner->ifindex = entry->ifindex;
	LL_PREPEND(owners->list, owner);
}

static bool is_roce(const struct gid_owners *owners, const struct interface *interface)
{
	const struct gid_owner *owner;

	LL_FOREACH(owners->list, owner)
		if (interface_rests_on(owners->netns, interface, owner->ifindex))
			return true;
	return false;
}

void kernel_interfaces_visit(struct netns *netns, const struct gid_table *gids,
			     void (*visit)(void *context, const char *name, uint32_t ifindex),
			     void *context)
{
	struct gid_owners owners = { .netns = netns };
	const struct interface *interface = NULL;
	struct gid_owner *owner, *next;

	for (size_t i = 0; i < gids->count; i++)
		note_owner(&owners, &gids->entries[i]);
	while ((interface = netns_next_interface(netns, interface)))
		if (!is_bonded(netns, interface) &&
		    (interface->type == ARPHRD_INFINIBAND || is_roce(&owners, interface)))
			visit(context, interface->name, interface->ifindex);
	LL_FOREACH_SAFE(owners.list, owner, next)
		free(owner);
}

const struct interface *kernel_adapter_interface(struct adapter *adapter)
{
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);

	if (interface && !strcmp(interface->name, adapter->settings.interface))
		return interface;
	adapter_request_restart(adapter);
	return NULL;
}

bool kernel_adapter_has_carrier(struct adapter *adapter, const struct interface *interface)
{
	struct why why;

	if (!(interface->flags & IFF_UP)) {
		adapter_set_interface_down(adapter);
		return false;
	}
	if (!(interface->flags & IFF_LOWER_UP)) {
		why_set(&why, "the kernel reports no carrier on %s", interface->name);
		adapter_set_state(adapter, ADAPTER_NO_CARRIER, &why);
		return false;
	}
	return true;
}
