// SPDX-License-Identifier: MIT
#include "ibat/ibatctl/address_census.h"

#include <errno.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/icmp6.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/util.h"

#define IPOIB_ADDRESS_SIZE 20
#define IPV4_SIZE 4
#define ND_HOP_LIMIT 255
#define ND_OPTION_UNIT 8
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
	const struct sockaddr_ll *link = link_of(entry);

	return link && entry->ifa_broadaddr && !(entry->ifa_flags & IFF_NOARP) &&
	       (link->sll_halen == ETH_ALEN || link->sll_halen == IPOIB_ADDRESS_SIZE);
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
	const struct arphdr header = { htons(link->sll_hatype), htons(ETHERTYPE_IP),
				       link->sll_halen, IPV4_SIZE, htons(ARPOP_REQUEST) };
	size_t party = link->sll_halen + IPV4_SIZE;
	uint8_t packet[PACKET_MAX] = { 0 }, *sender = packet + sizeof(header);
	struct ibat_ip source = { 0 };
	union {
		struct sockaddr_ll link;
		uint8_t bytes[sizeof(struct sockaddr_ll) + IPOIB_ADDRESS_SIZE];
	} to = { .link = { .sll_family = AF_PACKET,
			   .sll_protocol = htons(ETHERTYPE_ARP),
			   .sll_ifindex = link->sll_ifindex,
			   .sll_halen = link->sll_halen } };

	if (!question->ours)
		read_ip(question->source->ifa_addr, &source);
	memcpy(packet, &header, sizeof(header));
	memcpy(sender, hardware_address(question->link->ifa_addr), link->sll_halen);
	memcpy(sender + link->sll_halen, source.raw + 12, IPV4_SIZE);
	memcpy(sender + party + link->sll_halen, question->ip.raw + 12, IPV4_SIZE);
	memcpy(to.bytes + offsetof(struct sockaddr_ll, sll_addr),
	       hardware_address(question->link->ifa_broadaddr), link->sll_halen);
	sendto(census->arp_fd, packet, sizeof(header) + 2 * party, 0, (const void *)&to,
	       sizeof(to));
}

/* The address is at the option's end, since IPoIB's padding comes first (RFC 4391, 9.3). */
static size_t nd_option_size(const struct sockaddr_ll *link)
{
	size_t units =
		(sizeof(struct nd_opt_hdr) + link->sll_halen + ND_OPTION_UNIT - 1) / ND_OPTION_UNIT;

	return units * ND_OPTION_UNIT;
}

static void ask_by_nd(const struct census *census, const struct census_question *question)
{
	const struct sockaddr_ll *link = link_of(question->link);
	struct sockaddr_in6 to = {
		.sin6_family = AF_INET6,
		.sin6_addr.s6_addr = { 0xff, 0x02, [11] = 0x01, 0xff, question->ip.raw[13],
				       question->ip.raw[14], question->ip.raw[15] },
		.sin6_scope_id = (uint32_t)link->sll_ifindex,
	};
	uint8_t packet[PACKET_MAX] = { ND_NEIGHBOR_SOLICIT };
	uint8_t *option = packet + sizeof(struct nd_neighbor_solicit);
	size_t size = nd_option_size(link);

	memcpy(packet + offsetof(struct nd_neighbor_solicit, nd_ns_target), &question->ip,
	       sizeof(question->ip));
	option[0] = ND_OPT_SOURCE_LINKADDR;
	option[1] = (uint8_t)(size / ND_OPTION_UNIT);
	memcpy(option + size - link->sll_halen, hardware_address(question->link->ifa_addr),
	       link->sll_halen);
	sendto(census->nd_fd, packet, (size_t)(option + size - packet), 0, (const void *)&to,
	       sizeof(to));
}

/* One InfiniBand port may have several QPNs, so only its GID counts. */
static struct address_text port_text(const uint8_t *address, size_t size)
{
	struct ibat_gid gid;
	struct ibat_mac mac;

	if (size == IPOIB_ADDRESS_SIZE) {
		memcpy(&gid, address + size - sizeof(gid), sizeof(gid));
		return gid_text(&gid);
	}
	memcpy(&mac, address, sizeof(mac));
	return mac_text(&mac);
}

/* By default, Linux answers for any of a host's addresses on every one of its ports. */
static void note_holder(const struct census *census, struct census_question *question,
			const uint8_t *address)
{
	size_t size = link_of(question->link)->sll_halen;
	struct address_text holder = port_text(address, size);

	for (const struct ifaddrs *entry = census->interfaces; entry; entry = entry->ifa_next)
		if (link_of(entry) && link_of(entry)->sll_halen == size &&
		    !strcmp(port_text(hardware_address(entry->ifa_addr), size).chars, holder.chars))
			return;
	for (size_t i = 0; i < question->holder_count; i++)
		if (!strcmp(question->holders[i].chars, holder.chars))
			return;
	if (question->holder_count < CENSUS_HOLDERS_MAX)
		question->holders[question->holder_count++] = holder;
}

static void receive_arp(struct census *census)
{
	uint8_t packet[PACKET_MAX] = { 0 }, *sender = packet + sizeof(struct arphdr);
	struct ibat_ip ip = ip_from_v4(0);
	struct census_question *question;
	struct sockaddr_ll from = { 0 };
	struct arphdr header;
	ssize_t length = recvfrom(census->arp_fd, packet, sizeof(packet), MSG_DONTWAIT,
				  (void *)&from, &(socklen_t){ sizeof(from) });

	memcpy(&header, packet, sizeof(header));
	if (length < (ssize_t)sizeof(header) + header.ar_hln + IPV4_SIZE ||
	    header.ar_op != htons(ARPOP_REPLY) || header.ar_pro != htons(ETHERTYPE_IP) ||
	    from.sll_pkttype == PACKET_OTHERHOST)
		return;
	memcpy(ip.raw + 12, sender + header.ar_hln, IPV4_SIZE);
	question = find_question(census, from.sll_ifindex, &ip);
	if (question && header.ar_hln == link_of(question->link)->sll_halen)
		note_holder(census, question, sender);
}

static void read_nd_options(struct census *census, struct census_question *question,
			    const uint8_t *option, const uint8_t *end)
{
	const struct sockaddr_ll *link = link_of(question->link);

	while (end - option >= ND_OPTION_UNIT) {
		size_t size = (size_t)option[1] * ND_OPTION_UNIT;

		if (!size || size > (size_t)(end - option))
			return;
		if (option[0] == ND_OPT_TARGET_LINKADDR && size == nd_option_size(link))
			note_holder(census, question, option + size - link->sll_halen);
		option += size;
	}
}

static void receive_nd(struct census *census)
{
	uint8_t packet[PACKET_MAX] = { 0 };
	union {
		struct cmsghdr header;
		uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ packet, sizeof(packet) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t length = recvmsg(census->nd_fd, &message, MSG_DONTWAIT);
	struct census_question *question;
	struct nd_neighbor_advert advert;
	struct in6_pktinfo arrival;
	struct ibat_ip ip;

	memcpy(&advert, packet, sizeof(advert));
	/* Proxies and anycast addresses, which may share a target, do not override. */
	if (length < (ssize_t)sizeof(advert) || advert.nd_na_type != ND_NEIGHBOR_ADVERT ||
	    !(advert.nd_na_flags_reserved & ND_NA_FLAG_OVERRIDE) || !CMSG_FIRSTHDR(&message))
		return;
	memcpy(&arrival, CMSG_DATA(&control.header), sizeof(arrival));
	memcpy(&ip, &advert.nd_na_target, sizeof(ip));
	question = find_question(census, (int)arrival.ipi6_ifindex, &ip);
	if (question)
		read_nd_options(census, question, packet + sizeof(advert), packet + length);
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
