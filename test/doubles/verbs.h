/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for libibverbs, as strict as hardware, for faults at an exact moment and those that
 * simib cannot make: a refused call, neighbours that keep ibv_create_ah() waiting, a device that
 * dies. Linking it replaces the library. It has one device, "fake0", with one queue pair.
 */
#ifndef TEST_DOUBLES_VERBS_H
#define TEST_DOUBLES_VERBS_H

#include <infiniband/verbs.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <ibat/types.h>

#define FAKE_QPN 0x48
#define FAKE_QUEUE_MAX 1024

struct fake_send {
	struct ibv_ah_attr to;
	uint32_t qpn, qkey, length;
	unsigned int flags;
	uint32_t tag; /* the datagram's first four bytes, as they were when it completed */
};

struct fake_verbs {
	/* For the test to set. */
	struct ibv_port_attr port;
	struct ibv_device_attr device;
	uint8_t port_count;
	size_t lockable;       /* bytes that may be registered */
	uint32_t inline_max;   /* a queue pair that asks for more is refused */
	uint32_t receives_max; /* likewise */
	struct ibv_gid_entry gids[8];
	_Atomic uint16_t pkeys[2];
	_Atomic bool pkeys_unreadable;
	_Atomic int open_error;
	int register_error, modify_error, post_error;

	/* What the code under test did. */
	struct ibv_qp_attr qp;
	struct fake_send sent[FAKE_QUEUE_MAX]; /* those that completed with success */
	unsigned int sent_count, doorbells, signalled, resets, attached;
	unsigned int outstanding, receives_posted;
	_Atomic int handles, handles_made, handles_waiting, objects;
};

extern struct fake_verbs fake;

/* An active port with a 4K MTU. */
void fake_verbs_reset(uint8_t link_layer);
void fake_set_gid(uint32_t index, const char *gid, uint32_t ifindex);

/* Completes up to count outstanding sends. */
void fake_complete(unsigned int count);
/* Fails the oldest, flushes the rest and enters that state. In IBV_QPS_ERR receives flush too. */
void fake_fail(enum ibv_qp_state state);
/* done gives the sender; grh is NULL, or 40 bytes. */
void fake_deliver(struct ibv_wc done, const void *grh, uint32_t tag, uint32_t length);
void fake_event(enum ibv_event_type type, int port_number);

/* ibv_create_ah() for a GID that ends in this byte waits for the answer: 0 or an errno. */
void fake_neighbour_silent(uint8_t last_byte);
void fake_neighbour_answer(uint8_t last_byte, int err);

#endif
