// SPDX-License-Identifier: MIT
#include "provider/base/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/unix_socket.h"
#include "common/util.h"
#include "provider/base/limits.h"

#define ACCEPT_PAUSE 100

static void on_connection(struct evconnlistener *acceptor, int fd, struct sockaddr *address,
			  int address_length, void *context)
{
	const struct listener *listener = context;
	struct ucred peer;
	socklen_t length = sizeof(peer);

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length))
		close(fd);
	else
		listener->owner.accepted(listener->owner.context, fd, peer.uid);
}

static void resume_accepting(struct timer *timer)
{
	evconnlistener_enable(container_of(timer, struct listener, resume)->acceptor);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_accept_error(struct evconnlistener *acceptor, void *context)
{
	struct listener *listener = context;

	limit_reached(listener->owner.runtime, LIMIT_SYSTEM, NULL,
		      "new clients of %s have to wait, because none can be accepted: %s",
		      listener->name, strerror(errno));
	evconnlistener_disable(acceptor);
	timer_arm(listener->owner.runtime->clock, &listener->resume, ACCEPT_PAUSE);
}

static int start_accepting(struct listener *listener, int fd)
{
	int err = listener_admit_others(listener, true);

	if (err)
		return err;
	listener->acceptor =
		evconnlistener_new(listener->owner.runtime->events, on_connection, listener,
				   LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN, fd);
	if (!listener->acceptor)
		return -errno;
	evconnlistener_set_error_cb(listener->acceptor, on_accept_error);
	return 0;
}

int listener_open(struct listener *listener, const struct listener_owner *owner, int directory,
		  const char *name, int inherited)
{
	int fd, err;

	*listener = (struct listener){ *owner, directory, name, .resume.fire = resume_accepting };
	if (inherited >= 0) {
		if (!start_accepting(listener, inherited))
			return 0;
		close(inherited);
	}
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	unlinkat(directory, name, 0);
	err = unix_bind_at(fd, directory, name);
	if (!err)
		err = start_accepting(listener, fd);
	if (err) {
		unlinkat(directory, name, 0);
		close(fd);
	}
	return err;
}

void listener_close(struct listener *listener)
{
	if (!listener->acceptor)
		return;
	timer_cancel(listener->owner.runtime->clock, &listener->resume);
	unlinkat(listener->directory, listener->name, 0);
	evconnlistener_free(listener->acceptor);
	listener->acceptor = NULL;
}

int listener_fd(const struct listener *listener)
{
	return listener->acceptor ? evconnlistener_get_fd(listener->acceptor) : -1;
}

int listener_admit_others(const struct listener *listener, bool admit)
{
	return fchmodat(listener->directory, listener->name, admit ? 0666 : 0600, 0) ? -errno : 0;
}
