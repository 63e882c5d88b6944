/* SPDX-License-Identifier: MIT */
/* A physical port, shared by its adapters: its state and tables, SA client and memberships. */
#ifndef PROVIDER_PORT_PORT_H
#define PROVIDER_PORT_PORT_H

#include <stdbool.h>

#include "provider/base/counters.h"
#include "provider/base/handover.h"
#include "provider/base/runtime.h"
#include "provider/base/why.h"
#include "provider/port/port_attr.h"

struct capture;
struct port;
struct umad_sa_packet;

/* How a port reaches its hardware. Neither call may block. */
struct port_driver {
	/* Sends to the SA as attr locates it. NULL on a port that has no SA. */
	int (*send_mad)(struct port_driver *driver, const struct port_attr *attr,
			const struct umad_sa_packet *mad, msec_t timeout);
	/* NULL, or whether the kernel has an IPoIB interface, up or down, in that partition. */
	bool (*kernel_uses)(struct port_driver *driver, uint16_t pkey);
	/* NULL, or whether the hardware has raised an event that port_update() has yet to bring. */
	bool (*event_pending)(struct port_driver *driver);
	/* Both or neither. The second: whether an event has come since the first, or may have. */
	void (*save)(struct port_driver *driver, struct handover_writer *writer);
	bool (*missed_event)(struct port_driver *driver, struct handover_section saved_port);
	void (*close)(struct port_driver *driver);
	/* It cannot tell when an SM restarts, so the port must poll one of its memberships. */
	bool eventless;
};

/* Embedded by its owner. */
struct port_listener {
	/* Read port_attr() again. If stale, LIDs and paths learned earlier may now be wrong. */
	void (*changed)(struct port_listener *listener, bool stale);
	struct port_listener *prev, *next;
};

/* For drivers. The port owns the driver from a successful port_create() on. */

int port_create(const struct runtime *runtime, const struct port_identity *identity,
		struct port_driver *driver, struct port **port);
/* After any event, with all attributes read anew. reregister: the SM asked clients to. */
void port_update(struct port *port, const struct port_attr *attr, bool reregister);
/* Listeners learn of it with the next port_update(). */
void port_set_device_name(struct port *port, const char *name);
void port_receive_mad(struct port *port, const struct umad_sa_packet *mad, size_t length);

/* For adapters. */

void port_destroy(struct port *port);
void port_set_capture(struct port *port, struct capture *capture);
const struct runtime *port_runtime(const struct port *port);
const struct port_identity *port_identity(const struct port *port);
const struct port_attr *port_attr(const struct port *port);
/* Whether the kernel knows of an event that has not reached the listeners yet. */
bool port_event_pending(const struct port *port);
void port_listen(struct port *port, struct port_listener *listener);
void port_unlisten(struct port *port, struct port_listener *listener);

/* NULL on a port that has no SA. */
struct sa_client *port_sa(struct port *port);
struct group_table *port_groups(struct port *port);
/* Asks the SA a small question if it has not been asked lately, for sa_client_unanswered(). */
void port_probe_sa(struct port *port);

void port_counters(struct port *port, struct counter_sink *sink);

void port_save(const struct port *port, struct handover_writer *writer);
/*
 * Before the port has a user. It then shows what it did at the save, so that its users start where
 * they stopped. With port_catch_up() they meet any change since as an event like another.
 */
void port_restore(struct port *port, struct handover_section state);
void port_catch_up(struct port *port);

#endif
