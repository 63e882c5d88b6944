// SPDX-License-Identifier: MIT
/* Collecting with a wait of 0 makes no call that could block, even to fetch the shared table. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "ibat/client/queue.h"
#include "test/support/fake_provider.h"
#include "test/support/unit.h"

static unsigned int blocking_calls, connections;

__typeof__(poll) __real_poll, __wrap_poll;
__typeof__(connect) __real_connect, __wrap_connect;
__typeof__(recv) __real_recv, __wrap_recv;
__typeof__(send) __real_send, __wrap_send;

static void count_call(int fd, int flags)
{
	blocking_calls += !(flags & MSG_DONTWAIT) && !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

int __wrap_poll(struct pollfd *fds, nfds_t count, int timeout)
{
	blocking_calls += timeout != 0;
	return __real_poll(fds, count, timeout);
}

int __wrap_connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
	count_call(fd, 0);
	connections++;
	return __real_connect(fd, address, length);
}

ssize_t __wrap_recv(int fd, void *buffer, size_t length, int flags)
{
	count_call(fd, flags);
	return __real_recv(fd, buffer, length, flags);
}

ssize_t __wrap_send(int fd, const void *buffer, size_t length, int flags)
{
	count_call(fd, flags);
	return __real_send(fd, buffer, length, flags);
}

/* The answer comes with the next request, so that no submission can find it. */
static void serve(const struct fake_request *request)
{
	static struct fake_request held;

	if (request->header.operation == OP_RESOLVE) {
		held = *request;
		return;
	}
	fake_reply(request, IBAT_OK, NULL, 0);
	if (held.header.id)
		fake_reply(&held, IBAT_OK, &(struct ibat_path){ 0 }, sizeof(struct ibat_path));
	held.header.id = 0;
}

static void collecting_without_a_wait_never_blocks(void)
{
	pid_t provider = fake_provider_start(serve);
	struct channel channel = { 0 };
	struct ibat_queue *queue;
	struct ibat_path path;
	uint64_t tag;
	int err;

	REQUIRE(!queue_open(&channel, &queue));
	REQUIRE(!queue_submit(queue, &(struct ibat_query){ 0 }, 1, 7));
	/* The queue's own probe releases the answer. The table is then due to be asked for. */
	channel.answers.next_attempt_ms = 0;
	blocking_calls = connections = 0;
	while ((err = queue_collect(queue, 0, &tag, &path)) == -EAGAIN)
		__real_poll(&(struct pollfd){ .fd = queue_fd(queue), .events = POLLIN }, 1, -1);
	CHECK_EQUAL(err, 0);
	CHECK_EQUAL(tag, 7);
	CHECK_EQUAL(connections, 1);
	CHECK_EQUAL(blocking_calls, 0);

	queue_close(queue);
	channel_close(&channel);
	fake_provider_kill(provider);
}

UNIT_MAIN(TEST(collecting_without_a_wait_never_blocks))
