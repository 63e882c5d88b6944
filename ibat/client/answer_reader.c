// SPDX-License-Identifier: MIT
#include "ibat/client/answer_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"
#include "ibat/client/stream.h"

#define OFFER_WAIT_MS 1000
/* An older offer would say too little about the provider's clock. */
#define OFFER_AGE_MAX_MS 10000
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

	if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) > 0 &&
	    control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(fd)))
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

/* Over a connection of its own, so that no other reader of replies meets the descriptor. */
static struct stream *request_table(const char *directory)
{
	struct stream *stream;

	if (stream_open(&stream))
		return NULL;
	if (!fcntl(stream->fd, F_SETFL, O_NONBLOCK) &&
	    !unix_connect(stream->fd, directory, SOCKET_NAME) &&
	    !stream_add(stream, OP_ANSWER_TABLE, 1, NULL, 0) &&
	    !stream_flush(stream, STREAM_NO_WAIT))
		return stream;
	stream_close(stream);
	return NULL;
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

static bool accept_offer(struct answer_reader *reader, const struct table_request *request)
{
	struct offer_message reply = { 0 };
	int fd = receive_offer(request->stream->fd, &reply);
	bool same_clock, mapped;

	if (fd < 0)
		return false;
	/* In another time namespace, the table's times would mean nothing. */
	same_clock =
		request->asked_ms <= reply.offer.now_ms && reply.offer.now_ms <= monotonic_ms();
	mapped = reply.offer.version == ANSWER_TABLE_VERSION && same_clock && is_safe_to_map(fd) &&
		 map_table(reader, fd);
	close(fd);
	return mapped;
}

void answer_reader_request(struct answer_reader *reader, const char *directory,
			   struct table_request *request)
{
	const struct answer_table *table = reader->table;
	uint64_t now_ms = coarse_ms(), due_ms = reader->next_attempt_ms;

	if (request->stream || (table && now_ms < table->lease_until_ms))
		return;
	/* A time rather than a lock, which fork() could leave held. */
	if (now_ms < due_ms || !atomic_compare_exchange_strong(&reader->next_attempt_ms, &due_ms,
							       now_ms + ATTEMPT_INTERVAL_MS))
		return;
	request->asked_ms = monotonic_ms();
	request->stream = request_table(directory);
}

void answer_reader_receive(struct answer_reader *reader, struct table_request *request, int wait_ms)
{
	if (!request->stream)
		return;
	if (monotonic_ms() - request->asked_ms < OFFER_AGE_MAX_MS) {
		struct pollfd offer = { .fd = request->stream->fd, .events = POLLIN };

		if (poll(&offer, 1, wait_ms) != 1)
			return;
		if (accept_offer(reader, request))
			reader->next_attempt_ms = 0;
	}
	table_request_abandon(request);
}

void table_request_abandon(struct table_request *request)
{
	if (request->stream)
		stream_close(request->stream);
	request->stream = NULL;
}

void answer_reader_attach(struct answer_reader *reader, const char *directory)
{
	struct table_request request = { 0 };
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	answer_reader_request(reader, directory, &request);
	answer_reader_receive(reader, &request, OFFER_WAIT_MS);
	table_request_abandon(&request);
	pthread_setcancelstate(cancel_state, NULL);
}

void answer_reader_close(struct answer_reader *reader)
{
	const struct answer_table *table = atomic_exchange(&reader->table, NULL);

	if (table)
		munmap((void *)table, sizeof(*table));
}
