// SPDX-License-Identifier: MIT
#include "test/support/fake_provider.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/support/unit.h"

#define CLIENTS_MAX 64

static char directory[] = "/tmp/ibat-test-XXXXXX";
static struct sockaddr_un address;

static void remove_directory(void)
{
	unlink(address.sun_path);
	rmdir(directory);
}

static void make_directory(void)
{
	REQUIRE(mkdtemp(directory) && !atexit(remove_directory));
	address.sun_family = AF_UNIX;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME, directory);
	setenv(RUNTIME_DIR_VARIABLE, directory, 1);
}

static bool serve_one(int fd, void (*serve)(const struct fake_request *request))
{
	struct fake_request request = { .fd = fd };
	const struct message_header *header = &request.header;

	if (recv(fd, &request.header, sizeof(*header), MSG_WAITALL) != sizeof(*header) ||
	    header->length > sizeof(request.query) ||
	    (header->length && recv(fd, &request.query, header->length, MSG_WAITALL) <= 0))
		return false;
	if (header->operation <= OP_FORGET)
		serve(&request);
	else
		fake_reply(&request, IBAT_CAUSE_UNSUPPORTED, NULL, 0);
	return true;
}

static _Noreturn void run(int listener, void (*serve)(const struct fake_request *request))
{
	struct pollfd fds[1 + CLIENTS_MAX] = { { .fd = listener, .events = POLLIN } };
	nfds_t count = 1;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		poll(fds, count, -1);
		for (nfds_t i = count - 1; i > 0; i--) {
			if (fds[i].revents && !serve_one(fds[i].fd, serve)) {
				close(fds[i].fd);
				fds[i] = fds[--count];
			}
		}
		if (fds[0].revents && count == ARRAY_SIZE(fds))
			abort();
		if (fds[0].revents)
			fds[count++] = (struct pollfd){ accept(listener, NULL, NULL), POLLIN, 0 };
	}
}

pid_t fake_provider_start(void (*serve)(const struct fake_request *request))
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	pid_t pid;

	if (!address.sun_family)
		make_directory();
	unlink(address.sun_path);
	REQUIRE(!bind(listener, (struct sockaddr *)&address, sizeof(address)));
	REQUIRE(!listen(listener, CLIENTS_MAX));
	pid = fork();
	REQUIRE(pid >= 0);
	if (!pid)
		run(listener, serve);
	close(listener);
	return pid;
}

void fake_provider_kill(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

static void send_header(const struct fake_request *request, enum ibat_cause cause, size_t length)
{
	struct message_header header = request->header;

	header.cause = cause;
	header.length = (uint32_t)length;
	send(request->fd, &header, sizeof(header), MSG_NOSIGNAL);
}

void fake_reply(const struct fake_request *request, enum ibat_cause cause, const void *body,
		size_t length)
{
	send_header(request, cause, length);
	if (length)
		send(request->fd, body, length, MSG_NOSIGNAL);
}

void fake_reply_list(const struct fake_request *request, const void *items, uint32_t count,
		     uint32_t item_size)
{
	struct list_header list = { count, item_size };

	send_header(request, IBAT_OK, sizeof(list) + (size_t)count * item_size);
	send(request->fd, &list, sizeof(list), MSG_NOSIGNAL);
	if (count)
		send(request->fd, items, (size_t)count * item_size, MSG_NOSIGNAL);
}
