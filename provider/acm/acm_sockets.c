// SPDX-License-Identifier: MIT
#include "provider/acm/acm_sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/unix_socket.h"
#include "provider/base/shortage.h"

#define LOCK_NAME "ibacm.pid"

static const char *const socket_names[ACM_SOCKETS] = { "ibacm.sock", "ibacm-unix.sock" };
/* While one of these names a TCP port, clients go there and not to the sockets. */
static const char *const port_file_names[ACM_SOCKETS] = { "ibacm.port", "ibacm-tcp.port" };

/* With the wrong type of socket: a real connection would have systemd start ibacm. */
static bool socket_is_taken(const struct acm_sockets *sockets, const char *name)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	int err;

	if (fd < 0)
		return true;
	err = unix_connect_at(fd, sockets->directory, name);
	close(fd);
	return err != -ENOENT && err != -ECONNREFUSED;
}

static uint16_t read_port(const struct acm_sockets *sockets, const char *name)
{
	int fd = openat(sockets->directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char text[16] = "";
	ssize_t length;

	if (fd < 0)
		return 0;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	return length > 0 ? (uint16_t)strtoul(text, NULL, 10) : 0;
}

static bool port_is_taken(uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = port ? socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
	bool taken;

	if (fd < 0)
		return false;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	taken = bind(fd, (struct sockaddr *)&address, sizeof(address)) && errno == EADDRINUSE;
	close(fd);
	return taken;
}

static int refuse(const char *directory, const char *name, struct why *why)
{
	return fail(why, -EADDRINUSE,
		    "ibacm or another stand-in holds %.300s/%s; stop it for good, with "
		    "\"systemctl mask --now ibacm.socket ibacm.service\"",
		    directory, name);
}

static int claim(struct acm_sockets *sockets, const char *directory, struct why *why)
{
	/* The checks would take the lack for an answer. */
	if (!descriptors_to_spare())
		return fail(why, -EMFILE, "cannot use %.300s: %s", directory, strerror(EMFILE));
	for (size_t i = 0; i < ACM_SOCKETS; i++) {
		if (socket_is_taken(sockets, socket_names[i]))
			return refuse(directory, socket_names[i], why);
		if (port_is_taken(read_port(sockets, port_file_names[i])))
			return refuse(directory, port_file_names[i], why);
	}
	sockets->lock = openat(sockets->directory, LOCK_NAME,
			       O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
	if (sockets->lock < 0)
		return fail(why, -errno, "cannot open %.300s/" LOCK_NAME ": %m", directory);
	if (fcntl(sockets->lock, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }))
		return refuse(directory, LOCK_NAME, why);
	/* It names no process, or a script that stops ibacm would stop us. */
	if (ftruncate(sockets->lock, 0))
		return fail(why, -errno, "cannot empty %.300s/" LOCK_NAME ": %m", directory);
	return 0;
}

static int listen_at(struct acm_sockets *sockets, size_t index, const struct listener_owner *owner,
		     const char *directory, int inherited, struct why *why)
{
	const char *name = socket_names[index];
	int err;

	unlinkat(sockets->directory, port_file_names[index], 0);
	err = listener_open(&sockets->listeners[index], owner, sockets->directory, name, inherited);
	if (err)
		return fail(why, err, "cannot listen on %.300s/%s: %s", directory, name,
			    strerror(-err));
	return 0;
}

struct saved_sockets {
	handover_fd_t lock, listeners[ACM_SOCKETS];
};

int acm_sockets_open(struct acm_sockets *sockets, const struct listener_owner *owner,
		     const char *directory, struct handover_section state, struct why *why)
{
	struct handover_section section = handover_find(state, HANDOVER_ACM_SOCKETS);
	struct saved_sockets saved = { 0 };
	int err = 0;

	*sockets = (struct acm_sockets){
		.directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC),
		.lock = -1,
	};
	if (sockets->directory < 0)
		return fail(why, -errno, "cannot use %.300s: %m", directory);
	if (handover_has_name(section, directory))
		handover_read(section, &saved, sizeof(saved));
	sockets->lock = handover_take_fd(section, saved.lock);
	if (sockets->lock < 0)
		err = claim(sockets, directory, why);
	for (size_t i = 0; i < ACM_SOCKETS && !err; i++)
		err = listen_at(sockets, i, owner, directory,
				handover_take_fd(section, saved.listeners[i]), why);
	if (err)
		acm_sockets_close(sockets);
	return err;
}

bool acm_connection_is_librdmacm(int fd)
{
	struct sockaddr_un address = { 0 };
	socklen_t length = sizeof(address) - 1;

	return !getsockname(fd, (struct sockaddr *)&address, &length) &&
	       !strcmp(basename(address.sun_path), socket_names[0]);
}

void acm_sockets_save(const struct acm_sockets *sockets, const char *directory,
		      struct handover_writer *writer)
{
	struct saved_sockets saved = { .lock = handover_put_fd(writer, sockets->lock) };
	size_t section;

	for (size_t i = 0; i < ACM_SOCKETS; i++)
		saved.listeners[i] = handover_put_fd(writer, listener_fd(&sockets->listeners[i]));
	section = handover_begin(writer, HANDOVER_ACM_SOCKETS, &saved, sizeof(saved));
	handover_put_name(writer, directory);
	handover_end(writer, section);
}

void acm_sockets_admit(const struct acm_sockets *sockets, bool others)
{
	for (size_t i = 0; i < ACM_SOCKETS; i++)
		listener_admit_others(&sockets->listeners[i], others);
}

void acm_sockets_close(struct acm_sockets *sockets)
{
	for (size_t i = 0; i < ACM_SOCKETS; i++)
		listener_close(&sockets->listeners[i]);
	if (sockets->lock >= 0)
		close(sockets->lock);
	close(sockets->directory);
}
