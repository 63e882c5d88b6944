// SPDX-License-Identifier: MIT
#include "ibat/client/answer_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibat/client/stream.h"

#define OFFER_WAIT_MS 1000
#define ATTEMPT_INTERVAL_MS 1000

struct offer_message {
	struct message_header header;
	struct answer_table_offer offer;
};

/* The descriptor that came with the reply, or -1. */
static int receive_offer(int socket, struct offer_message *reply)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control = { 0 };
	struct iovec part = { reply, sizeof(*reply) };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	int fd = -1;

	if (poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, OFFER_WAIT_MS) == 1 &&
	    recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) > 0 &&
	    control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

/* Over a connection of its own, so that no other reader of replies meets the descriptor. */
static int request_table(const char *directory, struct offer_message *reply)
{
	struct stream *stream;
	int fd = -1;

	if (stream_open(&stream))
		return -1;
	if (!stream_connect(stream, directory) && !stream_send(stream, OP_ANSWER_TABLE, 1, NULL, 0))
		fd = receive_offer(stream->fd, reply);
	stream_close(stream);
	return fd;
}

/* Reading past the end of a mapped file would kill the program. */
static bool is_safe_to_map(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	return seals >= 0 && seals & F_SEAL_SHRINK && !fstat(fd, &status) &&
	       status.st_size == sizeof(struct answer_table);
}

/* Other threads may be reading, so an earlier table is replaced in one step, never unmapped. */
static bool map_table(struct answer_reader *reader, int fd)
{
	const struct answer_table *earlier = reader->table;
	void *table = mmap((void *)earlier, sizeof(*earlier), PROT_READ,
			   MAP_SHARED | (earlier ? MAP_FIXED : 0), fd, 0);

	if (table == MAP_FAILED)
		return false;
	if (!earlier && !atomic_compare_exchange_strong(&reader->table, &earlier, table))
		munmap(table, sizeof(*earlier));
	return true;
}

static bool fetch_table(struct answer_reader *reader, const char *directory)
{
	struct offer_message reply = { 0 };
	uint64_t asked_ms = monotonic_ms();
	int fd = request_table(directory, &reply);
	bool same_clock, mapped;

	if (fd < 0)
		return false;
	/* In another time namespace, the table's times would mean nothing. */
	same_clock = asked_ms <= reply.offer.now_ms && reply.offer.now_ms <= monotonic_ms();
	mapped = reply.offer.version == ANSWER_TABLE_VERSION && same_clock && is_safe_to_map(fd) &&
		 map_table(reader, fd);
	close(fd);
	return mapped;
}

void answer_reader_attach(struct answer_reader *reader, const char *directory)
{
	const struct answer_table *table = reader->table;
	uint64_t now_ms = coarse_ms(), due_ms = reader->next_attempt_ms;
	int cancel_state;

	if (table && now_ms < table->lease_until_ms)
		return;
	/* A time rather than a lock, which fork() could leave held. */
	if (now_ms < due_ms || !atomic_compare_exchange_strong(&reader->next_attempt_ms, &due_ms,
							       now_ms + ATTEMPT_INTERVAL_MS))
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (fetch_table(reader, directory))
		reader->next_attempt_ms = 0;
	pthread_setcancelstate(cancel_state, NULL);
}

void answer_reader_close(struct answer_reader *reader)
{
	const struct answer_table *table = atomic_exchange(&reader->table, NULL);

	if (table)
		munmap((void *)table, sizeof(*table));
}
