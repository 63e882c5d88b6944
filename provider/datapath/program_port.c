// SPDX-License-Identifier: MIT
#include "provider/datapath/program_port.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "provider/base/hash.h"
#include "provider/datapath/datapath_private.h"

/* Frames from the control thread: as many as the datapath queues for it, and those in a batch. */
#define POSTED_MAX 4096
#define POSTED_PER_BATCH 64
#define BATCH_MAX (RECEIVE_TURN_DATAGRAMS + POSTED_PER_BATCH)

_Static_assert(sizeof(struct ibat_offload) == sizeof(struct virtio_net_hdr), "the same layout");
_Static_assert(IBAT_FRAME_MAX == ETH_HLEN + sizeof(((struct outgoing_frame *)0)->buffer), "limit");

enum wake_source {
	WAKE_LINK,
	WAKE_DATAPATH,
	WAKE_NOTICE,
	WAKE_RETRY,
	WAKE_SOURCES,
};

struct posted_frame {
	struct posted_frame *prev, *next;
	size_t length;
	uint8_t data[]; /* from the offload header on */
};

/* What the program holds. Only the headers are here; the rest stays in the link's buffers. */
struct received_batch {
	unsigned int count, part_count;
	struct posted_frame *posted;
	struct ibat_frame frames[BATCH_MAX];
	struct iovec parts[2 * BATCH_MAX];
	struct coalesce_head heads[RECEIVE_TURN_DATAGRAMS];
};

struct program_port {
	struct frame_port frames;
	int epoll_fd, notice_fd, retry_fd;
	atomic_bool notified;

	/* The program takes each turn under this lock, and the control thread starts and stops. */
	pthread_mutex_t lock;
	pthread_cond_t released;
	struct datapath *datapath;
	atomic_bool running; /* cleared first, so that a busy program gives up the lock */
	bool lent, armed;
	enum progress receive, transmit;

	pthread_mutex_t posted_lock;
	struct posted_frame *posted;
	atomic_uint posted_count;

	/* The program's alone. */
	const struct ibat_frame *unsent;
	unsigned int unsent_count;
	bool wants_room;
	struct received_batch batch;
};

static struct program_port *port_of(struct frame_port *frames)
{
	return container_of(frames, struct program_port, frames);
}

size_t ibat_frame_copy(const struct ibat_frame *frame, void *buffer, size_t size)
{
	size_t length = 0;

	for (unsigned int i = 0; i < frame->part_count; i++) {
		const struct iovec *part = &frame->parts[i];

		if (part->iov_len && length < size)
			memcpy((uint8_t *)buffer + length, part->iov_base,
			       MIN(part->iov_len, size - length));
		length += part->iov_len;
	}
	return length;
}

/* The datapath's calls, during a turn */

static ssize_t lend_frame(struct frame_port *frames, void *buffer, size_t size,
			  const uint8_t **packet)
{
	struct program_port *port = port_of(frames);
	const struct ibat_frame *frame = port->unsent;
	size_t room = size - sizeof(frame->offload);

	if (!port->unsent_count)
		return -EAGAIN;
	port->unsent++;
	port->unsent_count--;
	if (frame->part_count == 1 && frame->parts->iov_len > ETH_HLEN) {
		*packet = (const uint8_t *)frame->parts->iov_base + ETH_HLEN;
		room = ETH_HLEN;
	}
	memcpy(buffer, &frame->offload, sizeof(frame->offload));
	return (ssize_t)(sizeof(frame->offload) +
			 ibat_frame_copy(frame, (uint8_t *)buffer + sizeof(frame->offload), room));
}

static void add_part(struct received_batch *batch, struct iovec part)
{
	struct ibat_frame *frame = &batch->frames[batch->count - 1];

	if (!part.iov_len)
		return;
	batch->parts[batch->part_count++] = part;
	frame->part_count++;
	frame->length += (uint32_t)part.iov_len;
}

static struct ibat_frame *add_frame(struct received_batch *batch, uint8_t *head, size_t length)
{
	struct ibat_frame *frame = &batch->frames[batch->count++];

	*frame = (struct ibat_frame){ .parts = &batch->parts[batch->part_count] };
	memcpy(&frame->offload, head, sizeof(frame->offload));
	add_part(batch,
		 (struct iovec){ head + sizeof(frame->offload), length - sizeof(frame->offload) });
	return frame;
}

/* Each datagram of a turn makes at most one frame and two parts. */
static ssize_t keep_frame(struct frame_port *frames, const struct iovec *parts, int count)
{
	struct received_batch *batch = &port_of(frames)->batch;
	void *head = memcpy(&batch->heads[batch->count], parts->iov_base, parts->iov_len);
	const struct ibat_frame *frame = add_frame(batch, head, parts->iov_len);

	for (int i = 1; i < count; i++)
		add_part(batch, parts[i]);
	return (ssize_t)(sizeof(frame->offload) + frame->length);
}

/* Waking */

static int watch(struct program_port *port, int fd, enum wake_source source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = source };

	return fd < 0 || epoll_ctl(port->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

void program_port_notify(struct program_port *port)
{
	port->notified = true;
	eventfd_write(port->notice_fd, 1);
}

/* With the lock held. */
static void disarm(struct program_port *port)
{
	struct epoll_event events[WAKE_SOURCES];
	bool ready[WAKE_SOURCES] = { false };
	eventfd_t wakeups;

	if (!port->armed)
		return;
	port->armed = false;
	for (int i = epoll_wait(port->epoll_fd, events, WAKE_SOURCES, 0); i > 0; i--)
		ready[events[i - 1].data.u32] = true;
	if (ready[WAKE_NOTICE])
		eventfd_read(port->notice_fd, &wakeups);
	if (ready[WAKE_RETRY])
		eventfd_read(port->retry_fd, &wakeups);
	datapath_disarm(port->datapath, ready[WAKE_LINK], ready[WAKE_DATAPATH]);
}

static void set_retry(struct program_port *port, struct timespec delay)
{
	timerfd_settime(port->retry_fd, 0, &(struct itimerspec){ .it_value = delay }, NULL);
}

/* The control thread's calls */

static int post_frame(struct frame_port *frames, const struct iovec *parts, int count)
{
	const struct ibat_frame pieces = { .parts = parts, .part_count = (uint16_t)count };
	size_t length = ibat_frame_copy(&pieces, NULL, 0);
	struct program_port *port = port_of(frames);
	struct posted_frame *frame =
		port->posted_count < POSTED_MAX ? malloc(sizeof(*frame) + length) : NULL;
	bool first;

	if (!frame)
		return -ENOBUFS;
	frame->length = ibat_frame_copy(&pieces, frame->data, length);
	pthread_mutex_lock(&port->posted_lock);
	DL_APPEND(port->posted, frame);
	first = !port->posted_count++;
	pthread_mutex_unlock(&port->posted_lock);
	if (first)
		eventfd_write(port->notice_fd, 1);
	return 0;
}

static void unwatch_datapath(struct program_port *port, const struct datapath *datapath)
{
	epoll_ctl(port->epoll_fd, EPOLL_CTL_DEL, datapath->link->fd, NULL);
	epoll_ctl(port->epoll_fd, EPOLL_CTL_DEL, datapath->wake_fd, NULL);
}

static int start_turns(struct frame_port *frames, struct datapath *datapath)
{
	struct program_port *port = port_of(frames);
	int err = watch(port, datapath->link->fd, WAKE_LINK);

	if (!err)
		err = watch(port, datapath->wake_fd, WAKE_DATAPATH);
	if (err) {
		unwatch_datapath(port, datapath);
		return err;
	}
	pthread_mutex_lock(&port->lock);
	port->datapath = datapath;
	port->receive = port->transmit = PROGRESS_MORE;
	port->running = true;
	pthread_mutex_unlock(&port->lock);
	program_port_notify(port);
	return 0;
}

/* The link is about to take its buffers back, so this waits for the program to release them. */
static void stop_turns(struct frame_port *frames)
{
	struct program_port *port = port_of(frames);

	port->running = false;
	pthread_mutex_lock(&port->lock);
	while (port->lent)
		pthread_cond_wait(&port->released, &port->lock);
	disarm(port);
	set_retry(port, (struct timespec){ 0 });
	unwatch_datapath(port, port->datapath);
	port->datapath = NULL;
	pthread_mutex_unlock(&port->lock);
	program_port_notify(port);
}

/* The program's calls */

/* Returns with the lock held, unless there is no datapath and it returns NULL. */
static struct datapath *begin_turn(struct program_port *port)
{
	if (!port->running)
		return NULL;
	pthread_mutex_lock(&port->lock);
	if (!port->datapath) {
		pthread_mutex_unlock(&port->lock);
		return NULL;
	}
	disarm(port);
	live_reader_enter(&port->datapath->forwarding.reader);
	return port->datapath;
}

static void end_turn(struct program_port *port)
{
	live_reader_leave(&port->datapath->forwarding.reader);
	pthread_mutex_unlock(&port->lock);
}

int program_port_send(struct program_port *port, const struct ibat_frame *batch, unsigned int count)
{
	struct datapath *datapath = begin_turn(port);

	if (!datapath)
		return -ENETDOWN;
	port->unsent = batch;
	port->unsent_count = count;
	do
		port->transmit = datapath_transmit(datapath);
	while (port->transmit == PROGRESS_MORE && port->unsent_count);
	end_turn(port);
	count -= port->unsent_count;
	port->wants_room = port->unsent_count;
	port->unsent_count = 0;
	return (int)count;
}

static void take_posted(struct program_port *port)
{
	pthread_mutex_lock(&port->posted_lock);
	for (unsigned int i = 0; i < POSTED_PER_BATCH && port->posted; i++) {
		struct posted_frame *frame = port->posted;

		DL_DELETE(port->posted, frame);
		port->posted_count--;
		DL_APPEND(port->batch.posted, frame);
		add_frame(&port->batch, frame->data, frame->length);
	}
	pthread_mutex_unlock(&port->posted_lock);
}

unsigned int program_port_receive(struct program_port *port, const struct ibat_frame **batch)
{
	struct datapath *datapath;

	program_port_release(port);
	datapath = begin_turn(port);
	if (datapath) {
		port->receive = datapath_receive(datapath);
		port->lent = port->batch.count;
		if (!port->lent)
			datapath->link->ops->release(datapath->link);
		/* What the control thread has queued, and the rest of a frame that had no room. */
		port->transmit = datapath_transmit(datapath);
		end_turn(port);
	}
	if (port->posted_count)
		take_posted(port);
	*batch = port->batch.frames;
	return port->batch.count;
}

static void free_posted(struct posted_frame *frames)
{
	struct posted_frame *frame, *next;

	DL_FOREACH_SAFE(frames, frame, next)
		free(frame);
}

void program_port_release(struct program_port *port)
{
	free_posted(port->batch.posted);
	port->batch.posted = NULL;
	port->batch.count = port->batch.part_count = 0;
	if (!port->lent)
		return;
	pthread_mutex_lock(&port->lock);
	port->datapath->link->ops->release(port->datapath->link);
	port->lent = false;
	pthread_cond_signal(&port->released);
	pthread_mutex_unlock(&port->lock);
}

bool program_port_holds_frames(const struct program_port *port)
{
	return port->batch.count;
}

static bool arm_datapath(struct program_port *port, struct datapath *datapath)
{
	struct timespec retry;

	if (port->wants_room && port->transmit != PROGRESS_LINK_FULL) {
		port->wants_room = false;
		return false;
	}
	port->armed = datapath_arm(datapath, port->receive, port->transmit);
	if (port->armed && datapath_retry_delay(datapath, port->transmit, &retry))
		set_retry(port, retry);
	return port->armed;
}

bool program_port_arm(struct program_port *port)
{
	struct datapath *datapath;
	eventfd_t wakeups;
	bool may_sleep = true;

	program_port_release(port);
	datapath = begin_turn(port);
	if (datapath) {
		may_sleep = arm_datapath(port, datapath);
		end_turn(port);
	} else {
		eventfd_read(port->notice_fd, &wakeups);
	}
	/* Last, since the wake-up for either may just have been read. */
	return may_sleep && !atomic_exchange(&port->notified, false) && !port->posted_count;
}

int program_port_fd(const struct program_port *port)
{
	return port->epoll_fd;
}

struct frame_port *program_port_frames(struct program_port *port)
{
	return &port->frames;
}

int program_port_open(struct program_port **opened)
{
	static const struct frame_driver driver = {
		.start = start_turns,
		.stop = stop_turns,
		.lend = lend_frame,
		.post = post_frame,
	};
	struct program_port *port = calloc(1, sizeof(*port));
	int err;

	if (!port)
		return -ENOMEM;
	port->frames = (struct frame_port){ .write = keep_frame, .fd = -1, .driver = &driver };
	pthread_mutex_init(&port->lock, NULL);
	pthread_mutex_init(&port->posted_lock, NULL);
	pthread_cond_init(&port->released, NULL);
	port->notice_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	port->retry_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	port->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	err = port->epoll_fd < 0 ? -errno : watch(port, port->notice_fd, WAKE_NOTICE);
	if (!err)
		err = watch(port, port->retry_fd, WAKE_RETRY);
	if (err)
		program_port_close(port);
	else
		*opened = port;
	return err;
}

void program_port_close(struct program_port *port)
{
	const int fds[] = { port->epoll_fd, port->notice_fd, port->retry_fd };

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	free_posted(port->posted);
	free(port);
}
