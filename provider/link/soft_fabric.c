// SPDX-License-Identifier: MIT
#include "provider/link/soft_fabric.h"

#include <dirent.h>
#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"
#include "provider/base/hash.h"
#include "provider/base/limits.h"
#include "provider/base/mailbox.h"
#include "provider/base/shortage.h"

#define SOFT_VERSION 1
#define SOCKET_KIND (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)
#define SOCKET_PREFIX "qp-"
#define QPN_FIRST 2 /* after the two management queue pairs */
#define QPN_ATTEMPTS 16

struct soft_connection {
	struct soft_fabric *fabric;
	struct soft_peer *peer; /* NULL until the one who connected to us has said who it is */
	struct event *readable;
	int fd;
	struct soft_connection *prev, *next;
};

/* The descriptors that come with a hello. */
enum {
	HELLO_RING,
	HELLO_WAKE_FD,
	HELLO_FDS
};

union hello_control {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int[HELLO_FDS]))];
};

struct socket_name {
	char chars[16];
};

static struct socket_name socket_name(const char *prefix, uint32_t qpn)
{
	struct socket_name name;

	snprintf(name.chars, sizeof(name.chars), "%s%06x", prefix, qpn);
	return name;
}

static int send_hello(struct soft_connection *connection, int ring)
{
	struct soft_fabric *fabric = connection->fabric;
	int fds[HELLO_FDS] = { [HELLO_RING] = ring, [HELLO_WAKE_FD] = fabric->wake_fd };
	union hello_control control = { .space = { 0 } };
	struct msghdr message = {
		.msg_iov = &(struct iovec){ &fabric->self, sizeof(fabric->self) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	control.header = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(fds)),
		.cmsg_level = SOL_SOCKET,
		.cmsg_type = SCM_RIGHTS,
	};
	memcpy(CMSG_DATA(&control.header), fds, sizeof(fds));
	return sendmsg(connection->fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

/* Descriptors that came are in fds even after a failure. */
static int receive_hello(int fd, struct soft_hello *hello, int fds[HELLO_FDS])
{
	union hello_control control;
	struct msghdr message = {
		.msg_iov = &(struct iovec){ hello, sizeof(*hello) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);

	if (length < 0)
		return -errno;
	if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	if (!length)
		return -ECONNRESET;
	if (length != sizeof(*hello) || hello->version != SOFT_VERSION || fds[HELLO_WAKE_FD] < 0 ||
	    hello->buffers > SOFT_BUFFERS_MAX || !hello->low_mark ||
	    hello->low_mark > hello->buffers)
		return -EPROTO;
	return 0;
}

static void free_peer(struct soft_peer *peer)
{
	soft_ring_unmap(peer->writer.ring);
	soft_ring_unmap(peer->reader.ring);
	if (peer->has_hello)
		close(peer->wake_fd);
	free(peer);
}

static void free_forgotten(void *context, const void *message)
{
	free_peer(*(struct soft_peer *const *)message);
}

/* If the mailbox is full, the peer stays until a later turn. */
void soft_fabric_forget(struct soft_fabric *fabric, uint32_t index)
{
	struct soft_peer *peer = fabric->peers[index];

	if (!mailbox_post(fabric->forgotten, &peer, sizeof(struct soft_peer *)))
		fabric->peers[index] = NULL;
}

static bool is_connected(const struct soft_fabric *fabric, uint32_t qpn)
{
	const struct soft_connection *connection;

	DL_FOREACH(fabric->connections, connection)
		if (connection->peer && connection->peer->qpn == qpn)
			return true;
	return false;
}

/* Makes our ring to the peer, which may be written at once, and sends it with our hello. */
static int add_peer(struct soft_connection *connection, uint32_t qpn)
{
	struct soft_fabric *fabric = connection->fabric;
	struct soft_peer *peer;
	uint32_t index = 0;
	int ring, err;

	while (fabric->peers[index])
		if (++index == SOFT_PEERS_MAX)
			return -EUSERS;
	peer = calloc(1, sizeof(*peer));
	if (!peer)
		return -ENOMEM;
	peer->qpn = qpn;
	peer->duplicate = is_connected(fabric, qpn);

	ring = soft_writer_open(&peer->writer);
	err = ring < 0 ? ring : send_hello(connection, ring);
	if (ring >= 0)
		close(ring);
	/* One that has left already may still have sent us datagrams. */
	if (err && err != -EPIPE && err != -ECONNRESET) {
		free_peer(peer);
		return err;
	}

	connection->peer = peer;
	fabric->peers[index] = peer;
	if (index >= fabric->peer_limit)
		fabric->peer_limit = index + 1;
	return 0;
}

static int accept_hello(struct soft_connection *connection)
{
	int fds[HELLO_FDS] = { -1, -1 };
	struct soft_hello hello;
	int err = receive_hello(connection->fd, &hello, fds);

	if (!err && !connection->peer)
		err = add_peer(connection, hello.qpn);
	if (!err && connection->peer->has_hello)
		err = -EPROTO;
	if (!err)
		err = soft_reader_open(&connection->peer->reader, fds[HELLO_RING]);
	if (fds[HELLO_RING] >= 0)
		close(fds[HELLO_RING]);
	if (err) {
		if (fds[HELLO_WAKE_FD] >= 0)
			close(fds[HELLO_WAKE_FD]);
		return err;
	}

	connection->peer->reader.ring->buffers = connection->fabric->buffers;
	connection->peer->hello = hello;
	connection->peer->wake_fd = fds[HELLO_WAKE_FD];
	connection->peer->has_hello = true;
	/* Either of us may have sent while it could not yet wake the other. */
	eventfd_write(connection->peer->wake_fd, 1);
	eventfd_write(connection->fabric->wake_fd, 1);
	return 0;
}

void soft_fabric_set_buffers(struct soft_fabric *fabric, uint32_t buffers)
{
	const struct soft_connection *connection;

	fabric->buffers = buffers;
	DL_FOREACH(fabric->connections, connection)
		if (connection->peer && connection->peer->has_hello)
			connection->peer->reader.ring->buffers = buffers;
}

static void disconnect(struct soft_connection *connection)
{
	struct soft_fabric *fabric = connection->fabric;

	if (connection->peer) {
		connection->peer->gone = true;
		eventfd_write(fabric->wake_fd, 1);
	}
	DL_DELETE(fabric->connections, connection);
	if (connection->readable)
		event_free(connection->readable);
	close(connection->fd);
	free(connection);
}

/* A peer says hello only once, so it is left waiting until we can take its descriptors. */
static bool postpone(struct soft_fabric *fabric)
{
	if (descriptors_to_spare())
		return false;
	limit_reached(fabric->runtime, LIMIT_SYSTEM, NULL,
		      "new peers of the soft link have to wait, because there are not enough "
		      "descriptors");
	timer_arm(fabric->runtime->clock, &fabric->resume, SHORTAGE_RETRY_MSEC);
	return true;
}

static void miss_peer(struct soft_fabric *fabric)
{
	out_of_memory(fabric->runtime, "new peers of the soft link have to wait");
	fabric->peer_missed = true;
	timer_arm(fabric->runtime->clock, &fabric->resume, SHORTAGE_RETRY_MSEC);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct soft_connection *connection = context;
	bool greeted = connection->peer && connection->peer->has_hello;
	int err;

	if (!greeted && postpone(connection->fabric)) {
		event_del(connection->readable);
		return;
	}
	err = accept_hello(connection);
	if (!err || err == -EAGAIN)
		return;
	if (err == -EUSERS)
		limit_reached(connection->fabric->runtime, LIMIT_SOFT_PEERS, NULL,
			      "cannot accept another peer on the soft link: the limit is %d peers",
			      SOFT_PEERS_MAX);
	else if (err == -ENOMEM)
		miss_peer(connection->fabric);
	else if (err != -ECONNRESET)
		log_at(connection->fabric->runtime->log, LOG_WARNING,
		       "cannot accept another peer on the soft link: %s", strerror(-err));
	disconnect(connection);
}

/* Takes over fd, even if it fails. */
static struct soft_connection *add_connection(struct soft_fabric *fabric, int fd)
{
	struct soft_connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		close(fd);
		return NULL;
	}
	connection->fabric = fabric;
	connection->fd = fd;
	DL_APPEND(fabric->connections, connection);
	connection->readable = event_new(fabric->runtime->events, fd, EV_READ | EV_PERSIST,
					 on_readable, connection);
	if (!connection->readable || event_add(connection->readable, NULL)) {
		disconnect(connection);
		return NULL;
	}
	return connection;
}

/* Edge-triggered, so that running out of descriptors does not make the loop spin. */
static void on_incoming(evutil_socket_t listener, short what, void *context)
{
	struct soft_fabric *fabric = context;
	int fd;

	while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
		if (!add_connection(fabric, fd))
			miss_peer(fabric);
	if (is_shortage(-errno))
		timer_arm(fabric->runtime->clock, &fabric->resume, SHORTAGE_RETRY_MSEC);
}

static int connect_to(struct soft_fabric *fabric, uint32_t qpn)
{
	struct socket_name name = socket_name(SOCKET_PREFIX, qpn);
	struct soft_connection *connection;
	int fd = socket(AF_UNIX, SOCKET_KIND, 0);
	int err;

	if (fd < 0)
		return -errno;
	err = unix_connect_at(fd, fabric->directory, name.chars);
	if (err) {
		close(fd);
		/* Nobody listens: its owner was killed. */
		if (err == -ECONNREFUSED)
			unlinkat(fabric->directory, name.chars, 0);
		return err == -ECONNREFUSED || err == -ENOENT || err == -EAGAIN ? 0 : err;
	}
	connection = add_connection(fabric, fd);
	if (!connection)
		return -ENOMEM;
	err = add_peer(connection, qpn);
	if (err)
		disconnect(connection);
	return err;
}

static int connect_to_all(struct soft_fabric *fabric)
{
	struct dirent **entries;
	int count = scandirat(fabric->directory, ".", &entries, NULL, NULL);
	int err = 0;

	if (count < 0)
		return -errno;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!err && !strncmp(name, SOCKET_PREFIX, strlen(SOCKET_PREFIX))) {
			uint32_t qpn = (uint32_t)strtoul(name + strlen(SOCKET_PREFIX), NULL, 16);

			if (qpn != fabric->self.qpn && !is_connected(fabric, qpn))
				err = connect_to(fabric, qpn);
		}
		free(entries[i]);
	}
	free(entries);
	return err;
}

static void resume(struct timer *timer)
{
	struct soft_fabric *fabric = container_of(timer, struct soft_fabric, resume);
	struct soft_connection *connection;

	DL_FOREACH(fabric->connections, connection)
		event_add(connection->readable, NULL);
	on_incoming(fabric->listener, EV_READ, fabric);
	if (!fabric->peer_missed)
		return;
	fabric->peer_missed = false;
	if (is_shortage(connect_to_all(fabric)))
		miss_peer(fabric);
}

static int random_qpn(uint32_t *qpn)
{
	if (getrandom(qpn, sizeof(*qpn), 0) < 0)
		return -errno;
	*qpn = QPN_FIRST + *qpn % (QPN_MULTICAST - QPN_FIRST);
	return 0;
}

static int claim_qpn(struct soft_fabric *fabric, const char *draft)
{
	uint32_t qpn;
	int err = -EEXIST;

	for (int i = 0; i < QPN_ATTEMPTS && err == -EEXIST; i++) {
		err = random_qpn(&qpn);
		if (!err && linkat(fabric->directory, draft, fabric->directory,
				   socket_name(SOCKET_PREFIX, qpn).chars, 0))
			err = -errno;
	}
	if (!err)
		fabric->self.qpn = qpn;
	return err;
}

/* The socket gets its name only once it listens, lest another link take it for a dead one's. */
static int start_listening(struct soft_fabric *fabric)
{
	struct socket_name draft;
	uint32_t number;
	int err = random_qpn(&number);

	if (err)
		return err;
	draft = socket_name(".new-", number);
	fabric->listener = socket(AF_UNIX, SOCKET_KIND, 0);
	err = fabric->listener < 0 ? -errno
				   : unix_bind_at(fabric->listener, fabric->directory, draft.chars);
	if (err)
		return err;
	err = listen(fabric->listener, SOMAXCONN) ? -errno : claim_qpn(fabric, draft.chars);
	unlinkat(fabric->directory, draft.chars, 0);
	if (err)
		return err;

	fabric->incoming = event_new(fabric->runtime->events, fabric->listener,
				     EV_READ | EV_PERSIST | EV_ET, on_incoming, fabric);
	return !fabric->incoming || event_add(fabric->incoming, NULL) ? -ENOMEM : 0;
}

/*
 * A directory that we make is private: whoever can enter it is on the cable. This goes a name at a
 * time, since a path below the runtime directory may be longer than PATH_MAX.
 */
static int open_directory(const char *path)
{
	int directory = open(*path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);

	for (path += strspn(path, "/"); *path && directory >= 0;) {
		size_t length = strcspn(path, "/");
		char name[NAME_MAX + 2]; /* so that one too long stays so */
		int parent = directory, err;

		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		path += length + strspn(path + length, "/");
		err = mkdirat(parent, name, *path ? 0755 : 0700) && errno != EEXIST ? errno : 0;
		directory = openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (directory < 0 && err)
			errno = err;
		close(parent);
	}
	return directory;
}

static int join(struct soft_fabric *fabric, const char *path, struct why *why)
{
	int err;

	fabric->directory = open_directory(path);
	if (fabric->directory < 0)
		return fail(why, -errno, "cannot open the soft fabric %.300s: %m", path);
	fabric->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	err = fabric->wake_fd < 0
		      ? -errno
		      : mailbox_open(fabric->runtime->events, sizeof(struct soft_peer *),
				     SOFT_PEERS_MAX, free_forgotten, NULL, &fabric->forgotten);
	if (!err)
		err = start_listening(fabric);
	if (!err)
		err = connect_to_all(fabric);
	if (err == -EUSERS)
		return fail(why, err, "the soft fabric %.300s is full: it takes %d links", path,
			    SOFT_PEERS_MAX + 1);
	if (err)
		return fail(why, err, "cannot join the soft fabric %.300s: %s", path,
			    strerror(-err));
	return 0;
}

int soft_fabric_open(struct soft_fabric *fabric, const struct runtime *runtime, const char *path,
		     uint32_t buffers, uint32_t low_mark, struct why *why)
{
	int err;

	*fabric = (struct soft_fabric){
		.runtime = runtime,
		.self = { .version = SOFT_VERSION, .buffers = buffers, .low_mark = low_mark },
		.listener = -1,
		.resume.fire = resume,
		.wake_fd = -1,
	};
	err = join(fabric, path, why);
	if (err)
		soft_fabric_close(fabric);
	return err;
}

void soft_fabric_close(struct soft_fabric *fabric)
{
	struct soft_connection *connection, *next;
	const int fds[] = { fabric->listener, fabric->wake_fd, fabric->directory };

	if (fabric->self.qpn)
		unlinkat(fabric->directory, socket_name(SOCKET_PREFIX, fabric->self.qpn).chars, 0);
	timer_cancel(fabric->runtime->clock, &fabric->resume);
	if (fabric->incoming)
		event_free(fabric->incoming);
	DL_FOREACH_SAFE(fabric->connections, connection, next)
		disconnect(connection);
	for (uint32_t i = 0; i < fabric->peer_limit; i++)
		if (fabric->peers[i])
			free_peer(fabric->peers[i]);
	if (fabric->forgotten)
		mailbox_deliver(fabric->forgotten);
	mailbox_close(fabric->forgotten);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
}
