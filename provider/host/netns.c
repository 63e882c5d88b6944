// SPDX-License-Identifier: MIT
/* Opening a namespace, and following its events. */
#include "provider/host/netns.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/rtnetlink.h>
#include <sys/stat.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/base/shortage.h"
#include "provider/host/netns_private.h"
#include "provider/host/netns_run.h"

#define NAMED_NAMESPACES "/var/run/netns"
#define EVENTS_PER_TURN 256
#define RESYNC_DELAY 100
#define RDMA_DELAY 300
#define LOAD_TRIES 20

void netns_listen(struct netns *netns, struct netns_listener *listener)
{
	DL_APPEND(netns->listeners, listener);
}

void netns_unlisten(struct netns *netns, struct netns_listener *listener)
{
	if (netns->next_to_tell == listener)
		netns->next_to_tell = listener->next;
	DL_DELETE(netns->listeners, listener);
}

static void tell(struct netns *netns, uint32_t ifindex, enum netns_change change)
{
	for (struct netns_listener *listener = netns->listeners; listener;
	     listener = netns->next_to_tell) {
		netns->next_to_tell = listener->next;
		listener->changed(listener, ifindex, change);
	}
}

/* The kernel fills GID tables from a work queue, and udev makes device nodes later still. */
static void expect_rdma_events(struct netns *netns)
{
	if (!netns->rdma_events_due)
		timer_arm(netns->runtime->clock, &netns->rdma_timer, RDMA_DELAY);
	netns->rdma_events_due = true;
}

static void tell_rdma_events(struct timer *timer)
{
	struct netns *netns = container_of(timer, struct netns, rdma_timer);

	netns->rdma_events_due = false;
	tell(netns, 0, NETNS_RDMA);
}

/* An RDMA device that comes or goes raises no rtnetlink message. Only the header is read. */
static void read_uevent(evutil_socket_t fd, short what, void *context)
{
	char header[PATH_MAX] = "";

	if (recv(fd, header, sizeof(header) - 1, 0) < 0 ? errno == ENOBUFS
							: !!strstr(header, "/infiniband"))
		expect_rdma_events(context);
}

static int open_uevents(void)
{
	struct sockaddr_nl kernel_group = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
			NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&kernel_group, sizeof(kernel_group))) {
		close(fd);
		return -1;
	}
	return fd;
}

static void tell_routes_changed(struct netns *netns)
{
	route_watch_reset(&netns->routes);
	tell(netns, 0, NETNS_ROUTE);
}

static void receive_interface(struct netns *netns, struct nl_msg *message, enum netns_change kind)
{
	struct interface_change change;

	if (interface_table_apply(&netns->interfaces, message, &change))
		timer_arm(netns->runtime->clock, &netns->resync_timer, MSEC_PER_SEC);
	if (!change.ifindex)
		return;
	expect_rdma_events(netns);
	if (kind == NETNS_LINK ? route_watch_link_changed(&netns->routes, &change)
			       : route_watch_address_changed(&netns->routes, &change))
		tell_routes_changed(netns);
	tell(netns, change.ifindex, kind);
}

static int receive_event(struct nl_msg *message, void *context)
{
	struct netns *netns = context;

	switch (nlmsg_hdr(message)->nlmsg_type) {
	case RTM_NEWLINK:
	case RTM_DELLINK:
		receive_interface(netns, message, NETNS_LINK);
		break;
	case RTM_NEWADDR:
	case RTM_DELADDR:
		receive_interface(netns, message, NETNS_ADDRESS);
		break;
	default:
		if (route_watch_apply(&netns->routes, message))
			tell_routes_changed(netns);
	}
	return NL_OK;
}

static void resync(struct timer *timer)
{
	struct netns *netns = container_of(timer, struct netns, resync_timer);

	netlink_discard_unread(netns->events);
	route_watch_clear(&netns->routes);
	tell(netns, 0, NETNS_ROUTE);
	if (interface_table_load(&netns->interfaces, netns->requests)) {
		timer_arm(netns->runtime->clock, timer, RESYNC_DELAY);
		return;
	}
	expect_rdma_events(netns);
	tell(netns, 0, NETNS_LINK);
	tell(netns, 0, NETNS_ADDRESS);
}

static void read_events(evutil_socket_t fd, short what, void *context)
{
	struct netns *netns = context;

	if (!netlink_read_events(netns->events, EVENTS_PER_TURN))
		return;
	log_at(netns->runtime->log, LOG_DEBUG, "missed netlink messages; reading the tables again");
	resync(&netns->resync_timer);
}

static int open_inside(void *context)
{
	static const int groups[] = {
		RTNLGRP_LINK,	    RTNLGRP_IPV4_IFADDR, RTNLGRP_IPV6_IFADDR, RTNLGRP_IPV4_ROUTE,
		RTNLGRP_IPV6_ROUTE, RTNLGRP_IPV4_RULE,	 RTNLGRP_IPV6_RULE,
	};
	struct netns *netns = context;
	int err;

	err = netlink_open(&netns->requests);
	netns->neighbours.requests = netns->requests;
	if (!err)
		err = netlink_open_events(&netns->events, receive_event, netns);
	if (!err)
		err = neighbour_mirror_open(&netns->neighbours);
	if (err)
		return err;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		if (nl_socket_add_membership(netns->events, groups[i]))
			return -errno;
	/* Before Linux 5.3 there is no such group, and nothing to miss. */
	nl_socket_add_membership(netns->events, RTNLGRP_NEXTHOP);

	/* A kernel may lack any of these, but we would not try again after a shortage. */
	netns->uevent_fd = open_uevents();
	if (netns->uevent_fd < 0 && is_shortage(-errno))
		return -errno;
	netns->igmp = fopen("/proc/thread-self/net/igmp", "re");
	if (!netns->igmp && is_shortage(-errno))
		return -errno;
	netns->igmp6 = fopen("/proc/thread-self/net/igmp6", "re");
	return !netns->igmp6 && is_shortage(-errno) ? -errno : 0;
}

static void path_of(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s%s", strchr(name, '/') ? "" : NAMED_NAMESPACES "/", name);
}

bool netns_lost_name(const struct netns *netns, const char *name)
{
	struct stat held, named;
	char path[PATH_MAX];

	if (netns->fd < 0 || fstat(netns->fd, &held))
		return false;
	path_of(name, path);
	if (stat(path, &named))
		return errno == ENOENT;
	return named.st_dev != held.st_dev || named.st_ino != held.st_ino;
}

static int find_namespace(struct netns *netns, const char *name, struct why *why)
{
	char path[PATH_MAX];

	if (!*name)
		return 0;
	path_of(name, path);
	netns->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (netns->fd < 0)
		return fail(why, -errno, "cannot open the network namespace %s: %m", path);
	return 0;
}

static bool watch(struct netns *netns, struct event **event, int fd, event_callback_fn readable)
{
	*event = event_new(netns->runtime->events, fd, EV_READ | EV_PERSIST, readable, netns);
	return *event && !event_add(*event, NULL);
}

static int start_following(struct netns *netns, const char *name, struct why *why)
{
	int err = netns_run(netns, open_inside, netns);
	int tries = LOAD_TRIES;

	if (err == -EINVAL && *name)
		return fail(why, err, "%s is not a network namespace", name);
	if (err == -EPERM && *name)
		return fail(why, err, "entering the network namespace %s needs CAP_SYS_ADMIN",
			    name);
	if (err)
		return fail(why, err, "cannot open a netlink socket: %s", strerror(-err));

	do
		err = interface_table_load(&netns->interfaces, netns->requests);
	while (err == -EINTR && --tries);
	if (err)
		return fail(why, err, "cannot list the network interfaces: %s", strerror(-err));

	if (!watch(netns, &netns->events_readable, nl_socket_get_fd(netns->events), read_events) ||
	    (netns->uevent_fd >= 0 &&
	     !watch(netns, &netns->uevent_event, netns->uevent_fd, read_uevent)))
		return fail(why, -ENOMEM, "out of memory");
	return 0;
}

int netns_open(const struct runtime *runtime, const char *name, struct netns **netns,
	       struct why *why)
{
	struct netns *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	*opened = (struct netns){
		.runtime = runtime,
		.fd = -1,
		.uevent_fd = -1,
		.resync_timer.fire = resync,
		.rdma_timer.fire = tell_rdma_events,
		.neighbours = { .runtime = runtime, .interfaces = &opened->interfaces },
	};
	err = find_namespace(opened, name, why);
	if (!err)
		err = start_following(opened, name, why);
	if (err) {
		netns_close(opened);
		return err;
	}
	*netns = opened;
	return 0;
}

void netns_close(struct netns *netns)
{
	timer_cancel(netns->runtime->clock, &netns->resync_timer);
	timer_cancel(netns->runtime->clock, &netns->rdma_timer);
	if (netns->uevent_event)
		event_free(netns->uevent_event);
	if (netns->uevent_fd >= 0)
		close(netns->uevent_fd);
	if (netns->events_readable)
		event_free(netns->events_readable);
	neighbour_mirror_close(&netns->neighbours);
	route_watch_clear(&netns->routes);
	interface_table_clear(&netns->interfaces);
	nl_socket_free(netns->events);
	nl_socket_free(netns->requests);
	if (netns->igmp)
		fclose(netns->igmp);
	if (netns->igmp6)
		fclose(netns->igmp6);
	if (netns->fd >= 0)
		close(netns->fd);
	free(netns);
}
