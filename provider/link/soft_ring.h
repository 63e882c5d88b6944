/* SPDX-License-Identifier: MIT */
/*
 * One direction of a soft cable: buffers in sealed memory, with one writer and one reader. Neither
 * trusts what the other has stored there.
 */
#ifndef PROVIDER_LINK_SOFT_RING_H
#define PROVIDER_LINK_SOFT_RING_H

#include <stdalign.h>
#include <stdatomic.h>

#include "provider/link/link.h"

/* The largest RqDepth times the largest RecvRatio. Only buffers that get used take memory. */
#define SOFT_BUFFERS_MAX 10240
#define SOFT_ORDER_SIZE 16384

/* Keeps apart what different processors write: they fetch cache lines in pairs. */
#define SOFT_APART 128

/* What the local, global and transport headers would say. */
struct soft_envelope {
	struct ibat_gid sgid;
	struct ibat_gid dgid;
	uint32_t qkey;
	uint32_t length;
	uint16_t slid;
	uint16_t dlid;
	uint16_t pkey;
	uint8_t sl;
	uint8_t global;
	uint8_t multicast;
};

struct soft_slot {
	alignas(64) struct soft_envelope envelope;
	/* Puts the payload of the usual TCP segment, 56 bytes in, at the start of a cache line. */
	uint8_t padding[72 - sizeof(struct soft_envelope)];
	uint8_t data[LINK_MTU_MAX];
};

struct soft_ring {
	alignas(SOFT_APART) _Atomic uint32_t head; /* datagrams written */
	alignas(SOFT_APART) _Atomic uint32_t tail; /* datagrams released */
	_Atomic uint32_t buffers; /* that the reader has, if more than its hello said */
	alignas(SOFT_APART) _Atomic uint32_t reader_asleep;
	alignas(SOFT_APART) _Atomic uint32_t writer_asleep;
	_Atomic uint32_t wake_writer_at;			     /* a value of tail */
	alignas(SOFT_APART) _Atomic uint16_t order[SOFT_ORDER_SIZE]; /* the slot of each datagram */
	struct soft_slot slots[SOFT_BUFFERS_MAX];
	/* A parser misled by a datagram that changes under it still reads our own memory. */
	uint8_t guard[2 * (UINT16_MAX + 1)];
};

/*
 * A new slot is taken only when none is spare, so the ring grows only as large as its backlog.
 * Spare ones are used in turn: the one released last is still in the reader's cache, and slow to
 * write. Once a long backlog has gone, the ring starts again from its first slots.
 */
struct soft_writer {
	struct soft_ring *ring;
	uint32_t head, tail;
	uint32_t first_spare, spare_count;
	uint32_t slots_used; /* since the memory was last given back */
	uint16_t spare[SOFT_ORDER_SIZE];
};

struct soft_reader {
	struct soft_ring *ring;
	uint32_t head, next, tail;
};

/* Returns a descriptor for the reader to map, or a negative errno. */
int soft_writer_open(struct soft_writer *writer);
int soft_reader_open(struct soft_reader *reader, int fd);
void soft_ring_unmap(struct soft_ring *ring);

/* How many datagrams are written and not yet released. */
uint32_t soft_writer_backlog(struct soft_writer *writer);
/* The backlog and count together must not exceed SOFT_BUFFERS_MAX. */
void soft_writer_offer(struct soft_writer *writer, struct link_buffer *buffers, uint32_t count);
void soft_writer_commit(struct soft_writer *writer, const struct soft_envelope *envelope,
			const struct link_buffer *buffers, uint32_t count);
/* Whether the ring has grown so much that it is worth trimming. */
bool soft_writer_is_large(const struct soft_writer *writer);
/* Whether its backlog, when last seen, needed a large ring. */
bool soft_writer_is_busy(const struct soft_writer *writer);
/* Gives a large ring's memory back. False if it cannot yet, since there is a backlog. */
bool soft_writer_trim(struct soft_writer *writer);
/* Asks to be woken when the backlog is down to this. False if it is already. */
bool soft_writer_sleep(struct soft_writer *writer, uint32_t backlog);
/* True once for each sleep of the reader. */
bool soft_writer_must_wake(struct soft_writer *writer);

/* 0 with a copy of the envelope, -EAGAIN if empty, or -EBADMSG after skipping nonsense. */
int soft_reader_next(struct soft_reader *reader, struct soft_envelope *envelope,
		     const uint8_t **data);
bool soft_reader_is_empty(const struct soft_reader *reader);
/* Gives back all that was read. True if the writer must be woken. */
bool soft_reader_release(struct soft_reader *reader);
/* Gives back all that was written, read or not. */
void soft_reader_discard(struct soft_reader *reader);
/* Asks to be woken by the next datagram. False if there is one already. */
bool soft_reader_sleep(struct soft_reader *reader);
void soft_reader_wake(struct soft_reader *reader);

#endif
