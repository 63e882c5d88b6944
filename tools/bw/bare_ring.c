// SPDX-License-Identifier: MIT
#include "tools/bw/bare_ring.h"

#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <string.h>

#define SLOTS 512
#define SLOT_SIZE 4096
/* Packets in a 64 KiB frame, which the datapath also moves at once. */
#define BATCH 16

struct bare_ring {
	alignas(128) _Atomic uint64_t head;
	alignas(128) _Atomic uint64_t tail;
	alignas(128) _Atomic bool stop;
	size_t size;
	alignas(128) uint8_t in[BATCH][SLOT_SIZE];
	uint8_t slots[SLOTS][SLOT_SIZE];
	uint8_t out[BATCH][SLOT_SIZE];
};

static void *produce(void *context)
{
	struct bare_ring *ring = context;

	for (uint64_t head = 0; !ring->stop;) {
		if (head - ring->tail == SLOTS) {
			sched_yield();
			continue;
		}
		for (size_t i = 0; i < BATCH; i++)
			memcpy(ring->slots[head++ % SLOTS], ring->in[i], ring->size);
		atomic_store_explicit(&ring->head, head, memory_order_release);
	}
	return NULL;
}

static void *consume(void *context)
{
	struct bare_ring *ring = context;

	for (uint64_t tail = 0; !ring->stop;) {
		if (ring->head == tail) {
			sched_yield();
			continue;
		}
		for (size_t i = 0; i < BATCH; i++)
			memcpy(ring->out[i], ring->slots[tail++ % SLOTS], ring->size);
		atomic_store_explicit(&ring->tail, tail, memory_order_release);
	}
	return NULL;
}

static struct reading read_meter(void *context, unsigned int wait)
{
	struct bare_ring *ring = context;
	uint64_t packets;

	poll(NULL, 0, (int)wait);
	packets = ring->tail;
	return (struct reading){ nanoseconds_now(), packets * ring->size, packets, 0 };
}

struct result measure_bare_ring(const struct options *options)
{
	static struct bare_ring ring;
	pthread_t producer, consumer;
	struct result result;

	ring.size = options->size;
	for (size_t i = 0; i < BATCH; i++)
		memset(ring.in[i], (int)i + 1, ring.size);
	if (pthread_create(&producer, NULL, produce, &ring) ||
	    pthread_create(&consumer, NULL, consume, &ring))
		errx(1, "cannot start the ring's threads");
	result = measure(options, read_meter, &ring);
	ring.stop = true;
	pthread_join(producer, NULL);
	pthread_join(consumer, NULL);
	if (result.total.packets && memcmp(ring.out, ring.in, sizeof(ring.in)) != 0)
		errx(1, "what left the ring is not what went in");
	result.total.verified_bytes = BATCH * ring.size;
	return result;
}
