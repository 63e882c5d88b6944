// SPDX-License-Identifier: MIT
#include "provider/host/neighbours.h"

#include <errno.h>
#include <linux/neighbour.h>
#include <linux/rtnetlink.h>
#include <netinet/in.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/host/netns_private.h"
#include "provider/host/netns_run.h"

#define DISCARD_PORT 9

int netns_listen_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
	int err = neighbour_mirror_start(&netns->neighbours);

	if (!err)
		DL_APPEND(netns->neighbours.listeners, listener);
	return err;
}

void netns_unlisten_neighbours(struct netns *netns, struct neighbour_listener *listener)
{
	DL_DELETE(netns->neighbours.listeners, listener);
}

struct neighbour netns_neighbour(struct netns *netns, uint32_t ifindex, const struct ibat_ip *ip)
{
	return neighbour_mirror_find(&netns->neighbours, ifindex, ip);
}

struct neighbour netns_neighbour_reread(struct netns *netns, uint32_t ifindex,
					const struct ibat_ip *ip)
{
	return neighbour_mirror_reread(&netns->neighbours, ifindex, ip);
}

int netns_visit_neighbours(struct netns *netns, uint32_t ifindex,
			   void (*visit)(void *context, const struct neighbour *neighbour),
			   void *context)
{
	return neighbour_mirror_visit(&netns->neighbours, ifindex, visit, context);
}

int netns_neighbour_like(struct netns *netns, uint32_t ifindex, const struct ibat_mac *mac,
			 const struct ibat_ip *like, struct ibat_ip *ip)
{
	return neighbour_mirror_find_mac(&netns->neighbours, ifindex, mac, like, ip);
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

int netns_probe(struct netns *netns, const struct neighbour *neighbour)
{
	/* Without NLM_F_REPLACE the entry keeps its address and its router flag. */
	struct nl_msg *request = neighbour_message(neighbour, RTM_NEWNEIGH, 0, 0);

	if (!request)
		return -ENOMEM;
	((struct ndmsg *)nlmsg_data(nlmsg_hdr(request)))->ndm_state = NUD_PROBE;
	return netlink_request(netns->requests, request, NULL, NULL);
}

int netns_solicit(struct netns *netns, const struct neighbour *neighbour)
{
	struct neighbour_mirror *mirror = &netns->neighbours;
	struct neighbour now = neighbour_mirror_reread(mirror, neighbour->ifindex, &neighbour->ip);
	int err;

	/* NTF_USE would turn an administrator's entry into an ordinary one. */
	if (now.state == NEIGHBOUR_STATIC)
		return 0;
	err = netlink_request(netns->requests,
			      neighbour_message(&now, RTM_NEWNEIGH, NLM_F_CREATE, NTF_USE), NULL,
			      NULL);
	/* Without CAP_NET_ADMIN it takes a real packet. */
	if (err == -EPERM)
		err = netns_run(netns, send_empty_datagram, &now);
	/* A new entry is not announced, even if it is complete because the link has no ARP. */
	if (!neighbour_is_usable(&now))
		neighbour_mirror_reread(mirror, now.ifindex, &now.ip);
	return err;
}
