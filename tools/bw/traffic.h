/* SPDX-License-Identifier: MIT */
/* The test's TCP frames: making them, and checking those that arrive where they lie. */
#ifndef TOOLS_BW_TRAFFIC_H
#define TOOLS_BW_TRAFFIC_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <ibat/frames.h>

/* A byte of payload follows from its sequence number, modulo this power of two. */
#define PATTERN_PERIOD 8192
/* Comparing every frame would cost about as much as receiving it. */
#define VERIFY_INTERVAL 16

/* Ethernet, IPv4, and TCP with the timestamp option, as Linux sends them. */
#define FRAME_HEADERS_SIZE 66

/* The owner fills in the first part, and then calls traffic_init(). */
struct traffic {
	struct ibat_mac own, peer;
	size_t size; /* of an IP packet on the link */
	bool large_frames, verify_all;

	size_t mss, payload_length; /* of a packet, and of a frame that we make */
	uint64_t frames_taken;
	_Atomic uint64_t bytes, packets; /* taken; bytes of TCP payload */
	_Atomic uint64_t verified_bytes, corrupt_frames;
	alignas(64) uint8_t pattern[PATTERN_PERIOD + IBAT_FRAME_MAX];
};

/* The payload starts a cache line. */
struct frame_buffer {
	struct iovec part;
	alignas(64) uint8_t padding[128 - FRAME_HEADERS_SIZE];
	uint8_t data[IBAT_FRAME_MAX];
};

void traffic_init(struct traffic *traffic);

/* Builds the stream's frame of that number in buffer. */
struct ibat_frame traffic_make(const struct traffic *traffic, uint16_t number,
			       struct frame_buffer *buffer);

/* Checks and counts a frame, and gives its number. False if it is corrupt or not the test's. */
bool traffic_take(struct traffic *traffic, const struct ibat_frame *frame, uint16_t *number);

#endif
