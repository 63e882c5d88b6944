// SPDX-License-Identifier: MIT
#include "ibat/client/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "common/unix_socket.h"

/* No system call blocks for longer. */
#define TICK_MS 200
#define INPUT_SIZE (32U << 10)
/* As many lookups as the provider takes from one client. A single request may be longer. */
#define OUTPUT_MAX \
	(CLIENT_REQUESTS_MAX * (sizeof(struct message_header) + sizeof(struct ibat_query)))

uint64_t monotonic_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* Time that we spent suspended, in a debugger say, is not the provider's silence. */
void stream_count_silence(uint64_t start_ms, uint64_t *silent_ms)
{
	uint64_t waited_ms = monotonic_ms() - start_ms;

	*silent_ms += MIN(waited_ms, TICK_MS);
}

/* After a system call has failed: 0 to repeat it, or the error. */
static int keep_waiting(int err, uint64_t start_ms, uint64_t *silent_ms)
{
	if (err != -EAGAIN && err != -EINTR)
		return err == -ECONNRESET ? -EPIPE : err;
	stream_count_silence(start_ms, silent_ms);
	return *silent_ms < SILENCE_LIMIT_MS ? 0 : -ETIMEDOUT;
}

int stream_open(struct stream **stream)
{
	const struct timeval tick = { .tv_usec = TICK_MS * 1000 };
	struct stream *opened = malloc(sizeof(*opened) + INPUT_SIZE);
	int err;

	if (!opened)
		return -ENOMEM;
	*opened = (struct stream){ .fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) };
	if (opened->fd >= 0 &&
	    !setsockopt(opened->fd, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick)) &&
	    !setsockopt(opened->fd, SOL_SOCKET, SO_SNDTIMEO, &tick, sizeof(tick))) {
		*stream = opened;
		return 0;
	}
	err = -errno;
	stream_close(opened);
	return err;
}

int stream_connect(struct stream *stream, const char *directory)
{
	uint64_t silent_ms = 0;

	for (;;) {
		uint64_t start_ms = monotonic_ms();
		int err = unix_connect(stream->fd, directory, SOCKET_NAME);

		if (!err)
			return 0;
		err = keep_waiting(err, start_ms, &silent_ms);
		if (err)
			return err;
	}
}

bool stream_is_closed(const struct stream *stream)
{
	return poll(&(struct pollfd){ .fd = stream->fd, .events = POLLRDHUP }, 1, 0) > 0;
}

void stream_close(struct stream *stream)
{
	free(stream->output);
	free(stream->body);
	stream_disown(stream);
}

/* A thread may have been halfway through freeing output or body, so those are left alone. */
void stream_disown(struct stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	free(stream);
}

int stream_add(struct stream *stream, uint16_t operation, uint64_t id, const void *body,
	       size_t length)
{
	struct message_header header = {
		.length = (uint32_t)length,
		.version = PROTOCOL_VERSION,
		.operation = operation,
		.id = id,
	};
	size_t needed = stream->output_length + sizeof(header) + length;

	if (stream->output_length && needed > OUTPUT_MAX)
		return -ENOBUFS;
	if (needed > stream->output_size) {
		size_t size = MAX(needed, 2 * stream->output_size);
		char *output = realloc(stream->output, size);

		if (!output)
			return -ENOMEM;
		stream->output = output;
		stream->output_size = size;
	}
	memcpy(stream->output + stream->output_length, &header, sizeof(header));
	if (length)
		memcpy(stream->output + needed - length, body, length);
	stream->output_length = needed;
	return 0;
}

static void drop_sent(struct stream *stream, size_t sent)
{
	stream->output_length -= sent;
	if (stream->output_length) {
		memmove(stream->output, stream->output + sent, stream->output_length);
		return;
	}
	free(stream->output);
	stream->output = NULL;
	stream->output_size = 0;
}

static int flags_for(enum stream_mode mode)
{
	return mode == STREAM_WAIT ? 0 : MSG_DONTWAIT;
}

int stream_flush(struct stream *stream, enum stream_mode mode)
{
	uint64_t silent_ms = 0;
	size_t total = 0;
	int err = 0;

	while (total < stream->output_length && !err) {
		uint64_t start_ms = monotonic_ms();
		ssize_t sent = send(stream->fd, stream->output + total,
				    stream->output_length - total, MSG_NOSIGNAL | flags_for(mode));

		if (sent < 0)
			err = keep_waiting(-errno, start_ms, &silent_ms);
		else
			total += (size_t)sent;
		if (mode == STREAM_NO_WAIT)
			break;
	}
	if (total)
		drop_sent(stream, total);
	return err;
}

int stream_send(struct stream *stream, uint16_t operation, uint64_t id, const void *body,
		size_t length)
{
	int err = stream_add(stream, operation, id, body, length);

	return err ? err : stream_flush(stream, STREAM_WAIT);
}

static int fill_input(struct stream *stream, enum stream_mode mode)
{
	ssize_t length = recv(stream->fd, stream->input, INPUT_SIZE, flags_for(mode));

	if (length <= 0)
		return length < 0 && (errno == EAGAIN || errno == EINTR) ? -EAGAIN : -EPIPE;
	stream->input_start = 0;
	stream->input_end = (size_t)length;
	return 0;
}

/* After -EAGAIN, the next call for the same part goes on where this one stopped. */
static int receive_part(struct stream *stream, enum stream_mode mode, void *part, size_t size)
{
	while (stream->received < size) {
		int err = stream->input_start == stream->input_end ? fill_input(stream, mode) : 0;
		size_t length;

		if (err)
			return err;
		length = MIN(size - stream->received, stream->input_end - stream->input_start);
		memcpy((char *)part + stream->received, stream->input + stream->input_start,
		       length);
		stream->input_start += length;
		stream->received += length;
	}
	return 0;
}

static int receive_header(struct stream *stream, enum stream_mode mode)
{
	int err = receive_part(stream, mode, &stream->header, sizeof(stream->header));

	if (err)
		return err;
	if (stream->header.length > REPLY_BODY_MAX)
		return -EPROTO;
	stream->body = malloc((size_t)stream->header.length + 1);
	if (!stream->body)
		return -ENOMEM;
	stream->body[stream->header.length] = '\0';
	stream->received = 0;
	return 0;
}

int stream_receive(struct stream *stream, enum stream_mode mode, struct message_header *header,
		   char **body)
{
	int err = stream->body ? 0 : receive_header(stream, mode);

	if (!err)
		err = receive_part(stream, mode, stream->body, stream->header.length);
	if (err)
		return err;
	*header = stream->header;
	*body = stream->body;
	stream->body = NULL;
	stream->received = 0;
	return 0;
}
