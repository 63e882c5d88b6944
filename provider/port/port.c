// SPDX-License-Identifier: MIT
#include "provider/port/port.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "provider/base/hash.h"
#include "provider/port/groups.h"
#include "provider/port/groups_handover.h"
#include "provider/port/port_capture.h"
#include "provider/sa/client.h"

/* Under a minute, so that each of a collector's usual runs sees what the one before asked. */
#define PROBE_AFTER_QUIET 30000
/* It gives up after 20 s, so an SA that is merely slow passes. */
#define PROBE_RETRY ((struct sa_retry_policy){ 5000, 3 })

#define PORT_COUNTERS(X) X(port_events, "port and SM changes that made paths stale")

struct port_counters {
	PORT_COUNTERS(COUNTER_FIELD)
};

struct port {
	const struct runtime *runtime;
	struct port_identity identity;
	struct port_attr attr;
	struct port_attr *found; /* what the driver read, while attr is what was handed over */
	bool missed_event;	 /* during the handover */
	struct port_driver *driver;
	struct sa_transport transport;
	struct sa_client *sa;
	struct sa_request probe;
	msec_t next_probe_at;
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
	*created = (struct port){ .runtime = runtime,
				  .identity = *identity,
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
	sa_cancel(&port->probe);
	sa_client_destroy(port->sa);
	free(port->found);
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

const struct runtime *port_runtime(const struct port *port)
{
	return port->runtime;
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

/* The SA client has noted the outcome, and even "no such group" is a sign of life. */
static void on_probed(struct sa_request *request, int err, const union sa_record *record)
{
}

void port_probe_sa(struct port *port)
{
	struct ibat_gid mgid = mgid_broadcast(PKEY_DEFAULT);
	struct sa_query query = sa_ask_group(&mgid);
	msec_t now = clock_now(port->runtime->clock);

	if (!port->sa || port->attr.state != PORT_ACTIVE || !sa_client_idle(port->sa) ||
	    now < MAX(port->next_probe_at, sa_client_heard_at(port->sa) + PROBE_AFTER_QUIET))
		return;
	port->next_probe_at = now + PROBE_AFTER_QUIET;
	port->probe.done = on_probed;
	sa_submit(port->sa, &port->probe, &query, PROBE_RETRY);
}

void port_counters(struct port *port, struct counter_sink *sink)
{
	const struct port_counters *counters = &port->counters;

	PORT_COUNTERS(COUNTER_PUT)
	if (port->sa)
		sa_client_counters(port->sa, sink);
}

struct saved_port {
	struct ibat_gid gid;
	ibat_be64 port_guid;
	uint32_t state, mtu, rate_mbps;
	uint16_t lid, sm_lid;
	uint8_t number, lmc, sm_sl, subnet_timeout, grh_required;
	uint8_t reserved[3];
};

static_assert(sizeof(struct saved_port) == 48, "fixed layout");

void port_save(const struct port *port, struct handover_writer *writer)
{
	const struct port_attr *attr = &port->attr;
	struct saved_port saved = {
		.gid = attr->gid,
		.port_guid = port->identity.port_guid,
		.state = attr->state,
		.mtu = attr->mtu,
		.rate_mbps = attr->rate_mbps,
		.lid = attr->lid,
		.sm_lid = attr->sm_lid,
		.number = port->identity.number,
		.lmc = attr->lmc,
		.sm_sl = attr->sm_sl,
		.subnet_timeout = attr->subnet_timeout,
		.grh_required = attr->grh_required,
	};
	size_t section = handover_begin(writer, HANDOVER_PORT, &saved, sizeof(saved));

	handover_put_name(writer, port->identity.device);
	handover_put(writer, HANDOVER_PKEYS, attr->pkeys, attr->pkey_count * sizeof(*attr->pkeys));
	if (port->driver->save)
		port->driver->save(port->driver, writer);
	group_table_save(port->groups, writer);
	handover_end(writer, section);
}

static void restore_attr(struct port_attr *attr, const struct saved_port *saved,
			 struct handover_section pkeys)
{
	*attr = (struct port_attr){
		.state = MIN(saved->state, PORT_ACTIVE),
		.gid = saved->gid,
		.mtu = saved->mtu,
		.rate_mbps = saved->rate_mbps,
		.lid = saved->lid,
		.sm_lid = saved->sm_lid,
		.lmc = saved->lmc & 7,
		.sm_sl = saved->sm_sl,
		.subnet_timeout = saved->subnet_timeout,
		.grh_required = saved->grh_required,
		.pkey_count = (uint16_t)MIN(pkeys.body_length / sizeof(uint16_t), PORT_PKEYS_MAX),
	};
	handover_read(pkeys, attr->pkeys, sizeof(attr->pkeys));
}

void port_restore(struct port *port, struct handover_section state)
{
	HANDOVER_FOREACH(section, state, HANDOVER_PORT) {
		struct saved_port saved;

		handover_read(section, &saved, sizeof(saved));
		if (saved.port_guid != port->identity.port_guid ||
		    saved.number != port->identity.number ||
		    !handover_has_name(section, port->identity.device))
			continue;
		port->found = malloc(sizeof(*port->found));
		if (!port->found)
			return;
		*port->found = port->attr;
		port->missed_event = port->driver->missed_event &&
				     port->driver->missed_event(port->driver, section);
		restore_attr(&port->attr, &saved, handover_find(section, HANDOVER_PKEYS));
		group_table_restore(port->groups, section);
		return;
	}
}

void port_catch_up(struct port *port)
{
	struct port_attr *found = port->found;

	port->found = NULL;
	if (found && found->state != PORT_UNKNOWN &&
	    (port->missed_event || !port_attr_equal(found, &port->attr)))
		port_update(port, found, port->missed_event);
	free(found);
}
