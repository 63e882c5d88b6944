// SPDX-License-Identifier: MIT
#include "provider/link/soft_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Slots that an idle ring may keep: enough for the datagrams of one large frame. */
#define SLOTS_KEPT 64
/* Slots that are worth using in turn: more would not stay in the cache. */
#define SLOTS_IN_TURN 128

static int map_ring(int fd, struct soft_ring **ring)
{
	void *memory = mmap(NULL, sizeof(**ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*ring = memory;
	return 0;
}

void soft_ring_unmap(struct soft_ring *ring)
{
	if (ring)
		munmap(ring, sizeof(*ring));
}

int soft_writer_open(struct soft_writer *writer)
{
	int fd = memfd_create("ibat-soft-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	int err;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, sizeof(*writer->ring)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		err = -errno;
	else
		err = map_ring(fd, &writer->ring);
	if (err) {
		close(fd);
		return err;
	}
	return fd;
}

/* Memory that could shrink would let the writer kill us with SIGBUS. */
int soft_reader_open(struct soft_reader *reader, int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
	    status.st_size != sizeof(*reader->ring))
		return -EPROTO;
	return map_ring(fd, &reader->ring);
}

static _Atomic uint16_t *order_at(struct soft_ring *ring, uint32_t position)
{
	return &ring->order[position % SOFT_ORDER_SIZE];
}

static uint16_t *spare_at(struct soft_writer *writer, uint32_t index)
{
	return &writer->spare[(writer->first_spare + index) % SOFT_ORDER_SIZE];
}

uint32_t soft_writer_backlog(struct soft_writer *writer)
{
	uint32_t tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire);

	if (tail - writer->tail > writer->head - writer->tail)
		return writer->head - writer->tail;

	for (; writer->tail != tail; writer->tail++) {
		uint16_t slot = atomic_load_explicit(order_at(writer->ring, writer->tail),
						     memory_order_relaxed);

		*spare_at(writer, writer->spare_count++) = slot % SOFT_BUFFERS_MAX;
	}
	return writer->head - tail;
}

void soft_writer_offer(struct soft_writer *writer, struct link_buffer *buffers, uint32_t count)
{
	uint32_t backlog = writer->head - writer->tail;

	if (!backlog && writer->spare_count > SLOTS_IN_TURN)
		writer->spare_count = 0;
	for (; writer->spare_count < count; writer->spare_count++)
		*spare_at(writer, writer->spare_count) = (uint16_t)(writer->spare_count + backlog);
	writer->slots_used = MAX(writer->slots_used, writer->spare_count + backlog);
	for (uint32_t i = 0; i < count; i++)
		buffers[i].data = writer->ring->slots[*spare_at(writer, i)].data;
}

void soft_writer_commit(struct soft_writer *writer, const struct soft_envelope *envelope,
			const struct link_buffer *buffers, uint32_t count)
{
	struct soft_ring *ring = writer->ring;

	for (uint32_t i = 0; i < count; i++) {
		uint16_t slot = *spare_at(writer, i);

		ring->slots[slot].envelope = *envelope;
		ring->slots[slot].envelope.length = buffers[i].length;
		atomic_store_explicit(order_at(ring, writer->head++), slot, memory_order_relaxed);
	}
	writer->first_spare += count;
	writer->spare_count -= count;
	atomic_store_explicit(&ring->head, writer->head, memory_order_release);
}

bool soft_writer_is_large(const struct soft_writer *writer)
{
	return writer->slots_used > SLOTS_KEPT;
}

bool soft_writer_is_busy(const struct soft_writer *writer)
{
	return writer->head - writer->tail > SLOTS_KEPT;
}

bool soft_writer_trim(struct soft_writer *writer)
{
	size_t start = roundup(offsetof(struct soft_ring, slots), (size_t)getpagesize());

	if (!soft_writer_is_large(writer))
		return true;
	if (soft_writer_backlog(writer))
		return false;
	madvise((uint8_t *)writer->ring + start, sizeof(*writer->ring) - start, MADV_REMOVE);
	writer->spare_count = writer->slots_used = 0;
	return true;
}

/*
 * No wake-up is lost, because the sleeper raises its flag and then reads the other's position,
 * while the other moves its position and then reads the flag, each with a fence between.
 */
static void raise_flag(_Atomic uint32_t *asleep)
{
	atomic_store_explicit(asleep, 1, memory_order_release);
	atomic_thread_fence(memory_order_seq_cst);
}

static bool flag_is_raised(_Atomic uint32_t *asleep)
{
	atomic_thread_fence(memory_order_seq_cst);
	return atomic_load_explicit(asleep, memory_order_acquire);
}

bool soft_writer_sleep(struct soft_writer *writer, uint32_t backlog)
{
	atomic_store_explicit(&writer->ring->wake_writer_at, writer->head - backlog,
			      memory_order_relaxed);
	raise_flag(&writer->ring->writer_asleep);
	return soft_writer_backlog(writer) > backlog;
}

bool soft_writer_must_wake(struct soft_writer *writer)
{
	_Atomic uint32_t *asleep = &writer->ring->reader_asleep;

	return flag_is_raised(asleep) && atomic_exchange(asleep, 0);
}

int soft_reader_next(struct soft_reader *reader, struct soft_envelope *envelope,
		     const uint8_t **data)
{
	struct soft_ring *ring = reader->ring;
	uint16_t slot;

	if (reader->next == reader->head) {
		reader->head = atomic_load_explicit(&ring->head, memory_order_acquire);
		if (reader->next == reader->head)
			return -EAGAIN;
		if (reader->head - reader->next > SOFT_BUFFERS_MAX) {
			reader->next = reader->head;
			return -EBADMSG;
		}
	}
	slot = atomic_load_explicit(order_at(ring, reader->next++), memory_order_relaxed);
	if (slot >= SOFT_BUFFERS_MAX)
		return -EBADMSG;
	*envelope = ring->slots[slot].envelope;
	/* The compiler must not go back to the shared envelope once the copy has been checked. */
	atomic_signal_fence(memory_order_seq_cst);
	*data = ring->slots[slot].data;
	/* The headers are in another processor's cache; a batch waits for them all at once. */
	__builtin_prefetch(*data);
	return 0;
}

bool soft_reader_is_empty(const struct soft_reader *reader)
{
	return atomic_load_explicit(&reader->ring->head, memory_order_acquire) == reader->next;
}

bool soft_reader_release(struct soft_reader *reader)
{
	struct soft_ring *ring = reader->ring;

	if (reader->tail == reader->next)
		return false;
	reader->tail = reader->next;
	atomic_store_explicit(&ring->tail, reader->tail, memory_order_release);
	return flag_is_raised(&ring->writer_asleep) &&
	       (int32_t)(reader->tail - atomic_load(&ring->wake_writer_at)) >= 0 &&
	       atomic_exchange(&ring->writer_asleep, 0);
}

void soft_reader_discard(struct soft_reader *reader)
{
	reader->head = atomic_load(&reader->ring->head);
	reader->next = reader->head;
	reader->tail = reader->head;
	atomic_store(&reader->ring->tail, reader->tail);
}

bool soft_reader_sleep(struct soft_reader *reader)
{
	raise_flag(&reader->ring->reader_asleep);
	return soft_reader_is_empty(reader);
}

void soft_reader_wake(struct soft_reader *reader)
{
	atomic_store_explicit(&reader->ring->reader_asleep, 0, memory_order_relaxed);
}
