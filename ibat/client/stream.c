// SPDX-License-Identifier: MIT
#include "ibat/client/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

/* No system call blocks for longer. */
#define TICK_MS 200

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
static int keep_waiting(uint64_t start_ms, uint64_t *silent_ms)
{
	if (errno != EAGAIN && errno != EINTR)
		return errno == ECONNRESET ? -EPIPE : -errno;
	stream_count_silence(start_ms, silent_ms);
	return *silent_ms < SILENCE_LIMIT_MS ? 0 : -ETIMEDOUT;
}

int stream_socket(void)
{
	const struct timeval tick = { .tv_usec = TICK_MS * 1000 };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof(tick)) &&
	    !setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &tick, sizeof(tick)))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

int stream_connect(int fd, const char *directory)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	uint64_t silent_ms = 0;
	int err = 0;

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME,
			     directory) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	while (!err) {
		uint64_t start_ms = monotonic_ms();

		if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
			break;
		err = keep_waiting(start_ms, &silent_ms);
	}
	return err;
}

bool stream_is_closed(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLRDHUP }, 1, 0) > 0;
}

static void skip_sent(struct msghdr *message, size_t sent)
{
	while (message->msg_iovlen && sent >= message->msg_iov->iov_len) {
		sent -= message->msg_iov++->iov_len;
		message->msg_iovlen--;
	}
	if (message->msg_iovlen) {
		message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + sent;
		message->msg_iov->iov_len -= sent;
	}
}

int stream_send(int fd, uint16_t operation, uint64_t id, const void *body, size_t length)
{
	struct message_header header = {
		.length = (uint32_t)length,
		.version = PROTOCOL_VERSION,
		.operation = operation,
		.id = id,
	};
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, length } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };
	uint64_t silent_ms = 0;
	int err = 0;

	while (message.msg_iovlen && !err) {
		uint64_t start_ms = monotonic_ms();
		ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);

		if (sent < 0)
			err = keep_waiting(start_ms, &silent_ms);
		else
			skip_sent(&message, (size_t)sent);
	}
	return err;
}

static int receive_exactly(int fd, char *buffer, size_t length)
{
	uint64_t silent_ms = 0;
	int err = 0;

	while (length && !err) {
		uint64_t start_ms = monotonic_ms();
		ssize_t received = recv(fd, buffer, length, 0);

		if (received <= 0) {
			err = received ? keep_waiting(start_ms, &silent_ms) : -EPIPE;
			continue;
		}
		buffer += received;
		length -= (size_t)received;
	}
	return err;
}

int stream_receive(int fd, struct message_header *header, char **body)
{
	ssize_t received = recv(fd, header, sizeof(*header), 0);
	int err;

	if (received < 0 && (errno == EAGAIN || errno == EINTR))
		return -EAGAIN;
	if (received <= 0)
		return -EPIPE;
	err = receive_exactly(fd, (char *)header + received, sizeof(*header) - (size_t)received);
	if (err)
		return err;
	if (header->length > REPLY_BODY_MAX)
		return -EPROTO;

	*body = malloc((size_t)header->length + 1);
	if (!*body)
		return -ENOMEM;
	(*body)[header->length] = '\0';
	err = receive_exactly(fd, *body, header->length);
	if (err)
		free(*body);
	return err;
}
