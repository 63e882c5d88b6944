// SPDX-License-Identifier: MIT
/* Received datagrams, and the host's and guests' frames, through the datapath and the translations.
 */
#include <stdlib.h>

#include "test/fuzz/support/card.h"
#include "test/support/packets.h"
#include "test/support/tcp_frame.h"

enum kind {
	OPTIONS,
	DATAGRAM,
	FRAME,
	LARGE_FRAME,
	WAIT,
	LOOK_UP,
	KINDS
};

/* With this bit in its kind a packet gets right lengths and checksums, as mutation seldom gives. */
#define MENDED 0x80

#define NO_OFFLOAD "00 00 0000 0000 0000 0000"
#define GUEST_MAC "02aa00000050"
#define PROBER_MAC "024942415401"
#define ALL_NODES "333300000001"

static void put_checksum(uint8_t *field, uint32_t sum, const uint8_t *data, size_t length)
{
	store_be16(field, 0);
	store_be16(field, (uint16_t)~plain_sum(sum, data, length));
}

static void mend(uint8_t *packet, size_t length)
{
	bool v4 = length && packet[0] >> 4 == 4;
	size_t header = v4 ? (size_t)(packet[0] & 15) * 4 : sizeof(struct ip6_hdr), field;
	uint8_t protocol;
	uint32_t sum;

	if (header < sizeof(struct iphdr) || length < header + 8)
		return;
	protocol = packet[v4 ? offsetof(struct iphdr, protocol) : IP6_NEXT_HEADER];
	sum = protocol + (uint32_t)(length - header);
	if (v4) {
		store_be16(packet + IP4_LENGTH, (uint16_t)length);
		put_checksum(packet + IP4_CHECKSUM, 0, packet, header);
		sum = protocol == IPPROTO_IGMP ? 0 : plain_sum(sum, packet + IP4_ADDRESSES, 8);
	} else {
		store_be16(packet + IP6_LENGTH, (uint16_t)(length - header));
		sum = plain_sum(sum, packet + IP6_ADDRESSES, 32);
	}
	if (protocol == IPPROTO_UDP)
		store_be16(packet + header + 4, (uint16_t)(length - header));
	field = header + (protocol == IPPROTO_TCP ? TCP_CHECKSUM : protocol == IPPROTO_UDP ? 6 : 2);
	if (field + 2 <= length)
		put_checksum(packet + field, sum, packet + header, length - header);
}

static void take_packet(enum kind kind, struct step step)
{
	size_t header =
		kind == DATAGRAM ? sizeof(struct ipoib_header) : sizeof(struct frame_header);
	uint16_t padding = 0;
	uint8_t origin = 0, *bytes;
	size_t length;

	if (kind == DATAGRAM)
		step_take(&step, &origin, sizeof(origin));
	if (kind == LARGE_FRAME)
		step_take(&step, &padding, sizeof(padding));
	length = step.size + padding;
	bytes = calloc(1, length + 1);
	INSIST(bytes);
	memcpy(bytes, step.data, step.size);
	if (step.kind & MENDED && length > header)
		mend(bytes + header, length - header);
	if (kind == DATAGRAM)
		card_receive(origin, bytes, length);
	else
		card_transmit(bytes, length);
	free(bytes);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct fake_subnet *subnet;
	struct step step;

	if (!next_step(&data, &size, &step) || !step.size)
		return;
	subnet = card_open(*step.data);
	while (next_step(&data, &size, &step)) {
		enum kind kind = (step.kind & ~MENDED) % KINDS;
		uint8_t number = step.size ? *step.data : 0;

		if (kind == WAIT)
			card_wait((msec_t)number * number);
		else if (kind == LOOK_UP)
			card_look_up(query_for_host(subnet, 1U + number % ORIGIN_HOST));
		else if (kind != OPTIONS)
			take_packet(kind, step);
	}
	card_close();
}

static void add(enum kind kind, const char *header, struct bytes packet)
{
	struct bytes all = joined(hex(header), packet);

	seed_step(kind | MENDED, all.data, all.length);
}

static void begin(uint8_t options)
{
	seed_step(OPTIONS, &options, 1);
	seed_step(DATAGRAM,
		  hex("22 0806 0000 0020 0800 1404 0001" PEER_ADDRESS "c0000202" CARD_ADDRESS
		      "c0000201")
			  .data,
		  61);
	seed_step(WAIT, "\2", 1);
}

static void seed_arp(uint8_t options)
{
	struct bytes reply = hex(NO_OFFLOAD PEER_MAC CARD_MAC "0806 0001 0800 0604 0002" CARD_MAC
							      "c0000201" PEER_MAC "c0000202");

	begin(options);
	seed_step(FRAME, reply.data, reply.length);
	seed_step(LOOK_UP, "\2", 1);
	add(FRAME, NO_OFFLOAD "000200000003" CARD_MAC "0800",
	    udp4_packet("192.0.2.1", "192.0.2.3", 1, 2, hex("00")));
	seed_step(WAIT, "\x40", 1);
	seed_end();
}

static void seed_nd(const char *message)
{
	begin(0);
	add(DATAGRAM, "22 86dd 0000",
	    icmp6_packet(
		    "fe80::2", "ff02::1",
		    joined(hex(message), hex("0103 0000" PEER_ADDRESS "0203 0000" PEER_ADDRESS))));
	add(FRAME, NO_OFFLOAD ALL_NODES CARD_MAC "86dd",
	    icmp6_packet("fe80::1", "ff02::1",
			 joined(hex(message), hex("0101" CARD_MAC "0201" PEER_MAC))));
	seed_end();
}

static void seed_dhcp(uint8_t options)
{
	begin(options);
	add(FRAME, NO_OFFLOAD "ffffffffffff" CARD_MAC "0800",
	    dhcp_packet("01 01 06 00 12345678 0000 0000 00000000", CARD_MAC,
			"350101 3d0701" CARD_MAC "ff"));
	add(DATAGRAM, "22 0800 0000",
	    dhcp_packet("02 20 00 00 12345678 0000 8000 00000000", "",
			"350102 3d14 ff 00000000 0002 000002c9 00 0000000000000000 ff"));
	add(DATAGRAM, "22 0800 0000",
	    dhcp_packet("01 20 00 00 87654321 0000 8000 00000000", "",
			"350101 3d14 ff 00000000 0002 000002c9 00 0002000000000002 ff"));
	add(FRAME, NO_OFFLOAD PEER_MAC CARD_MAC "0800",
	    dhcp_packet("02 01 06 00 87654321 0000 0000 00000000", PEER_MAC, "350102 ff"));
	seed_end();
}

static void seed_multicast(void)
{
	begin(0);
	add(FRAME, NO_OFFLOAD "01005e010203" CARD_MAC "0800",
	    udp4_packet("192.0.2.1", "239.1.2.3", 1, 2, hex("00")));
	add(FRAME, NO_OFFLOAD "01005e000016" CARD_MAC "0800",
	    hex("46c00028 00004000 01020000 c0000201 e0000016 94040000"
		"22000000 00000001 04000000 ef010203"));
	add(FRAME, NO_OFFLOAD "333300000016" CARD_MAC "86dd",
	    hex("60000000 00240001 fe800000000000000000000000000001"
		"ff020000000000000000000000000016 3a000502 00000100"
		"8f000000 00000001 04000000 ff0200000000000000000001ff000001"));
	add(DATAGRAM, "22 0800 0000", udp4_packet("192.0.2.2", "239.1.2.3", 1, 2, hex("00")));
	seed_step(WAIT, "\x80", 1);
	seed_end();
}

static void add_arp(const char *ends, const char *message)
{
	struct bytes frame = joined(joined(hex(NO_OFFLOAD), hex(ends)),
				    joined(hex("0806 0001 0800 0604"), hex(message)));

	seed_step(FRAME, frame.data, frame.length);
}

static void seed_guest_ipv4(uint8_t options)
{
	begin(options);
	add(FRAME, NO_OFFLOAD PEER_MAC GUEST_MAC "0800",
	    udp4_packet("192.0.2.50", "192.0.2.2", 1, 2, hex("00")));
	seed_step(WAIT, "\x08", 1);
	add_arp(PROBER_MAC GUEST_MAC, "0002" GUEST_MAC "c0000232" PROBER_MAC "00000000");
	add_arp(PEER_MAC GUEST_MAC, "0002" GUEST_MAC "c0000201" PEER_MAC "c0000202");
	add_arp(PROBER_MAC CARD_MAC, "0002" CARD_MAC "c0000233" PROBER_MAC "00000000");
	add(DATAGRAM, "02 0800 0000", udp4_packet("192.0.2.2", "198.51.100.1", 1, 2, hex("00")));
	add(FRAME, NO_OFFLOAD "01005e000016" GUEST_MAC "0800",
	    hex("46c00034 00004000 01020000 c0000232 e0000016 94040000"
		"22000000 00000002 04000000 ef010203 05000001 e8010203 c0000202"));
	add(FRAME, NO_OFFLOAD "01005e000002" GUEST_MAC "0800",
	    hex("45c0001c 00004000 01020000 c0000232 e0000002 17000000 ef010203"));
	for (int i = 0; i < 4; i++)
		seed_step(WAIT, "\xff", 1);
	seed_end();
}

static void seed_guest_ipv6(void)
{
	begin(CARD_GUEST_ROUTES);
	add(FRAME, NO_OFFLOAD "3333ff000050" GUEST_MAC "86dd",
	    icmp6_packet("::", "ff02::1:ff00:50",
			 hex("87000000 00000000 fe800000000000000000000000000050")));
	add(FRAME, NO_OFFLOAD PROBER_MAC GUEST_MAC "86dd",
	    icmp6_packet("fe80::50", "fe80::ffff:ffff:ffff:ffff",
			 hex("88000000 e0000000 fe800000000000000000000000000050 0201" GUEST_MAC)));
	add(FRAME, NO_OFFLOAD "333300000016" GUEST_MAC "86dd",
	    icmp6_packet("fe80::50", "ff02::16",
			 hex("8f000000 00000001 02000000 ff050000000000000000000000010003")));
	add(FRAME, NO_OFFLOAD "333300000002" GUEST_MAC "86dd",
	    icmp6_packet("fe80::50", "ff02::2",
			 hex("84000000 00000000 ff050000000000000000000000010003")));
	add(DATAGRAM, "02 86dd 0000",
	    icmp6_packet("fe80::2", "2001:db8::9", hex("80000000 00000000")));
	seed_step(WAIT, "\xff", 1);
	seed_end();
}

static void seed_guest_dhcp(uint8_t options)
{
	begin(options);
	add(FRAME, NO_OFFLOAD "ffffffffffff" GUEST_MAC "0800",
	    dhcp_packet("01 01 06 00 12345678 0000 0000 00000000", GUEST_MAC, "350103 ff"));
	add(DATAGRAM, "22 0800 0000",
	    dhcp_packet("02 20 00 00 12345678 0000 8000 00000000 c0000232", "",
			"350105 3d0f ff 69626174 0003 0001" GUEST_MAC "ff"));
	seed_end();
}

static void seed_tcp(bool ipv6)
{
	struct tcp_shape shape = { .ipv6 = ipv6, .options = 12, .payload = 40, .flags = TH_ACK };
	static struct tcp_frame frame;
	struct bytes packet, header;
	uint64_t seed = 1;

	begin(0);
	for (int i = 0; i < 3; i++, shape.sequence += (uint32_t)shape.payload) {
		seed = 1;
		shape.mss = 1000;
		tcp_frame_build(&frame, &shape, &seed);
		if (!ipv6)
			store_be16(frame.packet + IP4_ID, (uint16_t)i);
		memcpy(packet.data, frame.packet, packet.length = frame.length);
		add(DATAGRAM, ipv6 ? "02 86dd 0000" : "02 0800 0000", packet);
	}
	shape.mss = 16;
	tcp_frame_build(&frame, &shape, &seed);
	memcpy(packet.data, frame.packet, packet.length = frame.length);
	memcpy(header.data, &frame.header, header.length = sizeof(frame.header.offload));
	header = joined(header, hex(ipv6 ? PEER_MAC CARD_MAC "86dd" : PEER_MAC CARD_MAC "0800"));
	add(FRAME, "", joined(header, packet));
	add(LARGE_FRAME, "0010", joined(header, packet));
	seed_end();
}

void fuzz_start(void)
{
	seed_arp(0);
	seed_arp(CARD_PATHS_FROM_SA);
	seed_nd("85000000 00000000");
	seed_nd("86000000 40000708 00000000 00000000 0501 0000 000007fc");
	seed_nd("87000000 00000000 fe800000000000000000000000000001");
	seed_nd("88000000 20000000 fe800000000000000000000000000002");
	seed_nd("89000000 00000000 fe800000000000000000000000000002"
		"20010db8000000000000000000000009");
	seed_dhcp(0);
	seed_dhcp(CARD_DHCP_HOST_ID);
	seed_multicast();
	seed_guest_ipv4(CARD_GUEST_ROUTES);
	seed_guest_ipv4(CARD_NO_GUESTS);
	seed_guest_ipv6();
	seed_guest_dhcp(0);
	seed_guest_dhcp(CARD_DHCP_HOST_ID);
	seed_tcp(false);
	seed_tcp(true);
}
