// SPDX-License-Identifier: MIT
#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/protocol.h"
#include "provider/server/connection.h"

#define LOCK_NAME "ibatd.lock"
#define ACCEPT_PAUSE 100

static struct account *account_for(struct server *server, uid_t user)
{
	struct account *account;

	HASH_FIND(hh, server->accounts, &user, sizeof(user), account);
	if (account)
		return account;
	account = malloc(sizeof(*account));
	if (!account)
		return NULL;
	*account = (struct account){ .server = server,
				     .user = user,
				     .privileged = !user || user == geteuid() };
	HASH_ADD(hh, server->accounts, user, sizeof(user), account);
	if (HASH_ADDED(account->hh))
		return account;
	free(account);
	return NULL;
}

void account_release(struct server *server, struct account *account)
{
	server->client_count--;
	if (--account->clients)
		return;
	timer_cancel(server->runtime->clock, &account->round);
	HASH_DELETE(hh, server->accounts, account);
	free(account);
}

static int admit(const struct server *server, const struct account *account, struct why *why)
{
	size_t limit = account->privileged ? server->client_limit : server->client_limit / 4 * 3;

	if (server->client_count > limit)
		return fail(why, -ENOBUFS, "the provider is at its limit of %zu clients", limit);
	if (!account->privileged && account->clients > server->client_limit / 2)
		return fail(why, -ENOBUFS, "this user is at the limit of %zu clients",
			    server->client_limit / 2);
	return 0;
}

static void on_connection(struct evconnlistener *listener, int fd, struct sockaddr *address,
			  int address_length, void *context)
{
	struct why why = { "the provider is out of memory" };
	struct server *server = context;
	struct account *account = NULL;
	struct ucred peer;
	socklen_t length = sizeof(peer);

	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length))
		account = account_for(server, peer.uid);
	if (account) {
		account->clients++;
		server->client_count++;
		if (!admit(server, account, &why) && !client_open(server, account, fd)) {
			server->counters.clients_accepted++;
			return;
		}
		account_release(server, account);
	}
	server->counters.clients_refused++;
	client_refuse(fd, why.text);
	close(fd);
}

static void resume_accepting(struct timer *timer)
{
	evconnlistener_enable(container_of(timer, struct server, resume)->listener);
}

/* Out of descriptors, the socket stays readable, and the loop would spin. */
static void on_accept_error(struct evconnlistener *listener, void *context)
{
	struct server *server = context;

	evconnlistener_disable(listener);
	timer_arm(server->runtime->clock, &server->resume, ACCEPT_PAUSE);
}

/* Clients must leave descriptors for the adapters. */
static size_t client_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return SERVER_CLIENTS_MAX;
	return (size_t)MIN(files.rlim_cur / 4 * 3, SERVER_CLIENTS_MAX);
}

static int claim_directory(struct server *server, const char *path, struct why *why)
{
	if (!mkdir(path, 0755))
		chmod(path, 0755); /* whatever the umask: anyone may look up */
	server->directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (server->directory >= 0)
		server->lock = openat(server->directory, LOCK_NAME,
				      O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (server->lock < 0)
		return fail(why, -errno, "cannot use %s: %m; %s names another runtime directory",
			    path, RUNTIME_DIR_VARIABLE);
	if (flock(server->lock, LOCK_EX | LOCK_NB))
		return fail(why, -EADDRINUSE, "another provider is running in %s", path);
	return 0;
}

static int listen_in_directory(struct server *server, const char *path, struct why *why)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	/* By the descriptor, because the directory's own path may not fit in sun_path. */
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
		 server->directory);
	unlinkat(server->directory, SOCKET_NAME, 0);
	server->listener =
		evconnlistener_new_bind(server->runtime->events, on_connection, server,
					LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN,
					(struct sockaddr *)&address, sizeof(address));
	if (!server->listener || fchmodat(server->directory, SOCKET_NAME, 0666, 0))
		return fail(why, -errno, "cannot listen on %s/" SOCKET_NAME ": %m", path);
	evconnlistener_set_error_cb(server->listener, on_accept_error);
	return 0;
}

int server_open(const struct runtime *runtime, const char *directory,
		void (*handle)(void *context, struct request *request), void *context,
		struct server **server, struct why *why)
{
	struct server *opened = malloc(sizeof(*opened));
	int err;

	if (!opened)
		return fail(why, -ENOMEM, "out of memory");
	*opened = (struct server){ .runtime = runtime,
				   .handle = handle,
				   .context = context,
				   .directory = -1,
				   .lock = -1,
				   .resume.fire = resume_accepting,
				   .client_limit = client_limit() };
	err = claim_directory(opened, directory, why);
	if (!err)
		err = listen_in_directory(opened, directory, why);
	if (err) {
		server_close(opened);
		return err;
	}
	*server = opened;
	return 0;
}

void server_stop(struct server *server)
{
	timer_cancel(server->runtime->clock, &server->resume);
	if (server->listener) {
		unlinkat(server->directory, SOCKET_NAME, 0);
		evconnlistener_free(server->listener);
		server->listener = NULL;
	}
	clients_close_all(server);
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
	return server->client_count;
}

void server_counters(const struct server *server, struct counter_sink *sink)
{
	const struct server_counters *counters = &server->counters;

	SERVER_COUNTERS(COUNTER_PUT)
}
