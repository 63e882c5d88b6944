// SPDX-License-Identifier: MIT
#include "provider/host/neighbour_mirror.h"

#include <errno.h>
#include <event2/event.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>

#include "provider/base/hash.h"

#define USER_HZ 100
/* More than the socket's buffer holds. */
#define EVENTS_PER_READ 8192
/* A burst that has overrun the socket once is likely to go on. */
#define RELOAD_DELAY 100

struct neighbour_item {
	struct neighbour neighbour;
	struct neighbour_item *prev, *next;
};

struct neighbour_dump {
	uint32_t ifindex;
	struct neighbour_item *items;
	int err;
};

static enum neighbour_state read_state(const struct ndmsg *header, bool has_address)
{
	if (header->ndm_state & NUD_INCOMPLETE)
		return NEIGHBOUR_INCOMPLETE;
	if (header->ndm_state & NUD_FAILED)
		return NEIGHBOUR_FAILED;
	if (!has_address)
		return NEIGHBOUR_ABSENT;
	if (header->ndm_state & (NUD_PERMANENT | NUD_NOARP) || header->ndm_flags & NTF_EXT_LEARNED)
		return NEIGHBOUR_STATIC;
	return header->ndm_state & NUD_REACHABLE ? NEIGHBOUR_REACHABLE : NEIGHBOUR_STALE;
}

/* False for what is not a neighbour: a proxy entry, or a bridge's forwarding entry. */
static bool parse(struct nl_msg *message, struct neighbour *neighbour)
{
	const struct ndmsg *header = nlmsg_data(nlmsg_hdr(message));
	struct nlattr *attributes[NDA_MAX + 1];
	struct nda_cacheinfo times = { 0 };

	if (nlmsg_parse(nlmsg_hdr(message), sizeof(*header), attributes, NDA_MAX, NULL) ||
	    (header->ndm_family != AF_INET && header->ndm_family != AF_INET6) ||
	    header->ndm_flags & NTF_PROXY || !attributes[NDA_DST])
		return false;

	memset(neighbour, 0, sizeof(*neighbour));
	neighbour->ifindex = (uint32_t)header->ndm_ifindex;
	neighbour->ip =
		ip_from_bytes(nla_data(attributes[NDA_DST]), (size_t)nla_len(attributes[NDA_DST]));
	if (nlmsg_hdr(message)->nlmsg_type == RTM_DELNEIGH)
		return true;
	neighbour->state = read_state(header, attributes[NDA_LLADDR]);
	nla_memcpy(&neighbour->address, attributes[NDA_LLADDR], sizeof(neighbour->address));
	nla_memcpy(&times, attributes[NDA_CACHEINFO], sizeof(times));
	neighbour->age = (msec_t)times.ndm_confirmed * MSEC_PER_SEC / USER_HZ;
	return true;
}

/* The kernel keeps entries for groups and broadcast addresses too. */
static bool is_unicast(const struct neighbour_mirror *mirror, const struct neighbour *neighbour)
{
	const struct interface *interface =
		interface_table_find(mirror->interfaces, neighbour->ifindex);

	return interface && !ip_is_multicast(&neighbour->ip) &&
	       !ip_is_unspecified(&neighbour->ip) &&
	       memcmp(&neighbour->address.ipoib, &interface->broadcast.ipoib,
		      sizeof(struct ipoib_address)) != 0;
}

static int append(struct neighbour_item **items, const struct neighbour *neighbour)
{
	struct neighbour_item *item = malloc(sizeof(*item));

	if (!item)
		return -ENOMEM;
	item->neighbour = *neighbour;
	DL_APPEND(*items, item);
	return 0;
}

static void fall_out_of_step(struct neighbour_mirror *mirror)
{
	if (!mirror->reload_due)
		timer_arm(mirror->runtime->clock, &mirror->reload_timer, RELOAD_DELAY);
	mirror->reload_due = true;
	mirror->in_step = false;
}

static void keep(struct neighbour_mirror *mirror, const struct neighbour *neighbour)
{
	if (neighbour_table_put(&mirror->table, neighbour, clock_now(mirror->runtime->clock)))
		fall_out_of_step(mirror);
}

static int receive_entry(struct nl_msg *message, void *context)
{
	struct neighbour neighbour;

	if (parse(message, &neighbour))
		keep(context, &neighbour);
	return NL_OK;
}

static int receive_event(struct nl_msg *message, void *context)
{
	struct neighbour_mirror *mirror = context;
	struct neighbour neighbour;

	/* RTM_GETNEIGH comes this way too, as a call for a daemon to resolve the address. */
	if (nlmsg_hdr(message)->nlmsg_type == RTM_GETNEIGH || !parse(message, &neighbour))
		return NL_OK;
	keep(mirror, &neighbour);
	if (mirror->listeners && append(&mirror->undelivered, &neighbour))
		fall_out_of_step(mirror);
	return NL_OK;
}

static void load(struct neighbour_mirror *mirror)
{
	netlink_discard_unread(mirror->events);
	neighbour_table_clear(&mirror->table);
	mirror->in_step = true;
	if (netlink_dump(mirror->requests, RTM_GETNEIGH, sizeof(struct ndmsg), receive_entry,
			 mirror))
		fall_out_of_step(mirror);
}

static void read_events(struct neighbour_mirror *mirror)
{
	if (netlink_read_events(mirror->events, EVENTS_PER_READ))
		fall_out_of_step(mirror);
}

/* Events that a listener's own reading brings in wait for the next turn. */
static void deliver(struct neighbour_mirror *mirror)
{
	struct neighbour_item *items = mirror->undelivered, *item, *next;
	struct neighbour_listener *listener;

	mirror->undelivered = NULL;
	DL_FOREACH_SAFE(items, item, next) {
		DL_FOREACH(mirror->listeners, listener)
			if ((!listener->ifindex || listener->ifindex == item->neighbour.ifindex) &&
			    is_unicast(mirror, &item->neighbour))
				listener->changed(listener, &item->neighbour);
		free(item);
	}
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	read_events(context);
	deliver(context);
}

static void reload(struct timer *timer)
{
	struct neighbour_mirror *mirror =
		container_of(timer, struct neighbour_mirror, reload_timer);
	struct neighbour_listener *listener;

	mirror->reload_due = false;
	if (!mirror->in_step)
		load(mirror);
	deliver(mirror);
	DL_FOREACH(mirror->listeners, listener)
		listener->changed(listener, NULL);
}

int neighbour_mirror_open(struct neighbour_mirror *mirror)
{
	mirror->reload_timer.fire = reload;
	return netlink_open_events(&mirror->events, receive_event, mirror);
}

int neighbour_mirror_start(struct neighbour_mirror *mirror)
{
	struct event *readable;

	if (mirror->readable)
		return 0;
	if (nl_socket_add_membership(mirror->events, RTNLGRP_NEIGH))
		return -errno;
	readable = event_new(mirror->runtime->events, nl_socket_get_fd(mirror->events),
			     EV_READ | EV_PERSIST, on_readable, mirror);
	if (!readable)
		return -ENOMEM;
	if (event_add(readable, NULL)) {
		event_free(readable);
		return -ENOMEM;
	}
	mirror->readable = readable;
	load(mirror);
	return 0;
}

void neighbour_mirror_close(struct neighbour_mirror *mirror)
{
	mirror->listeners = NULL;
	deliver(mirror);
	timer_cancel(mirror->runtime->clock, &mirror->reload_timer);
	if (mirror->readable)
		event_free(mirror->readable);
	nl_socket_free(mirror->events);
	neighbour_table_clear(&mirror->table);
}

static void catch_up(struct neighbour_mirror *mirror)
{
	if (neighbour_mirror_start(mirror))
		return;
	read_events(mirror);
	if (mirror->undelivered)
		event_active(mirror->readable, EV_READ, 0);
}

struct nl_msg *neighbour_message(const struct neighbour *neighbour, int type, int flags,
				 uint8_t neighbour_flags)
{
	struct ndmsg header = {
		.ndm_family = ip_family(&neighbour->ip),
		.ndm_ifindex = (int)neighbour->ifindex,
		.ndm_flags = neighbour_flags,
	};

	return netlink_put_ip(netlink_message(type, flags, &header, sizeof(header)), NDA_DST,
			      &neighbour->ip);
}

static int read_one(struct nl_msg *message, void *context)
{
	parse(message, context);
	return NL_OK;
}

struct neighbour neighbour_mirror_reread(struct neighbour_mirror *mirror, uint32_t ifindex,
					 const struct ibat_ip *ip)
{
	struct neighbour neighbour = { .ip = *ip, .ifindex = ifindex };
	int err;

	catch_up(mirror);
	err = netlink_request(mirror->requests, neighbour_message(&neighbour, RTM_GETNEIGH, 0, 0),
			      read_one, &neighbour);
	if (!err || err == -ENOENT)
		keep(mirror, &neighbour);
	return neighbour;
}

struct neighbour neighbour_mirror_find(struct neighbour_mirror *mirror, uint32_t ifindex,
				       const struct ibat_ip *ip)
{
	struct neighbour neighbour;

	catch_up(mirror);
	neighbour = neighbour_table_find(&mirror->table, ifindex, ip,
					 clock_now(mirror->runtime->clock));
	/* The kernel does not announce that it is trying a failed entry again. */
	if (!mirror->in_step || neighbour.state == NEIGHBOUR_FAILED ||
	    neighbour.state == NEIGHBOUR_INCOMPLETE)
		return neighbour_mirror_reread(mirror, ifindex, ip);
	return neighbour;
}

int neighbour_mirror_find_mac(struct neighbour_mirror *mirror, uint32_t ifindex,
			      const struct ibat_mac *mac, const struct ibat_ip *like,
			      struct ibat_ip *ip)
{
	if (mac_is_multicast(mac))
		return -ENOENT;
	catch_up(mirror);
	if (mirror->readable && !mirror->in_step)
		load(mirror);
	return neighbour_table_find_mac(&mirror->table, ifindex, mac, like, ip);
}

static int collect(struct nl_msg *message, void *context)
{
	struct neighbour_dump *dump = context;
	struct neighbour neighbour;

	if (parse(message, &neighbour) && neighbour.ifindex == dump->ifindex &&
	    neighbour_is_usable(&neighbour) && append(&dump->items, &neighbour))
		dump->err = -ENOMEM;
	return NL_OK;
}

/* Only a dump has the true ages. It is read to its end first, so that visit may make requests. */
int neighbour_mirror_visit(struct neighbour_mirror *mirror, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context)
{
	struct neighbour_dump dump = { .ifindex = ifindex };
	struct neighbour_item *item, *next;
	struct ndmsg header = { 0 };
	struct nl_msg *request = netlink_message(RTM_GETNEIGH, NLM_F_DUMP, &header, sizeof(header));
	int err;

	request = netlink_put(request, NDA_IFINDEX, &ifindex, sizeof(ifindex));
	err = netlink_request(mirror->requests, request, collect, &dump);
	DL_FOREACH_SAFE(dump.items, item, next) {
		if (is_unicast(mirror, &item->neighbour))
			visit(context, &item->neighbour);
		free(item);
	}
	return err ? err : dump.err;
}
