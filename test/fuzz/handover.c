// SPDX-License-Identifier: MIT
/*
 * The state that a restart hands over. Whatever is restored from it must then serve, and no
 * descriptor may be lost or closed twice. The input's descriptor numbers are mapped to ours.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/protocol.h"
#include "provider/acm/acm_message.h"
#include "provider/acm/acm_server.h"
#include "provider/server/connection.h"
#include "test/fuzz/support/fuzz.h"
#include "test/support/fake_subnet.h"

#define SOCKETS 4

static struct event_base *events;

/* The fake subnet's own would insist that the peer is one of its hosts. */
static int set_path(struct neighbour_backend *backend, const struct peer *peer,
		    const struct ibat_path_record *path, msec_t recheck_at)
{
	return 0;
}

static struct fake_subnet *started(void)
{
	struct fake_subnet *subnet = fake_subnet_create(1);

	subnet->time.runtime.events = events;
	subnet->settings.path_source = PATHS_AUTO;
	subnet->backend.set_path = set_path;
	fake_subnet_start(subnet, MEMBER_BROADCAST);
	return subnet;
}

static int state_file(const uint8_t *data, size_t size, int sockets[SOCKETS][2])
{
	int fd = memfd_create("state", MFD_CLOEXEC);
	uint8_t *copy = exact_copy(data, size);
	struct handover_header header = { 0 };
	size_t at = sizeof(header);

	if (size >= at)
		memcpy(&header, data, at);
	for (; header.fd_count-- && at + sizeof(int32_t) <= size; at += sizeof(int32_t)) {
		/* The second end stands for a descriptor that was not handed over. */
		int32_t ours = sockets[data[at] % SOCKETS][data[at] >> 7];

		memcpy(copy + at, &ours, sizeof(ours));
	}
	INSIST(write(fd, copy, size) == (ssize_t)size);
	free(copy);
	return fd;
}

static void answer(void *context, struct request *request)
{
	request_reply(request, request->body, request->length);
}

static void use_resolver(struct fake_subnet *subnet)
{
	struct ibat_path path;

	for (unsigned int host = 2; host <= 4; host++) {
		struct ibat_mac mac = fake_subnet_hear(subnet, host);

		resolver_need_path(subnet->resolver, &mac);
		fake_resolve(subnet, query_for_host(subnet, host), &path);
		if (host == 3)
			resolver_forget(subnet->resolver, &mac);
	}
}

static void resume(struct handover_section state)
{
	struct fake_subnet *subnet = started();
	struct adapter_set set = { .runtime = &subnet->time.runtime };
	struct acm_server *acm = acm_server_create(&set);
	struct handover_writer again = { 0 };
	struct connections connections;

	fake_subnet_resume(subnet, state);
	connections_init(&connections, set.runtime, answer, NULL);
	connections_restore(&connections, handover_find(state, HANDOVER_SERVER));
	acm_server_resume(acm, &subnet->settings, state);
	event_base_loop(events, EVLOOP_NONBLOCK);
	use_resolver(subnet);
	fake_subnet_run(subnet, 61000);

	fake_subnet_save(subnet, &again);
	connections_save(&connections, &again);
	acm_server_save(acm, &again);
	INSIST(!again.err);
	handover_writer_free(&again);
	connections_close_all(&connections);
	acm_server_destroy(acm);
	fake_subnet_destroy(subnet);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	int sockets[SOCKETS][2], fd;
	struct handover handover;
	struct why why;

	for (size_t i = 0; i < SOCKETS; i++) {
		INSIST(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets[i]));
		INSIST(!fcntl(sockets[i][1], F_SETFD, FD_CLOEXEC));
	}
	fd = state_file(data, size, sockets);
	if (handover_open(&handover, fd, &why))
		close(fd);
	else
		resume(handover.top);
	handover_close(&handover);
	for (size_t i = 0; i < SOCKETS; i++) {
		/* Still open only if it was never claimed. */
		INSIST(fcntl(sockets[i][0], F_GETFD) != FD_CLOEXEC);
		close(sockets[i][0]);
		INSIST(!close(sockets[i][1]));
	}
}

static void put_client(struct handover_writer *writer, enum handover_type type, int fd,
		       const void *request, size_t length)
{
	handover_fd_t saved = handover_put_fd(writer, fd);
	size_t section = handover_begin(writer, type, &saved, sizeof(saved));

	handover_put(writer,
		     type == HANDOVER_CLIENT ? HANDOVER_CLIENT_OUTPUT : HANDOVER_ACM_REQUEST,
		     request, length);
	handover_put(writer, HANDOVER_CLIENT_INPUT, request, length);
	handover_put(writer, HANDOVER_CLIENT_INPUT, request, length / 2);
	handover_end(writer, section);
}

static void seed(struct handover_writer *writer)
{
	static uint8_t bytes[FUZZ_INPUT_MAX];
	int fd = handover_write(writer);
	ssize_t length = pread(fd, bytes, sizeof(bytes), 0);

	INSIST(length > 0 && length < FUZZ_INPUT_MAX);
	close(fd);
	handover_writer_free(writer);
	*writer = (struct handover_writer){ 0 };
	fuzz_seed(bytes, (size_t)length);
}

void fuzz_start(void)
{
	const struct message_header request = { 0, PROTOCOL_VERSION, OP_ADAPTERS, 1, 0, 0 };
	const struct acm_header acm_request = { .version = ACM_VERSION,
						.operation = ACM_RESOLVE,
						.length = sizeof(acm_request) };
	struct handover_writer writer = { 0 };
	struct fake_subnet *subnet;
	size_t server;

	events = event_base_new();
	subnet = started();
	use_resolver(subnet);
	fake_subnet_run(subnet, 100);
	fake_subnet_save(subnet, &writer);
	fake_subnet_destroy(subnet);
	seed(&writer);

	server = handover_begin(&writer, HANDOVER_SERVER, NULL, 0);
	put_client(&writer, HANDOVER_CLIENT, 0, &request, sizeof(request));
	handover_end(&writer, server);
	put_client(&writer, HANDOVER_ACM_CLIENT, 1, &acm_request, sizeof(acm_request));
	seed(&writer);
}
