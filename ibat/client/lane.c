// SPDX-License-Identifier: MIT
#include "ibat/client/lane.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ibat/client/stream.h"

static int watch(struct lane *lane, int operation, bool for_room)
{
	struct epoll_event event = { .events = EPOLLIN | (for_room ? EPOLLOUT : 0) };

	lane->awaits_room = for_room;
	return epoll_ctl(lane->epoll, operation, lane->fd, &event) ? -errno : 0;
}

int lane_open(struct lane *lane, const char *directory, int epoll)
{
	int err;

	lane->epoll = epoll;
	lane->fd = stream_socket();
	if (lane->fd < 0)
		return lane->fd;
	err = stream_connect(lane->fd, directory);
	if (!err)
		err = watch(lane, EPOLL_CTL_ADD, false);
	if (err)
		close(lane->fd);
	lane->open = !err;
	return err;
}

void lane_close(struct lane *lane)
{
	if (!lane->open)
		return;
	/* Closing would not do it, if a forked child has the socket too. */
	watch(lane, EPOLL_CTL_DEL, false);
	close(lane->fd);
	lane->open = false;
	lane->input_start = lane->input_end = lane->output_length = 0;
}

bool lane_add(struct lane *lane, uint16_t operation, uint64_t id, const void *body, size_t length)
{
	struct message_header header = { .length = (uint32_t)length,
					 .version = PROTOCOL_VERSION,
					 .operation = operation,
					 .id = id };
	char *end = lane->output + lane->output_length;

	if (sizeof(header) + length > sizeof(lane->output) - lane->output_length)
		return false;
	memcpy(end, &header, sizeof(header));
	memcpy(end + sizeof(header), body, length);
	lane->output_length += sizeof(header) + length;
	return true;
}

int lane_flush(struct lane *lane)
{
	ssize_t sent;

	if (!lane->output_length)
		return 0;
	sent = send(lane->fd, lane->output, lane->output_length, MSG_DONTWAIT | MSG_NOSIGNAL);
	if (sent < 0 && errno != EAGAIN)
		return -EPIPE;
	if (sent > 0) {
		lane->output_length -= (size_t)sent;
		memmove(lane->output, lane->output + sent, lane->output_length);
	}
	if (lane->awaits_room == (lane->output_length > 0))
		return 0;
	return watch(lane, EPOLL_CTL_MOD, !lane->awaits_room);
}

static int fill_input(struct lane *lane)
{
	ssize_t received;

	lane->input_end -= lane->input_start;
	memmove(lane->input, lane->input + lane->input_start, lane->input_end);
	lane->input_start = 0;
	if (lane->input_end == sizeof(lane->input))
		return -EPROTO;
	received = recv(lane->fd, lane->input + lane->input_end,
			sizeof(lane->input) - lane->input_end, MSG_DONTWAIT);
	if (received <= 0)
		return received < 0 && errno == EAGAIN ? -EAGAIN : -EPIPE;
	lane->input_end += (size_t)received;
	return 0;
}

static bool take_reply(struct lane *lane, struct message_header *header, const char **body)
{
	size_t buffered = lane->input_end - lane->input_start;

	if (buffered < sizeof(*header))
		return false;
	memcpy(header, lane->input + lane->input_start, sizeof(*header));
	if (buffered - sizeof(*header) < header->length)
		return false;
	*body = lane->input + lane->input_start + sizeof(*header);
	lane->input_start += sizeof(*header) + header->length;
	return true;
}

int lane_receive(struct lane *lane, struct message_header *header, const char **body)
{
	int err = 0;

	while (!err && !take_reply(lane, header, body))
		err = fill_input(lane);
	return err;
}
