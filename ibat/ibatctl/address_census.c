// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/address_census.h"

#include <errno.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/arp.h"
#include "common/nd_message.h"
#include "common/util.h"

#define PACKET_MAX 256
/* Every node on the link has to look at each question. */
#define PAUSE_MS 1

/* sll_addr is declared too short for IPoIB, but getifaddrs() and the kernel both go past it. */
static const uint8_t *hardware_address(const struct sockaddr *address)
{
	return (const uint8_t *)address + offsetof(struct sockaddr_ll, sll_addr);
}

static const struct sockaddr_ll *link_of(const struct ifaddrs *entry)
{
	return entry->ifa_addr && entry->ifa_addr->sa_family == AF_PACKET
		       ? (const void *)entry->ifa_addr
		       : NULL;
}

static enum link_form form_of(const struct sockaddr_ll *link)
{
	return link->sll_hatype == ARPHRD_INFINIBAND ? FORM_IPOIB : FORM_ETHERNET;
}

static bool has_lladdr(const struct ifaddrs *entry)
{
	const struct sockaddr_ll *link = link_of(entry);

	return link && link->sll_halen == lladdr_size(form_of(link));
}

/* With IPoIB's flags, or the peers that hear us would stop using connected mode. */
static struct lladdr_pair own_lladdr(const struct ifaddrs *entry)
{
	const uint8_t *bytes = hardware_address(entry->ifa_addr);
	struct lladdr_pair own = { 0 };

	lladdr_read(form_of(link_of(entry)), bytes, &own);
	own.address.flags = bytes[0];
	return own;
}

static bool read_ip(const struct sockaddr *address, struct ibat_ip *ip)
{
	if (address && address->sa_family == AF_INET)
		*ip = ip_from_v4(
			((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr);
	else if (address && address->sa_family == AF_INET6)
		memcpy(ip, &((const struct sockaddr_in6 *)(const void *)address)->sin6_addr,
		       sizeof(*ip));
	else
		return false;
	return true;
}

/* An IPv4 address may have a label, such as ib0:1. */
static bool belongs_to(const struct ifaddrs *entry, const char *interface)
{
	size_t length = strcspn(entry->ifa_name, ":");

	return strlen(interface) == length && !memcmp(entry->ifa_name, interface, length);
}

static bool in_subnet(const struct ifaddrs *entry, const struct ibat_ip *ip)
{
	struct ibat_ip own, mask;

	if (!read_ip(entry->ifa_addr, &own) || !read_ip(entry->ifa_netmask, &mask) ||
	    ip_is_v4(&own) != ip_is_v4(ip))
		return false;
	for (size_t i = 0; i < sizeof(ip->raw); i++)
		if ((own.raw[i] ^ ip->raw[i]) & mask.raw[i])
			return false;
	return true;
}

bool census_interface_has(const struct census *census, const char *interface,
			  const struct ibat_ip *ip)
{
	struct ibat_ip own;

	for (const struct ifaddrs *entry = census->interfaces; entry; entry = entry->ifa_next)
		if (belongs_to(entry, interface) && read_ip(entry->ifa_addr, &own) &&
		    ip_equal(&own, ip))
			return true;
	return false;
}

static struct census_question *find_question(struct census *census, int ifindex,
					     const struct ibat_ip *ip)
{
	for (size_t i = 0; i < census->count; i++)
		if (ip_equal(&census->questions[i].ip, ip) &&
		    link_of(census->questions[i].link)->sll_ifindex == ifindex)
			return &census->questions[i];
	return NULL;
}

static bool can_ask_on(const struct ifaddrs *entry)
{
	return has_lladdr(entry) && entry->ifa_broadaddr && !(entry->ifa_flags & IFF_NOARP);
}

int census_add(struct census *census, const char *interface, const struct ibat_ip *ip)
{
	struct census_question question = { .ip = *ip,
					    .ours = census_interface_has(census, interface, ip) };
	struct census_question *grown;

	for (const struct ifaddrs *entry = census->interfaces; entry; entry = entry->ifa_next) {
		if (!belongs_to(entry, interface))
			continue;
		if (can_ask_on(entry))
			question.link = entry;
		else if (!question.source && in_subnet(entry, ip))
			question.source = entry;
	}
	if (!question.link || !question.source ||
	    find_question(census, link_of(question.link)->sll_ifindex, ip))
		return 0;
	grown = reallocarray(census->questions, census->count + 1, sizeof(*grown));
	if (!grown)
		return -ENOMEM;
	census->questions = grown;
	grown[census->count++] = question;
	return 0;
}

int census_add_own(struct census *census, const char *interface)
{
	struct ibat_ip ip;
	int err = 0;

	for (const struct ifaddrs *entry = census->interfaces; entry && !err;
	     entry = entry->ifa_next)
		if (belongs_to(entry, interface) && read_ip(entry->ifa_addr, &ip))
			err = census_add(census, interface, &ip);
	return err;
}

/* A host would not answer a request from its own address, so ours get RFC 5227's probe. */
static void ask_by_arp(const struct census *census, const struct census_question *question)
{
	const struct sockaddr_ll *link = link_of(question->link);
	struct arp_message arp = { .operation = ARPOP_REQUEST,
				   .sender = own_lladdr(question->link),
				   .sender_ip = ip_from_v4(0),
				   .target_ip = question->ip };
	union {
		struct sockaddr_ll link;
		uint8_t bytes[sizeof(struct sockaddr_ll) + sizeof(struct ipoib_address)];
	} to = { .link = { .sll_family = AF_PACKET,
			   .sll_protocol = htons(ETHERTYPE_ARP),
			   .sll_ifindex = link->sll_ifindex,
			   .sll_halen = link->sll_halen } };
	uint8_t packet[ARP_SIZE_MAX];

	if (!question->ours)
		read_ip(question->source->ifa_addr, &arp.sender_ip);
	memcpy(to.bytes + offsetof(struct sockaddr_ll, sll_addr),
	       hardware_address(question->link->ifa_broadaddr), link->sll_halen);
	sendto(census->arp_fd, packet, arp_write(form_of(link), &arp, packet), 0, (const void *)&to,
	       sizeof(to));
}

static void ask_by_nd(const struct census *census, const struct census_question *question)
{
	const struct sockaddr_ll *link = link_of(question->link);
	const struct nd_message nd = { .type = ND_NEIGHBOR_SOLICIT,
				       .target_ip = question->ip,
				       .has_source = true,
				       .source = own_lladdr(question->link) };
	struct ibat_ip group = nd_solicited_node(&question->ip);
	struct sockaddr_in6 to = { .sin6_family = AF_INET6,
				   .sin6_scope_id = (uint32_t)link->sll_ifindex };
	uint8_t message[ND_MESSAGE_SIZE_MAX];

	memcpy(&to.sin6_addr, &group, sizeof(group));
	sendto(census->nd_fd, message, nd_message_write(form_of(link), &nd, message), 0,
	       (const void *)&to, sizeof(to));
}

/* One InfiniBand port may have several QPNs, so only its GID counts. */
static struct address_text port_text(enum link_form form, struct lladdr_pair lladdr)
{
	return form == FORM_IPOIB ? gid_text(&lladdr.address.gid) : mac_text(&lladdr.mac);
}

/* By default, Linux answers for any of a host's addresses on every one of its ports. */
static bool is_own_port(const struct census *census, const struct address_text *port)
{
	for (const struct ifaddrs *entry = census->interfaces; entry; entry = entry->ifa_next)
		if (has_lladdr(entry) &&
		    !strcmp(port_text(form_of(link_of(entry)), own_lladdr(entry)).chars,
			    port->chars))
			return true;
	return false;
}

static void note_holder(struct census *census, int ifindex, const struct ibat_ip *ip,
			struct address_text holder)
{
	struct census_question *question = find_question(census, ifindex, ip);

	if (!question || is_own_port(census, &holder))
		return;
	for (size_t i = 0; i < question->holder_count; i++)
		if (!strcmp(question->holders[i].chars, holder.chars))
			return;
	if (question->holder_count < CENSUS_HOLDERS_MAX)
		question->holders[question->holder_count++] = holder;
}

static enum link_form form_on(const struct census *census, int ifindex)
{
	for (const struct ifaddrs *entry = census->interfaces; entry; entry = entry->ifa_next)
		if (link_of(entry) && link_of(entry)->sll_ifindex == ifindex)
			return form_of(link_of(entry));
	return FORM_ETHERNET;
}

static void receive_arp(struct census *census)
{
	uint8_t packet[PACKET_MAX];
	struct sockaddr_ll from = { 0 };
	ssize_t length = recvfrom(census->arp_fd, packet, sizeof(packet), MSG_DONTWAIT,
				  (void *)&from, &(socklen_t){ sizeof(from) });
	enum link_form form = form_on(census, from.sll_ifindex);
	struct arp_message arp;

	if (length > 0 && from.sll_pkttype != PACKET_OTHERHOST &&
	    !arp_read(form, packet, (size_t)length, &arp) && arp.operation == ARPOP_REPLY)
		note_holder(census, from.sll_ifindex, &arp.sender_ip, port_text(form, arp.sender));
}

static void receive_nd(struct census *census)
{
	uint8_t packet[PACKET_MAX];
	union {
		struct cmsghdr header;
		uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ packet, sizeof(packet) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(census->nd_fd, &message, MSG_DONTWAIT);
	struct in6_pktinfo arrival;
	struct nd_message nd;
	enum link_form form;

	if (length < 0 || !CMSG_FIRSTHDR(&message))
		return;
	memcpy(&arrival, CMSG_DATA(&control.header), sizeof(arrival));
	form = form_on(census, (int)arrival.ipi6_ifindex);
	/* Proxies and anycast addresses, which may share a target, do not override. */
	if (!nd_message_read(form, packet, (size_t)length, &nd) && nd.flags & ND_FLAG_OVERRIDE &&
	    nd.has_target)
		note_holder(census, (int)arrival.ipi6_ifindex, &nd.target_ip,
			    port_text(form, nd.target));
}

static void listen_for(struct census *census, unsigned int ms)
{
	const struct itimerspec period = { .it_value = { ms / 1000, ms % 1000 * 1000000L } };
	struct pollfd ready[] = { { .fd = census->timer_fd, .events = POLLIN },
				  { .fd = census->arp_fd, .events = POLLIN },
				  { .fd = census->nd_fd, .events = POLLIN } };

	timerfd_settime(census->timer_fd, 0, &period, NULL);
	while (poll(ready, ARRAY_SIZE(ready), -1) > 0 && !ready[0].revents) {
		if (ready[1].revents)
			receive_arp(census);
		if (ready[2].revents)
			receive_nd(census);
	}
}

void census_take(struct census *census, unsigned int wait_ms)
{
	for (size_t i = 0; i < census->count; i++) {
		if (ip_is_v4(&census->questions[i].ip))
			ask_by_arp(census, &census->questions[i]);
		else
			ask_by_nd(census, &census->questions[i]);
		listen_for(census, PAUSE_MS + (i + 1 < census->count ? 0 : wait_ms));
	}
}

static int open_nd_socket(struct census *census)
{
	const int hops = ND_HOP_LIMIT, on = 1, off = 0;
	int fd = socket(AF_INET6, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_ICMPV6);

	census->nd_fd = fd;
	/* A kernel without IPv6 has no addresses to ask about. */
	if (fd < 0)
		return errno == EAFNOSUPPORT ? 0 : -errno;
	if (setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, &hops, sizeof(hops)) ||
	    setsockopt(fd, IPPROTO_IPV6, IPV6_MULTICAST_LOOP, &off, sizeof(off)) ||
	    setsockopt(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof(on)))
		return -errno;
	return 0;
}

int census_open(struct census *census)
{
	*census = (struct census){ .nd_fd = -1, .timer_fd = -1 };
	census->arp_fd = socket(AF_PACKET, SOCK_DGRAM | SOCK_CLOEXEC, htons(ETHERTYPE_ARP));
	if (census->arp_fd < 0)
		return -errno;
	census->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (census->timer_fd < 0 || getifaddrs(&census->interfaces))
		return -errno;
	return open_nd_socket(census);
}

void census_close(struct census *census)
{
	const int fds[] = { census->arp_fd, census->nd_fd, census->timer_fd };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	freeifaddrs(census->interfaces);
	free(census->questions);
}
