// SPDX-License-Identifier: MIT
#include <errno.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/host/netns_private.h"

#define DISCARD_PORT 9
#define USER_HZ 100

struct neighbour_item {
	struct neighbour neighbour;
	struct neighbour_item *next;
};

struct neighbour_list {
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
static bool is_unicast(struct netns *netns, const struct neighbour *neighbour)
{
	const struct interface *interface = netns_interface(netns, neighbour->ifindex);

	return interface && !ip_is_multicast(&neighbour->ip) &&
	       !ip_is_unspecified(&neighbour->ip) &&
	       memcmp(&neighbour->address.ipoib, &interface->broadcast.ipoib,
		      sizeof(struct ipoib_address)) != 0;
}

void neighbours_receive(struct netns *netns, struct nl_msg *message)
{
	struct neighbour_listener *listener;
	struct neighbour neighbour;

	if (message && (!parse(message, &neighbour) || !is_unicast(netns, &neighbour)))
		return;
	DL_FOREACH(netns->neighbour_listeners, listener) {
		if (!message)
			listener->changed(listener, NULL);
		else if (!listener->ifindex || listener->ifindex == neighbour.ifindex)
			listener->changed(listener, &neighbour);
	}
}

int netns_listen_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
	if (!netns->neighbour_listeners && nl_socket_add_membership(netns->events, RTNLGRP_NEIGH))
		return -errno;
	DL_APPEND(netns->neighbour_listeners, listener);
	return 0;
}

void netns_unlisten_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
	DL_DELETE(netns->neighbour_listeners, listener);
	if (!netns->neighbour_listeners)
		nl_socket_drop_membership(netns->events, RTNLGRP_NEIGH);
}

static struct nl_msg *about(const struct neighbour *neighbour, int type, int flags,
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

struct neighbour netns_neighbour(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip)
{
	struct neighbour neighbour = { .ip = *ip, .ifindex = ifindex };

	netns_request(netns, about(&neighbour, RTM_GETNEIGH, 0, 0), read_one, &neighbour);
	return neighbour;
}

static int collect(struct nl_msg *message, void *context)
{
	struct neighbour_list *list = context;
	struct neighbour_item *item;
	struct neighbour neighbour;

	if (!parse(message, &neighbour) || neighbour.ifindex != list->ifindex ||
	    !neighbour_is_usable(&neighbour))
		return NL_OK;
	item = malloc(sizeof(*item));
	if (!item) {
		list->err = -ENOMEM;
		return NL_OK;
	}
	item->neighbour = neighbour;
	LL_PREPEND(list->items, item);
	return NL_OK;
}

/* The dump is read to its end first, so that visit may make requests. */
int netns_visit_neighbours(struct netns *netns, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context)
{
	struct neighbour_list list = { .ifindex = ifindex };
	struct neighbour_item *item, *next;
	struct ndmsg header = { 0 };
	struct nl_msg *request = netlink_message(RTM_GETNEIGH, NLM_F_DUMP, &header, sizeof(header));
	int err;

	request = netlink_put(request, NDA_IFINDEX, &ifindex, sizeof(ifindex));
	err = netns_request(netns, request, collect, &list);
	LL_FOREACH_SAFE(list.items, item, next) {
		if (is_unicast(netns, &item->neighbour))
			visit(context, &item->neighbour);
		free(item);
	}
	return err ? err : list.err;
}

struct mac_search {
	const struct ibat_mac *mac;
	const struct ibat_ip *like;
	struct neighbour best;
};

/* IPv4 first, then a routable IPv6 address: the order in which RoCE GIDs are of use. */
static int usefulness(const struct neighbour *neighbour)
{
	if (!neighbour_is_usable(neighbour))
		return 0;
	if (ip_is_v4(&neighbour->ip))
		return 3;
	return ip_is_link_local(&neighbour->ip) ? 1 : 2;
}

static void match_mac(void *context, const struct neighbour *neighbour)
{
	struct mac_search *search = context;
	int lead = usefulness(neighbour) - usefulness(&search->best);

	if (!mac_equal(&neighbour->address.mac, search->mac) ||
	    (search->like && ip_is_v4(search->like) != ip_is_v4(&neighbour->ip)))
		return;
	/* Among equals the lowest, so that the answer does not depend on the kernel's hashing. */
	if (lead > 0 ||
	    (!lead && memcmp(&neighbour->ip, &search->best.ip, sizeof(neighbour->ip)) < 0))
		search->best = *neighbour;
}

int netns_neighbour_like(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
			 const struct ibat_ip *like, struct ibat_ip *ip)
{
	struct mac_search search = { .mac = mac, .like = like };

	netns_visit_neighbours(netns, ifindex, match_mac, &search);
	if (!neighbour_is_usable(&search.best))
		return -ENOENT;
	*ip = search.best.ip;
	return 0;
}

int netns_neighbour_at(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
		       struct ibat_ip *ip)
{
	return netns_neighbour_like(netns, ifindex, mac, NULL, ip);
}

static int send_empty_datagram(void *context)
{
	const struct neighbour *neighbour = context;
	struct sockaddr_in6 v6 = {
		.sin6_family = AF_INET6,
		.sin6_port = htons(DISCARD_PORT),
		.sin6_scope_id = neighbour->ifindex,
	};
	struct sockaddr_in v4 = {
		.sin_family = AF_INET,
		.sin_port = htons(DISCARD_PORT),
		.sin_addr.s_addr = ip_to_v4(&neighbour->ip),
	};
	bool is_v4 = ip_is_v4(&neighbour->ip);
	int fd = socket(ip_family(&neighbour->ip), SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int err = 0;

	if (fd < 0)
		return -errno;
	memcpy(&v6.sin6_addr, &neighbour->ip, sizeof(v6.sin6_addr));
	if (setsockopt(fd, SOL_SOCKET, SO_BINDTOIFINDEX, &neighbour->ifindex,
		       sizeof(neighbour->ifindex)) ||
	    sendto(fd, "", 0, 0, is_v4 ? (struct sockaddr *)&v4 : (struct sockaddr *)&v6,
		   is_v4 ? sizeof(v4) : sizeof(v6)) < 0)
		err = -errno;
	close(fd);
	return err;
}

int netns_solicit(struct netns *netns, const struct neighbour *neighbour)
{
	int err;

	/* NTF_USE would turn an administrator's entry into an ordinary one. */
	if (neighbour->state == NEIGHBOUR_STATIC)
		return 0;
	err = netns_request(netns, about(neighbour, RTM_NEWNEIGH, NLM_F_CREATE, NTF_USE), NULL,
			    NULL);
	/* Without CAP_NET_ADMIN it takes a real packet. */
	return err == -EPERM ? netns_run(netns, send_empty_datagram, (void *)neighbour) : err;
}
