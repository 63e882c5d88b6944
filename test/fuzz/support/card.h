/* SPDX-License-Identifier: MIT */
/*
 * A whole adapter, from the port to the datapath, on the fake subnet and a single thread. It is
 * host 1 there, and is made anew for each input.
 */
#ifndef TEST_FUZZ_SUPPORT_CARD_H
#define TEST_FUZZ_SUPPORT_CARD_H

#include "test/fuzz/support/fuzz.h"
#include "test/support/fake_subnet.h"

#define CARD_MAC "000200000001"
#define CARD_ADDRESS "00000401 fe80000000000000 0002000000000001"
#define PEER_MAC "000200000002"
#define PEER_ADDRESS "00000402 fe80000000000000 0002000000000002"

/* An input's first byte. */
enum card_option {
	CARD_PATHS_FROM_SA = 1 << 0,
	CARD_NO_RECEIVE_OFFLOAD = 1 << 1,
	CARD_NO_CHECKSUMS = 1 << 2,
	CARD_DHCP_GUID_ID = 1 << 3,
	CARD_DHCP_HOST_ID = 1 << 4,
	CARD_NO_GUESTS = 1 << 5,
	CARD_GUEST_ROUTES = 1 << 6,
};

/* A datagram's first byte: the sending host in its low bits, and these. */
#define ORIGIN_HOST 0x0f
#define ORIGIN_GLOBAL 0x10
#define ORIGIN_BROADCAST 0x20

extern struct datapath *last_started;

struct fake_subnet *card_open(uint8_t options);
void card_close(void);

/* Datagrams gather into a batch until the next turn. A frame has its virtio header. */
void card_receive(uint8_t origin, const uint8_t *datagram, size_t length);
void card_transmit(const uint8_t *frame, size_t length);
void card_turn(void);
void card_wait(msec_t span);
void card_look_up(struct ibat_query query);

#endif
