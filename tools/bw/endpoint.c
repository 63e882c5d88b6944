// SPDX-License-Identifier: MIT
#include "tools/bw/endpoint.h"

#include <err.h>
#include <event2/event.h>
#include <infiniband/verbs.h>

#include "provider/link/soft.h"
#include "provider/link/verbs.h"
#include "provider/rdma/verbs_device.h"

/* An adapter's defaults. */
static const struct link_config link_config = {
	.receive_depth = 512,
	.send_depth = 512,
	.receive_low_watermark = 4,
	.receive_ratio = 1,
};

static const struct datapath_config datapath_config = {
	.send_depth = 512,
	.send_checksum = CHECKSUM_OFFLOADED,
	.receive_checksum = CHECKSUM_OFFLOADED,
};

static void print_message(void *context, int level, const char *message)
{
	if (level <= LOG_WARNING)
		warnx("%s", message);
}

static void read_port(const struct options *options, struct link_binding *binding)
{
	uint8_t number = (uint8_t)options->port;
	struct ibv_context *device;
	struct ibv_port_attr port;
	union ibv_gid gid;
	ibat_be16 pkey;
	struct why why;

	if (verbs_device_open(options->device, &device, &why))
		errx(1, "%s", why.text);
	if (ibv_query_port(device, number, &port) || ibv_query_pkey(device, number, 0, &pkey))
		errx(1, "%s has no port %u", options->device, number);
	if (port.state != IBV_PORT_ACTIVE)
		errx(1, "port %u of %s is not active", number, options->device);
	if (ibv_query_gid(device, number, (int)options->gid_index, &gid))
		errx(1, "port %u of %s has no GID %u", number, options->device, options->gid_index);
	ibv_close_device(device);

	memcpy(&binding->gid, &gid, sizeof(gid));
	binding->gid_index = (uint16_t)options->gid_index;
	binding->lid = port.link_layer == IBV_LINK_LAYER_ETHERNET ? 0 : port.lid;
	binding->pkey = be16toh(pkey);
	binding->mtu = (uint16_t)(128 << port.active_mtu);
}

void endpoint_open(struct endpoint *endpoint, const struct options *options, const char *fabric,
		   bool is_server)
{
	struct runtime *runtime = &endpoint->runtime;
	struct why why;
	int failed;

	endpoint->log.write = print_message;
	*runtime = (struct runtime){ &endpoint->clock.clock, &endpoint->log, event_base_new() };
	if (!runtime->events)
		errx(1, "cannot create an event loop");
	event_clock_init(&endpoint->clock, runtime->events);

	endpoint->binding = (struct link_binding){
		.qkey = IPOIB_QKEY_DEFAULT,
		.lid = is_server ? 2 : 1,
		.pkey = PKEY_DEFAULT,
		.mtu = LINK_MTU_MAX,
	};
	if (options->device) {
		read_port(options, &endpoint->binding);
		failed = verbs_link_open(runtime, options->device, (uint8_t)options->port,
					 &link_config, &endpoint->link, &why);
	} else {
		failed = soft_link_open(runtime, fabric, &link_config, &endpoint->link, &why);
	}
	if (failed || endpoint->link->ops->bind(endpoint->link, &endpoint->binding, &why))
		errx(1, "%s", why.text);
}

/* The test's own packets are all plain and routed, so there is nothing to hear of. */
static void ignore_frame(void *context, const struct tx_key *key, const uint8_t *frame,
			 size_t length)
{
}

static void ignore_datagram(void *context, const struct link_datagram *datagram)
{
}

void endpoint_start(struct endpoint *endpoint, const struct link_address *peer, enum role role,
		    uint32_t size, bool large_frames)
{
	const struct datapath_events events = { .frame = ignore_frame,
						.datagram = ignore_datagram };
	const struct datapath_identity identity = { .mac = { { 2, [5] = 1 } }, .ip_mtu = size };
	const struct ipoib_address sender = ipoib_address_make(peer->qpn, &peer->gid);
	const struct ibat_mac peer_mac = { { 2, [5] = 2 } };
	const struct tx_key key = tx_key_for_mac(&peer_mac);
	struct why why;
	int failed;

	traffic_init(&endpoint->traffic, role, size, large_frames, &identity.mac, &peer_mac);
	if (datapath_open(&endpoint->runtime, endpoint->link, &endpoint->traffic.port,
			  &datapath_config, &events, NULL, &endpoint->datapath, &why))
		errx(1, "%s", why.text);
	failed = datapath_set_tx_entry(endpoint->datapath, &key, peer, MSEC_NEVER);
	if (!failed)
		failed = datapath_set_sender(endpoint->datapath, peer->lid, &sender, &peer_mac);
	if (!failed)
		failed = datapath_start(endpoint->datapath, &identity);
	if (failed)
		errx(1, "cannot start sending to %s: %s", gid_text(&peer->gid).chars,
		     strerror(-failed));
}

static void end_wait(evutil_socket_t fd, short what, void *events)
{
	event_base_loopbreak(events);
}

void endpoint_wait(struct endpoint *endpoint, int fd, msec_t most)
{
	struct event_base *events = endpoint->runtime.events;
	struct timeval timeout = { (time_t)(most / MSEC_PER_SEC),
				   (suseconds_t)(most % MSEC_PER_SEC * 1000) };

	if (event_base_once(events, fd, fd < 0 ? EV_TIMEOUT : EV_READ, end_wait, events,
			    &timeout) ||
	    event_base_dispatch(events))
		errx(1, "the event loop failed");
}

void endpoint_close(struct endpoint *endpoint)
{
	datapath_close(endpoint->datapath);
	endpoint->link->ops->unbind(endpoint->link);
	endpoint->link->ops->close(endpoint->link);
	event_base_free(endpoint->runtime.events);
}
