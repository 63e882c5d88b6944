// SPDX-License-Identifier: MIT
#include "provider/port/port.h"

#include <errno.h>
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
	port_capture_mad(port->capture, port, mad, sizeof(*mad));
	return port->driver->send_mad(port->driver, &port->attr, mad, timeout);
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
	if (created->sa || !driver->send_mad)
		created->groups = group_table_create(runtime, created, driver->eventless);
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

bool port_attr_equal(const struct port_attr *a, const struct port_attr *b)
{
	return a->state == b->state && gid_equal(&a->gid, &b->gid) && a->mtu == b->mtu &&
	       a->rate_mbps == b->rate_mbps && a->lid == b->lid && a->sm_lid == b->sm_lid &&
	       a->lmc == b->lmc && a->sm_sl == b->sm_sl && a->grh_required == b->grh_required &&
	       a->pkey_count == b->pkey_count &&
	       !memcmp(a->pkeys, b->pkeys, a->pkey_count * sizeof(*a->pkeys));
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

void port_forgotten(struct port *port)
{
	port_update(port, &port->attr, true);
}

void port_receive_mad(struct port *port, const struct umad_sa_packet *mad, size_t length)
{
	port_capture_mad(port->capture, port, mad, length);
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

bool port_kernel_uses(struct port *port, uint16_t pkey)
{
	return port->driver->kernel_uses && port->driver->kernel_uses(port->driver, pkey);
}

int port_attr_find_pkey(const struct port_attr *attr, uint16_t pkey)
{
	int found = -ENOENT;

	if (!(pkey & PKEY_PARTITION)) /* 0x0000 and 0x8000 mark empty entries */
		return found;
	for (int i = 0; i < attr->pkey_count; i++) {
		if (attr->pkeys[i] == (pkey | PKEY_FULL_MEMBER))
			return i;
		if (found < 0 && pkey_same_partition(attr->pkeys[i], pkey))
			found = i;
	}
	return found;
}

void port_counters(struct port *port, struct counter_sink *sink)
{
	const struct port_counters *counters = &port->counters;

	PORT_COUNTERS(COUNTER_PUT)
	if (port->sa)
		sa_client_counters(port->sa, sink);
}
