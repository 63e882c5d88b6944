// SPDX-License-Identifier: MIT
/* ping6d ADDRESS SETTING=VALUE...: answers neighbour solicitations and ping, on <ibat/frames.h>. */
#include <arpa/inet.h>
#include <err.h>
#include <net/ethernet.h>
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <poll.h>
#include <string.h>

#include <ibat/frames.h>

#include "test/support/packets.h"

#define ICMP_AT (ETH_HLEN + sizeof(struct ip6_hdr))

static struct ibat_frames *frames;
static struct ibat_frames_address self = { .prefix_length = 64 };
static const char *self_text;

static struct bytes bytes_of(const void *data, size_t length)
{
	struct bytes bytes = { .length = length };

	memcpy(bytes.data, data, length);
	return bytes;
}

static void answer(const struct ibat_frame *frame)
{
	struct bytes in = { 0 }, message, mac, out;
	struct ibat_frames_status status;
	char asker[INET6_ADDRSTRLEN];
	struct iovec part;

	in.length = ibat_frame_copy(frame, in.data, sizeof(in.data));
	if (in.length < ICMP_AT + sizeof(struct icmp6_hdr) ||
	    memcmp(in.data + 2 * ETH_ALEN, "\x86\xdd", 2) != 0 ||
	    in.data[ETH_HLEN + offsetof(struct ip6_hdr, ip6_nxt)] != IPPROTO_ICMPV6)
		return;
	ibat_frames_get_status(frames, &status, sizeof(status));
	mac = bytes_of(&status.mac, ETH_ALEN);
	if (in.data[ICMP_AT] == ICMP6_ECHO_REQUEST)
		message = joined(hex("81 00 0000"),
				 bytes_of(in.data + ICMP_AT + 4, in.length - ICMP_AT - 4));
	else if (in.data[ICMP_AT] == ND_NEIGHBOR_SOLICIT &&
		 !memcmp(in.data + ICMP_AT + sizeof(struct icmp6_hdr), &self.ip, sizeof(self.ip)))
		message = joined(
			joined(hex("88 00 0000 60000000"), bytes_of(&self.ip, sizeof(self.ip))),
			joined(hex("02 01"), mac));
	else
		return;

	inet_ntop(AF_INET6, in.data + ETH_HLEN + offsetof(struct ip6_hdr, ip6_src), asker,
		  sizeof(asker));
	out = joined(joined(bytes_of(in.data + ETH_ALEN, ETH_ALEN), mac),
		     joined(hex("86dd"), icmp6_packet(self_text, asker, message)));
	part = (struct iovec){ out.data, out.length };
	ibat_frames_send(frames, &(struct ibat_frame){ .parts = &part, .part_count = 1 }, 1);
}

static void print_message(void *context, int level, const char *message)
{
	warnx("%s", message);
}

int main(int argc, char **argv)
{
	struct ibat_frames_options options = { .size = sizeof(options), .log = print_message };

	if (argc < 2 || inet_pton(AF_INET6, argv[1], &self.ip) != 1)
		errx(2, "usage: ping6d IPV6-ADDRESS [SETTING=VALUE...]");
	self_text = argv[1];
	options.settings = (const char *const *)argv + 2;
	if (ibat_frames_open(&options, &frames) || ibat_frames_set_addresses(frames, &self, 1))
		return 1;
	for (;;) {
		const struct ibat_frame *batch;
		unsigned int count = ibat_frames_receive(frames, &batch);

		for (unsigned int i = 0; i < count; i++)
			answer(&batch[i]);
		if (ibat_frames_arm(frames))
			poll(&(struct pollfd){ ibat_frames_fd(frames), POLLIN, 0 }, 1, -1);
	}
}
