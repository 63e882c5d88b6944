// SPDX-License-Identifier: MIT
/* A port as libibverbs shows it. A thread reads it, since each query is a firmware command. */
#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/path_record.h"
#include "provider/base/limits.h"
#include "provider/base/mailbox.h"
#include "provider/base/shortage.h"
#include "provider/base/thread.h"
#include "provider/port/choice.h"
#include "provider/port/drivers.h"
#include "provider/port/kernel_ipoib.h"
#include "provider/port/mad_channel.h"
#include "provider/rdma/verbs_device.h"

/* No event tells of a change between Down and Init, or of a RoCE port's MTU or speed. */
#define REREAD_INTERVAL_MS 1000
#define REPORTS_MAX 16

struct port_report {
	struct port_attr attr;
	struct device_name device;
	uint64_t events; /* how many it takes into account, since the port was opened */
	bool reregister;
	bool reopened; /* the device went away and is back */
};

struct verbs_port {
	struct port_driver driver;
	const struct runtime *runtime;
	struct port_identity identity;
	struct port *port;
	struct mad_channel *mads;
	struct mailbox *reports;
	pthread_t watcher;
	bool watching;
	int stop;
	uint64_t events_applied;

	/* Held while an event moves from the descriptor to the count, which the watcher writes. */
	pthread_mutex_t event_lock;
	int event_fd, command_fd;
	uint64_t events_taken;
	bool handing_over; /* events stay in the descriptor, for the next provider to find */
	struct timer not_replaced;

	/* The watcher's. */
	struct ibv_context *context; /* NULL while the device is gone */
	struct port_report report;
	bool unreported;
	bool tables_due;	   /* their last reading met a shortage */
	atomic_bool report_wanted; /* by the control thread, so as to try again */
	bool in_sysfs;
};

/* Finding */

/* On RoCE, GID 0 is made from the MAC, and is hidden from other network namespaces. */
static ibat_be64 read_port_guid(struct ibv_context *context, uint8_t number, ibat_be64 ca_guid)
{
	union ibv_gid gid;

	if (!ibv_query_gid(context, number, 0, &gid) && gid.global.interface_id)
		return gid.global.interface_id;
	return htobe64(be64toh(ca_guid) + number - 1);
}

static void offer_port(struct port_choice *choice, struct ibv_context *context, uint8_t number)
{
	struct port_identity port = { .ca_guid = ibv_get_device_guid(context->device),
				      .number = number };
	struct ibv_port_attr attr;

	if (ibv_query_port(context, number, &attr))
		return;
	snprintf(port.device, sizeof(port.device), "%s", verbs_device_name(context->device).chars);
	snprintf(port.uverbs, sizeof(port.uverbs), "%s", context->device->dev_name);
	port.port_guid = read_port_guid(context, number, port.ca_guid);
	port.roce = attr.link_layer == IBV_LINK_LAYER_ETHERNET;
	port_choice_offer(choice, &port);
}

static int offer_device(struct port_choice *choice, const char *name, struct why *why)
{
	struct ibv_context *context;
	struct ibv_device_attr attr;
	int err = verbs_device_open(name, &context, why);

	/* A device that cannot be opened matters only if it could have been the one. */
	if (err)
		return *choice->device && strcmp(choice->device, name) != 0 ? 0 : err;
	if (!ibv_query_device(context, &attr))
		for (unsigned int number = 1; number <= attr.phys_port_cnt; number++)
			offer_port(choice, context, (uint8_t)number);
	ibv_close_device(context);
	return 0;
}

/* With a name, the other devices are left unopened. */
static int offer_devices(struct port_choice *choice, const char *name, struct why *why)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int err = 0;

	if (!devices)
		return 0;
	for (struct ibv_device **device = devices; *device && !err; device++) {
		struct device_name its = verbs_device_name(*device);

		/* iWARP has no datagram service. */
		if ((*device)->transport_type == IBV_TRANSPORT_IB &&
		    (!*name || !strcmp(its.chars, name)))
			err = offer_device(choice, its.chars, why);
	}
	ibv_free_device_list(devices);
	return err;
}

int verbs_port_find(const char *device, uint32_t number, struct port_identity *identity,
		    struct why *why)
{
	struct port_choice choice = { .device = device, .number = number };
	int err = offer_devices(&choice, device, why);

	if (!err && !choice.offered && *device)
		err = offer_devices(&choice, "", why);
	if (err)
		return err;
	if (!choice.offered)
		return fail(why, -ENODEV,
			    "there is no InfiniBand or RoCE device; load its driver and ib_uverbs "
			    "and install ibverbs-providers, or use Link=soft");
	return port_choice_result(&choice, identity, why);
}

/* Reading */

static enum port_state state_of(const struct ibv_port_attr *port)
{
	/* The link is recovering from an error, and either does or goes down. */
	if (port->state == IBV_PORT_ACTIVE_DEFER)
		return PORT_ACTIVE;
	return port->state == IBV_PORT_NOP ? PORT_DOWN : (enum port_state)port->state;
}

/* A shortage leaves the P_Keys as they were, or the port would seem to have lost its partitions. */
static void read_tables(struct verbs_port *verbs, const struct ibv_port_attr *port,
			struct port_attr *attr)
{
	uint8_t number = verbs->identity.number;
	union ibv_gid gid;

	verbs->tables_due = false;
	if (!ibv_query_gid(verbs->context, number, 0, &gid))
		memcpy(&attr->gid, &gid, sizeof(gid));
	attr->pkey_count = MIN(port->pkey_tbl_len, PORT_PKEYS_MAX);
	for (int index = 0; index < attr->pkey_count; index++) {
		int pkey = verbs_device_pkey(verbs->context, verbs->report.device.chars, number,
					     index);

		if (is_shortage(pkey))
			verbs->tables_due = true;
		else
			attr->pkeys[index] = (uint16_t)MAX(pkey, 0);
	}
}

/* The tables are slow to read, so that is done only after an event or a change of state. */
static void read_port(struct verbs_port *verbs)
{
	struct port_attr *attr = &verbs->report.attr, before = *attr;
	struct ibv_port_attr port;

	if (!verbs->context) {
		attr->state = PORT_DOWN;
	} else if (!ibv_query_port(verbs->context, verbs->identity.number, &port)) {
		attr->state = state_of(&port);
		attr->mtu = mtu_bytes((uint8_t)port.active_mtu);
		attr->rate_mbps = verbs_rate_mbps(&port);
		if (!verbs->identity.roce) {
			attr->lid = port.lid;
			attr->sm_lid = port.sm_lid;
			attr->lmc = port.lmc;
			attr->sm_sl = port.sm_sl;
			attr->subnet_timeout = port.subnet_timeout;
			attr->grh_required = port.flags & IBV_QPF_GRH_REQUIRED;
		}
		if (verbs->unreported || verbs->tables_due || attr->state != before.state)
			read_tables(verbs, &port, attr);
	}
	if (!port_attr_equal(attr, &before))
		verbs->unreported = true;
}

/* Watching */

/* Whether memberships may be gone even if the port looks as it did. */
static bool calls_for_rejoining(enum ibv_event_type type)
{
	return type == IBV_EVENT_CLIENT_REREGISTER || type == IBV_EVENT_SM_CHANGE ||
	       type == IBV_EVENT_PORT_ACTIVE;
}

/*
 * A driver that cannot take a context away, such as Soft-RoCE, sends no event when its device is
 * removed. It withdraws the device from sysfs, and then waits for us to let go.
 */
static bool is_invalidated(const struct verbs_port *verbs)
{
	return verbs->in_sysfs && access(verbs->context->device->dev_path, F_OK) && errno == ENOENT;
}

static void share_fds(struct verbs_port *verbs, const struct ibv_context *context)
{
	pthread_mutex_lock(&verbs->event_lock);
	verbs->event_fd = context ? context->async_fd : -1;
	verbs->command_fd = context ? context->cmd_fd : -1;
	pthread_mutex_unlock(&verbs->event_lock);
}

static int open_device(struct verbs_port *verbs, struct why *why)
{
	int err = verbs_device_open(verbs->report.device.chars, &verbs->context, why);

	verbs->in_sysfs = verbs->context && !access(verbs->context->device->dev_path, F_OK);
	share_fds(verbs, verbs->context);
	return err;
}

static void take_events(struct verbs_port *verbs)
{
	struct ibv_async_event event;
	int err;

	pthread_mutex_lock(&verbs->event_lock);
	if (verbs->handing_over) {
		pthread_mutex_unlock(&verbs->event_lock);
		return;
	}
	while (!(err = verbs_device_event(verbs->context, &event))) {
		if (event.element.port_num != verbs->identity.number)
			continue;
		verbs->unreported = true;
		verbs->report.events = ++verbs->events_taken;
		verbs->report.reregister |= calls_for_rejoining(event.event_type);
	}
	pthread_mutex_unlock(&verbs->event_lock);
	if (err == -EAGAIN && !is_invalidated(verbs))
		return;
	log_at(verbs->runtime->log, LOG_ERR, "%s has failed or been removed",
	       verbs->report.device.chars);
	share_fds(verbs, NULL);
	ibv_close_device(verbs->context);
	verbs->context = NULL;
}

static void reopen_device(struct verbs_port *verbs)
{
	struct why ignored;

	if (open_device(verbs, &ignored))
		return;
	verbs->unreported = true;
	verbs->report.reregister = verbs->report.reopened = true;
}

/* A rename raises no event on the device. */
static void read_name(struct verbs_port *verbs)
{
	struct device_name name = verbs_device_name(verbs->context->device);

	if (!strcmp(name.chars, verbs->report.device.chars) || is_invalidated(verbs))
		return;
	verbs->report.device = name;
	verbs->unreported = true;
}

static void *watch(void *context)
{
	struct verbs_port *verbs = context;
	struct pollfd watched[] = { { verbs->stop, POLLIN, 0 }, { -1, POLLIN, 0 } };

	for (;;) {
		watched[1].fd = verbs->context ? verbs->context->async_fd : -1;
		poll(watched, ARRAY_SIZE(watched), REREAD_INTERVAL_MS);
		if (watched[0].revents)
			return NULL;
		if (verbs->context)
			take_events(verbs);
		else
			reopen_device(verbs);
		if (verbs->context)
			read_name(verbs);
		read_port(verbs);
		verbs->unreported |= atomic_exchange(&verbs->report_wanted, false);
		if (verbs->unreported &&
		    !mailbox_post(verbs->reports, &verbs->report, sizeof(verbs->report)))
			verbs->unreported = verbs->report.reregister = verbs->report.reopened =
				false;
	}
}

/* The driver */

static struct verbs_port *verbs_of(struct port_driver *driver)
{
	return container_of(driver, struct verbs_port, driver);
}

static void on_mad(void *context, const void *mad, size_t length)
{
	struct verbs_port *verbs = context;

	port_receive_mad(verbs->port, mad, length);
}

static int open_mads(struct verbs_port *verbs, struct why *why)
{
	if (!verbs->driver.send_mad)
		return 0;
	mad_channel_close(verbs->mads);
	verbs->mads = NULL;
	return mad_channel_open(verbs->runtime, &verbs->identity, false, on_mad, verbs,
				&verbs->mads, why);
}

static void reopen_mads(struct verbs_port *verbs)
{
	struct why why;
	int err = open_mads(verbs, &why);

	if (!err)
		return;
	if (is_shortage(err) || !descriptors_to_spare()) {
		limit_reached(verbs->runtime, LIMIT_SYSTEM, NULL, "%s", why.text);
		verbs->report_wanted = true;
	} else {
		log_at(verbs->runtime->log, LOG_ERR, "%s", why.text);
	}
}

static void on_report(void *context, const void *message)
{
	const struct port_report *report = message;
	struct verbs_port *verbs = context;

	memcpy(verbs->identity.device, report->device.chars, sizeof(verbs->identity.device));
	port_set_device_name(verbs->port, report->device.chars);
	if (report->reopened || !verbs->mads)
		reopen_mads(verbs);
	verbs->events_applied = report->events;
	port_update(verbs->port, &report->attr, report->reregister);
}

static bool has_pending_event(struct port_driver *driver)
{
	struct verbs_port *verbs = verbs_of(driver);
	bool pending;

	pthread_mutex_lock(&verbs->event_lock);
	pending = verbs->event_fd < 0 || verbs->events_taken != verbs->events_applied ||
		  poll(&(struct pollfd){ verbs->event_fd, POLLIN, 0 }, 1, 0);
	pthread_mutex_unlock(&verbs->event_lock);
	return pending;
}

/* The context lives on without its program for as long as these are open, and queues events. */
struct saved_events {
	handover_fd_t event_fd, command_fd;
};

static void on_not_replaced(struct timer *timer)
{
	struct verbs_port *verbs = container_of(timer, struct verbs_port, not_replaced);

	pthread_mutex_lock(&verbs->event_lock);
	verbs->handing_over = false;
	pthread_mutex_unlock(&verbs->event_lock);
}

static void save_events(struct port_driver *driver, struct handover_writer *writer)
{
	struct verbs_port *verbs = verbs_of(driver);
	struct saved_events saved = { 0 };

	pthread_mutex_lock(&verbs->event_lock);
	verbs->handing_over = true;
	if (verbs->events_taken == verbs->events_applied) {
		saved.event_fd = handover_put_fd(writer, verbs->event_fd);
		saved.command_fd = handover_put_fd(writer, verbs->command_fd);
	}
	pthread_mutex_unlock(&verbs->event_lock);
	handover_put(writer, HANDOVER_PORT_EVENTS, &saved, sizeof(saved));
	timer_arm(verbs->runtime->clock, &verbs->not_replaced, 0);
}

/* Our own context is open by now, so between the two no event is lost. */
static bool missed_event(struct port_driver *driver, struct handover_section saved_port)
{
	struct saved_events saved;
	bool missed;
	int fd;

	handover_read(handover_find(saved_port, HANDOVER_PORT_EVENTS), &saved, sizeof(saved));
	fd = handover_take_fd(saved_port, saved.event_fd);
	if (fd < 0)
		return true;
	missed = poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0);
	close(fd);
	return missed;
}

static int send_mad(struct port_driver *driver, const struct port_attr *attr,
		    const struct umad_sa_packet *mad, msec_t timeout)
{
	struct verbs_port *verbs = verbs_of(driver);

	return verbs->mads ? mad_channel_send_sa(verbs->mads, attr, mad, timeout) : -ENODEV;
}

static bool kernel_uses(struct port_driver *driver, uint16_t pkey)
{
	return kernel_ipoib_may_use(verbs_of(driver)->identity.port_guid, pkey);
}

static void close_driver(struct port_driver *driver)
{
	struct verbs_port *verbs = verbs_of(driver);

	timer_cancel(verbs->runtime->clock, &verbs->not_replaced);
	if (verbs->watching) {
		eventfd_write(verbs->stop, 1);
		pthread_join(verbs->watcher, NULL);
	}
	if (verbs->stop >= 0)
		close(verbs->stop);
	mailbox_close(verbs->reports);
	mad_channel_close(verbs->mads);
	if (verbs->context)
		ibv_close_device(verbs->context);
	pthread_mutex_destroy(&verbs->event_lock);
	free(verbs);
}

static int start_watching(struct verbs_port *verbs)
{
	int err = mailbox_open(verbs->runtime->events, sizeof(struct port_report), REPORTS_MAX,
			       on_report, verbs, &verbs->reports);

	if (err)
		return err;
	verbs->stop = eventfd(0, EFD_CLOEXEC);
	if (verbs->stop < 0)
		return -errno;
	err = thread_start(&verbs->watcher, "ibat-port", watch, verbs);
	verbs->watching = !err;
	return err;
}

static int start(struct verbs_port *verbs, struct why *why)
{
	struct port_attr first;
	int err = open_device(verbs, why);

	if (!err)
		err = open_mads(verbs, why);
	if (err)
		return err;
	read_port(verbs);
	first = verbs->report.attr;
	verbs->unreported = false;

	err = start_watching(verbs);
	if (!err)
		err = port_create(verbs->runtime, &verbs->identity, &verbs->driver, &verbs->port);
	if (err)
		return fail(why, err, "cannot watch %s: %s", verbs->identity.device,
			    strerror(-err));
	port_update(verbs->port, &first, false);
	return 0;
}

static int open_port(const struct runtime *runtime, const struct port_identity *identity,
		     bool with_sa, struct port **port, struct why *why)
{
	struct verbs_port *verbs = calloc(1, sizeof(*verbs));
	int err;

	if (!verbs)
		return fail(why, -ENOMEM, "out of memory");
	verbs->runtime = runtime;
	verbs->identity = *identity;
	memcpy(verbs->report.device.chars, identity->device, sizeof(identity->device));
	verbs->stop = -1;
	pthread_mutex_init(&verbs->event_lock, NULL);
	verbs->driver.event_pending = has_pending_event;
	verbs->not_replaced.fire = on_not_replaced;
	verbs->driver.save = save_events;
	verbs->driver.missed_event = missed_event;
	verbs->driver.close = close_driver;
	if (with_sa) {
		verbs->driver.send_mad = send_mad;
		verbs->driver.kernel_uses = kernel_uses;
	}

	err = start(verbs, why);
	if (err) {
		close_driver(&verbs->driver);
		return err;
	}
	*port = verbs->port;
	return 0;
}

int verbs_port_open(const struct runtime *runtime, const struct port_identity *identity,
		    struct port **port, struct why *why)
{
	return open_port(runtime, identity, !identity->roce, port, why);
}

int verbs_port_open_without_sa(const struct runtime *runtime, const struct port_identity *identity,
			       struct port **port, struct why *why)
{
	return open_port(runtime, identity, false, port, why);
}
