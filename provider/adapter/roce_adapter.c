// SPDX-License-Identifier: MIT
/* Link=kernel on RoCE. */
#include <errno.h>
#include <event2/event.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/adapter/kernel_interfaces.h"
#include "provider/adapter/kinds.h"
#include "provider/adapter/roce_settings.h"
#include "provider/kernel/roce_resolver.h"
#include "provider/rdma/verbs_device.h"

#define RDMA_CM_CONFIG "/sys/kernel/config/rdma_cm"

/* What published answers rest on, apart from GIDs, interfaces, routes and neighbours. */
struct roce_basis {
	uint32_t up;
	uint32_t rate_mbps;
	uint32_t default_traffic_class;
	uint32_t prefers_v1;
	uint32_t gid_index;
	uint32_t service_level;
	uint32_t traffic_class;
	uint32_t path_cache_timeout;
};

struct roce_adapter {
	struct adapter *adapter;
	struct roce_resolver resolver;
	struct netns_listener listener;
	struct ibv_context *device;
	struct event *device_event;
	struct timer refresh_timer;
	struct roce_basis basis;
	struct ibat_gid gid;
	bool gids_current;
};

/* rdma_cm's defaults can be read only while someone has made the device's directory. */
static bool read_cm_default(const struct port_identity *port, const char *name, char *text,
			    int size)
{
	char path[PATH_MAX];
	FILE *file;
	bool found;

	snprintf(path, sizeof(path), RDMA_CM_CONFIG "/%s/ports/%u/%s", port->device, port->number,
		 name);
	file = fopen(path, "re");
	if (!file)
		return false;
	found = fgets(text, size, file);
	fclose(file);
	return found;
}

/* The defaults outlive their directory, so the last ones seen stand. */
static void read_cm_defaults(const struct port_identity *identity, struct roce_port *port)
{
	char text[32];

	if (!read_cm_default(identity, "default_roce_tos", text, sizeof(text)))
		return;
	port->default_traffic_class = (uint8_t)strtoul(text, NULL, 10);
	if (read_cm_default(identity, "default_roce_mode", text, sizeof(text)))
		port->prefers_v1 = strstr(text, "v1");
}

/* The kernel raises an event for each change of a GID table. */
static void take_device_events(struct roce_adapter *roce)
{
	struct ibv_async_event event;
	int err;

	if (!event_pending(roce->device_event, EV_READ, NULL))
		return;
	while (!(err = verbs_device_event(roce->device, &event))) {
		roce->gids_current = false;
		timer_arm(roce->adapter->runtime->clock, &roce->refresh_timer, 0);
	}
	if (err == -EAGAIN)
		return;
	roce->gids_current = false;
	event_del(roce->device_event);
	adapter_request_restart(roce->adapter);
}

static void read_gids(struct roce_adapter *roce)
{
	struct gid_table *gids = &roce->resolver.port.gids, now = { 0 };

	roce->gids_current =
		!gid_table_read(&now, roce->device, port_identity(roce->adapter->port)->number);
	if (!gid_table_equal(gids, &now))
		answer_writer_invalidate_all(roce->adapter->answers);
	gid_table_clear(gids);
	*gids = now;
}

static void check_basis(struct roce_adapter *roce)
{
	const struct settings *settings = &roce->adapter->settings;
	const struct roce_port *port = &roce->resolver.port;
	struct roce_basis basis = {
		.up = roce->resolver.up,
		.rate_mbps = port->rate_mbps,
		.default_traffic_class = port->default_traffic_class,
		.prefers_v1 = port->prefers_v1,
		.gid_index = settings->gid_index,
		.service_level = settings->service_level,
		.traffic_class = settings->traffic_class,
		.path_cache_timeout = settings->path_cache_timeout,
	};

	if (memcmp(&basis, &roce->basis, sizeof(basis)) != 0)
		answer_writer_invalidate_all(roce->adapter->answers);
	roce->basis = basis;
}

static void read_port(struct roce_resolver *resolver)
{
	struct roce_adapter *roce = container_of(resolver, struct roce_adapter, resolver);

	take_device_events(roce);
	if (!roce->gids_current)
		read_gids(roce);
	resolver->port.rate_mbps = port_attr(roce->adapter->port)->rate_mbps;
	read_cm_defaults(port_identity(roce->adapter->port), &resolver->port);
	check_basis(roce);
}

static void report_missing_gid(struct adapter *adapter)
{
	const struct port_identity *port = port_identity(adapter->port);
	struct why why;

	if (adapter->settings.gid_index == SETTING_UNSET)
		why_set(&why, "%s has no GID on %s port %u; give it an IP address",
			adapter->settings.interface, port->device, port->number);
	else
		why_set(&why, "GidIndex %u of %s port %u is empty, or another network namespace's",
			adapter->settings.gid_index, port->device, port->number);
	adapter_set_state(adapter, ADAPTER_NO_GID, &why);
}

static void refresh(struct roce_adapter *roce)
{
	struct adapter *adapter = roce->adapter;
	const struct interface *interface = kernel_adapter_interface(adapter);
	const struct interface *vlan;
	const struct gid_entry *own;

	roce->resolver.up = interface && kernel_adapter_has_carrier(adapter, interface);
	own = roce_resolver_own_gid(&roce->resolver);
	roce->gid = own ? own->gid : (struct ibat_gid){ { 0 } };
	if (!roce->resolver.up)
		return;
	if (!own) {
		report_missing_gid(adapter);
		return;
	}
	adapter_set_state(adapter, ADAPTER_UP, NULL);
	vlan = netns_vlan_of(adapter->netns, netns_interface(adapter->netns, own->ifindex));
	roce_warn(adapter, roce_gid_flags(own, vlan));
}

static bool rests_on_bond(struct netns *netns, const struct interface *interface)
{
	while (interface && !interface->bond)
		interface = netns_interface(netns, interface->parent);
	return interface;
}

static bool has_routable_gid(const struct roce_adapter *roce)
{
	const struct gid_entry *entry = roce_gid_for_interface(
		&roce->resolver.port.gids, roce->adapter->netns, roce->adapter->ifindex);
	struct ibat_ip ip;

	if (!entry)
		return false;
	ip = gid_as_ip(&entry->gid);
	return !ip_is_link_local(&ip);
}

/* A bond's GIDs move to the port of its active member. */
static void follow_gids(struct roce_adapter *roce)
{
	struct adapter *adapter = roce->adapter;
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);
	const struct port_identity *ours = port_identity(adapter->port);
	struct kernel_port port;
	struct why why;

	if (!rests_on_bond(adapter->netns, interface) || has_routable_gid(roce))
		return;
	if (kernel_interface_port(adapter->netns, interface, &port, &why) ||
	    strcmp(port.device, ours->device) != 0 || port.number != ours->number)
		adapter_request_restart(adapter);
}

/* Through GidIndex an answer can have the MTU, MAC and VLAN of any interface on the port. */
static bool bears_on_gids(const struct roce_adapter *roce, uint32_t ifindex)
{
	const struct gid_table *gids = &roce->resolver.port.gids;
	struct netns *netns = roce->adapter->netns;

	for (size_t i = 0; i < gids->count; i++)
		if (interface_rests_on(netns, netns_interface(netns, gids->entries[i].ifindex),
				       ifindex))
			return true;
	return false;
}

static void netns_changed(struct netns_listener *listener, uint32_t ifindex,
			  enum netns_change change)
{
	struct roce_adapter *roce = container_of(listener, struct roce_adapter, listener);
	bool own = !ifindex || ifindex == roce->adapter->ifindex;

	if (change == NETNS_RDMA) {
		refresh(roce);
		follow_gids(roce);
	} else if (change == NETNS_LINK && own) {
		refresh(roce);
	} else if (change == NETNS_LINK && bears_on_gids(roce, ifindex)) {
		answer_writer_invalidate_all(roce->adapter->answers);
	} else if (change == NETNS_ADDRESS && own) {
		timer_arm(roce->adapter->runtime->clock, &roce->refresh_timer, 0);
	}
}

static void on_refresh_timer(struct timer *timer)
{
	refresh(container_of(timer, struct roce_adapter, refresh_timer));
}

static void device_event(evutil_socket_t fd, short what, void *context)
{
	take_device_events(context);
}

static void describe(struct adapter *adapter, struct ibat_adapter *info)
{
	const struct interface *interface = netns_interface(adapter->netns, adapter->ifindex);
	struct roce_adapter *roce = adapter->private;

	info->gid = roce->gid;
	info->pkey = htobe16(PKEY_DEFAULT);
	if (interface) {
		info->mac = interface->address.mac;
		info->mtu = interface->mtu;
	}
}

static void lookup(struct adapter *adapter, struct lookup *lookup)
{
	struct roce_adapter *roce = adapter->private;

	roce_resolver_lookup(&roce->resolver, lookup);
}

static void reconfigure(struct adapter *adapter)
{
	refresh(adapter->private);
}

static void counters(struct adapter *adapter, struct counter_sink *sink)
{
	struct roce_adapter *roce = adapter->private;

	roce_resolver_counters(&roce->resolver, sink);
}

static size_t next_hops(struct adapter *adapter)
{
	struct roce_adapter *roce = adapter->private;

	return roce_hops_count(&roce->resolver.hops);
}

struct neighbour_visitor {
	void (*visit)(void *context, const struct neighbour_view *neighbour);
	void *context;
};

static void show_neighbour(void *context, const struct neighbour *neighbour)
{
	const struct neighbour_visitor *visitor = context;
	struct peer peer = { .mac = neighbour->address.mac,
			     .address.gid = ip_as_gid(&neighbour->ip) };
	struct neighbour_view view = {
		.peer = &peer,
		.ip = &neighbour->ip,
		.age = neighbour->age,
		.fresh = neighbour->state != NEIGHBOUR_STALE,
	};

	visitor->visit(visitor->context, &view);
}

static void visit_neighbours(struct adapter *adapter,
			     void (*visit)(void *context, const struct neighbour_view *neighbour),
			     void *context)
{
	netns_visit_neighbours(adapter->netns, adapter->ifindex, show_neighbour,
			       &(struct neighbour_visitor){ visit, context });
}

static void release(struct roce_adapter *roce)
{
	if (roce->device_event)
		event_free(roce->device_event);
	if (roce->device)
		ibv_close_device(roce->device);
	free(roce);
}

static void stop(struct adapter *adapter, bool for_good)
{
	struct roce_adapter *roce = adapter->private;

	netns_unlisten(adapter->netns, &roce->listener);
	roce_resolver_close(&roce->resolver);
	timer_cancel(adapter->runtime->clock, &roce->refresh_timer);
	release(roce);
}

static const struct adapter_ops ops = {
	.describe = describe,
	.lookup = lookup,
	.reconfigure = reconfigure,
	.counters = counters,
	.visit_neighbours = visit_neighbours,
	.next_hops = next_hops,
	.stop = stop,
};

static int follow_device(struct roce_adapter *roce, struct why *why)
{
	struct adapter *adapter = roce->adapter;
	int err = verbs_device_open(port_identity(adapter->port)->device, &roce->device, why);

	if (err)
		return err;
	roce->device_event = event_new(adapter->runtime->events, roce->device->async_fd,
				       EV_READ | EV_PERSIST, device_event, roce);
	if (!roce->device_event || event_add(roce->device_event, NULL))
		return fail(why, -ENOMEM, "out of memory");
	err = roce_resolver_open(&roce->resolver, adapter->runtime, adapter->netns,
				 adapter->answers);
	if (err)
		why_set(why, "cannot follow the kernel's neighbours: %s", strerror(-err));
	return err;
}

int roce_adapter_start(struct adapter *adapter, struct why *why)
{
	struct roce_adapter *roce = malloc(sizeof(*roce));
	int err;

	if (!roce)
		return fail(why, -ENOMEM, "out of memory");
	*roce = (struct roce_adapter){
		.adapter = adapter,
		.listener.changed = netns_changed,
		.refresh_timer.fire = on_refresh_timer,
		.resolver = {
			.settings = &adapter->settings,
			.ifindex = adapter->ifindex,
			.read_port = read_port,
		},
	};
	err = follow_device(roce, why);
	if (err) {
		release(roce);
		return err;
	}
	netns_listen(adapter->netns, &roce->listener);
	adapter->private = roce;
	adapter->ops = &ops;
	refresh(roce);
	return 0;
}
