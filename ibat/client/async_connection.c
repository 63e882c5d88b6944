// SPDX-License-Identifier: MIT
#include "ibat/client/async_connection.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ibat/client/stream.h"

static int watch(struct async_connection *connection, int operation, bool for_room)
{
	struct epoll_event event = { .events = EPOLLIN | (for_room ? EPOLLOUT : 0) };

	connection->awaits_room = for_room;
	return epoll_ctl(connection->epoll, operation, connection->fd, &event) ? -errno : 0;
}

int async_connection_open(struct async_connection *connection, const char *directory, int epoll)
{
	int err;

	connection->epoll = epoll;
	connection->fd = stream_socket();
	if (connection->fd < 0)
		return connection->fd;
	err = stream_connect(connection->fd, directory);
	if (!err)
		err = watch(connection, EPOLL_CTL_ADD, false);
	if (err)
		close(connection->fd);
	connection->open = !err;
	return err;
}

void async_connection_close(struct async_connection *connection)
{
	if (!connection->open)
		return;
	/* Closing would not do it, if a forked child has the socket too. */
	watch(connection, EPOLL_CTL_DEL, false);
	close(connection->fd);
	connection->open = false;
	connection->input_start = connection->input_end = connection->output_length = 0;
}

bool async_connection_add(struct async_connection *connection, uint16_t operation, uint64_t id,
			  const void *body, size_t length)
{
	struct message_header header = { .length = (uint32_t)length,
					 .version = PROTOCOL_VERSION,
					 .operation = operation,
					 .id = id };
	char *end = connection->output + connection->output_length;

	if (sizeof(header) + length > sizeof(connection->output) - connection->output_length)
		return false;
	memcpy(end, &header, sizeof(header));
	memcpy(end + sizeof(header), body, length);
	connection->output_length += sizeof(header) + length;
	return true;
}

int async_connection_flush(struct async_connection *connection)
{
	ssize_t sent;

	if (!connection->output_length)
		return 0;
	sent = send(connection->fd, connection->output, connection->output_length,
		    MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0 && errno != EAGAIN)
		return -EPIPE;
	if (sent > 0) {
		connection->output_length -= (size_t)sent;
		memmove(connection->output, connection->output + sent, connection->output_length);
	}
	if (connection->awaits_room == (connection->output_length > 0))
		return 0;
	return watch(connection, EPOLL_CTL_MOD, !connection->awaits_room);
}

static int fill_input(struct async_connection *connection)
{
	ssize_t received;

	connection->input_end -= connection->input_start;
	memmove(connection->input, connection->input + connection->input_start,
		connection->input_end);
	connection->input_start = 0;
	if (connection->input_end == sizeof(connection->input))
		return -EPROTO;
	received = recv(connection->fd, connection->input + connection->input_end,
			sizeof(connection->input) - connection->input_end, MSG_DONTWAIT);
	if (received <= 0)
		return received < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
	connection->input_end += (size_t)received;
	return 0;
}

static bool take_reply(struct async_connection *connection, struct message_header *header,
		       const char **body)
{
	size_t buffered = connection->input_end - connection->input_start;

	if (buffered < sizeof(*header))
		return false;
	memcpy(header, connection->input + connection->input_start, sizeof(*header));
	if (buffered - sizeof(*header) < header->length)
		return false;
	*body = connection->input + connection->input_start + sizeof(*header);
	connection->input_start += sizeof(*header) + header->length;
	return true;
}

int async_connection_receive(struct async_connection *connection, struct message_header *header,
			     const char **body)
{
	int err = 0;

	while (!err && !take_reply(connection, header, body))
		err = fill_input(connection);
	return err;
}
