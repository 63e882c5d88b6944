// SPDX-License-Identifier: MIT
#include "provider/link/verbs_routes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/path_record.h"
#include "provider/base/hash.h"
#include "provider/link/ah_worker.h"

#define LINK_MTU_MIN 256
#define RETRY_INTERVAL MSEC_PER_SEC
#define ROCE_HOP_LIMIT 64

/* A RoCE handle has the next hop's MAC built in, so an old one is not given to new users. */
#define ROCE_SHARING_TIME (30 * MSEC_PER_SEC)

/* Routes to one address are one object, so replacing a route by its equal costs nothing. */
struct link_route {
	struct link_address address;

	/* The control thread's. */
	unsigned int users;
	msec_t created;
	bool cached;
	UT_hash_handle hh;
	struct link_route *prev, *next;

	/* The sending thread's, until the route is closed and has no backlog. */
	struct backlog *_Atomic backlog;
	struct ibv_ah *handle;
	uint64_t sends_end; /* the queue's number for the send after its last */
	msec_t next_attempt;
};

/* Datagrams that wait for their route's handle, in slots of the binding's MTU. */
struct backlog {
	struct link_route *route;
	struct ah_request *request; /* NULL once the handle is made */
	unsigned int held, sent;
	struct backlog *prev, *next;
	uint32_t lengths[HELD_BYTES_MAX / LINK_MTU_MIN];
	uint8_t data[HELD_BYTES_MAX];
};

/* The sending thread */

/*
 * Only a path that is slower than the port does, and mlx4's provider does not check that the
 * adapter knows a rate. Ethernet has flow control, and its group's rate is only a setting.
 */
static bool needs_pacing(const struct verbs_routes *routes, const struct link_address *address)
{
	return !routes->queue->roce &&
	       (!routes->port_rate_mbps || rate_mbps(address->rate) < routes->port_rate_mbps);
}

static struct ibv_ah_attr handle_attr(const struct verbs_routes *routes,
				      const struct link_address *address)
{
	bool group = address->qpn == QPN_MULTICAST, roce = routes->queue->roce;
	struct ibv_ah_attr attr = {
		.dlid = address->lid,
		.sl = address->sl,
		.static_rate = needs_pacing(routes, address) ? address->rate : IBV_RATE_MAX,
		.is_global = address->global || group || roce || routes->grh_required,
		.port_num = routes->queue->port_number,
	};

	if (!attr.is_global)
		return attr;
	memcpy(attr.grh.dgid.raw, &address->gid, sizeof(address->gid));
	attr.grh.sgid_index = group ? routes->group_gid_index : routes->unicast_gid_index;
	attr.grh.flow_label = address->flow_label;
	attr.grh.traffic_class = address->traffic_class;
	/* 0 means "this subnet" to InfiniBand, but RoCE v2 would send it as the TTL. */
	attr.grh.hop_limit = roce && !address->hop_limit ? ROCE_HOP_LIMIT : address->hop_limit;
	return attr;
}

static void note_no_handle(struct verbs_routes *routes, const struct link_route *route, int err)
{
	struct why what;

	routes->queue->counters.link_address_failures++;
	why_set(&what, "cannot make an address handle for %s", gid_text(&route->address.gid).chars);
	verbs_queue_complain(routes->queue, what.text, strerror(-err));
}

static int start_backlog(struct verbs_routes *routes, struct link_route *route,
			 const struct ibv_ah_attr *attr)
{
	struct backlog *backlog;

	if (routes->backlog_count == BACKLOGS_MAX)
		return -ENOBUFS;
	backlog = malloc(sizeof(*backlog));
	if (!backlog)
		return -ENOMEM;
	backlog->request = ah_request_submit(routes->worker, attr);
	if (!backlog->request) {
		free(backlog);
		return -ENOMEM;
	}
	backlog->route = route;
	backlog->held = backlog->sent = 0;
	DL_APPEND(routes->backlogs, backlog);
	routes->backlog_count++;
	route->backlog = backlog;
	return 0;
}

/* From here on, the control thread may free the route if it is closed. */
static void end_backlog(struct verbs_routes *routes, struct backlog *backlog)
{
	if (backlog->request)
		ah_request_cancel(routes->worker, backlog->request);
	routes->queue->counters.link_held_dropped += backlog->held - backlog->sent;
	DL_DELETE(routes->backlogs, backlog);
	routes->backlog_count--;
	backlog->route->backlog = NULL;
	free(backlog);
}

static void seek_handle(struct verbs_routes *routes, struct link_route *route)
{
	struct ibv_ah_attr attr = handle_attr(routes, &route->address);
	msec_t now = monotonic_now();
	int err;

	if (routes->queue->health == QUEUE_STOPPED || now < route->next_attempt)
		return;
	route->next_attempt = now + RETRY_INTERVAL;
	if (routes->worker) {
		err = start_backlog(routes, route, &attr);
	} else {
		errno = EINVAL;
		route->handle = ibv_create_ah(routes->queue->pd, &attr);
		err = route->handle ? 0 : -errno;
	}
	if (err)
		note_no_handle(routes, route, err);
}

static void queue_send(struct verbs_routes *routes, struct link_route *route, uint32_t length)
{
	verbs_queue_send(routes->queue, route->handle, route->address.qpn, length);
	route->sends_end = routes->queue->queued;
}

static uint8_t *held_data(const struct verbs_routes *routes, struct backlog *backlog,
			  unsigned int index)
{
	return backlog->data + (size_t)index * routes->queue->binding.mtu;
}

/* -EAGAIN if the send queue fills first. */
static int send_backlog(struct verbs_routes *routes, struct backlog *backlog)
{
	for (; backlog->sent < backlog->held; backlog->sent++) {
		uint32_t length = backlog->lengths[backlog->sent];
		struct link_buffer buffer;
		int reserved = verbs_queue_reserve(routes->queue, &buffer, 1);

		if (reserved <= 0)
			return reserved;
		memcpy(buffer.data, held_data(routes, backlog, backlog->sent), length);
		queue_send(routes, backlog->route, length);
	}
	verbs_queue_flush(routes->queue);
	return 0;
}

/* -EINPROGRESS, -EAGAIN for want of room, or 0 when the backlog is gone. */
static int advance_backlog(struct verbs_routes *routes, struct backlog *backlog)
{
	if (backlog->request) {
		int err = ah_request_collect(backlog->request, &backlog->route->handle);

		if (err == -EINPROGRESS)
			return err;
		backlog->request = NULL;
		if (err)
			note_no_handle(routes, backlog->route, err);
	}
	if (backlog->route->handle && send_backlog(routes, backlog) == -EAGAIN)
		return -EAGAIN;
	end_backlog(routes, backlog);
	return 0;
}

bool verbs_routes_advance(struct verbs_routes *routes)
{
	struct backlog *backlog, *next;

	DL_FOREACH_SAFE(routes->backlogs, backlog, next)
		if (advance_backlog(routes, backlog) == -EAGAIN)
			return false;
	return true;
}

/* A full backlog drops, since -EAGAIN would make every other destination wait too. */
static int reserve_held(struct verbs_routes *routes, struct backlog *backlog,
			struct link_buffer *buffers, unsigned int count)
{
	uint32_t mtu = routes->queue->binding.mtu;
	unsigned int room = HELD_BYTES_MAX / MAX(mtu, LINK_MTU_MIN) - backlog->held;

	count = MIN(count, room);
	for (unsigned int i = 0; i < count; i++)
		buffers[i] =
			(struct link_buffer){ held_data(routes, backlog, backlog->held + i), mtu };
	return room ? (int)count : -ENOBUFS;
}

int verbs_route_reserve(struct verbs_routes *routes, struct link_route *route,
			struct link_buffer *buffers, unsigned int count)
{
	if (route->backlog && advance_backlog(routes, route->backlog) == -EAGAIN)
		return -EAGAIN;
	if (!route->backlog && !route->handle)
		seek_handle(routes, route);
	if (route->backlog)
		return reserve_held(routes, route->backlog, buffers, count);
	return route->handle ? verbs_queue_reserve(routes->queue, buffers, count) : -ENOBUFS;
}

void verbs_route_send(struct verbs_routes *routes, struct link_route *route,
		      const struct link_buffer *buffers, unsigned int count)
{
	struct backlog *backlog = route->backlog;

	for (unsigned int i = 0; i < count; i++) {
		if (backlog)
			backlog->lengths[backlog->held++] = buffers[i].length;
		else
			queue_send(routes, route, buffers[i].length);
	}
}

/* The control thread */

static void drop_handle(struct link_route *route)
{
	if (route->handle)
		ibv_destroy_ah(route->handle);
	route->handle = NULL;
	route->next_attempt = 0;
}

static void uncache(struct verbs_routes *routes, struct link_route *route)
{
	if (route->cached && routes->cache)
		HASH_DEL(routes->cache, route);
	route->cached = false;
}

/* Those that must stay are bounded by the send queue's depth and the number of backlogs. */
static void free_closed(struct verbs_routes *routes)
{
	struct link_route *closed = routes->closed, *route, *next;

	routes->closed = NULL;
	DL_FOREACH_SAFE(closed, route, next) {
		if (route->backlog || route->sends_end > routes->queue->completed) {
			DL_APPEND(routes->closed, route);
			continue;
		}
		uncache(routes, route);
		drop_handle(route);
		free(route);
	}
}

/* Up to its last field: the padding after that is not the caller's to define. */
#define KEY_SIZE (offsetof(struct link_address, global) + sizeof(bool))

static struct link_route *find_shared(struct verbs_routes *routes,
				      const struct link_address *address)
{
	struct link_route *route;

	HASH_FIND(hh, routes->cache, address, KEY_SIZE, route);
	if (route && routes->queue->roce && !route->backlog &&
	    clock_now(routes->clock) - route->created > ROCE_SHARING_TIME) {
		uncache(routes, route);
		return NULL;
	}
	return route;
}

int verbs_route_open(struct verbs_routes *routes, const struct link_address *address,
		     struct link_route **opened)
{
	struct link_route *route = find_shared(routes, address);

	if (!route) {
		route = calloc(1, sizeof(*route));
		if (!route)
			return -ENOMEM;
		route->address = *address;
		route->created = clock_now(routes->clock);
		HASH_ADD(hh, routes->cache, address, KEY_SIZE, route);
		route->cached = HASH_ADDED(route->hh);
	} else if (!route->users) {
		DL_DELETE(routes->closed, route);
	}
	if (!route->users++)
		DL_APPEND(routes->open, route);
	free_closed(routes);
	*opened = route;
	return 0;
}

void verbs_route_close(struct verbs_routes *routes, struct link_route *route)
{
	if (!--route->users) {
		DL_DELETE(routes->open, route);
		DL_APPEND(routes->closed, route);
	}
	free_closed(routes);
}

int verbs_routes_init(struct verbs_routes *routes, struct verbs_queue *queue, struct clock *clock,
		      int wake_fd)
{
	routes->queue = queue;
	routes->clock = clock;
	if (!queue->roce)
		return 0;
	routes->worker = ah_worker_create(queue->pd, wake_fd);
	return routes->worker ? 0 : -ENOMEM;
}

void verbs_routes_reset(struct verbs_routes *routes)
{
	struct link_route *route;

	while (routes->backlogs)
		end_backlog(routes, routes->backlogs);
	DL_FOREACH(routes->open, route)
		drop_handle(route);
	free_closed(routes);
}

void verbs_routes_destroy(struct verbs_routes *routes)
{
	DL_CONCAT(routes->closed, routes->open);
	routes->open = NULL;
	verbs_routes_reset(routes);
	ah_worker_destroy(routes->worker);
}
