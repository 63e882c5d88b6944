// SPDX-License-Identifier: MIT
/* ibsim has no events, and its sysfs never changes, so we poll the port's own management agent. */
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/port/choice.h"
#include "provider/port/drivers.h"
#include "provider/port/kernel_ipoib.h"
#include "provider/port/mad_channel.h"
#include "provider/wire/port_info.h"

#define POLL_PERIOD 1000
#define SMP_TIMEOUT 200
#define LID_PERMISSIVE 0xffff

struct smp_port {
	struct port_driver driver;
	struct port *port;
	struct clock *clock;
	struct mad_channel *channel;
	struct timer poll;
	uint32_t tid;
	uint16_t pkey_capacity;
	struct port_attr reading; /* PortInfo first, then the P_Key table block by block */
};

static void get(struct smp_port *port, uint16_t attribute, uint32_t modifier)
{
	struct umad_smp smp = {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.tid = htobe64(++port->tid),
		.attr_id = htobe16(attribute),
		.attr_mod = htobe32(modifier),
		.dr_slid = htobe16(LID_PERMISSIVE),
		.dr_dlid = htobe16(LID_PERMISSIVE),
	};

	mad_channel_send_smp(port->channel, &smp, SMP_TIMEOUT);
}

static void on_poll(struct timer *timer)
{
	struct smp_port *port = container_of(timer, struct smp_port, poll);

	get(port, UMAD_SM_ATTR_PORT_INFO, port_identity(port->port)->number);
	timer_arm(port->clock, timer, POLL_PERIOD);
}

static void read_port_info(struct smp_port *port, const uint8_t *data)
{
	struct port_info info;

	memcpy(&info, data, sizeof(info));
	port->reading = (struct port_attr){
		.state = MIN(info.speeds_state & 0xf, PORT_ACTIVE),
		.gid = gid_make(info.gid_prefix, port_identity(port->port)->port_guid),
		.mtu = mtu_bytes(info.mtu_sm_sl >> 4),
		.rate_mbps = port_info_rate_mbps(&info),
		.lid = be16toh(info.lid),
		.sm_lid = be16toh(info.sm_lid),
		.lmc = info.protection_lmc & 7,
		.sm_sl = info.mtu_sm_sl & 0xf,
		.subnet_timeout = info.reregister_subnet_timeout & 0x1f,
	};
}

static void read_pkey_block(struct smp_port *port, const uint8_t *data)
{
	struct port_attr *attr = &port->reading;
	ibat_be16 block[PKEYS_PER_BLOCK];

	memcpy(block, data, sizeof(block));
	for (size_t i = 0; i < PKEYS_PER_BLOCK && attr->pkey_count < port->pkey_capacity; i++)
		attr->pkeys[attr->pkey_count++] = be16toh(block[i]);
}

static void on_smp(struct smp_port *port, const struct umad_smp *smp)
{
	const struct port_attr *known = port_attr(port->port);

	if ((uint32_t)be64toh(smp->tid) != port->tid || be16toh(smp->status) & ~UMAD_SMP_DIRECTION)
		return;
	if (be16toh(smp->attr_id) == UMAD_SM_ATTR_PORT_INFO)
		read_port_info(port, smp->data);
	else
		read_pkey_block(port, smp->data);

	if (port->reading.pkey_count < port->pkey_capacity)
		get(port, UMAD_SM_ATTR_PKEY_TABLE, port->reading.pkey_count / PKEYS_PER_BLOCK);
	else if (!port_attr_equal(known, &port->reading))
		port_update(port->port, &port->reading, false);
}

static void on_mad(void *context, const void *mad, size_t length)
{
	struct smp_port *port = context;
	const struct umad_hdr *header = mad;

	if (header->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		port_receive_mad(port->port, mad, length);
	else if (length >= offsetof(struct umad_smp, initial_path))
		on_smp(port, mad);
}

static int send_mad(struct port_driver *driver, const struct port_attr *attr,
		    const struct umad_sa_packet *mad, msec_t timeout)
{
	return mad_channel_send_sa(container_of(driver, struct smp_port, driver)->channel, attr,
				   mad, timeout);
}

/* The soft link may be given a real port, whose memberships it then shares with the kernel. */
static bool kernel_uses(struct port_driver *driver, uint16_t pkey)
{
	struct smp_port *port = container_of(driver, struct smp_port, driver);

	return kernel_ipoib_may_use(port_identity(port->port)->port_guid, pkey);
}

static void close_port(struct port_driver *driver)
{
	struct smp_port *port = container_of(driver, struct smp_port, driver);

	timer_cancel(port->clock, &port->poll);
	mad_channel_close(port->channel);
	free(port);
}

static uint16_t pkey_capacity(const struct port_identity *identity)
{
	umad_port_t port;
	uint16_t capacity;

	if (umad_get_port(identity->device, identity->number, &port))
		return PKEYS_PER_BLOCK;
	capacity = (uint16_t)MIN(port.pkeys_size, PORT_PKEYS_MAX);
	umad_release_port(&port);
	return capacity;
}

int smp_port_open(const struct runtime *runtime, const struct port_identity *identity,
		  struct port **port, struct why *why)
{
	struct smp_port *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	*opened = (struct smp_port){
		.driver = { .send_mad = send_mad,
			    .kernel_uses = kernel_uses,
			    .close = close_port,
			    .eventless = true },
		.clock = runtime->clock,
		.poll.fire = on_poll,
		.pkey_capacity = pkey_capacity(identity),
	};
	err = mad_channel_open(runtime, identity, true, on_mad, opened, &opened->channel, why);
	if (!err && port_create(runtime, identity, &opened->driver, &opened->port))
		err = fail(why, -ENOMEM, "out of memory");
	if (err) {
		close_port(&opened->driver);
		return err;
	}
	on_poll(&opened->poll);
	*port = opened->port;
	return 0;
}

static void offer_ports(struct port_choice *choice, const char *device)
{
	umad_ca_t ca;

	if (umad_get_ca(device, &ca))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(ca.ports); i++) {
		struct port_identity identity = { .ca_guid = ca.node_guid, .number = (uint8_t)i };

		if (!ca.ports[i] || !strcmp(ca.ports[i]->link_layer, "Ethernet"))
			continue;
		snprintf(identity.device, sizeof(identity.device), "%s", device);
		identity.port_guid = ca.ports[i]->port_guid;
		port_choice_offer(choice, &identity);
	}
	umad_release_ca(&ca);
}

int smp_port_find(const char *device, uint32_t number, struct port_identity *identity,
		  struct why *why)
{
	struct port_choice choice = { .device = device, .number = number };
	struct umad_device_node *devices = umad_get_ca_device_list();

	for (const struct umad_device_node *node = devices; node; node = node->next)
		offer_ports(&choice, node->ca_name);
	umad_free_ca_device_list(devices);
	if (!choice.offered)
		return fail(
			why, -ENODEV,
			"there is no InfiniBand port for the soft link to stand in for: run under "
			"ibsim (see ibat-lab), or set SoftLid to do without a subnet manager");
	return port_choice_result(&choice, identity, why);
}
