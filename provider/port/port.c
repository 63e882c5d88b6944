// SPDX-License-Identifier: MIT
#include "provider/port/port.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "provider/base/hash.h"
#include "provider/port/groups.h"
#include "provider/port/port_capture.h"
#include "provider/sa/client.h"

#define PORT_COUNTERS(X) X(port_events, "port and SM changes that made paths stale")

struct port_counters {
	PORT_COUNTERS(COUNTER_FIELD)
};

struct port {
	struct port_identity identity;
	struct port_attr attr;
	struct port_driver *driver;
	struct sa_transport transport;
	struct sa_client *sa;
	struct group_port for_groups;
	struct group_table *groups;
	struct port_listener *listeners;
	struct capture *capture;
	struct port_counters counters;
};

static int send_to_sa(struct sa_transport *transport, const struct umad_sa_packet *mad,
		      msec_t timeout)
{
	struct port *port = container_of(transport, struct port, transport);

	if (port->attr.state != PORT_ACTIVE)
		return -ENETDOWN;
	port_capture_mad(port->capture, &port->identity, &port->attr, mad, sizeof(*mad));
	return port->driver->send_mad(port->driver, &port->attr, mad, timeout);
}

static bool kernel_uses(struct group_port *for_groups, uint16_t pkey)
{
	struct port_driver *driver = container_of(for_groups, struct port, for_groups)->driver;

	return driver->kernel_uses && driver->kernel_uses(driver, pkey);
}

static void on_memberships_lost(struct group_port *for_groups)
{
	struct port *port = container_of(for_groups, struct port, for_groups);

	port_update(port, &port->attr, true);
}

int port_create(const struct runtime *runtime, const struct port_identity *identity,
		struct port_driver *driver, struct port **port)
{
	struct port *created = malloc(sizeof(*created));

	if (!created)
		return -ENOMEM;
	*created = (struct port){ .identity = *identity,
				  .driver = driver,
				  .transport.send = send_to_sa };
	if (driver->send_mad)
		created->sa = sa_client_create(runtime->clock, &created->transport);
	created->for_groups = (struct group_port){ .identity = &created->identity,
						   .attr = &created->attr,
						   .sa = created->sa,
						   .eventless = driver->eventless,
						   .kernel_uses = kernel_uses,
						   .memberships_lost = on_memberships_lost };
	if (created->sa || !driver->send_mad)
		created->groups = group_table_create(runtime, &created->for_groups);
	if (!created->groups) {
		sa_client_destroy(created->sa);
		free(created);
		return -ENOMEM;
	}
	*port = created;
	return 0;
}

void port_destroy(struct port *port)
{
	port->driver->close(port->driver);
	group_table_destroy(port->groups);
	sa_client_destroy(port->sa);
	free(port);
}

void port_update(struct port *port, const struct port_attr *attr, bool reregister)
{
	bool stale = reregister || !port_attr_equal(&port->attr, attr);
	struct port_listener *listener, *next;

	port->attr = *attr;
	if (stale) {
		port->counters.port_events++;
		group_table_restart(port->groups);
		if (port->sa)
			sa_client_restart(port->sa);
	}
	DL_FOREACH_SAFE(port->listeners, listener, next)
		listener->changed(listener, stale);
}

void port_set_device_name(struct port *port, const char *name)
{
	snprintf(port->identity.device, sizeof(port->identity.device), "%s", name);
}

void port_receive_mad(struct port *port, const struct umad_sa_packet *mad, size_t length)
{
	port_capture_mad(port->capture, &port->identity, &port->attr, mad, length);
	if (port->sa)
		sa_client_receive(port->sa, mad, length);
}

void port_set_capture(struct port *port, struct capture *capture)
{
	port->capture = capture;
}

const struct port_identity *port_identity(const struct port *port)
{
	return &port->identity;
}

const struct port_attr *port_attr(const struct port *port)
{
	return &port->attr;
}

bool port_event_pending(const struct port *port)
{
	return port->driver->event_pending && port->driver->event_pending(port->driver);
}

void port_listen(struct port *port, struct port_listener *listener)
{
	DL_APPEND(port->listeners, listener);
}

void port_unlisten(struct port *port, struct port_listener *listener)
{
	DL_DELETE(port->listeners, listener);
}

struct sa_client *port_sa(struct port *port)
{
	return port->sa;
}

struct group_table *port_groups(struct port *port)
{
	return port->groups;
}

void port_counters(struct port *port, struct counter_sink *sink)
{
	const struct port_counters *counters = &port->counters;

	PORT_COUNTERS(COUNTER_PUT)
	if (port->sa)
		sa_client_counters(port->sa, sink);
}
