// SPDX-License-Identifier: MIT
/*
 * A host on an IPoIB network with no interface and no kernel stack: it answers ARP and ping.
 *
 *	cc pingd.c $(pkg-config --cflags --libs ibat ibat-provider)
 */
#include <arpa/inet.h>
#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include <ibat/frames.h>
#include <ibat/ibat.h>

static const char usage[] =
	"Usage: ibat-pingd IPV4-ADDRESS [SETTING=VALUE...]\n"
	"Answer ARP and ping for an address on an IPoIB network, without a network interface.\n"
	"The settings are those of ibat.reg(5).\n"
	"Example: ibat-pingd 192.0.2.9 Device=mlx5_0\n";

struct __attribute__((packed)) message {
	struct ether_header ethernet;
	union __attribute__((packed)) {
		struct ether_arp arp;
		struct __attribute__((packed)) {
			struct iphdr ip;
			struct icmphdr icmp;
		};
		uint8_t packet[4096];
	};
};

/* Each of these turns a question for us into its answer, or returns 0. */

static int answer_arp(struct message *m, const struct ibat_mac *mac, uint32_t ip)
{
	if (m->ethernet.ether_type != htons(ETHERTYPE_ARP) ||
	    m->arp.arp_op != htons(ARPOP_REQUEST) || memcmp(m->arp.arp_tpa, &ip, 4) != 0)
		return 0;
	m->arp.arp_op = htons(ARPOP_REPLY);
	memcpy(m->arp.arp_tha, m->arp.arp_sha, ETH_ALEN);
	memcpy(m->arp.arp_tpa, m->arp.arp_spa, 4);
	memcpy(m->arp.arp_sha, mac, ETH_ALEN);
	memcpy(m->arp.arp_spa, &ip, 4);
	return 1;
}

static int answer_ping(struct message *m, struct ibat_offload *offload, uint32_t ip)
{
	if (m->ethernet.ether_type != htons(ETHERTYPE_IP) || m->ip.ihl != 5 || m->ip.daddr != ip ||
	    m->ip.protocol != IPPROTO_ICMP || m->ip.frag_off & htons(IP_MF | IP_OFFMASK) ||
	    m->icmp.type != ICMP_ECHO)
		return 0;
	/* This leaves the IP checksum right, and the adapter computes ICMP's. */
	m->ip.daddr = m->ip.saddr;
	m->ip.saddr = ip;
	m->icmp.type = ICMP_ECHOREPLY;
	m->icmp.checksum = 0;
	offload->flags = IBAT_OFFLOAD_NEEDS_CSUM;
	offload->csum_start = htole16(offsetof(struct message, icmp));
	offload->csum_offset = htole16(offsetof(struct icmphdr, checksum));
	return 1;
}

static void answer(struct ibat_frames *frames, const struct ibat_frame *question, uint32_t ip)
{
	struct message m;
	struct iovec part = { &m, ibat_frame_copy(question, &m, sizeof(m)) };
	struct ibat_frame reply = { .parts = &part, .part_count = 1 };
	struct ibat_frames_status status;

	ibat_frames_get_status(frames, &status, sizeof(status));
	/* An ARP packet and an empty ping are equally long. */
	if (part.iov_len < ETH_HLEN + sizeof(m.arp) || part.iov_len > sizeof(m) ||
	    !(answer_arp(&m, &status.mac, ip) || answer_ping(&m, &reply.offload, ip)))
		return;
	memcpy(m.ethernet.ether_dhost, m.ethernet.ether_shost, ETH_ALEN);
	memcpy(m.ethernet.ether_shost, &status.mac, ETH_ALEN);
	ibat_frames_send(frames, &reply, 1);
}

static void print_message(void *context, int level, const char *message)
{
	fprintf(stderr, "ibat-pingd: %s\n", message);
}

int main(int argc, char **argv)
{
	struct ibat_frames_options options = { .size = sizeof(options), .log = print_message };
	struct ibat_frames_address address = { .ip.raw = { [10] = 0xff, 0xff },
					       .prefix_length = 32 };
	struct ibat_frames *frames;
	uint32_t ip;

	if (argc == 2 && !strcmp(argv[1], "--help"))
		return fputs(usage, stdout) < 0;
	if (argc == 2 && !strcmp(argv[1], "--version"))
		return printf("ibat-pingd %s\n", ibat_version()) < 0;
	if (argc < 2 || inet_pton(AF_INET, argv[1], &ip) != 1) {
		fputs(usage, stderr);
		return 2;
	}
	memcpy(address.ip.raw + 12, &ip, sizeof(ip));
	options.settings = (const char *const *)argv + 2;
	if (ibat_frames_open(&options, &frames) || ibat_frames_set_addresses(frames, &address, 1))
		return 1;

	for (;;) {
		const struct ibat_frame *batch;
		unsigned int count = ibat_frames_receive(frames, &batch);

		for (unsigned int i = 0; i < count; i++)
			answer(frames, &batch[i], ip);
		if (ibat_frames_arm(frames))
			poll(&(struct pollfd){ ibat_frames_fd(frames), POLLIN, 0 }, 1, -1);
	}
}
