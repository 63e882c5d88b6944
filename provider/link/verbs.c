// SPDX-License-Identifier: MIT
#include "provider/link/verbs.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/path_record.h"
#include "provider/link/verbs_ah.h"
#include "provider/link/verbs_groups.h"
#include "provider/rdma/verbs_device.h"

/* Just within what mlx4 allows, and enough for 500 Gb/s at the usual MTU. */
#define RECEIVE_BUFFERS_MAX 16000U
#define USUAL_MTU 2048U
#define VENDOR_MELLANOX 0x02c9

/* link.fd is an epoll set of the completion channel, wake_fd and the alarm. */
struct verbs_link {
	struct link link;
	struct verbs_queue queue;
	struct verbs_ah_table ahs;
	struct verbs_groups groups;
	struct event *device_events;
	int wake_fd;
	int alarm; /* rings when a failed repair may be tried again */
	bool receive_by_rate;
	bool sender_waits; /* reserve has said -EAGAIN */
};

static struct verbs_link *verbs_of(struct link *link)
{
	return container_of(link, struct verbs_link, link);
}

/* The control thread's half */

static bool entry_is_ipv4(const struct ibv_gid_entry *entry)
{
	return IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)(const void *)&entry->gid);
}

/*
 * An MGID is an IPv6 address, and RoCE cannot send to one from an IPv4 GID. Multicast then leaves
 * from an IPv6 GID of the same interface, and so on the same VLAN.
 */
static int find_group_source(const struct verbs_queue *queue, const struct ibv_port_attr *port,
			     struct ibv_gid_entry *source, struct why *why)
{
	uint32_t count = (uint32_t)MIN(port->gid_tbl_len, UINT8_MAX + 1);
	struct ibv_gid_entry entry;

	if (!entry_is_ipv4(source))
		return 0;
	for (uint32_t index = 0; index < count; index++) {
		if (ibv_query_gid_ex(queue->context, queue->port_number, index, &entry, 0) ||
		    entry.ndev_ifindex != source->ndev_ifindex ||
		    entry.gid_type != source->gid_type || entry_is_ipv4(&entry))
			continue;
		*source = entry;
		return 0;
	}
	return fail(why, -EADDRNOTAVAIL,
		    "IPoIB's multicast needs an IPv6 GID, and the interface of GID %u on %s has "
		    "none; enable IPv6 on it (a link-local address is enough)",
		    source->gid_index, queue->context->device->name);
}

/* Sets where the link's unicast and multicast come from. */
static int choose_sources(struct verbs_link *verbs, const struct link_binding *binding,
			  const struct ibv_port_attr *port, struct ibat_gid *group_source,
			  struct why *why)
{
	const struct verbs_queue *queue = &verbs->queue;
	const char *device = queue->context->device->name;
	struct ibv_gid_entry source;
	int err;

	verbs->ahs.port_rate_mbps = verbs_rate_mbps(port);
	verbs->ahs.grh_required = port->flags & IBV_QPF_GRH_REQUIRED;
	verbs->ahs.unicast_gid_index = (uint8_t)binding->gid_index;
	verbs->ahs.group_gid_index = (uint8_t)binding->gid_index;
	*group_source = binding->gid;
	if (!queue->roce)
		return 0;

	if (binding->gid_index > UINT8_MAX ||
	    ibv_query_gid_ex(queue->context, queue->port_number, binding->gid_index, &source, 0))
		return fail(why, -EADDRNOTAVAIL, "%s port %u has no usable GID at index %u", device,
			    queue->port_number, binding->gid_index);
	err = find_group_source(queue, port, &source, why);
	if (err)
		return err;
	verbs->ahs.group_gid_index = (uint8_t)source.gid_index;
	memcpy(group_source, &source.gid, sizeof(*group_source));

	err = verbs_groups_listen(&verbs->groups, source.ndev_ifindex);
	if (err)
		return fail(why, err, "cannot join IPv6 groups on the interface of %s: %s", device,
			    strerror(-err));
	return 0;
}

static void verbs_unbind(struct link *link)
{
	struct verbs_link *verbs = verbs_of(link);

	verbs_queue_stop(&verbs->queue);
	verbs_ah_table_reset(&verbs->ahs);
	verbs_groups_listen(&verbs->groups, 0);
}

static int verbs_bind(struct link *link, const struct link_binding *binding, struct why *why)
{
	struct verbs_link *verbs = verbs_of(link);
	struct verbs_queue *queue = &verbs->queue;
	const char *device = queue->context->device->name;
	struct ibat_gid group_source;
	struct ibv_port_attr port;
	uint32_t port_mtu;
	int err;

	verbs_unbind(link);
	err = -ibv_query_port(queue->context, queue->port_number, &port);
	if (err)
		return fail(why, err, "cannot query %s: %s", device, strerror(-err));

	/* Soft-RoCE would report success for larger datagrams, and drop them. */
	port_mtu = mtu_bytes((uint8_t)port.active_mtu);
	if (binding->mtu > port_mtu)
		return fail(why, -EMSGSIZE, "the group's MTU is %u, but that of %s port %u is %u",
			    binding->mtu, device, queue->port_number, port_mtu);

	if (verbs->receive_by_rate)
		verbs_queue_grow(queue, link_buffers_for_rate(binding));
	err = choose_sources(verbs, binding, &port, &group_source, why);
	if (!err)
		err = verbs_queue_start(queue, binding, &group_source, why);
	if (!err)
		verbs_ah_table_start(&verbs->ahs);
	return err;
}

static int verbs_open_ah(struct link *link, const struct link_address *address, struct link_ah **ah)
{
	return verbs_create_ah(&verbs_of(link)->ahs, address, ah);
}

static void verbs_close_ah(struct link *link, struct link_ah *ah)
{
	verbs_destroy_ah(&verbs_of(link)->ahs, ah);
}

static int verbs_attach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	return verbs_groups_attach(&verbs_of(link)->groups, mgid, mlid);
}

static void verbs_detach(struct link *link, const struct ibat_gid *mgid, uint16_t mlid)
{
	verbs_groups_detach(&verbs_of(link)->groups, mgid, mlid);
}

static void verbs_counters(struct link *link, struct counter_sink *sink)
{
	const struct verbs_counters *counters = &verbs_of(link)->queue.counters;

	VERBS_COUNTERS(COUNTER_PUT)
}

static void verbs_close(struct link *link)
{
	struct verbs_link *verbs = verbs_of(link);

	if (verbs->device_events)
		event_free(verbs->device_events);
	verbs_queue_stop(&verbs->queue);
	verbs_ah_table_destroy(&verbs->ahs);
	verbs_groups_clear(&verbs->groups);
	verbs_queue_close(&verbs->queue);
	if (verbs->wake_fd >= 0)
		close(verbs->wake_fd);
	if (verbs->alarm >= 0)
		close(verbs->alarm);
	if (link->fd >= 0)
		close(link->fd);
	ibv_close_device(verbs->queue.context);
	free(verbs);
}

/*
 * The kernel keeps events for every open context until they are read. The port acts on its own copy
 * of them, and a queue pair that fails is noticed by its flushed receives.
 */
static void on_device_event(evutil_socket_t fd, short what, void *context)
{
	struct verbs_link *verbs = context;
	struct ibv_async_event event;
	int err;

	while (!(err = verbs_device_event(verbs->queue.context, &event)))
		log_at(verbs->queue.log, LOG_DEBUG, "%s: %s", verbs->queue.context->device->name,
		       ibv_event_type_str(event.event_type));
	if (err != -EAGAIN)
		event_del(verbs->device_events);
}

/* The datapath's half */

static int verbs_reserve(struct link *link, struct link_ah *ah, struct link_buffer *buffers,
			 unsigned int count)
{
	struct verbs_link *verbs = verbs_of(link);
	int reserved = verbs_ah_reserve(&verbs->ahs, ah, buffers, count);

	if (reserved == -EAGAIN && !verbs->sender_waits) {
		verbs->sender_waits = true;
		verbs->queue.counters.link_send_queue_full++;
	}
	return reserved;
}

static void verbs_send(struct link *link, struct link_ah *ah, const struct link_buffer *buffers,
		       unsigned int count)
{
	verbs_ah_send(&verbs_of(link)->ahs, ah, buffers, count);
}

static void verbs_flush(struct link *link)
{
	verbs_queue_flush(&verbs_of(link)->queue);
}

static unsigned int verbs_receive(struct link *link, struct link_datagram *datagrams,
				  unsigned int count)
{
	struct verbs_link *verbs = verbs_of(link);

	verbs_ah_table_advance(&verbs->ahs);
	return verbs_queue_receive(&verbs->queue, datagrams, count);
}

static void verbs_release(struct link *link)
{
	verbs_queue_release(&verbs_of(link)->queue);
}

/* A broken queue pair receives nothing, so on a quiet host nothing else would wake us. */
static void set_alarm(struct verbs_link *verbs)
{
	msec_t at = verbs->queue.next_repair;
	struct itimerspec alarm = { .it_value = { (time_t)(at / MSEC_PER_SEC),
						  (long)(at % MSEC_PER_SEC) * 1000000 } };

	timerfd_settime(verbs->alarm, TFD_TIMER_ABSTIME, &alarm, NULL);
}

static bool verbs_arm(struct link *link)
{
	struct verbs_link *verbs = verbs_of(link);
	bool want_room = !verbs_ah_table_advance(&verbs->ahs) || verbs->sender_waits;

	if (verbs_queue_arm(&verbs->queue, want_room)) {
		if (verbs->queue.health == QUEUE_BROKEN)
			set_alarm(verbs);
		return true;
	}
	if (!verbs_queue_is_full(&verbs->queue))
		verbs->sender_waits = false;
	return false;
}

/* Takes one cause of the wake-up: fd stays readable if there is another. */
static void verbs_disarm(struct link *link, bool readable)
{
	struct verbs_link *verbs = verbs_of(link);
	eventfd_t wakeups;
	int err;

	if (!readable)
		return;
	err = verbs_queue_event(&verbs->queue);
	if (err && eventfd_read(verbs->wake_fd, &wakeups))
		eventfd_read(verbs->alarm, &wakeups);
	/* The channel of a device that is gone is readable for ever. */
	if (err == -ENODEV)
		epoll_ctl(link->fd, EPOLL_CTL_DEL, verbs->queue.channel->fd, NULL);
}

static const struct link_ops verbs_ops = {
	.bind = verbs_bind,
	.unbind = verbs_unbind,
	.create_ah = verbs_open_ah,
	.destroy_ah = verbs_close_ah,
	.attach = verbs_attach,
	.detach = verbs_detach,
	.counters = verbs_counters,
	.close = verbs_close,
	.reserve = verbs_reserve,
	.send = verbs_send,
	.flush = verbs_flush,
	.receive = verbs_receive,
	.release = verbs_release,
	.arm = verbs_arm,
	.disarm = verbs_disarm,
};

static int watch_descriptors(struct verbs_link *verbs, struct event_base *events)
{
	struct epoll_event readable = { .events = EPOLLIN };

	verbs->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	verbs->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	verbs->link.fd = epoll_create1(EPOLL_CLOEXEC);
	if (verbs->wake_fd < 0 || verbs->alarm < 0 || verbs->link.fd < 0 ||
	    epoll_ctl(verbs->link.fd, EPOLL_CTL_ADD, verbs->wake_fd, &readable) ||
	    epoll_ctl(verbs->link.fd, EPOLL_CTL_ADD, verbs->alarm, &readable) ||
	    epoll_ctl(verbs->link.fd, EPOLL_CTL_ADD, verbs->queue.channel->fd, &readable))
		return -errno;

	verbs->device_events = event_new(events, verbs->queue.context->async_fd,
					 EV_READ | EV_PERSIST, on_device_event, verbs);
	return !verbs->device_events || event_add(verbs->device_events, NULL) ? -ENOMEM : 0;
}

/*
 * mlx5 has the capability bit too, but its provider ignores IBV_SEND_IP_CSUM on a UD queue pair,
 * and so sends wrong checksums. A device's name can be changed, so this goes by mlx4's PCI IDs.
 */
static bool can_offload_checksums(const struct ibv_device_attr *device, bool roce)
{
	uint32_t part = device->vendor_part_id;

	return !roce && device->device_cap_flags & IBV_DEVICE_UD_IP_CSUM &&
	       device->vendor_id == VENDOR_MELLANOX &&
	       ((part >= 0x1002 && part <= 0x1010) || (part >= 0x6340 && part <= 0x676e));
}

/* The queue cannot be made deeper later, and a port that has no link yet may get any rate. */
static uint32_t capacity_for_rate(const struct ibv_device_attr *device,
				  const struct ibv_port_attr *port)
{
	const struct link_binding likely = {
		.rate_mbps = verbs_rate_mbps(port),
		.mtu = (uint16_t)MIN(mtu_bytes((uint8_t)port->active_mtu), USUAL_MTU),
	};
	uint32_t most = MIN(RECEIVE_BUFFERS_MAX, (uint32_t)MIN(device->max_qp_wr, device->max_cqe));

	return port->state == IBV_PORT_DOWN ? most : MIN(most, link_buffers_for_rate(&likely));
}

static int set_up(struct verbs_link *verbs, const struct runtime *runtime, struct why *why)
{
	struct verbs_queue *queue = &verbs->queue;
	const char *device = queue->context->device->name;
	struct ibv_port_attr port;
	struct ibv_device_attr limits;
	int err = -ibv_query_port(queue->context, queue->port_number, &port);

	if (!err)
		err = -ibv_query_device(queue->context, &limits);
	if (err)
		return fail(why, err, "cannot query %s port %u: %s", device, queue->port_number,
			    strerror(-err));
	queue->roce = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	queue->offloads_checksums = can_offload_checksums(&limits, queue->roce);
	queue->receive_capacity =
		MAX(queue->receive_depth,
		    verbs->receive_by_rate ? capacity_for_rate(&limits, &port) : 0);
	err = verbs_queue_open(queue, why);
	if (err)
		return err;
	verbs->link.qpn = queue->qp->qp_num;
	verbs->link.offloads_checksums = queue->offloads_checksums;
	verbs->groups.qp = queue->qp;

	err = watch_descriptors(verbs, runtime->events);
	if (!err)
		err = verbs_ah_table_init(&verbs->ahs, queue, runtime->clock, verbs->wake_fd);
	return err ? fail(why, err, "cannot set up a link on %s: %s", device, strerror(-err)) : 0;
}

int verbs_link_open(const struct runtime *runtime, const char *device, uint8_t port_number,
		    const struct link_config *config, struct link **link, struct why *why)
{
	struct verbs_link *verbs = calloc(1, sizeof(*verbs));
	int err;

	if (!verbs)
		return fail(why, -ENOMEM, "out of memory");
	err = verbs_device_open(device, &verbs->queue.context, why);
	if (err) {
		free(verbs);
		return err;
	}
	verbs->link = (struct link){ .ops = &verbs_ops, .fd = -1 };
	verbs->wake_fd = verbs->alarm = -1;
	verbs->queue.log = runtime->log;
	verbs->queue.events = runtime->events;
	verbs->queue.port_number = port_number;
	verbs->queue.moderated = config->moderated;
	verbs->receive_by_rate = config->receive_by_rate;
	verbs->queue.send_depth = MAX(config->send_depth, 1);
	verbs->queue.receive_depth = MAX(config->receive_depth, 1) * MAX(config->receive_ratio, 1);

	err = set_up(verbs, runtime, why);
	if (err) {
		verbs_close(&verbs->link);
		return err;
	}
	*link = &verbs->link;
	return 0;
}
