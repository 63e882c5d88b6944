// SPDX-License-Identifier: MIT
#include "provider/server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/protocol.h"

#define LOCK_NAME "ibatd.lock"

struct saved_server {
	handover_fd_t lock, listener;
};

static int claim_directory(struct server *server, const char *path, struct why *why)
{
	if (!mkdir(path, 0755))
		chmod(path, 0755); /* whatever the umask: anyone may look up */
	server->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (server->directory >= 0 && server->lock < 0)
		server->lock = openat(server->directory, LOCK_NAME,
				      O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (server->directory < 0 || server->lock < 0)
		return fail(why, -errno,
			    "cannot use %.300s: %m; %s names another runtime directory", path,
			    RUNTIME_DIR_VARIABLE);
	if (flock(server->lock, LOCK_EX | LOCK_NB))
		return fail(why, -EADDRINUSE, "another provider is running in %s", path);
	return 0;
}

static void on_connection(void *context, int fd, uid_t user)
{
	connections_add(context, fd, user);
}

static int listen_in_directory(struct server *server, const struct runtime *runtime,
			       const char *path, int inherited, struct why *why)
{
	struct listener_owner owner = { runtime, on_connection, &server->connections };
	int err =
		listener_open(&server->listener, &owner, server->directory, SOCKET_NAME, inherited);

	if (err)
		return fail(why, err, "cannot listen on %.300s/" SOCKET_NAME ": %s", path,
			    strerror(-err));
	return 0;
}

int server_open(const struct runtime *runtime, const char *directory,
		void (*handle)(void *context, struct request *request), void *context,
		struct handover_section state, struct server **server, struct why *why)
{
	struct handover_section section = handover_find(state, HANDOVER_SERVER);
	struct server *opened = malloc(sizeof(*opened));
	struct saved_server saved;
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	handover_read(section, &saved, sizeof(saved));
	*opened = (struct server){ .directory = -1, .lock = handover_take_fd(section, saved.lock) };
	connections_init(&opened->connections, runtime, handle, context);
	err = claim_directory(opened, directory, why);
	if (!err)
		err = listen_in_directory(opened, runtime, directory,
					  handover_take_fd(section, saved.listener), why);
	if (err) {
		server_close(opened);
		return err;
	}
	connections_restore(&opened->connections, section);
	*server = opened;
	return 0;
}

void server_save(const struct server *server, struct handover_writer *writer)
{
	struct saved_server saved;
	size_t section;

	saved.lock = handover_put_fd(writer, server->lock);
	saved.listener = handover_put_fd(writer, listener_fd(&server->listener));
	section = handover_begin(writer, HANDOVER_SERVER, &saved, sizeof(saved));
	connections_save(&server->connections, writer);
	handover_end(writer, section);
}

void server_stop(struct server *server)
{
	listener_close(&server->listener);
	connections_close_all(&server->connections);
}

void server_close(struct server *server)
{
	if (!server)
		return;
	server_stop(server);
	if (server->lock >= 0)
		close(server->lock);
	if (server->directory >= 0)
		close(server->directory);
	free(server);
}

bool server_has_clients(const struct server *server)
{
	return server->connections.clients;
}

void server_counters(const struct server *server, struct counter_sink *sink)
{
	const struct server_counters *counters = &server->connections.counters;

	SERVER_COUNTERS(COUNTER_PUT)
}
